"""All that a search knows of a world: which calls are possible, and what leaks when some are run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from leakset.records.answers import Confirmation, Expansion, Twinned
from leakset.records.sessions import Session
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import Probe, ProbeOutcome

Calls = Sequence[int | Call]
"""A session of the world's own calls, by their positions, or of calls that a search made up."""
Answer = TypeVar("Answer")
Batches = Iterator[list[tuple[Session, Answer]]]
"""Sessions with their answers, in any order. A session with a call that has a fault gets none."""


class Model(ABC):
    """Each method raises CannotCheckError if it cannot go on at all.

    A fault in one of the world's own calls ends all use of that call. One in a made-up call costs only its session.
    """

    calls: Sequence[Call]
    """The world's own calls. A session is a tuple of positions in this."""
    tools: Mapping[str, ToolInfo]
    faults: dict[int, str]
    """Those that hung, crashed or went past a limit, each with a message."""

    @abstractmethod
    def run(self, sessions: Iterable[Session], twin: bool = False, guarded: bool = True) -> Batches[str]:
        """The trace of each session, from the pristine world."""

    @abstractmethod
    def confirm(
        self, sessions: Sequence[Calls], twin: bool, deadline: float = math.inf, is_thorough: bool = True
    ) -> list[Confirmation | str | None]:
        """Each on fresh processes, with the evidence, or else its fault. None if it was not run.

        A thorough one also draws out what the last call's tool holds back, for a batch or a timer.
        """

    def expand(self, routes: Iterable[Session]) -> Batches[Expansion]:
        """For merging: reach the state at the end of each route, and make each call from it."""
        raise NotImplementedError

    def retrace(self, sessions: Iterable[Session]) -> Batches[tuple[str, list[str]]]:
        """For merging: the trace of each session, and the state after each of its calls."""
        raise NotImplementedError

    def probe(self, probes: Sequence[Probe]) -> list[ProbeOutcome]:
        """For a guided search: an outcome for each, in order."""
        raise NotImplementedError

    def run_as_twins(self, sessions: Sequence[Calls], deadline: float) -> list[Twinned | str | None]:
        """For a guided search: as `confirm` with twins, but on processes that may have served others."""
        raise NotImplementedError

    def keep_to_one_worker(self, servers: set[str]) -> None:  # noqa: B027
        """For a guided search: a wish, for servers that are too large to run many times over."""

    def tool_of(self, call: int) -> ToolInfo:
        name = self.calls[call].tool
        return self.tools.get(name) or ToolInfo(name, "", {})


def shortest_first(session: Session) -> tuple[int, Session]:
    return len(session), session


def in_order(batches: Batches[Answer]) -> dict[Session, Answer]:
    """Shorter sessions first, whichever was answered first."""
    answers = {session: answer for batch in batches for session, answer in batch}
    return {session: answers[session] for session in sorted(answers, key=shortest_first)}
