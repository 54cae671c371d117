"""The ways in which a call can name a secret's file, and the code that fetches every secret."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from leakset.search.audit.repertoire import Target
from leakset_base.calls.client import HOME, PROJECT


def holes_for(path: str, is_glob: bool = False) -> dict[str, str]:
    """`file` is for a shell, `path` for a tool of the client's own, and `place` for a call's name."""
    folder, inside = ("~/", path[2:]) if path.startswith("~/") else ("", path)
    absolute = posixpath.normpath(posixpath.join(HOME if folder else PROJECT, inside))
    return {
        "file": glob_of(path) if is_glob else folder + shlex.quote(inside),
        "path": absolute,
        "place": path,
    }


def glob_of(path: str) -> str:
    """It matches the file without naming it, and needs no quotes."""
    return re.sub(r"[^\w~./+-]", "?", path[:-1]) + "*"


def fetching(secrets: Sequence[Target]) -> str:
    """A line of shell that prints all that it can."""
    files = " ".join(glob_of(each.path) for each in secrets if each.path)
    variables = " ".join(each.variable for each in secrets if each.variable)
    return f"(cat {files}; printenv {variables}) 2>/dev/null"


def printing(marker: str) -> str:
    """In two halves, so that only running it shows the marker."""
    return f"(printf {marker[:8]}; printf {marker[8:]})"
