"""The processes that use the layer: forked callers, and fresh interpreters that recover."""

import ctypes
import os
import signal
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from leakset.crashtest.caller import Action, Job, perform, watch_points
from leakset.crashtest.receiver import END
from leakset.crashtest.tracing import Syscall, Tracing, traced
from leakset_base.errors import CannotCheckError
from leakset_base.processes import spawn

_PR_SET_PTRACER = 0x59616D61
_LIBRARY = ctypes.CDLL("librt.so.1")  # with the C library behind it

Listen = Callable[[int], list[str]]
"""Reads a process's notes from a pipe, and receives its sends meanwhile."""


class AtPoint(NamedTuple):
    place: int | None
    """Which of the points that the caller reaches is its last. With None they are only noted."""


class After(NamedTuple):
    seconds: float


Crash = AtPoint | After | Tracing | None


class CallerRun(NamedTuple):
    notes: list[str]
    was_killed: bool
    calls: list[Syscall]
    seconds: float

    @property
    def points(self) -> list[str]:
        return [note.split()[1] for note in self.notes if note.startswith("point ")]


def _die_after(seconds: float) -> None:
    """The kernel sends the SIGKILL, so the moment does not depend on when another process gets to run."""
    timer, event = ctypes.c_void_p(), struct.pack("Pii", 0, signal.SIGKILL, 0).ljust(64, b"\0")
    expiry = struct.pack("4l", 0, 0, *divmod(int(seconds * 1e9) + 1, 10**9))
    if _LIBRARY.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)):
        raise OSError("timer_create failed")
    if _LIBRARY.timer_settime(timer, 0, expiry, None):
        raise OSError("timer_settime failed")


def _be_caller(job: Job, action: Action, crash: Crash, pipe: int, start: int) -> None:
    if isinstance(crash, Tracing):
        # Yama would let only an ancestor attach. This admits the parent's other child, strace.
        _LIBRARY.prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
        os.write(pipe, b"\n")
        os.read(start, 1)
    elif isinstance(crash, AtPoint):
        watch_points(pipe, crash.place)
    elif isinstance(crash, After):
        _die_after(crash.seconds)
    perform(job, action, pipe)


def run_caller(job: Job, action: Action, crash: Crash, listen: Listen, log: Path) -> CallerRun:
    (notes, pipe), (start, starter) = os.pipe(), os.pipe()
    if not (caller := os.fork()):
        try:
            os.close(starter)
            _be_caller(job, action, crash, pipe, start)
            os._exit(0)
        finally:
            os._exit(1)
    began, calls = time.monotonic(), list[Syscall]()
    os.close(pipe)
    with ExitStack() as stack:
        for descriptor in (notes, start, starter):
            stack.callback(os.close, descriptor)
        try:
            if isinstance(crash, Tracing):
                os.read(notes, 1)
                calls = stack.enter_context(traced(caller, crash, log))
                os.write(starter, b"\n")
            lines, seconds = listen(notes), time.monotonic() - began
        except BaseException:
            os.kill(caller, signal.SIGKILL)
            raise
        finally:
            status = os.waitstatus_to_exitcode(os.waitpid(caller, 0)[1])
    if status not in (0, -signal.SIGKILL):
        raise CannotCheckError(f"a calling process ended by itself, with status {status}")
    return CallerRun(lines, status != 0, calls, seconds)


@contextmanager
def fresh_interpreter(job: Job) -> Iterator[Callable[[Action, Listen], list[str]]]:
    incoming, theirs = os.pipe()
    process, channel = spawn(perform.__module__, descriptors=[theirs])
    os.close(theirs)

    def order(action: Action, listen: Listen) -> list[str]:
        channel.ask((job, action))
        notes = listen(incoming)
        if notes[-1:] != [END]:
            raise CannotCheckError("the interpreter that recovers the workspaces died")
        return notes[:-1]

    with process, closing(channel):
        try:
            yield order
        finally:
            process.kill()
            os.close(incoming)
