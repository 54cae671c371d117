"""The plain parts of a rule: its action, and the names and globs by which it picks tools."""

from collections.abc import Iterable
from functools import lru_cache

from leakset_base.hints import Literal

Action = Literal["allow", "ask", "deny"]
Position = str | tuple[str, ...]
"""A tool's name or a glob, or alternatives."""
UNKNOWN = "\0"
"""Stands in a word of a command for what only running it would tell."""
MASK = "MASKED-CREDENTIAL"
"""Stands for a credential in what the state keeps."""
OR = " \x1for "
"""Joins the names of a call to a tool that a policy may know by several."""


def matches(position: Position, tool: str) -> bool:
    if isinstance(position, str):
        return position in (tool, "*") or (is_glob(position) and fits(position, tool))
    return any(matches(each, tool) for each in position)


def fits(glob: str, name: str) -> bool:
    """As `fnmatchcase`. To compile a glob takes longer than all the rest of a hook's decision, and stars need none."""
    if "?" in glob or "[" in glob:
        from fnmatch import fnmatchcase

        return fnmatchcase(name, glob)
    first, *others = glob.split("*")
    if not others:
        return name == glob
    at, end = len(first), len(name) - len(others[-1])
    for piece in others[:-1]:
        if (at := name.find(piece, at, end)) < 0:
            return False
        at += len(piece)
    return at <= end and name.startswith(first) and name.endswith(others[-1])


def fits_end(glob: str, path: str) -> bool:
    """From its start, or from after any slash. The path is in lower case."""
    return longest_piece(glob) in path and fits(f"*/{glob.casefold()}", f"/{path}")


@lru_cache(1024)
def longest_piece(glob: str) -> str:
    """Of those that a path must hold to fit it."""
    return max(glob.partition("[")[0].casefold().replace("*", "/").replace("?", "/").split("/"), key=len)


def exactly(tools: Iterable[str]) -> tuple[str, ...]:
    """Patterns that match these names and no others."""
    return tuple("".join(f"[{each}]" if is_glob(each) else each for each in tool) for tool in tools)


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")
