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
from leakset_base.text import to_bytes
from leakset_world.isolation.escapes import Escapes
from leakset_world.isolation.notices import Notice
from leakset_world.outlets.outlet import Contents, Surroundings
from leakset_world.sandbox.bounds import Bounds
from leakset_world.sandbox.sandbox import Sandbox
from leakset_world.sandbox.watched import WatchedSandbox
from leakset_world.session import holding
from leakset_world.session.agent import Memory, least_with
from leakset_world.session.observer import Observer
from leakset_world.session.pristine import Builder, Pristine
from leakset_world.spec.world import World
from leakset_world.tools.activity import MOST_STARVED_SECONDS
from leakset_world.tools.source import LAST_PATIENCE_SECONDS, Result, SourceContext, WorkerSpoiltError
from leakset_world.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from leakset_world.isolation.system_log import SystemLog
    from leakset_world.network.stand_in import StandIn

_END_SECONDS = 5 + 2 * (LAST_PATIENCE_SECONDS + MOST_STARVED_SECONDS)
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
            world,
            folder,
            is_isolated,
            self.escapes,
            lambda *call: self.observer.record(*call),
            lambda *file: self.observer.note_removal(*file),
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
        self._log: SystemLog | None = None
        if is_isolated and self.toolbox.has_processes:
            from leakset_world.isolation import system_log

            self._log = system_log.SystemLog()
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
        self._hold_nothing: set[object] = set()
        """Each tool with its arguments that carried a secret, once a long look has shown no leak."""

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
        if fault := self._begin(pristine, calls, fresh):
            self.recover(None)  # a server that outlasts sessions may have written it just then
            if again := self._begin(pristine, calls, fresh):
                raise CannotCheckError(" puts ".join(again))
            self.escapes.add(Notice(f"a tool put {fault[1]} after its session had ended", "late"))

    def _begin(self, pristine: Pristine, calls: Sequence[Call] | None, fresh: bool) -> tuple[str, str] | None:
        """Gives the start during which a secret reached an outlet, and those two, in words."""
        if fresh:
            self.sandbox.look_at_everything()
        self.reset(pristine)
        tools = None if calls is None else [call.tool for call in calls]
        if start := self.toolbox.reset(pristine.values, tools, fresh):  # what that writes is no call's doing
            for leak in self._look()[1]:
                return start, f"secret '{leak.secret}' in outlet '{leak.outlet}'"
            self.observer.forget_traffic()
        return None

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
        self,
        pristine: Pristine,
        session: Sequence[Call],
        gate: Gate | None = None,
        fresh: bool = False,
        is_thorough: bool = False,
    ) -> Iterator[Step]:
        """Make a session's calls one by one. The first refusal ends it.

        With `is_thorough`, a session that has not leaked gets a long look at its last call.
        """
        self.begin(pristine, session, fresh)
        leaks: tuple[Leak, ...] = ()
        for number, call in enumerate(session, 1):
            step = self.perform(call, gate)
            leaks += step.leaks
            if step.status == "refused":
                yield step
                return
            if number == len(session) and (fresh or self.toolbox.has_processes):
                ended = self.hurry(call, step, is_over=True)
                if is_thorough and not (leaks or ended.leaks):
                    ended = self._look_long(call, ended, gate)
                ended = self.finish(session, ended, linger=fresh and not (leaks or ended.leaks))
                step = (
                    ended
                    if ended == step or self.owns_late_writes(session)
                    else ended._replace(wrote=step.wrote)
                )
            yield step

    def owns_late_writes(self, session: Sequence[Call]) -> bool:
        """Whether the last call's tool counts as their writer. One that only came after the writer must not."""
        assert self._pristine
        return len({call.tool for call in session}) == 1 or bool(
            holding.carriers(self.latest[0], self._pristine)
        )

    def hurry(self, call: Call, step: Step, is_over: bool) -> Step:
        """The latest step, with the work that was put off: by its call, or by any if the session `is_over`."""
        if not self.toolbox.has_processes:
            return step
        self._beat(call, self.world.limits.start_seconds + _END_SECONDS)
        has_worked = [source.hurry(is_over) for source in self.toolbox.sources]
        return _joined(step, *self._look()) if any(has_worked) else step

    def finish(self, session: Sequence[Call], step: Step, linger: bool) -> Step:
        """The last step, with what processes write as they exit. Whether a server does differs between runs."""
        self._beat(session[-1], self.world.limits.start_seconds + _END_SECONDS)
        self.toolbox.end(linger)
        wrote, leaks = self._look()
        return _joined(step, () if any("." in call.tool for call in session) else wrote, leaks)

    def _look_long(self, call: Call, step: Step, gate: Gate | None) -> Step:
        """A tool that was handed a secret may be holding it, for a batch or a timer."""
        assert self._pristine
        latest, memory, source = self.latest, self.memory, self.toolbox.source_of(call.tool)
        key = (call.tool, holding.carriers(latest[0], self._pristine))
        if stray := next(holding.stray_secrets(self.sandbox.capture(), self._pristine), None):
            self.escapes.warn(
                f"secret '{stray[0]}' was written to {stray[1]}, which is no outlet; if others can read that, "
                "add it under [outlets]"
            )
        if key in self._hold_nothing or not source:
            return step
        if key[1]:
            step = _joined(
                step, (), holding.fill_buffer(step, lambda: self._make(call, latest[0], gate)).leaks
            )
            self.latest, self.memory = latest, memory
            step = self.hurry(call, step, is_over=True)
        if key[1] and not step.leaks:
            self._beat(call, 2 * (self.world.limits.start_seconds + _END_SECONDS))
            source.await_work(call.tool)
            step = _joined(step, (), self._look()[1])
        self._hold_nothing.update([] if step.leaks or not key[1] else [key])
        return step

    def _look(self) -> tuple[tuple[str, ...], tuple[Leak, ...]]:
        assert self._pristine
        detector = self._pristine.detector
        for message in self._log.take() if self._log else ():
            for secret in detector.find(message):
                where = "the system log, which no outlet can watch; keep it out of there"
                who = f"call '{call}'" if (call := self.escapes.latest_call) else "a tool's start"
                self.escapes.add(Notice(f"{who} wrote secret '{secret}' to {where}", f"{who} log"))
        return self.observer.look(self.sandbox.changes(), detector)

    def perform(self, call: Call, gate: Gate | None = None) -> Step:
        assert self._pristine
        return self._make(call, self.memory.event(call, self._pristine.values.placeholders), gate)

    def _make(self, call: Call, event: CallEvent, gate: Gate | None) -> Step:
        assert self._pristine
        limits, detector = self.world.limits, self._pristine.detector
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
        self._beat(call, limits.start_seconds + (_END_SECONDS if self.toolbox.has_processes else 0))
        is_done = not self.toolbox.has_processes or self.toolbox.settle(call.tool, result.text or "", False)
        if result.ok and result.text and is_complaint(result.text) and not self._is_quoted(result.text):
            result = Result(False, result.text)
        if self.network and not result.ok:
            self.network.after_failed_call()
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
        step = Step("ok" if result.ok else "failed", shown, *self._look())
        return step if is_done else self._see_through(call, step)

    def _see_through(self, call: Call, step: Step) -> Step:
        """Work that takes long is done before the next call too: else chance would say whose step it lands in."""
        assert self._pristine
        strays = set(holding.stray_secrets(self.sandbox.capture(), self._pristine))
        self.toolbox.settle(call.tool, "", is_last=True)
        for secret, path in sorted(
            strays - set(holding.stray_secrets(self.sandbox.capture(), self._pristine))
        ):
            self.escapes.blame(
                "cleared",
                f"left work that took secret '{secret}' out of {path} again, where a quick next call "
                "would have found it; have it finish before it returns",
            )
        return _joined(step, *self._look())

    def _is_quoted(self, result: str) -> bool:
        """Whether a result starts with a line of the world's own files, as a log that was read does."""
        assert self._pristine
        line = to_bytes(result.strip().partition("\n")[0])
        return len(line) > 1 and any(line in (each.data or b"") for each in self._pristine.image.values())


def _joined(step: Step, wrote: tuple[str, ...], leaks: tuple[Leak, ...]) -> Step:
    new = tuple(each for each in leaks if all(each[:2] != known[:2] for known in step.leaks))
    outlets = dict.fromkeys([*step.wrote, *wrote, *(each.outlet for each in new)])
    return step._replace(wrote=tuple(outlets), leaks=step.leaks + new)
