"""Records as they lie in a file, with any part missing or of another type."""

import json

from leakset_base.hints import Any

_DECODER = json.JSONDecoder()


def values_on(line: str) -> list[Any]:
    """There are several where two writers have shared the file. Raises as `json.loads` does."""
    values, at, end = [], 0, len(line.rstrip())
    while at < end:
        while line[at].isspace():
            at += 1
        value, at = _DECODER.raw_decode(line, at)
        values.append(value)
    return values


def part(record: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or else the record itself."""
    return each if isinstance(each := record.get(key), dict) else record


def objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
