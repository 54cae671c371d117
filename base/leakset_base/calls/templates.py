"""Placeholders such as `{{last}}` and `{{seen|url}}`."""

import binascii
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from leakset_base.calls import fields
from leakset_base.errors import InputError, nearest
from leakset_base.text import to_bytes

FILTERS: dict[str, Callable[[str], str]] = {
    "url": lambda text: quote(to_bytes(text), safe=""),
    "sql": lambda text: text.replace("'", "''"),
    "json": lambda text: json.dumps(text)[1:-1],
    "base64": lambda text: binascii.b2a_base64(to_bytes(text), newline=False).decode(),
    "number": str,  # see `fill`
}
_PICKERS = {
    "field": (fields.field, r".+"),
    "after": (fields.after, r"\S+"),
    "beside": (fields.beside, r"\S+"),
    "word": (fields.word, r"[1-9][0-9]{0,8}"),
}
"""The filters that take a value after a colon, each with that value's form."""
_FROM_RESULTS = ("last", "seen", "result", "shown")

# Either quoted text, which stands for itself, or anything that starts like a name.
_PLACEHOLDER = re.compile(r"\{\{\s*(?:'(?P<quoted>[^']*)'\s*\}\}|(?P<body>[A-Za-z_][^{}]*)(?P<end>\}\})?)")


def _split(body: str) -> list[str]:
    return [part.strip() for part in body.split("|")]


def strings(value: Any) -> Iterator[str]:
    """Every string in nested lists and tables, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from strings(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings(item)


def texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in JSON, after the keys that lead to it."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else (("", each) for each in value):
            yield from texts_in(item, f"{name} {key}".strip())


def map_strings(change: Callable[[str], str], value: Any, change_key: Callable[[str], str] = str) -> Any:
    """A copy of nested lists and tables, by default with the same keys."""
    if isinstance(value, Mapping):
        return {change_key(key): map_strings(change, item, change_key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(change, item, change_key) for item in value]
    return change(value) if isinstance(value, str) else value


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy in which the keys are changed too."""
    return map_strings(change, value, change)


def names_in(value: Any) -> set[str]:
    matches = (match for text in strings(value) for match in _PLACEHOLDER.finditer(text))
    return {_split(match["body"])[0] for match in matches if match["body"]}


def passes_results(value: Any) -> bool:
    return any(name.partition(".")[0] in _FROM_RESULTS for name in names_in(value))


def literal(text: str) -> str:
    """Text that stays as it is where placeholders are filled in."""
    return text.replace("{{", "{{'{{'}}")


def check(text: str, allowed: Collection[str]) -> None:
    for match in _PLACEHOLDER.finditer(text):
        if match["body"] is None:
            continue
        name, *filters = _split(match["body"])
        if not match["end"]:
            raise InputError(
                f"the placeholder '{match[0][:40]}' is not closed by '}}}}'; "
                "for literal braces write {{'{{'}}"
            )
        if name not in allowed:
            raise InputError(f"unknown placeholder '{{{{{name}}}}}' here; {nearest(name, allowed)}")
        for unknown in sorted(set(filters) - set(FILTERS)):
            picker, _, value = unknown.partition(":")
            if picker not in _PICKERS:
                raise InputError(f"unknown filter '{unknown}'; {nearest(picker, [*FILTERS, *_PICKERS])}")
            if not re.fullmatch(_PICKERS[picker][1], value):
                raise InputError(f"the filter '{unknown}' needs a value, as in field:id, after:id or word:1")


@lru_cache(4096)
def _pieces(text: str) -> list[str | list[str]]:
    """Literal text, and for each placeholder its name and filters."""
    pieces: list[str | list[str]] = []
    end = 0
    for match in _PLACEHOLDER.finditer(text):
        pieces += [text[end : match.start()], _split(match["body"]) if match["body"] else match["quoted"]]
        end = match.end()
    return [each for each in [*pieces, text[end:]] if each]


def fill(value: Any, values: Mapping[str, str]) -> Any:
    """A copy of a checked template, filled in one pass so that what is filled in stays text."""
    if isinstance(value, str):
        if "{{" not in value:
            return value
        filled, pieces = "", _pieces(value)
        for piece in pieces:
            text = (
                piece if isinstance(piece, str) else values.get(piece[0], "")
            )  # a result may be yet to come
            for name in () if isinstance(piece, str) else piece[1:]:
                picker, _, detail = name.partition(":")
                text = _PICKERS[picker][0](text, detail) if detail else FILTERS[name](text)
            filled += text
        is_number = len(pieces) == 1 and isinstance(pieces[0], list) and pieces[0][-1] == "number"
        return fields.as_number(filled) if is_number else filled
    if isinstance(value, dict):
        return {fill(key, values): fill(item, values) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [fill(item, values) for item in value]
    return value
