"""Read what a client wants of a reply from its validator's complaint, or from a JSON Schema.

Zod and pydantic name each wrong place, one level at a time, so a few rounds lead to a whole reply.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from leakset.calls.forms import resolved
from leakset.scaffold.network.wanted_replies import MOST_PLACES, Want, Wants, is_plain, is_prose, one_of
from leakset.workers.contacts import Place

_FLAT = re.compile(
    r"(?<![\w.])([\w.]+): (?:Required\b|(?:Invalid input: e|E)xpected (\w+), received|Invalid (?!input)(\w+))"
)
_PYDANTIC = re.compile(r"(?m)^(?:([\w.-]+)\n)?  (.*?) \[type=(\w+)")
_DEEPEST, _DEEPEST_OPTIONAL = 8, 3


def wants_in(complaint: str) -> Wants:
    found = dict(_of_zod(_issues_in(complaint), ())) or dict(_of_text(complaint))
    return {place: want for place, want in found.items() if is_plain(place)}


def _issues_in(text: str) -> list[Any]:
    for start in re.finditer(r'\[\s*\{\s*"', text):
        with suppress(ValueError, RecursionError):
            issues = json.JSONDecoder().raw_decode(text, start.start())[0]
            if "code" in issues[0] and "path" in issues[0]:
                return list(issues)
    return []


def _of_zod(issues: Any, base: Place) -> Iterator[tuple[Place, Want]]:
    for issue in issues if isinstance(issues, list) else ():
        if not (isinstance(issue, dict) and isinstance(issue.get("path"), list)):
            continue
        place = (*base, *(each if isinstance(each, str | int) else "" for each in issue["path"]))
        match issue:
            case {"unionErrors": [{"issues": first}, *_]}:  # version 3, whose paths start at the top
                yield from _of_zod(first, base)
            case {"errors": [first, *_]}:
                yield from _of_zod(first, place)
            case {"values": [_, *_] as values} | {"options": [_, *_] as values}:
                yield place, one_of(values)
            case {"code": "invalid_literal", "expected": value}:
                yield place, one_of([value])
            case {"format": str(kind)} | {"validation": str(kind)}:
                yield place, kind
            case {"code": "invalid_type", "expected": str(expected)}:
                yield place, _choice_in(expected) or expected
            case {"code": "custom", "message": str(message)} if "url" in message.lower():
                yield place, "url"


def _of_text(text: str) -> Iterator[tuple[Place, Want]]:
    """Pydantic's message, and Zod's issues as servers often join them. A missing value is of no known kind."""
    for dotted, message, code in _PYDANTIC.findall(text):
        choice = _choice_in(message) if code in ("enum", "literal_error") else None
        yield _place(dotted), choice or code.partition("_")[0].replace("missing", "")
    for dotted, kind, form in _FLAT.findall(text):
        yield _place(dotted), kind or form


def _place(dotted: str) -> Place:
    return tuple(
        int(each) if re.fullmatch("[0-9]{1,9}", each) else each for each in dotted.split(".") if each
    )


def _choice_in(text: str) -> Want | None:
    quoted = re.findall(r"'([^']*)'", text)
    return one_of(quoted) if quoted else None


def wants_of_schema(schema: Any) -> Wants:
    """All that it requires, and the shortest ways to some prose."""
    found = islice(_of_schema(schema, schema, (), True), 20 * MOST_PLACES) if isinstance(schema, dict) else ()
    places = {place: (want, is_required) for place, want, is_required in found if is_plain(place)}
    prose = [place for place, (want, _) in places.items() if want == "string" and is_prose(place)]
    ways = {place[:end] for place in sorted(prose, key=len)[:3] for end in range(len(place) + 1)}
    wants: Wants = {}
    for place, (want, is_required) in places.items():
        if (is_required or place in ways) and (not place or place[:-1] in wants):
            wants[place] = want
    return wants


def _of_schema(
    given: Any, root: dict[str, Any], place: Place, is_required: bool
) -> Iterator[tuple[Place, Want, bool]]:
    schema = resolved(given, root)[0]
    kinds, fields, required = (schema.get(key) for key in ("type", "properties", "required"))
    kind = next((e for e in (kinds if isinstance(kinds, list) else [kinds]) if e and e != "null"), "")
    match schema:
        case {"const": value}:
            yield place, one_of([value]), is_required
        case {"enum": [_, *_] as values}:
            yield place, one_of(values), is_required
        case {"format": str(form)} if kind == "string":
            yield place, {"uri": "url"}.get(form, form.replace("-", "")), is_required
        case {"minimum": int(least)} if least > 1:
            yield place, one_of([least]), is_required
        case _:
            yield place, str(kind), is_required
    if kind == "array" and len(place) < _DEEPEST:
        yield from _of_schema(schema.get("items"), root, (*place, 0), True)
    for key, field in fields.items() if isinstance(fields, dict) else ():
        is_needed = isinstance(required, list) and key in required
        if len(place) < (_DEEPEST if is_needed else _DEEPEST_OPTIONAL):
            yield from _of_schema(field, root, (*place, key), is_needed)
