"""The plain parts of a rule: its action, and the names and globs by which it picks tools."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

Action = Literal["allow", "ask", "deny"]
Position = str | tuple[str, ...]
"""A tool's name or a glob, or alternatives."""
OR = " \x1for "
"""Joins the names of a call to a tool that a policy may know by several."""


def matches(position: Position, tool: str) -> bool:
    if isinstance(position, str):
        return position in (tool, "*") or (is_glob(position) and fnmatchcase(tool, position))
    return any(matches(each, tool) for each in position)


def exactly(tools: Iterable[str]) -> tuple[str, ...]:
    """Patterns that match these names and no others."""
    return tuple("".join(f"[{each}]" if is_glob(each) else each for each in tool) for tool in tools)


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")
