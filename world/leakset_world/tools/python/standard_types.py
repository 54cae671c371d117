"""Schemas and objects for the standard library's types, where pydantic 2 is missing or cannot make them."""

import dataclasses
import datetime
import json
import typing
from collections.abc import Hashable, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Any

from leakset_world.tools.introspection import PLAIN_TYPES, hints

_PLAIN = PLAIN_TYPES | {NoneType: "null"}
_MOMENTS: dict[Any, str] = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}
_DEPTH = 5


def schema_of(kind: Any, depth: int = _DEPTH) -> dict[str, Any]:
    origin, inner = _split(kind)
    if origin is typing.Literal or _is(origin, Enum):
        values = [each for each in inner or (each.value for each in origin) if type(each) in _PLAIN]
        return {"enum": values} if values else {"type": "string"}
    if origin is UnionType:
        return {"anyOf": [schema_of(each, depth) for each in inner]}
    if _is(origin, list, set, frozenset, tuple):
        return {"type": "array", "items": schema_of(inner[0], depth) if inner else {}}
    if _is(origin, Mapping) or dataclasses.is_dataclass(origin):
        fields = _fields(origin) if depth else {}
        properties = {name: schema_of(each, depth - 1) for name, each in fields.items()}
        return {"type": "object", "properties": properties, "required": _required(origin, fields)}
    if origin in _MOMENTS:
        return {"type": "string", "format": _MOMENTS[origin]}
    return {"type": _PLAIN.get(origin, "string")}


def object_of(kind: Any, value: Any) -> Any:
    """The object that JSON data stands for. Raises if it does not fit."""
    origin, inner = _split(kind)
    if origin is UnionType:
        for each in inner if value is not None else ():
            with suppress(Exception):
                return object_of(each, value)
    elif _is(origin, Enum, PurePath):
        return origin(value)
    elif origin in _MOMENTS:
        return origin.fromisoformat(value)
    elif dataclasses.is_dataclass(origin):
        fields, given = _fields(origin), json.loads(value) if isinstance(value, str) else value
        return typing.cast(Any, origin)(
            **{name: object_of(fields.get(name), each) for name, each in given.items()}
        )
    elif _is(origin, list, set, frozenset, tuple) and isinstance(value, list):
        return origin(object_of(inner[0] if inner else None, each) for each in value)
    return value


def _split(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return _split(inner[0])
    bare = kind if isinstance(kind, Hashable) else None  # an annotation can be any value
    return UnionType if origin is typing.Union else origin or bare, inner


def _is(kind: Any, *bases: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, bases)


def _fields(kind: Any) -> dict[str, Any]:
    return dict.fromkeys(getattr(kind, "__annotations__", ()), str) | hints(kind)


def _required(kind: Any, fields: dict[str, Any]) -> list[str]:
    if not dataclasses.is_dataclass(kind):
        return [name for name in fields if name in getattr(kind, "__required_keys__", ())]
    absent = dataclasses.MISSING
    needed = [
        each.name for each in dataclasses.fields(kind) if each.default is each.default_factory is absent
    ]
    return [name for name in fields if name in needed]
