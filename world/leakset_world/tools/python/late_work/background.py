"""Let the threads, tasks and child processes that Python tools leave behind do their work."""

import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

from leakset_base.procfs import descendants
from leakset_world.tools.activity import Threads, active, await_rest, threads_of
from leakset_world.tools.python.late_work.clock import CLOCK
from leakset_world.tools.source import PATIENCE_SECONDS

_IMPORT_SECONDS, _JUST_PAST_SECONDS = 0.05, 0.001
_FEW_ROUNDS, _MOST_ROUNDS, _ROUNDS_CPU_SECONDS = 3, 20, 0.05
_MOST_STEPS = 8
_DAY = 86_400


class Background:
    """Those of one session, in a process of its own."""

    def __init__(self, worker: int) -> None:
        self._worker = worker
        """Its threads answer what the tools send to a sink, or to the stand-in network."""
        self.loop: Any = None
        """The event loop that runs async tools, and stands still between their calls."""
        self.earlier_alarms: set[float] = set()
        """Those that were set before the latest call."""
        self.is_at_rest = True
        self._standing: set[int] = set()
        """The threads that the import left, and its children that do not rest."""
        self._blocked: dict[object, float] = {}
        """For how long each thread has been at one place, or each loop has waited for the same sockets."""
        self._waited = 0.0
        self._loops: list[Any] = []
        self._put_off: set[float] = set()
        """The alarms that were once beyond the horizon. They stay so, however long later calls take."""

    def after_import(self) -> None:
        """What is still there after a moment is there to stay, and is no call's doing."""
        CLOCK.stop()
        self._rest(_IMPORT_SECONDS)
        self.is_at_rest = True
        self._standing = {each.pid for each in threads_of(_children()).values() if each.is_active}
        self._standing |= {each.native_id or 0 for each in threading.enumerate()}
        self._blocked = dict.fromkeys(self._blocked, math.inf)

    def during_call(self) -> AbstractContextManager[None]:
        self.earlier_alarms = self.alarms()
        return CLOCK.running()

    def settle(self, seconds: float, horizon: float) -> bool:
        """Bring on what is due within `horizon`, and give each step `seconds`. Says whether all came to rest.

        Work that repeats for ever gets some rounds. With no horizon the later ones are a day apart, for work that
        wakes often to see whether its time has come.
        """
        limit, cpu, self._waited = CLOCK.monotonic() + horizon, time.process_time(), 0.0
        if not self._rest(seconds):
            return False
        for number in range(_MOST_ROUNDS):
            is_costly = time.process_time() > cpu + _ROUNDS_CPU_SECONDS or self._waited > seconds
            if number >= _FEW_ROUNDS and is_costly:
                break
            alarms = self.alarms()
            self._put_off = {e for e in alarms if limit < math.inf and (e > limit or e in self._put_off)}
            if not (due := sorted(alarms - self._put_off)):
                break
            if number == _FEW_ROUNDS - 1 and limit == math.inf:
                due.append(due[-1] + _DAY)
            for moment in due[:: -math.ceil(len(due) / _MOST_STEPS)][::-1]:
                CLOCK.advance(max(0, moment - CLOCK.monotonic()) + _JUST_PAST_SECONDS)
                for loop in self._loops:
                    loop.call_soon_threadsafe(int)
                if not self._rest(seconds):
                    return False
        return True

    def alarms(self) -> set[float]:
        """When each timed wait ends."""
        timers = [each for loop in self._loops for each in list(getattr(loop, "_scheduled", ()))]
        return {
            *CLOCK.naps().values(),
            *(e.when() for e in timers if not e.cancelled()),
        }

    def _rest(self, seconds: float) -> bool:
        is_alone = not (self.loop or len(sys._current_frames()) > 1 or _children())
        self.is_at_rest = is_alone or await_rest(self._threads, self._has_work, seconds, self._note_time)
        return self.is_at_rest

    def _note_time(self, seconds: float) -> None:
        CLOCK.advance(seconds)
        self._waited += seconds
        self._blocked = {place: blocked + seconds for place, blocked in self._blocked.items()}

    def _threads(self) -> Threads:
        """All that can do the tools' work, but for this thread and the worker's that waits for it."""
        children = [pid for pid in _children() if pid not in self._standing]
        threads = threads_of([os.getpid(), self._worker, *children])
        return {thread: each for thread, each in threads.items() if thread not in (os.getpid(), self._worker)}

    def _has_work(self, threads: Threads) -> bool:
        """What stays blocked at one place, with no time set, waits to be asked."""
        if self.loop:
            with CLOCK.running():  # a task may block until some time
                self.loop.run_until_complete(sys.modules["asyncio"].sleep(0))
        places = self._places(active(threads) - self._standing)
        self._blocked = {each: self._blocked.get(each, 0) for each in places}
        return (
            any(seconds < PATIENCE_SECONDS for seconds in self._blocked.values())
            or any(getattr(loop, "_ready", ()) for loop in self._loops)
            or any(e.is_active for e in threads.values() if e.pid not in (os.getpid(), self._worker))
        )

    def _places(self, timed: set[int]) -> Iterator[object]:
        """A thread that runs, or has set a time that the clock cannot move, is never twice at one place."""
        self._loops, naps = [self.loop] if self.loop else [], CLOCK.naps()
        natives = {each.ident: each.native_id for each in threading.enumerate()}
        for thread, frame in sys._current_frames().items():
            caller = frame.f_back
            if caller and caller.f_code.co_name == "_run_once" and frame.f_code.co_name == "select":
                self._loops.append(caller.f_locals["self"])
            elif not (thread == threading.get_ident() or thread in naps or _is_idle(frame)):
                yield object() if natives.get(thread) in timed else (thread, frame.f_code, frame.f_lasti)
        for loop in self._loops:  # an answer may be on its way, so a task's timeout must not be brought on
            sockets = frozenset(loop._selector.get_map()) if hasattr(loop, "_selector") else frozenset()
            if len(sockets) > 1 and (tasks := sys.modules["asyncio"].all_tasks(loop)):
                yield sockets, frozenset(tasks)


def _is_idle(frame: FrameType) -> bool:
    """Whether a thread waits for its next job, in a pool or at a queue."""
    name, file = frame.f_code.co_name, frame.f_code.co_filename
    if name == "wait" and file.endswith("threading.py"):
        names = frame.f_locals  # one that has been woken is off the list before it gets to run
        return names.get("timeout") is None and names.get("waiter") in getattr(names["self"], "_waiters", ())
    if name == "_worker" and "concurrent" in file:
        return bool(frame.f_locals["work_queue"].empty())
    return False


def _children() -> list[int]:
    try:
        if sys.platform == "linux":
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    return descendants(os.getpid())
