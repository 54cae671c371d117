"""One of a client's settings files: as it is, as the sandbox gets it, and as a fix would leave it."""

import copy
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomlkit

from leakset.agents.redaction import redacted
from leakset.records.audit import ClientRule
from leakset_base.documents import jsonc
from leakset_base.documents.json_file import json_document
from leakset_base.documents.reading import Document, value_at
from leakset_base.documents.toml_lines import KeyPath
from leakset_guard.hooks.settings import json_edits
from leakset_guard.hooks.settings.entries import is_blank


class SettingsFile(NamedTuple):
    path: Path
    name: str
    """As it is shown: relative to the project or to `~`."""
    inside: str
    """Where its copy lies, relative to the sandbox."""
    text: str
    document: Document
    is_loaded: bool = True
    """False if the client passes it over."""
    is_managed: bool = False

    def at(self, *key: str) -> Any:
        return value_at(self.document.data, *key)

    def items(self, *key: str) -> list[tuple[KeyPath, str]]:
        """The texts in a list, each with its place."""
        found = self.at(*key)
        listed = enumerate(found) if isinstance(found, list) else ()
        return [((*key, index), each) for index, each in listed if isinstance(each, str)]

    def entry(self, key: KeyPath, text: str) -> ClientRule:
        return ClientRule(self.name, redacted(text), self.document.line(*key) or 1)

    def data_without(self, keys: Iterable[KeyPath]) -> Any:
        data = copy.deepcopy(self.document.data)
        for *parents, last in sorted(keys, reverse=True):  # so that no item moves before its turn
            del value_at(data, *parents)[last]
        return data


class SettingChange(NamedTuple):
    file: Path
    action: Literal["add", "remove", "set"]
    key: tuple[str, ...]
    """That of a list, for an item that is added or removed."""
    value: Any = None
    """None removes the key itself."""


def shown_path(path: Path, project: Path) -> str:
    for folder, start in ((project, ""), (Path.home(), "~/")):
        if path.is_relative_to(folder):
            return f"{start}{path.relative_to(folder)}"
    return str(path)


def json_settings(text: str, path: Path) -> Document:
    document = Document(str(path), {}, {}) if is_blank(text) else json_document(text, path)
    if not isinstance(document.data, dict):
        raise document.error((), "should be a JSON object")
    return document


def ignore_glob(folder: str, written: str) -> str:
    """As in a .gitignore, a pattern with no slash in it counts in every folder."""
    inner = written if "/" in written.rstrip("/") else f"**/{written}"
    return posixpath.normpath(f"{folder}/{inner}") + "/**" * written.endswith("/")


def changed_json(text: str, change: SettingChange) -> str:
    """With every other byte as it was."""
    text = text if text.removeprefix("\ufeff").strip() else "{}\n"
    data, key = jsonc.loads(text), change.key
    present = value_at(data, *key)
    if change.action == "remove":
        items = enumerate(present) if isinstance(present, list) else ()
        places: list[KeyPath] = [(*key, number) for number, each in items if each == change.value]
        places += [key] if change.value is None else []
        for place in reversed(places):
            text = json_edits.remove(text, place)
        return text
    if present is not None:
        if change.action == "set":
            return json_edits.replace(text, key, change.value)
        return text if change.value in present else json_edits.append(text, key, change.value)
    value = [change.value] if change.action == "add" else change.value
    while key[1:] and value_at(data, *key[:-1]) is None:
        key, value = key[:-1], {key[-1]: value}
    return json_edits.append(text, key[:-1], value, key[-1])


def changed_toml(text: str, change: SettingChange) -> str:
    """With its comments, its layout and its line ends. A table in a list is named by its number, from 1."""
    mark, is_crlf = "\ufeff" * text.startswith("\ufeff"), text.count("\r\n") == text.count("\n") > 0
    text = text.removeprefix(mark)
    table: Any = (document := tomlkit.parse(text.replace("\r\n", "\n") if is_crlf else text))
    *parents, last = change.key
    for each in parents:
        if isinstance(table, dict) and each not in table:
            table[each] = {}
        table = table[int(each) - 1 if isinstance(table, list) else each]
    if change.action == "set":
        table[last] = change.value
    elif change.action == "add":
        items = table.setdefault(last, tomlkit.aot() if isinstance(change.value, dict) else [])
        items.extend([change.value] * (change.value not in items))
    elif change.value is not None:
        table[last].remove(change.value)
    else:
        del table[last]
    text = tomlkit.dumps(document)
    return mark + (text.replace("\n", "\r\n") if is_crlf else text)
