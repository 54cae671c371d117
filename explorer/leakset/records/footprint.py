"""What a guided run saw each tool do."""

from dataclasses import dataclass
from typing import Any

ANY_PATH = "(a path that it is given)"


@dataclass(frozen=True)
class Footprint:
    name: str
    exercised: bool
    """Whether a call of it was run, and succeeded."""
    reason: str = ""
    """Why not, with its last error; or what limited it, if it was."""
    reads: tuple[str, ...] = ()
    """Where it took data from: `secret:NAME`, a file, `file:table`, or `the memory of TOOL`."""
    shows: bool = False
    """Whether its result showed the agent such data."""
    writes: tuple[str, ...] = ()
    """The files and tables that it changed."""
    sends: tuple[str, ...] = ()
    """The outlets that it changed."""
    hosts: tuple[str, ...] = ()
    carries: tuple[str, ...] = ()
    """The arguments whose text it stored or sent."""
    destinations: tuple[str, ...] = ()
    """The arguments that choose where that goes."""
    read_only: bool = False
    """Whether its server marks it so."""

    def to_json(self) -> dict[str, Any]:
        data = {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}
        return {**data, "reason": self.reason or None}
