"""What the terminal and the reports ask about any run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from leakset.analysis.groups import MOST_GROUPS, worst_first
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports import declared, entrances
from leakset.reports.sentences import WIDTH, finding_line
from leakset_base.text import counted

if TYPE_CHECKING:
    from leakset.analysis.checks import Comparison

Note = tuple[str, str]
"""A heading and its text."""
Grid = tuple[list[str], list[list[str | int]]]

NO_TWINS = "not used, so a hashed or enciphered secret is not seen"
NOISE = "Outlets with noise in twin runs, where a dependence can hide"


def lines_of(notes: Iterable[Note]) -> list[str]:
    return [f"{heading}: {text}" for heading, text in notes]


class View(ABC):
    page: str
    """The template of its web page."""
    is_grouped = False
    """Whether its findings are shown as groups of sources and ways out, and its detours only counted."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def verdict(self) -> str:
        if self.run.complete:
            return self.conclusion()
        if self.run.minimal:
            return f"Inconclusive, with at least {self.found()}"
        return "Inconclusive: this is not a clean result"

    @abstractmethod
    def found(self) -> str:
        """How many leaks there are."""

    @abstractmethod
    def conclusion(self) -> str:
        """The verdict of a complete run."""

    @abstractmethod
    def extent(self) -> str:
        """How much was run."""

    @abstractmethod
    def scope(self) -> list[Note]:
        """What was asked, for a reader who has not seen the command."""

    @abstractmethod
    def bounds(self) -> Iterator[Note]:
        """What the verdict does and does not cover."""

    def headline(self) -> str:
        """The verdict, above the findings in the terminal."""
        return self.verdict()

    def worst(self) -> Finding:
        """Of a run that has findings. One that fails its gate matters more than one that it knew of."""
        return min(self.run.failing or self.run.minimal, key=worst_first)

    def worst_lines(self) -> list[str]:
        worst, start = self.worst(), f"  {entrances.HEADING}: "
        label = f"Worst{' new' * bool(self.run.baseline is not None and self.run.failing)}: "
        return [
            label + "  ".join(finding_line(worst, WIDTH - len(label)).split(maxsplit=1)),
            *([f"  Why: {worst.why}"] if worst.why else []),
            start + entrances.set_off_by(self.run, worst, WIDTH - len(start)),
        ]

    def listing(self, findings: Sequence[Finding], most_lines: int = MOST_GROUPS + 1) -> list[str]:
        """For the terminal, where they are grouped."""
        return []

    def next_steps(self, on_run: str) -> list[str]:
        """What to type next. `on_run` has the options that name this run."""
        if not self.run.minimal:
            return []
        stop = f"Stop them: leakset policy suggest --out policy.toml {on_run}"
        return [f"Watch it: leakset replay {self.worst().id} {on_run}", *[stop] * (self.run.policy is None)]

    def terminal_bounds(self, is_whole: bool) -> list[str]:
        """The terminal does not show the scope."""
        return lines_of(self.bounds())

    @abstractmethod
    def scored(self) -> str:
        """What a check or a policy is scored on."""

    @abstractmethod
    def scores(self, comparison: "Comparison") -> Grid: ...

    def limits(self, has_work: bool = False) -> list[str]:
        """What a score or a suggestion cannot know from this run."""
        return []

    def shortfalls(self) -> list[str]:
        """Those of the limits that further searches under the suggested rules do not lift."""
        return []

    def _new(self) -> Note:
        return "New since the baseline", counted(len(self.run.new), "leak")

    def _unchecked(self) -> Iterator[Note]:
        coverage = self.run.coverage
        if coverage.declared_tools:
            yield declared.HEADING, declared.caveat(coverage.declared_tools)
        if coverage.left_out:
            yield "Servers left out", ", ".join(coverage.left_out)
        yield from (("Not watched", each) for each in coverage.unwatched)
        yield from (("May have stopped half-way", each) for each in coverage.failed_on_default_reply)
