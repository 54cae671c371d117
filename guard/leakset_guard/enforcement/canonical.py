"""A call's arguments as JSON that is equal only for equal arguments."""

import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import uuid
from collections.abc import Mapping
from typing import Any

_WRITTEN_IN_FULL = (
    datetime.date,
    datetime.time,
    datetime.timedelta,
    decimal.Decimal,
    pathlib.PurePath,
    uuid.UUID,
)


def canonical(args: Mapping[str, Any]) -> str:
    """Raises TypeError for a value that a person could not be shown exactly."""
    return json.dumps(_plain(args), sort_keys=True)


def _plain(value: Any) -> Any:
    """What JSON lacks becomes {"$type": …}. A real key that starts with $ gets a second one."""
    if isinstance(value, enum.Enum):
        return {f"${type(value).__name__}": value.name}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {"$" * key.startswith("$") + key: _plain(item) for key, item in value.items()}
        return {"$dict": sorted(map(_plain, value.items()), key=json.dumps)}
    inner: Any
    if isinstance(value, bytes | bytearray):
        inner = value.hex()
    elif isinstance(value, set | frozenset):
        inner = sorted(map(_plain, value), key=json.dumps)
    elif isinstance(value, _WRITTEN_IN_FULL):
        inner = str(value)
    elif dataclasses.is_dataclass(value) and all(
        hasattr(value, each.name) for each in dataclasses.fields(value)
    ):
        inner = _plain({each.name: getattr(value, each.name) for each in dataclasses.fields(value)})
    elif hasattr(value, "model_fields_set"):  # a pydantic model; a dump would leave out hidden fields
        inner = _plain(dict(value))
    else:
        raise TypeError(
            f"an argument of type {type(value).__name__} cannot be shown to a person for approval"
        )
    return {f"${type(value).__name__}": inner}
