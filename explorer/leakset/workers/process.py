"""One worker process, seen from outside."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import Any, NamedTuple, Self

from leakset.workers.heartbeat import Heartbeat
from leakset.workers.settings import Settings
from leakset_base.channel import Channel
from leakset_base.errors import InputError, bug_report
from leakset_base.machine import quick_folder
from leakset_base.processes import describe_exit, spawn, tail
from leakset_world.isolation.bubblewrap import Isolation
from leakset_world.isolation.notices import Notice
from leakset_world.spec.world import FOLDER

_LOG_BYTES = 1 << 20


class Fault(NamedTuple):
    """Why a batch was not done."""

    call: int | None
    """The one that was under way, if any. Those that its item made up come after the world's own."""
    item: int
    """That item's place in the batch."""
    reason: str


class Done(NamedTuple):
    results: list[Any]
    tool_seconds: float
    notices: list[Notice]


class WorkerProcess:
    def __init__(self, isolation: Isolation | None) -> None:
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `wait`)
        their_lifeline, self._lifeline = os.pipe()
        with tempfile.TemporaryFile() as shared:
            self._heartbeat = Heartbeat(shared.fileno())
            self._channel: Channel
            self._process, self._channel = spawn(
                "leakset.workers.worker",
                isolation.prefix if isolation else (),
                descriptors=(shared.fileno(), their_lifeline),
                stderr=self._log,
                env={**(isolation.environment if isolation else os.environ), "PYTHONHASHSEED": "0"},
                start_new_session=True,
            )
        os.close(their_lifeline)
        self._folder = FOLDER if isolation else f"{quick_folder()}/leakset-{os.urandom(6).hex()}"

    def set_up(self, settings: Settings) -> Self:
        self._limits = settings.world.limits
        self._send((settings, self._folder))
        return self

    def fileno(self) -> int:
        return self._channel.incoming

    def start(self, job: object, items: list[Any]) -> None:
        self._send((job, items))

    def _send(self, request: object) -> None:
        self._heartbeat.beat(None, 2 * self._limits.start_seconds)
        with suppress(BrokenPipeError):  # `finish` tells how it died
            self._channel.ask(request)

    def check(self) -> Fault | None:
        """Look in on a worker that has not answered yet."""
        if os.fstat(self._log.fileno()).st_size > _LOG_BYTES:
            self._log.truncate(0)
        if not self._heartbeat.is_overdue:
            return None
        (call, item), limits = self._heartbeat.place, self._limits
        key, seconds = ("start", limits.start_seconds) if call is None else ("call", limits.call_seconds)
        return Fault(
            call,
            item,
            f"it timed out after {seconds:g} s; if it is only slow, raise {key}_seconds under [limits]",
        )

    def finish(self) -> Done | Fault:
        """Take the answer of a worker that is ready to be read."""
        try:
            kind, *values = self._channel.reply()
        except (EOFError, ValueError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            code = self._process.returncode or 0
            ending = describe_exit(128 - code if 128 < code < 128 + signal.NSIG else code)
            return Fault(
                *self._heartbeat.place, self._heartbeat.breach or f"its worker {ending}{tail(self._log)}"
            )
        if kind == "input":
            raise InputError(values[0])
        if kind != "done":
            return Fault(*self._heartbeat.place, bug_report(values[0]) if kind == "bug" else values[0])
        return Done(values[0], values[1], [Notice(*each) for each in values[2]])

    def stop(self) -> None:
        """Tell the worker to kill all that it started and remove its sandbox."""
        if self._lifeline >= 0:
            lifeline, self._lifeline = self._lifeline, -1
            os.close(lifeline)
            self._channel.close()

    def wait(self) -> None:
        self.stop()
        try:
            self._process.wait(30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._log.close()
