"""What a worker noticed beside its sessions' results."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["unwatched", "cut short", "matched", "entrance"]
"""Something was not watched; a call failed after a default reply; a reply answered a request; a tool
handed the agent text from outside."""


class Notice(NamedTuple):
    sentence: str
    topic: str = ""
    """Empty for a mere warning. Of those on one topic only the first is kept, since a path or host may vary."""
    kind: Kind = "unwatched"


class Notices:
    def __init__(self) -> None:
        self._all: dict[str, Notice] = {}
        self._taken = 0

    def add(self, *notices: Notice) -> None:
        for notice in notices:
            self._all.setdefault(notice.topic or notice.sentence, notice)

    def warn(self, sentence: str) -> None:
        self.add(Notice(sentence))

    def __iter__(self) -> Iterator[Notice]:
        return iter(self._all.values())

    def take(self) -> list[Notice]:
        """Those that are new since this was last asked."""
        new, self._taken = list(self._all.values())[self._taken :], len(self._all)
        return new

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(sorted(each.sentence for each in self._all.values() if not each.topic))

    def of_kind(self, kind: Kind) -> tuple[str, ...]:
        return tuple(sorted(each.sentence for each in self._all.values() if each.topic and each.kind == kind))
