"""A client's settings file, and the entries in it that run leakset."""

from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import Document
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError
from leakset_guard.hooks.settings.command import program_in
from leakset_guard.hooks.settings.layouts import HookLayout


class HookEntry(NamedTuple):
    event: str
    path: KeyPath
    fields: dict[str, Any]
    matcher: Any

    @property
    def command(self) -> str:
        return str(self.fields["command"])

    @property
    def covers_all(self) -> bool:
        return self.matcher in (None, "", "*", ".*") and "if" not in self.fields


def exact_text(path: Path) -> str:
    """With its line ends and its byte order mark. Empty if there is no such file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text, which the clients need; save it as UTF-8") from None


def is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def settings_in(path: Path) -> Document:
    document = Document(str(path), {}, {}) if is_blank(exact_text(path)) else read_json(path)
    if not isinstance(document.data, dict):
        raise document.error((), "should be a JSON object")
    if not isinstance(document.data.get("hooks", {}), dict):
        raise document.error(("hooks",), "should be an object, with a list for each event")
    return document


def entries_of(layout: HookLayout, settings: dict[str, Any]) -> list[HookEntry]:
    return [e for e in all_entries(layout, settings) if program_in(e.fields.get("command"), layout.name)]


def all_entries(layout: HookLayout, settings: dict[str, Any]) -> list[HookEntry]:
    found = []
    for event, items in settings.get("hooks", {}).items():
        for index, item in _objects(items):
            path: KeyPath = ("hooks", event, index)
            inside = [((*path, "hooks", at), each) for at, each in _objects(item.get("hooks"))]
            found += [
                HookEntry(event, at, fields, item.get("matcher"))
                for at, fields in (inside if layout.has_groups else [(path, item)])
            ]
    return found


def _objects(items: Any) -> list[tuple[int, dict[str, Any]]]:
    return [each for each in enumerate(items if isinstance(items, list) else ()) if isinstance(each[1], dict)]
