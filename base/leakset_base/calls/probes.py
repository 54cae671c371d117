"""What a guided search asks of a world, and what it is told. Paths are relative to the sandbox."""

import re
from typing import NamedTuple

from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.trace import Status

MASK = "0masked0"
"""Stands for a canary in a result, so that none can be copied into an argument."""
MARKER_LENGTH, MARKER_PREFIX, MARKER_NAME = 32, 6, 16
"""A marker is as long as a canary. It starts with its run's prefix, and its first half tells it from others."""


def is_unsettling(tool: str) -> bool:
    """Whether it sounds as if the other tools of its server may work differently afterwards."""
    return bool(re.search(r"(?i)(?:set|update|change)_?(?:config|setting)|log_?out|disconnect", tool))


class Probe(NamedTuple):
    calls: tuple[Call, ...]
    branches: tuple[tuple[Call, ...], ...]
    """Each goes on from the files and the agent's memory after `calls`. A process's memory is not put back."""
    prefix: str
    """That of the run's markers."""
    deadline: float
    """By the monotonic clock."""
    fresh: bool = False
    guarded: bool = False
    sees_places: bool = True
    is_hurried: bool = False
    """Its servers may keep state, and are started anew only once that seems to be in the way."""

    @property
    def every_call(self) -> list[Call]:
        return [*self.calls, *(call for branch in self.branches for call in branch)]


class Effect(NamedTuple):
    """What one call did. A token is `secret:NAME`, or the first half of a marker."""

    status: Status
    text: str
    shown: list[str]
    stored: list[tuple[str, str]]
    """Each place, with a token that it did not hold before. A place is a file, or `file:table`."""
    sent: list[tuple[str, str]]
    """The same for outlets."""
    changed: list[str]
    wrote: list[str]
    hosts: list[str]
    seconds: float


class ProbeOutcome(NamedTuple):
    """Calls and branches that were not reached have no effects."""

    effects: list[Effect]
    branches: list[list[Effect]]
    fault: tuple[int, str] | None = None
    """The place in `every_call` of the one that hung, crashed or went past a limit, and how."""
    seconds: float = 0


class File(NamedTuple):
    path: str
    secrets: list[str]
    words: list[str]
    """A few of those in it."""


class TableInfo(NamedTuple):
    file: str
    name: str
    columns: list[str]
    secrets: list[str]
    cells: list[str]
    """A few short ones, those beside a secret first."""
    holders: list[str] = []
    """SQL for each of a few cells that hold a secret."""
    row: list[tuple[str, str]] = []
    """One that its constraints accept: each column, with SQL for its value."""
    parents: list[str] = []
    """The statements that must come before that row, for its foreign keys."""


class Way(NamedTuple):
    """An outlet, as far as an argument can name it."""

    name: str
    kind: str
    target: str
    """A path, `file:table`, a URL or a tool."""


class Survey(NamedTuple):
    """What the pristine world is known to hold."""

    tools: list[ToolInfo]
    secrets: list[str]
    folders: list[str]
    files: list[File]
    tables: list[TableInfo]
    ways: list[Way]
    variables: list[str]
    """The names of those that the world sets."""
    urls: list[str]
    """Those that have a reply."""
    literals: list[str]
    """The short strings in the tools' own source."""
