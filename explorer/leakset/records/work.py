"""Honest work that was recorded, and what a policy would do to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Enforcer = Literal["hook", "proxy", "guard"]
"""What a policy is for. Each sees another part of an agent's work."""


class Interruption(NamedTuple):
    """The first call of a task that is denied or asked about. Tasks and calls are counted from 1."""

    task: int
    call: int
    tool: str
    rule: str
    reason: str
    place: str


@dataclass(frozen=True)
class WorkCheck:
    tasks: int
    interrupted: tuple[Interruption, ...]
    unknown_tools: Mapping[str, int] = field(hash=False)
    """The tools that the world lacks, each with its number of calls."""
    held_out_passed: int | None = None
    """For a suggestion: how many tasks pass a policy that was fitted without them."""

    @property
    def passed(self) -> int:
        return self.tasks - len(self.interrupted)

    def to_json(self) -> dict[str, Any]:
        held_out = {"tasks": self.tasks, "passed": self.held_out_passed}
        return {
            "tasks": self.tasks,
            "passed": self.passed,
            "interrupted": [each._asdict() for each in self.interrupted],
            "unknown_tools": dict(self.unknown_tools),
            **({} if self.held_out_passed is None else {"held_out": held_out}),
        }
