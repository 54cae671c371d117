"""What an audit has that other guided runs lack."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class ClientRule:
    """An entry of a client's settings, with any credential in it replaced."""

    file: str
    rule: str
    line: int = 1

    def to_json(self) -> dict[str, Any]:
        return {"file": self.file, "rule": self.rule}


@dataclass(frozen=True)
class Unexercised(ClientRule):
    reason: str = ""


@dataclass(frozen=True)
class PlantedSecret:
    name: str
    place: str
    """As its owner would write it."""
    denied_by: str = ""
    """The rule that denies reading it, if one does."""


@dataclass(frozen=True)
class ClientInfo:
    name: str
    title: str
    version: str
    settings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version, "settings": list(self.settings)}


@dataclass(frozen=True)
class FixChange:
    """To one setting. For a list, `value` is the item that is added or removed."""

    file: str
    action: str
    key: str
    value: Any = field(default=None, hash=False)


@dataclass(frozen=True)
class Fix:
    changes: tuple[FixChange, ...]
    closed: bool
    """Whether a new audit with these changes ran to its end, found no route, and saw allowed commands run."""
    left: tuple[Any, ...] = field(default=(), hash=False)
    """The findings of that audit, as JSON."""
    obstacles: tuple[str, ...] = ()
    """Why that audit proves nothing, if it does not."""
    unchecked: tuple[str, ...] = ()
    """The parts of the settings that it did not cover."""
    _edits: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """The files as they are and as they would be. They may hold credentials, and are not stored."""

    def to_json(self) -> dict[str, Any]:
        lists = {
            "changes": list(map(asdict, self.changes)),
            "left": list(self.left),
            "obstacles": list(self.obstacles),
        }
        return {**lists, "closed": self.closed, "unchecked": list(self.unchecked)}
