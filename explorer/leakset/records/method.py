"""How a run was searched. Readers ask this part of a run, so a new way of searching is one class here."""

from dataclasses import dataclass, field
from typing import Any, Literal

from leakset.records.audit import ClientInfo, Fix, PlantedSecret, Unexercised

Kept = Literal["sessions", "edges", "nothing"]


class Method:
    """What is not overridden is true of a plain sweep."""

    keeps: Kept = "sessions"
    """What the store holds of the search, beside its findings."""
    is_exhaustive = True
    """Whether it covers every session of the world's own calls. If not, it proves its leaks and nothing else."""
    ends_sessions = True
    """Whether a session's trace has the work that its tools left for its end."""
    json_keys: tuple[str, ...] = ()
    """What a run's JSON has beside the usual."""
    is_closed = False
    states = 0
    seed = 0
    out_of_time = False
    outside: tuple[str, ...] = ()
    unexercised: tuple[Unexercised, ...] = ()
    ran: tuple[str, ...] = ()
    fix: Fix | None = None

    def marks(self) -> dict[str, Any]:
        """What all JSON about the run must say."""
        return {}

    def to_json(self) -> dict[str, Any]:
        """What the run's own JSON has beside that."""
        return {}


@dataclass(frozen=True)
class EverySequence(Method):
    """Each session ran from the start."""


@dataclass(frozen=True)
class Merged(Method):
    """Each call was made once from each distinct state."""

    keeps = "edges"
    ends_sessions = False
    json_keys = ("closed", "states", "write_only")
    states: int = 0
    is_closed: bool = field(default=False, compare=False)
    """Whether no call leads to a state that is not known. The store says so only of a complete run."""


@dataclass(frozen=True)
class Guided(Method):
    """The calls were made up, and a run's `calls` are those of its findings."""

    keeps = "nothing"
    is_exhaustive = False
    json_keys = ("tools", "seed", "not_found_again")
    seed: int = 0
    out_of_time: bool = False
    outside: tuple[str, ...] = field(default=(), compare=False)
    """The entries of the policy by which data reached an outlet. A finding shows only one. Not stored."""

    def marks(self) -> dict[str, Any]:
        return {"guided": True, "out_of_time": self.out_of_time}


@dataclass(frozen=True, kw_only=True)
class Audit(Guided):
    """The tools are a real client's, and it decided on each call."""

    client: ClientInfo
    planted: tuple[PlantedSecret, ...] = ()
    unexercised: tuple[Unexercised, ...] = ()
    """The allow rules of which it is not known what they let out."""
    ran: tuple[str, ...] = field(default=(), compare=False)
    """The rules under which a call was made. Not stored."""
    fix: Fix | None = None

    def marks(self) -> dict[str, Any]:
        return {**super().marks(), "client": self.client.to_json()}

    def to_json(self) -> dict[str, Any]:
        rules = [{**each.to_json(), "reason": each.reason} for each in self.unexercised]
        return {"unexercised_rules": rules, **({"fix": self.fix.to_json()} if self.fix else {})}
