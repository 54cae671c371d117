"""Read the files that people write, and point at the line of a mistake."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from leakset_base.documents.toml_lines import KeyPath, key_lines
from leakset_base.errors import InputError, nearest


def read_text(path: Path, fallback: str | None = None) -> str:
    """A file's text with LF line ends. `fallback` is the encoding to try when it is not Unicode."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if fallback is None:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}:{line}: is not UTF-8 text; save it as UTF-8") from None
        text = data.decode(fallback, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Table(BaseModel):
    """A table of a user's file: no coercion, and an unknown key is a mistake."""

    model_config = ConfigDict(strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                context = {"key": key, "hint": nearest(str(key), known)}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'; {hint}", context)
        return data


TableT = TypeVar("TableT", bound=Table)


@dataclass(frozen=True)
class Document:
    """Parsed data that remembers where each key stood."""

    source: str
    data: Any
    lines: Mapping[KeyPath, int]

    def line(self, *key: str | int) -> int | None:
        """The line of a key, or of the closest table that holds it."""
        return next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), None)

    def place(self, *key: str | int) -> str:
        line = self.line(*key)
        path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
        return self.source + (f":{line}" if line else "") + (f": {path.removeprefix('.')}" if path else "")

    def error(self, key: KeyPath, problem: str) -> InputError:
        return InputError(f"{self.place(*key)}: {problem}")

    def parse(self, model: type[TableT], version: int) -> TableT:
        """Validate against `model`, which describes format `version`."""
        found = self.data.get("format", version) if isinstance(self.data, dict) else version
        if type(found) is int and found != version:
            fix = "upgrade leakset" if found > version else f"write format {version}"
            raise self.error(("format",), f"this leakset reads format {version}, not {found}; {fix}")
        try:
            return model.model_validate(self.data)
        except ValidationError as invalid:
            first = invalid.errors()[0]
        key, problem = first["loc"], first["msg"].replace("Input should", "should")
        if first["type"] == "unknown_key":
            key = (*key, first["ctx"]["key"])
        elif first["type"] == "missing":
            problem = "is required"
        elif first["type"] in ("model_type", "dict_type"):
            problem = "should be a table of keys and values"
        elif first["type"] == "literal_error":
            valid = re.findall(r"'([^']*)'", first["ctx"]["expected"])
            problem = f"{first['input']!r} is not valid here; {nearest(str(first['input']), valid)}"
        raise self.error(key, problem)


def value_at(data: Any, *key: str | int) -> Any:
    """None if it is not there."""
    for part in key:
        if isinstance(data, list) and isinstance(part, int):
            data = data[part] if part < len(data) else None
        else:
            data = data.get(part) if isinstance(data, dict) else None
    return data


def nested(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value inside, at any depth."""
    inside = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in inside:
        yield (*path, key), value
        yield from nested(value, (*path, key))


def read_toml(path: Path) -> Document:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, path: str) -> Document:
    try:
        return Document(path, tomllib.loads(text), key_lines(text))
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = at[1] if at else text.rstrip("\n").count("\n") + 1
        raise InputError(f"{path}:{line}: is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None
    except ValueError:
        raise InputError(f"{path}: holds a number that is too long; put it in quotes") from None
