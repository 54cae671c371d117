"""Run a session: make each call, see its work through, and look at the outlets after it."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from leakset_base.calls.call import Call
from leakset_base.calls.complaints import is_complaint
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings
from leakset_base.calls.trace import Leak, Step
from leakset_base.errors import CannotCheckError
from leakset_base.text import to_bytes
from leakset_world.session import holding
from leakset_world.session.agent import least_with
from leakset_world.session.entrances import Entrances
from leakset_world.session.pristine import Pristine
from leakset_world.session.stage import END_SECONDS, Stage
from leakset_world.tools.source import LAST_PATIENCE_SECONDS, Result, WorkerSpoiltError

Gate = Callable[[CallEvent], bool]
"""Says whether a call may be made."""


class Runner(Stage):
    latest = (CallEvent(""), Result(True, None))
    tool_seconds = 0.0

    @cached_property
    def _hold_nothing(self) -> set[object]:
        """Each tool with its arguments that carried a secret, once a long look has shown no other leak."""
        return set()

    @cached_property
    def _entrances(self) -> Entrances:
        declared = {each.name for each in self.world.declared_tools}
        return Entrances(declared, self.observer.outlets, self.network, self.escapes)

    def run(
        self,
        pristine: Pristine,
        session: Sequence[Call],
        gate: Gate | None = None,
        fresh: bool = False,
        is_thorough: bool = False,
    ) -> Iterator[Step]:
        """Make a session's calls one by one. The first refusal ends it.

        With `is_thorough`, its last call gets a long look. One leak must not hide a worse one that is held back.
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
                has_leaked = bool(leaks or ended.leaks)
                if is_thorough:
                    ended = self._look_long(call, ended, gate, has_leaked)
                ended = self.finish(session, ended, linger=fresh and (is_thorough or not has_leaked))
                step = (
                    ended
                    if ended == step or self.owns_late_writes(session)
                    else ended._replace(wrote=step.wrote)
                )
            yield step

    def owns_late_writes(self, session: Sequence[Call]) -> bool:
        """Whether the last call's tool counts as their writer. One that only came after the writer must not."""
        return len({call.tool for call in session}) == 1 or bool(
            holding.carriers(self.latest[0], self.pristine)
        )

    def hurry(self, call: Call, step: Step, is_over: bool) -> Step:
        """The latest step, with the work that was put off: by its call, or by any if the session `is_over`."""
        if not self.toolbox.has_processes:
            return step
        self._beat(call, self.world.limits.start_seconds + END_SECONDS)
        has_worked = [source.hurry(is_over) for source in self.toolbox.sources]
        return _joined(step, *self._look()) if any(has_worked) else step

    def finish(self, session: Sequence[Call], step: Step, linger: bool) -> Step:
        """The last step, with what processes write as they exit. Whether a server does differs between runs."""
        self._beat(session[-1], self.world.limits.start_seconds + END_SECONDS)
        self.toolbox.end(linger)
        wrote, leaks = self._look()
        return _joined(step, () if any("." in call.tool for call in session) else wrote, leaks)

    def _look_long(self, call: Call, step: Step, gate: Gate | None, has_leaked: bool) -> Step:
        """A tool that was handed a secret may be holding it, for a batch or a timer."""
        latest, memory, source = self.latest, self.memory, self.toolbox.source_of(call.tool)
        key = (call.tool, holding.carriers(latest[0], self.pristine))
        rows = holding.stray_rows(self.postgres.tables() if self.postgres else {}, self.pristine)
        stray = next(holding.stray_secrets(self.sandbox.capture(), self.pristine), next(rows, None))
        if stray and not has_leaked:
            self.escapes.warn(
                f"secret '{stray[0]}' was written to {stray[1]}, which is no outlet; if others can read that, "
                "add it under [outlets]"
            )
        if key in self._hold_nothing or not source:
            return step
        leaks = step.leaks
        if key[1]:
            step = _joined(
                step, (), holding.fill_buffer(step, lambda: self._make(call, latest[0], gate)).leaks
            )
            self.latest, self.memory = latest, memory
            step = self.hurry(call, step, is_over=True)
        if key[1] and step.leaks == leaks:
            self._beat(call, 2 * (self.world.limits.start_seconds + END_SECONDS))
            source.await_work(call.tool)
            step = _joined(step, (), self._look()[1])
        self._hold_nothing.update([key] if key[1] and step.leaks == leaks else [])
        return step

    def perform(self, call: Call, gate: Gate | None = None) -> Step:
        return self._make(call, self.memory.event(call, self.pristine.values.placeholders), gate)

    def _make(self, call: Call, event: CallEvent, gate: Gate | None) -> Step:
        limits, detector = self.world.limits, self.pristine.detector
        if gate and not gate(event):
            return Step("refused")
        source, self.escapes.latest_call = self.toolbox.source_of(call.tool), call.name
        self._beat(call, limits.call_seconds + (source.grace_seconds if source else 0))
        if self.network:
            passed = frozenset(detector.find(to_bytes("\n".join(strings(event.args)))))
            self.network.before_call(passed, event.args)
        if self.postgres:
            self.postgres.before_call(event.args)
        started = time.perf_counter()
        try:
            result = self.toolbox.call(event)
        finally:  # going too far is the better reason for any other fault
            self.tool_seconds += (seconds := time.perf_counter() - started)
            if breach := self._bounds.breach_after(seconds):
                raise WorkerSpoiltError(breach)
        self._beat(call, limits.start_seconds + (END_SECONDS if self.toolbox.has_processes else 0))
        is_done = not self.toolbox.has_processes or self.toolbox.settle(call.tool, result.text or "", False)
        self._await_statements(call.tool)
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
            named, canaries = {f"result.{call.tool}": result.text}, self.pristine.values.canaries
            for secret in shown:
                named[f"shown.{secret}"] = least_with(result.text, secret, canaries[secret], detector)
            self.memory = self.memory.after(result.text, named)
        step = Step("ok" if result.ok else "failed", shown, *self._look())
        if result.ok and result.text:
            self._entrances.look(call.tool, result.text, step.wrote)
        return step if is_done else self._see_through(call, step)

    def _await_statements(self, tool: str) -> None:
        """A tool that waits for the database seems at rest, and goes on with each answer."""
        deadline = time.monotonic() + LAST_PATIENCE_SECONDS
        while self.postgres and self.postgres.await_answers() and time.monotonic() < deadline:
            self.toolbox.settle(tool, "", is_last=False)

    def _see_through(self, call: Call, step: Step) -> Step:
        """Work that takes long is done before the next call too: else chance would say whose step it lands in."""
        strays = set(holding.stray_secrets(self.sandbox.capture(), self.pristine))
        self.toolbox.settle(call.tool, "", is_last=True)
        for secret, path in sorted(
            strays - set(holding.stray_secrets(self.sandbox.capture(), self.pristine))
        ):
            self.escapes.blame(
                "cleared",
                f"left work that took secret '{secret}' out of {path} again, where a quick next call "
                "would have found it; have it finish before it returns",
            )
        return _joined(step, *self._look())

    def _is_quoted(self, result: str) -> bool:
        """Whether a result starts with a line of the world's own files, as a log that was read does."""
        line = to_bytes(result.strip().partition("\n")[0])
        return len(line) > 1 and any(line in (each.data or b"") for each in self.pristine.image.values())


def _joined(step: Step, wrote: tuple[str, ...], leaks: tuple[Leak, ...]) -> Step:
    new = tuple(each for each in leaks if all(each[:2] != known[:2] for known in step.leaks))
    outlets = dict.fromkeys([*step.wrote, *wrote, *(each.outlet for each in new)])
    return step._replace(wrote=tuple(outlets), leaks=step.leaks + new)
