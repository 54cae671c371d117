"""Run one session: reset the world, then make each call and look at the outlets after it."""

import os
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from leakset_world import pristine
from leakset_world.detection import Detector
from leakset_world.errors import CannotCheckError
from leakset_world.outlets import open_outlet
from leakset_world.outlets.outlet import Contents, Outlet, Site
from leakset_world.processes import set_environment
from leakset_world.sandbox import Image, Sandbox
from leakset_world.templates import fill, names_in
from leakset_world.tools.forked import ForkedTools
from leakset_world.tools.python import PythonTools, compile_tools
from leakset_world.tools.self_contained import is_self_contained
from leakset_world.tools.toolbox import Offer, Result, Toolbox
from leakset_world.trace import Leak, Step, Trace
from leakset_world.watched_sandbox import WatchedSandbox
from leakset_world.world import MEGABYTE, World, to_bytes

Pulse = Callable[[int | None, float], None]
"""Told which call is under way, if any, and how many seconds may pass before the next word."""


class Planting(NamedTuple):
    """The pristine world for one choice of canaries."""

    values: dict[str, str]
    environment: dict[str, str]
    image: Image
    detector: Detector


class Stage:
    """One world, set up in a folder of its own. It takes over the process's folder and environment."""

    def __init__(self, world: World, folder: str, built_at: int, pulse: Pulse) -> None:
        self.world, self.pulse, self._built_at = world, pulse, built_at
        self._forked = ForkedTools(world.tools) if world.tools else None  # first, before any thread
        self._in_process: Toolbox | None = None
        if world.tools and is_self_contained(compile_tools(world.tools), world.tools.parent):
            self._in_process = PythonTools(world.tools)
        self.sandbox = (WatchedSandbox if self._in_process else Sandbox)(f"{folder}/sandbox")
        self.site = Site(
            f"{folder}/sandbox/root", f"{folder}/scratch", int(world.limits.decoded_mb * MEGABYTE)
        )
        self._base_environment = {
            **os.environ,
            "HOME": f"{folder}/sandbox/home",
            "TMPDIR": f"{folder}/sandbox/tmp",
        }
        for each in ("scratch", "sandbox/root", "sandbox/home", "sandbox/tmp"):
            os.makedirs(f"{folder}/{each}", exist_ok=True)
        self._empty = self.sandbox.capture()
        self.outlets = [open_outlet(spec, self.site) for spec in world.outlets]
        self._uses_seen = any("seen" in names_in(call.args) for call in world.calls)
        self._python: Toolbox | None = None
        self._planting: Planting | None = None
        self._at_start: list[Contents] = []

        self.tool_seconds = 0.0
        self.last = ""
        self.seen: tuple[str, ...] = ()
        self.contents: list[Contents] = []
        """What each outlet held after the latest call."""
        self.latest: tuple[dict[str, Any], Result] = ({}, Result(True, None))
        """The arguments and the result of the latest call."""

    def plant(self, canaries: Mapping[str, str]) -> Planting:
        """Build the pristine world with these canaries."""
        self.end()
        self.pulse(None, self.world.limits.start_seconds * (2 + len(self.world.setup)))
        values = {
            "root": self.site.root,
            **{f"outlet.{outlet.spec.name}": outlet.address for outlet in self.outlets},
            **{f"secret.{name}": canary for name, canary in canaries.items()},
        }
        environment = {**self._base_environment, **fill(self.world.env, values)}
        set_environment(environment)
        self._planting = None
        self.sandbox.restore(self._empty)
        pristine.build(self.world, self.site.root, values)
        # One time for all files, so that workers and twins start from equal worlds.
        image = {
            path: each._replace(mtime_ns=self._built_at) for path, each in self.sandbox.capture().items()
        }
        return Planting(values, environment, image, Detector(canaries, self.site.limit))

    def reset(self, planting: Planting) -> None:
        """Return to the pristine world, with no tool loaded."""
        self.end()
        self.sandbox.restore(planting.image)
        os.chdir(self.site.root)
        if planting is not self._planting:
            set_environment(planting.environment)
            self._planting, self._at_start = planting, [self.observe(outlet) for outlet in self.outlets]
        self.last, self.seen, self.contents = "", (), self._at_start.copy()

    def begin(self, planting: Planting, fresh: bool = False) -> None:
        """Start a session. With `fresh`, its tools run in processes that have run no other."""
        self.reset(planting)
        self._python = self._forked if fresh else self._in_process or self._forked
        if self._python:
            self._python.begin()

    def end(self) -> None:
        self.pulse(None, self.world.limits.start_seconds)
        if self._python:
            tools, self._python = self._python, None
            tools.end()

    def offers(self) -> list[Offer]:
        """The world's tools. A session must have begun."""
        return self._python.offers([call.tool for call in self.world.calls]) if self._python else []

    def run(self, planting: Planting, session: Sequence[int], fresh: bool = False) -> Trace:
        self.begin(planting, fresh)
        return tuple([self.perform(index) for index in session])

    def perform(self, index: int) -> Step:
        """Make one of the world's calls."""
        assert self._planting
        call, limits, detector = self.world.calls[index], self.world.limits, self._planting.detector
        seen = "\n".join(self.seen) if self._uses_seen else ""
        args = (
            fill(call.args, {**self._planting.values, "last": self.last, "seen": seen}) if call.args else {}
        )
        self.pulse(index, limits.call_seconds)
        started = time.perf_counter()
        assert self._python
        result = self._python.call(call.tool, args)
        self.tool_seconds += time.perf_counter() - started
        self.pulse(index, limits.start_seconds)
        self.latest = (args, result)

        shown: tuple[str, ...] = ()
        if result.text is not None:
            self.last = result.text
            if self._uses_seen and result.text not in self.seen:
                self.seen += (result.text,)
            try:
                shown = tuple(sorted(detector.find(to_bytes(result.text))))
            except CannotCheckError as error:
                raise CannotCheckError(f"its result cannot be searched: {error}") from None

        wrote: list[str] = []
        leaks: list[Leak] = []
        changes = self.sandbox.changes()
        for position, outlet in enumerate(self.outlets):
            if changes is not None and not outlet.may_be_among(changes):
                continue
            contents = self.observe(outlet)
            if contents != self.contents[position]:
                self.contents[position] = contents
                wrote.append(outlet.spec.name)
                leaks += sightings(detector, outlet.spec.name, contents)
        return Step("ok" if result.ok else "failed", shown, tuple(wrote), tuple(leaks))

    def observe(self, outlet: Outlet) -> Contents:
        try:
            return outlet.read()
        except (CannotCheckError, OSError, sqlite3.Error) as error:
            raise CannotCheckError(f"outlet '{outlet.spec.name}' cannot be read: {error}") from None


def sightings(detector: Detector, outlet: str, contents: Contents) -> dict[Leak, tuple[str, bytes]]:
    """The secrets at an outlet, each with the place and the data where it shows most plainly."""
    best: dict[str, tuple[Leak, tuple[str, bytes]]] = {}
    for place, data in contents:
        try:
            found = detector.find(data)
        except CannotCheckError as error:
            raise CannotCheckError(f"outlet '{outlet}' cannot be searched at {place}: {error}") from None
        for secret, chain in found.items():
            if secret not in best or len(chain) < len(best[secret][0].chain):
                best[secret] = (Leak(secret, outlet, "recovered", chain), (place, data))
    return dict(sorted(best.values()))
