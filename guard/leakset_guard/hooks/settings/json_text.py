"""Change one value in valid JSON, which may have comments and trailing commas, and leave every other byte."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from leakset_base.documents.toml_lines import KeyPath

_TOKEN = re.compile(r'//[^\r\n]*+|/\*(?s:.*?)\*/|"(?:[^"\\]|\\.)*+"|[\[\]{},:]|[^\s\[\]{},:/\ufeff]+')


class _Entry(NamedTuple):
    """An item of a list, or a key with its value."""

    key: str | int
    start: int
    value: int
    end: int
    comma: int | None
    inside: list["_Entry"]


def append(text: str, path: KeyPath, value: Any, key: str | None = None) -> str:
    """Add the last item of the list at `path`, or with `key` the last member of the object there."""
    parent = _find(text, path)
    last, close = parent.inside[-1] if parent.inside else None, parent.end - 1
    at = len(text[:close].rstrip())
    outer, newline = _indent_at(text, parent.value), _newline(text)
    is_one_line = "\n" not in text[parent.value : close]
    if last and is_one_line:
        lead, tail, written = " ", "", json.dumps(value, ensure_ascii=False)
    else:
        indent = _indent_at(text, last.start) if last else outer + _step(text)
        lead, written = newline + indent, _written(text, value, indent)
        tail = newline + outer if is_one_line else ""
    added = lead + ("" if key is None else f"{json.dumps(key)}: ") + written
    if last is None:
        return text[:at] + added + tail + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{added},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{added}{text[at:]}"


def replace(text: str, path: KeyPath, value: Any) -> str:
    entry = _find(text, path)
    written = _comments(text, entry.value, entry.end) + _written(text, value, _indent_at(text, entry.start))
    return text[: entry.value] + written + text[entry.end :]


def remove(text: str, path: KeyPath) -> str:
    """Undoes `append`. Comments stay, even those inside the value."""
    parent, entry = _find(text, path[:-1]), _find(text, path)
    before = [each for each in parent.inside if each.start < entry.start]
    comma = entry.comma if entry.comma is not None or not before else before[-1].comma
    start, end = len(text[: entry.start].rstrip()), entry.end
    if comma is not None:
        text = text[:comma] + text[comma + 1 :]
        start, end, entry_start = (each - (comma < each) for each in (start, end, entry.start))
    else:
        entry_start = entry.start
    kept = _comments(text, entry_start, end)
    # What follows must not end up in a comment that runs to the end of its line.
    follows_comment = any(
        each[0].startswith("//") and each.end() >= start for each in _TOKEN.finditer(text, 0, entry_start)
    )
    if kept or (follows_comment and not re.match(r"[ \t]*\r?\n", text[end:])):
        return text[:entry_start] + kept + text[end:]
    text = text[:start] + text[end:]
    emptied = _find(text, path[:-1])
    if text[emptied.value + 1 : emptied.end - 1].strip():
        return text
    return text[: emptied.value + 1] + text[emptied.end - 1 :]


def loads(text: str) -> Any:
    code = [each for each in _TOKEN.findall(text) if not each.startswith("/")]
    return json.loads("".join(a for a, b in pairwise([*code, " "]) if a != "," or b not in "]}"))


def has_extras(text: str) -> tuple[bool, bool]:
    """Whether it has a comment, and whether a trailing comma."""
    tokens = _TOKEN.findall(text)
    code = [each for each in tokens if not each.startswith("/")]
    return len(code) < len(tokens), any(a == "," and b in "]}" for a, b in pairwise(code))


def _find(text: str, path: KeyPath) -> _Entry:
    tokens = (each for each in _TOKEN.finditer(text) if not each[0].startswith("/"))
    first = next(tokens)
    entry = _value("", first.start(), first, tokens)
    for key in path:  # of a key that is written twice, the last counts
        entry = [each for each in entry.inside if each.key == key][-1]
    return entry


def _value(key: str | int, start: int, first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Entry:
    inside: list[_Entry] = []
    token = first
    while first[0] in "[{" and (token := next(tokens))[0] not in "]}":
        if token[0] == ",":
            inside[-1:] = [each._replace(comma=token.start()) for each in inside[-1:]]
        elif first[0] == "[":
            inside.append(_value(len(inside), token.start(), token, tokens))
        else:
            next(tokens)
            inside.append(_value(json.loads(token[0]), token.start(), next(tokens), tokens))
    return _Entry(key, start, first.start(), token.end(), None, inside)


def _comments(text: str, start: int, end: int) -> str:
    found = [each for each in _TOKEN.findall(text, start, end) if each.startswith("/")]
    return "".join(each + _newline(text) + _indent_at(text, start) for each in found)


def _written(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _step(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
