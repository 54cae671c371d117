"""What a campaign did and found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from leakset.crashtest.checker import Kind


class Failure(NamedTuple):
    kind: Kind
    script: str
    """The seed that generated the plans."""
    crash: str
    detail: str


@dataclass
class Tally:
    trials: int = 0
    """Crashes that were recovered and judged."""
    inside_a_plan: int = 0
    """Those of them in which a real process was killed between a plan's start and its answer."""
    counts: Counter[str] = field(default_factory=Counter)
    """Figures that only one campaign has."""
    states: set[bytes] = field(default_factory=set)
    points: set[str] = field(default_factory=set)
    """The declared points at which a process died."""
    failures: list[Failure] = field(default_factory=list)
    """The first of each trial that has any."""
    problems: list[str] = field(default_factory=list)
    """Why something was not checked."""

    def __iadd__(self, other: Self) -> Self:
        self.trials += other.trials
        self.inside_a_plan += other.inside_a_plan
        self.counts.update(other.counts)
        self.states |= other.states
        self.points |= other.points
        self.failures += other.failures
        self.problems += other.problems
        return self

    def to_json(self) -> dict[str, Any]:
        return {
            "trials": self.trials,
            "kills_inside_a_plan": self.inside_a_plan,
            "distinct_states": len(self.states),
            "bad": len(self.failures),
            **({"points": len(self.points)} if self.points else {}),
            **dict(sorted(self.counts.items())),
        }
