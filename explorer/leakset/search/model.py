"""All that a search knows of a world: which calls are possible, and what leaks when some are run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from leakset.records.answers import Confirmation, Expansion, Twinned
from leakset.records.sessions import Session
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import Outcome, Probe

Route = tuple[Call, ...]
Answer = TypeVar("Answer")
Batches = Iterator[list[tuple[Session, Answer]]]
"""Sessions with their answers, in any order. A session with a call that has a fault gets none."""


class Model(ABC):
    """Each method raises CannotCheckError if it cannot go on at all."""

    calls: Sequence[Call]
    """The calls that are possible. A session is a tuple of positions in this."""
    tools: Mapping[str, ToolInfo]
    faults: dict[int, str]
    """The calls that hung, crashed or went past a limit, each with a message. They are not made again."""

    @abstractmethod
    def run(self, sessions: Iterable[Session], twin: bool = False, guarded: bool = True) -> Batches[str]:
        """The trace of each session, from the pristine world."""

    @abstractmethod
    def confirm(self, sessions: Iterable[Session], twin: bool) -> Batches[Confirmation]:
        """The same on fresh processes, with the evidence."""

    def look_long(self, sessions: Iterable[Session]) -> Batches[Confirmation]:
        """A confirmation that also draws out what the last call's tool holds back, for a batch or a timer."""
        return self.confirm(sessions, twin=False)

    def expand(self, routes: Iterable[Session]) -> Batches[Expansion]:
        """For merging: reach the state at the end of each route, and make each call from it."""
        raise NotImplementedError

    def retrace(self, sessions: Iterable[Session]) -> Batches[tuple[str, list[str]]]:
        """For merging: the trace of each session, and the state after each of its calls."""
        raise NotImplementedError

    def tool_of(self, call: int) -> ToolInfo:
        name = self.calls[call].tool
        return self.tools.get(name) or ToolInfo(name, "", {})


def in_order(batches: Batches[Answer]) -> dict[Session, Answer]:
    """Shorter sessions first, whichever was answered first."""
    answers = {session: answer for batch in batches for session, answer in batch}
    return dict(sorted(answers.items(), key=lambda each: (len(each[0]), each[0])))


class OpenModel(ABC):
    """A world whose calls are not listed: a search makes them up."""

    @abstractmethod
    def probe(self, probes: Sequence[Probe]) -> list[Outcome]:
        """An outcome for each, in order. A fault costs only the probe that has it."""

    @abstractmethod
    def confirm(
        self, routes: Sequence[Route], twin: bool, deadline: float
    ) -> list[Confirmation | str | None]:
        """Each on fresh processes, with the evidence, or else its fault. None if the time ran out first."""

    @abstractmethod
    def run_as_twins(self, routes: Sequence[Route], deadline: float) -> list[Twinned | str | None]:
        """The same with each secret changed in turn, on processes that may have served others."""
