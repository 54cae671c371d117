"""Change one value in valid JSON, which may have comments and trailing commas, and leave every other byte."""

import json
import re
from typing import Any

from leakset_base.documents import jsonc
from leakset_base.documents.toml_lines import KeyPath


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
        each[0].startswith("//") and each.end() >= start for each in jsonc.comments(text[:entry_start])
    )
    if kept or (follows_comment and not re.match(r"[ \t]*\r?\n", text[end:])):
        return text[:entry_start] + kept + text[end:]
    text = text[:start] + text[end:]
    emptied = _find(text, path[:-1])
    if text[emptied.value + 1 : emptied.end - 1].strip():
        return text
    return text[: emptied.value + 1] + text[emptied.end - 1 :]


def _find(text: str, path: KeyPath) -> jsonc.JsonNode:
    node = jsonc.parse(text)
    for key in path:  # of a key that is written twice, the last counts
        node = [each for each in node.inside if each.key == key][-1]
    return node


def _comments(text: str, start: int, end: int) -> str:
    ending = _newline(text) + _indent_at(text, start)
    return "".join(each[0] + ending for each in jsonc.comments(text[start:end]))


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
