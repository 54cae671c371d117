"""What a worker answers. A trace is its JSON text, which is cheap to compare and to store."""

from typing import Any, NamedTuple

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.severity import Severity


class Preparation(NamedTuple):
    failed_controls: list[str]
    tools: list[ToolInfo]
    placeholders: dict[str, str]
    """Without the secrets."""


class Evidence(NamedTuple):
    secret: str
    outlet: str
    place: str
    excerpt: str
    host: str
    severity: Severity
    why: str


class Confirmation(NamedTuple):
    """A session on fresh processes, with what a person would want to see of it."""

    trace: str
    canaries: dict[str, str]
    calls: list[tuple[dict[str, Any], str | None]]
    """Excerpts of each call's arguments and result."""
    evidence: list[Evidence]


class Twinned(NamedTuple):
    trace: str


class Transition(NamedTuple):
    """Some calls, and the digest of the state that they led to."""

    state: str
    trace: str


class Expansion(NamedTuple):
    route: Transition
    outcomes: list[Transition | None]
    """For each call that was made from there."""
