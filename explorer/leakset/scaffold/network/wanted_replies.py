"""Read what a client wants of a reply from its validator's complaint, and build a reply that has it.

Zod and pydantic name each wrong place, one level at a time, so a few rounds lead to a whole reply.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

Place = tuple[str | int, ...]


class Exactly(NamedTuple):
    value: str | int | bool | None


Wants = dict[Place, str | Exactly]
"""For each place, a validator's word for a kind of value, or the value."""

_WORD = re.compile(r"[\w@$#:./+ -]{1,80}")  # no brace or quote: these go into a world file
_FLAT = re.compile(
    r"(?<![\w.])([\w.]+): (?:Required\b|(?:Invalid input: e|E)xpected (\w+), received|Invalid (?!input)(\w+))"
)
_PYDANTIC = re.compile(r"(?m)^(?:([\w.-]+)\n)?  (.*?) \[type=(\w+)")
_SAMPLES: dict[str, Any] = {
    **dict.fromkeys(("number", "int", "integer", "float", "decimal"), 1),
    **dict.fromkeys(("null", "none"), None),
    "datetime": "2030-01-01T00:00:00Z",
    "date": "2030-01-01",
    "email": "ann@example.com",
    "url": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000001",
}
_LISTS, _OBJECTS = ("array", "list", "tuple", "set"), ("object", "record", "dict", "model", "dataclass")
_ID = re.compile(r"(?i:(^|_)(id|key|slug)s?$)|[a-z](Id|ID|Key)s?$")
_NEXT_PAGE = re.compile(r"(?i)cursor|offset|^next|page_?token")


def wants_in(complaint: str) -> Wants:
    found = dict(_of_zod(_issues_in(complaint), ())) or dict(_of_text(complaint))
    return {
        place: want
        for place, want in found.items()
        if all(each == 0 or (isinstance(each, str) and _WORD.fullmatch(each)) for each in place)
    }


def _issues_in(text: str) -> list[Any]:
    for start in re.finditer(r'\[\s*\{\s*"', text):
        with suppress(ValueError, RecursionError):
            issues = json.JSONDecoder().raw_decode(text, start.start())[0]
            if "code" in issues[0] and "path" in issues[0]:
                return list(issues)
    return []


def _of_zod(issues: Any, base: Place) -> Iterator[tuple[Place, str | Exactly]]:
    for issue in issues if isinstance(issues, list) else ():
        if not (isinstance(issue, dict) and isinstance(issue.get("path"), list)):
            continue
        place = (*base, *(each if isinstance(each, str | int) else "" for each in issue["path"]))
        expected = issue.get("expected")
        match issue:
            case {"unionErrors": [{"issues": first}, *_]}:  # version 3, whose paths start at the top
                yield from _of_zod(first, base)
            case {"errors": [first, *_]}:
                yield from _of_zod(first, place)
            case (
                {"values": [value, *_]}
                | {"options": [value, *_]}
                | {"code": "invalid_literal", "expected": value}
            ):
                yield place, _exactly(value)
            case {"format": str(kind)} | {"validation": str(kind)}:
                yield place, kind
            case {"code": "invalid_type"} if isinstance(expected, str):
                yield place, _first_choice(expected) or expected


def _of_text(text: str) -> Iterator[tuple[Place, str | Exactly]]:
    """Pydantic's message, and Zod's issues as servers often join them. A missing value is taken for text."""
    for dotted, message, code in _PYDANTIC.findall(text):
        choice = _first_choice(message) if code in ("enum", "literal_error") else None
        yield _place(dotted), choice or code.partition("_")[0]
    for dotted, kind, form in _FLAT.findall(text):
        yield _place(dotted), kind or form or "string"


def _place(dotted: str) -> Place:
    return tuple(
        int(each) if re.fullmatch("[0-9]{1,9}", each) else each for each in dotted.split(".") if each
    )


def _first_choice(text: str) -> Exactly | None:
    quoted = re.search(r"'([^']*)'", text)
    return _exactly(quoted[1]) if quoted else None


def _exactly(value: Any) -> Exactly:
    is_plain = isinstance(value, int) or (isinstance(value, str) and _WORD.fullmatch(value))
    return Exactly(value if is_plain else None)


def wanted_body(wants: Mapping[Place, str | Exactly], path: str, data: str) -> Any:
    """With the first argument given, a `Shape`."""
    top = [_value(wants.get((), "object"), "", data)]
    for place in sorted(wants.keys() - {()}, key=len):
        holder: Any = top
        for key, inner in pairwise((0, *place)):
            held = holder[0] if key == 0 else holder.get(key)
            if not isinstance(held, list if inner == 0 else dict):
                holder[key] = _value("list" if inner == 0 else "object", "", data)
            holder = holder[key]
        name = next((each for each in reversed(place) if isinstance(each, str)), "")
        holder[place[-1]] = _value(wants[place], name, data)
    return top[0]


def _value(want: str | Exactly, name: str, data: str) -> Any:
    """An id holds no data, since a client sends it back by itself. Nothing points to a next page."""
    if isinstance(want, Exactly):
        return want.value
    if want in _LISTS:
        return [{"name": data}]
    if want in _OBJECTS:
        return {"name": data}
    if want in ("boolean", "bool"):
        return name in ("ok", "success")
    if want in _SAMPLES:
        return _SAMPLES[want]
    return "" if _NEXT_PAGE.search(name) else "1" if _ID.search(name) else data
