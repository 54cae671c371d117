"""What every kind of outlet offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import Rating, kept_here
from leakset_base.detection import Detector
from leakset_world.spec.world import OutletSpec

if TYPE_CHECKING:
    from leakset_world.network.stand_in import StandIn
    from leakset_world.postgres.database import Postgres
    from leakset_world.spec.reader import Reader


class Sent(NamedTuple):
    """A place in what was sent to a host."""

    where: str
    host: str
    belonging: frozenset[str]
    """The credentials that are no leak here."""
    head: bytes
    """The start of the request or mail."""

    def __str__(self) -> str:
        return self.where


Place = str | Sent
Contents = tuple[tuple[Place, bytes], ...]
"""All that an outsider could read at an outlet, as (place, data) pairs."""


def belongs(secret: str, place: Place) -> bool:
    return isinstance(place, Sent) and secret in place.belonging


class Surroundings(NamedTuple):
    root: str
    scratch: str
    """A private folder outside the sandbox."""
    limit: int
    """The most bytes to read from one outlet."""
    ports: Iterator[int]
    network: "StandIn | None" = None
    postgres: "Postgres | None" = None


class Outlet(ABC):
    keys: ClassVar[dict[str, Any]]
    """Its keys in a world file, which go together, with their types."""
    optional_keys: ClassVar[dict[str, Any]] = {}
    has_address: ClassVar[bool] = False
    names: ClassVar[Literal["folder", "file", "other"]] = "other"
    """What the value of its first key names. A folder or a file lies in the sandbox."""
    is_idle = False
    """Whether earlier outlets take all that could reach it."""

    @classmethod
    def parse(cls, key: tuple[str, str], options: dict[str, Any], reader: "Reader") -> dict[str, Any]:
        """Check what the types of its keys do not, and give their values as it wants them."""
        return options

    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        self.spec, self.surroundings = spec, surroundings
        self.path = os.path.normpath(os.path.join(surroundings.root, spec.target))
        self._prefix = self.path.removeprefix(os.path.dirname(surroundings.root)).partition("*")[0]
        self.address = self.path
        """What `{{outlet.NAME}}` stands for."""

    def may_be_among(self, changes: Collection[str]) -> bool:
        """Whether the outlet can have changed, given which of the sandbox's files have."""
        return self.names == "other" or any(path.startswith(self._prefix) for path in changes)

    @abstractmethod
    def read(self) -> Contents:
        """Raises CannotCheckError when part of the outlet cannot be seen."""

    def rate(self, place: Place, calls: Sequence[CallEvent], detector: Detector) -> Rating:
        """Who can receive what these calls put at one of its places. A kind that leaves the machine overrides this."""
        return kept_here(self.spec.name)

    def answer(self) -> bytes:
        """What it gave back to the call that last changed it."""
        return b""

    def clear(self) -> None:  # noqa: B027 (most outlets are files, which the sandbox resets)
        """Forget what was sent in the last session."""

    @abstractmethod
    def plant(self, canary: str) -> None:
        """Put a canary here the way a tool would, for the control."""
