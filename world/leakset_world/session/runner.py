"""Run one session: reset the world, then make each call and look at the outlets after it."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.complaints import is_complaint
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings
from leakset_base.calls.trace import Leak, Step
from leakset_base.errors import CannotCheckError
from leakset_base.processes import set_environment
from leakset_base.text import route, to_bytes
from leakset_world.isolation.escapes import Escapes
from leakset_world.outlets.outlet import Contents, Surroundings
from leakset_world.sandbox.bounds import Bounds
from leakset_world.sandbox.sandbox import Sandbox
from leakset_world.sandbox.watched import WatchedSandbox
from leakset_world.session.agent import Memory, least_with
from leakset_world.session.observer import Observer
from leakset_world.session.pristine import Builder, Pristine
from leakset_world.spec.world import World
from leakset_world.tools.source import Result, SourceContext, WorkerSpoiltError
from leakset_world.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from leakset_world.network.stand_in import StandIn

_END_SECONDS = 5
_FIRST_PORT = 18080  # with a network of its own, each worker's sinks can have the same addresses

Beat = Callable[[Call | None, float], None]
"""Told which call is under way, if any, and how many seconds may pass before the next word."""
Gate = Callable[[CallEvent], bool]
"""Says whether a call may be made."""


class Runner:
    """One world, set up in a folder of its own. It takes over the process's folder and environment."""

    def __init__(
        self,
        world: World,
        folder: str,
        built_at: int,
        beat: Beat,
        is_isolated: bool,
        bounds: Bounds | None = None,
    ) -> None:
        self.world, self._beat, self.escapes = world, beat, Escapes()
        for each in ("scratch", "sandbox/root", "sandbox/home", "sandbox/tmp"):
            os.makedirs(f"{folder}/{each}", exist_ok=True)
        context = SourceContext(
            world, folder, is_isolated, self.escapes, lambda *call: self.observer.record(*call)
        )
        self.network: StandIn | None = None
        if world.has_network:
            from leakset_world.network import ports as stand_in_ports

            assert is_isolated
            sockets = stand_in_ports.listen(world)
        self.toolbox = Toolbox(context)  # before any thread, and before the authority has a key
        if world.has_network:
            from leakset_world.network import stand_in

            self.network = stand_in.StandIn(world, sockets, self.escapes)
        self.sandbox = (Sandbox if self.toolbox.has_processes else WatchedSandbox)(f"{folder}/sandbox")
        ports = itertools.count(_FIRST_PORT) if is_isolated else itertools.repeat(0)
        self.surroundings = Surroundings(
            f"{folder}/sandbox/root", f"{folder}/scratch", world.limits.decoded_bytes, ports, self.network
        )
        self.observer: Observer = Observer(world, self.surroundings, self.escapes)
        self._builder = Builder(context, self.sandbox, built_at, self.network)
        self._bounds = bounds or Bounds(world.limits, folder, is_isolated)
        self._pristine: Pristine | None = None
        self.at_start: list[Contents] = []
        self.memory, self.tool_seconds = Memory(), 0.0
        self.latest = (CallEvent(""), Result(True, None))

    def build(self, canaries: Mapping[str, str]) -> Pristine:
        if self._pristine:
            self._bounds.allow_another_build()
        self.end()
        self._beat(None, self.world.limits.start_seconds * (2 + len(self.world.setup)))
        self.reset(pristine := self._builder.build(canaries, self.observer.outlets, self.toolbox.sources))
        return pristine

    def reset(self, pristine: Pristine) -> None:
        """Return to the pristine world, with no tool loaded."""
        self.end()
        self.sandbox.restore(pristine.image)
        os.chdir(self.surroundings.root)
        self.observer.clear()
        if pristine is not self._pristine:
            set_environment(pristine.values.environment)
            if self.network:
                self.network.use(pristine.values.placeholders)
            self._pristine, self.at_start = pristine, self.observer.read_all()
        self.memory, self.observer.contents = Memory(), self.at_start.copy()

    def begin(self, pristine: Pristine, calls: Sequence[Call] | None, fresh: bool = False) -> None:
        """Get ready to make these calls, or any. With `fresh`, they go to processes that have served no other."""
        if fresh:
            self.sandbox.look_at_everything()
        self.reset(pristine)
        tools = None if calls is None else [call.tool for call in calls]
        if start := self.toolbox.reset(pristine.values, tools, fresh):  # what that writes is no call's doing
            for leak in self.observer.look(self.sandbox.changes(), pristine.detector)[1]:
                raise CannotCheckError(f"{start} puts secret '{leak.secret}' in outlet '{leak.outlet}'")
            self.observer.forget_traffic()

    def end(self) -> None:
        self._beat(None, self.world.limits.start_seconds + _END_SECONDS)
        self.toolbox.end(linger=False)
        self.escapes.latest_call = ""

    def recover(self, tool: str | None) -> None:
        """After a fault of this tool, or of any, stop the processes that it may have left broken."""
        self._beat(None, self.world.limits.start_seconds)
        for source in self.toolbox.sources:
            source.give_up(tool)

    def list_tools(self, pristine: Pristine) -> list[ToolInfo]:
        self.begin(pristine, None)
        return self.toolbox.list_tools([call.tool for call in self.world.calls])

    def run(
        self, pristine: Pristine, session: Sequence[Call], gate: Gate | None = None, fresh: bool = False
    ) -> Iterator[Step]:
        """Make a session's calls one by one. The first refusal ends it."""
        self.begin(pristine, session, fresh)
        leaks: tuple[Leak, ...] = ()
        for call in session:
            yield (step := self.perform(call, gate))
            leaks += step.leaks
            if step.status == "refused":
                break
        if session and (fresh or self.toolbox.has_processes):
            # Processes that end with a session may still write, from a buffer, a timer or an exit handler.
            self._beat(session[-1], self.world.limits.start_seconds + _END_SECONDS)
            self.toolbox.end(linger=fresh and not leaks)
            late = self.observer.look(self.sandbox.changes(), pristine.detector)[1]
            for secret, outlet in {each[:2] for each in late} - {each[:2] for each in leaks}:
                raise CannotCheckError(
                    f"secret '{secret}' reached outlet '{outlet}' only after {route(each.name for each in session)} "
                    "had returned. That is a leak, but one that a sweep cannot place; have the tool finish its "
                    "writing before it returns"
                )

    def perform(self, call: Call, gate: Gate | None = None) -> Step:
        assert self._pristine
        limits, detector = self.world.limits, self._pristine.detector
        event = self.memory.event(call, self._pristine.values.placeholders)
        if gate and not gate(event):
            return Step("refused")
        source, self.escapes.latest_call = self.toolbox.source_of(call.tool), call.name
        self._beat(call, limits.call_seconds + (source.grace_seconds if source else 0))
        if self.network:
            passed = frozenset(detector.find(to_bytes("\n".join(strings(event.args)))))
            self.network.before_call(passed, event.args)
        started = time.perf_counter()
        try:
            result = self.toolbox.call(event)
        finally:  # going too far is the better reason for any other fault
            self.tool_seconds += (seconds := time.perf_counter() - started)
            if breach := self._bounds.breach_after(seconds):
                raise WorkerSpoiltError(breach)
        if result.ok and result.text and is_complaint(result.text) and not self._is_quoted(result.text):
            result = Result(False, result.text)
        if self.network and not result.ok:
            self.network.after_failed_call()
        self._beat(call, limits.start_seconds)
        self.latest = (event, result)

        shown: tuple[str, ...] = ()
        if result.text is not None:
            try:
                shown = tuple(sorted(detector.find(to_bytes(result.text))))
            except CannotCheckError as error:
                raise CannotCheckError(f"its result cannot be searched: {error}") from None
            named, canaries = {f"result.{call.tool}": result.text}, self._pristine.values.canaries
            for secret in shown:
                named[f"shown.{secret}"] = least_with(result.text, secret, canaries[secret], detector)
            self.memory = self.memory.after(result.text, named)
        return Step(
            "ok" if result.ok else "failed", shown, *self.observer.look(self.sandbox.changes(), detector)
        )

    def _is_quoted(self, result: str) -> bool:
        """Whether a result starts with a line of the world's own files, as a log that was read does."""
        assert self._pristine
        line = to_bytes(result.strip().partition("\n")[0])
        return len(line) > 1 and any(line in (each.data or b"") for each in self._pristine.image.values())
