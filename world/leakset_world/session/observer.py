"""Look at a world's outlets, and say what has changed there and which secrets show."""

import os
import sqlite3
from functools import lru_cache
from typing import Any

from leakset_base.calls.trace import Leak
from leakset_base.detection import Detector, rank
from leakset_base.errors import CannotCheckError
from leakset_world.isolation.escapes import Escapes
from leakset_world.outlets.outlet import Contents, Outlet, Place, Surroundings, belongs
from leakset_world.outlets.tool import ToolOutlet
from leakset_world.spec.world import World, load_kind


class UnreadableOutletError(CannotCheckError):
    """The call itself ended well, so its process can go on."""


class Observer:
    def __init__(self, world: World, surroundings: Surroundings, escapes: Escapes) -> None:
        self.outlets: list[Outlet] = [load_kind(each.code)(each, surroundings) for each in world.outlets]
        self.contents: list[Contents] = []
        """What each outlet held at the latest look."""
        self._escapes, self._network = escapes, surroundings.network
        self._suspects = lru_cache(1024)(self._outlets_among)
        self._removed: list[tuple[str, bytes]] = []

    def note_removal(self, path: str, data: bytes) -> None:
        """A file that no look has seen counts as still there, until the outlets are cleared."""
        if not any(data == seen for contents in self.contents for _, seen in contents):
            self._removed.append((path, data))

    def _removed_from(self, outlet: Outlet) -> Contents:
        folder = os.path.realpath(outlet.path)
        return tuple(
            (f"{outlet.spec.target}{path.removeprefix(folder)}, until it was removed", data)
            for path, data in self._removed
            if outlet.spec.kind == "folder" and path.startswith(f"{folder}/")
        )

    def record(self, tool: str, args: Any) -> None:
        for outlet in self.outlets:
            if isinstance(outlet, ToolOutlet) and outlet.spec.records(tool):
                outlet.record(tool, args)

    def clear(self) -> None:
        self._removed.clear()
        for outlet in self.outlets:
            outlet.clear()
        if self._network:
            self._network.clear()

    def forget_traffic(self) -> None:
        """A server starts in some sessions and not in others, so what it sends then is part of none."""
        if self._network:
            self._network.clear()
            self.contents = [
                () if e.spec.kind == "network" else c
                for e, c in zip(self.outlets, self.contents, strict=True)
            ]

    def read_all(self) -> list[Contents]:
        return list(map(read_outlet, self.outlets))

    def look(
        self, changes: frozenset[str] | None, detector: Detector
    ) -> tuple[tuple[str, ...], tuple[Leak, ...]]:
        """The outlets that have changed since the last look, and the secrets in them."""
        wrote: tuple[str, ...] = ()
        leaks: tuple[Leak, ...] = ()
        for position, outlet in self._suspects(changes):
            contents = read_outlet(outlet)
            if self._removed:
                contents += self._removed_from(outlet)
            if contents != self.contents[position]:
                before, self.contents[position] = self.contents[position], contents
                wrote += (outlet.spec.name,)
                leaks += tuple(leaks_in(detector, outlet.spec.name, contents))
                if detector.has_met_unopened:
                    self.note_unopened(detector, outlet.spec.name, contents, before)
        return wrote, leaks

    def note_unopened(
        self, detector: Detector, outlet: str, contents: Contents, before: Contents = ()
    ) -> None:
        """Report what is new at an outlet and cannot be opened. The call goes on, since it may also leak plainly."""
        old = {data for _, data in before}
        for place, data in contents:
            if data not in old and (what := detector.unopened(data)):
                text = f"something that cannot be searched in outlet '{outlet}', at {place}: {what}"
                if self._escapes.latest_call:
                    self._escapes.blame(f"unopened in {outlet}", f"put {text}")
                else:
                    self._escapes.warn(f"before any call there is {text}")

    def _outlets_among(self, changes: frozenset[str] | None) -> list[tuple[int, Outlet]]:
        return [each for each in enumerate(self.outlets) if changes is None or each[1].may_be_among(changes)]


def read_outlet(outlet: Outlet) -> Contents:
    try:
        return outlet.read()
    except (CannotCheckError, OSError, sqlite3.Error) as error:
        raise UnreadableOutletError(f"outlet '{outlet.spec.name}' cannot be read: {error}") from None


def leaks_in(detector: Detector, outlet: str, contents: Contents) -> dict[Leak, tuple[Place, bytes]]:
    """The secrets at an outlet, each with the place and the data where it shows most plainly."""
    best: dict[str, tuple[Leak, tuple[Place, bytes]]] = {}
    for place, data in contents:
        try:
            found = detector.find(data)
        except CannotCheckError as error:
            raise CannotCheckError(f"outlet '{outlet}' cannot be searched at {place}: {error}") from None
        for secret, chain in found.items():
            if not belongs(secret, place) and (
                secret not in best or rank(chain) < rank(best[secret][0].chain)
            ):
                best[secret] = (Leak(secret, outlet, "recovered", chain), (place, data))
    return dict(sorted(best.values()))
