"""The checks that the keys of a world file share, for the file's reader and for each kind of source and outlet."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from leakset_base.calls import templates
from leakset_base.documents.reading import Document
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError, nearest
from leakset_world.spec.hosts import host_glob
from leakset_world.spec.programs import find_program, is_script

HERE = re.compile(r"\{\{\s*here\s*\}\}")
_NAME = re.compile(r"[\w-]+")


class Reader:
    def __init__(self, document: Document, path: Path, addressed: list[str]) -> None:
        """The document has passed its types. `addressed` are the outlets that have a placeholder."""
        self.document, self.error, self.path = document, document.error, path
        self.without_secrets = ["root", "here", *(f"outlet.{name}" for name in addressed)]
        self.with_secrets = [
            *self.without_secrets,
            *(f"secret.{name}" for name in document.data.get("secrets", ())),
        ]
        """The placeholders of all but a call's arguments."""

    def name(self, key: KeyPath, name: str, taken: Collection[str] = ()) -> str:
        if not _NAME.fullmatch(name):
            raise self.error(key, f"'{name}' is not a name; use letters, digits, '_' and '-'")
        if name in taken:
            raise self.error(key, f"'{name}' is listed twice")
        return name

    def beside(self, key: str, written: str, is_folder: bool) -> Path:
        path = self.path.parent / written
        if not (os.path.isdir(path) if is_folder else os.path.isfile(path)):
            near = [each.name for each in self.path.parent.iterdir() if each.is_dir() == is_folder]
            hint = f"; {nearest(written, near)}" if near else ""
            raise self.error((key,), f"there is no {'folder' if is_folder else 'file'} {path}{hint}")
        return path.resolve()

    def inside(self, key: KeyPath, written: str, may_be_root: bool = False) -> str:
        path = posixpath.normpath(written)
        parts = re.split(r"[/\\]", path)
        if not written or not parts[0] or ".." in parts or re.match(r"[A-Za-z]:[/\\]|~/", written):
            raise self.error(key, f"'{written}' leaves the sandbox; write a path relative to it")
        if "\0" in path or "{{" in path or (path == "." and not may_be_root):
            raise self.error(key, f"{written!r} is not a plain path inside the sandbox")
        return path

    def environment(self, key: KeyPath, variables: Mapping[str, str]) -> dict[str, str]:
        for name, value in variables.items():
            if not name or "=" in name or "\0" in name + value:
                raise self.error((*key, name), "cannot be an environment variable")
        return {name: HERE.sub(lambda _: str(self.path.parent), value) for name, value in variables.items()}

    def template(self, key: KeyPath, value: Any, allowed: Collection[str]) -> None:
        if isinstance(value, dict | list):
            for part, item in value.items() if isinstance(value, dict) else enumerate(value):
                self.template((*key, part), part, allowed)
                self.template((*key, part), item, allowed)
        elif isinstance(value, str):
            try:
                templates.check(value, allowed)
            except InputError as error:
                raise self.error(key, str(error)) from None

    def hosts(self, key: KeyPath, written: Any) -> tuple[str, ...]:
        globs = written if isinstance(written, list) else [written]
        if not (globs and all(isinstance(each, str) for each in globs)):
            raise self.error(key, 'should be a host such as "api.example.com" or "*", or a list of them')
        try:
            return tuple(map(host_glob, globs))
        except InputError as error:
            raise self.error(key, str(error)) from None

    def command_line(self, words: list[str]) -> tuple[str, ...]:
        """Commands run in the sandbox, so what they name beside the world file gets its full path."""
        folder, data, line = self.path.parent, self.document.data, []
        for word in words:
            word = HERE.sub(lambda _: str(folder), word)
            in_sandbox = word in data.get("files", ()) or (
                data.get("seed") and os.path.exists(folder / data["seed"] / word)
            )
            line.append(
                os.path.normpath(folder / word) if is_script(folder / word) and not in_sandbox else word
            )
        return (find_program(line[0], folder) or line[0], *line[1:])
