"""Let the work that a Python call leaves behind reach the outlets before they are observed."""

import gc
import io
import os
import sys
import time
from collections.abc import Set
from contextlib import suppress
from types import FrameType
from typing import Any

from leakset_world.tools.source import PATIENCE_SECONDS

_BUFFERS = frozenset([io.BufferedWriter, io.BufferedRandom])
_FILE = io.IOBase.__mro__[1]  # the C base of all files; a test against the abstract class is slow


def flush_files(generation: int | None) -> None:
    """Flush the open files among the collector's objects: a buffer would be written sooner or later."""
    objects = gc.get_objects(generation)
    for each in () if _BUFFERS.isdisjoint(map(type, objects)) else objects:
        if issubclass(type(each), _FILE):
            with suppress(Exception):
                each.flush()


def wait_for_work(loop: Any, seconds: float = PATIENCE_SECONDS, standing: Set[Any] = frozenset()) -> bool:
    """Give threads, tasks and child processes a moment. Says whether all but the standing tasks came to rest."""
    deadline = time.monotonic() + seconds
    is_busy = len(sys._current_frames()) > 1  # a thread that has just been handed a job still looks idle
    while (
        is_busy
        or _has_busy_threads()
        or _has_children()
        or (loop and sys.modules["asyncio"].all_tasks(loop) - standing)
    ):
        if time.monotonic() > deadline:
            return False
        loop.run_until_complete(sys.modules["asyncio"].sleep(0.002)) if loop else time.sleep(0.002)
        is_busy = False
    return True


def _has_busy_threads() -> bool:
    """A thread that waits for its next job, in a pool or at a queue, is not busy."""

    def is_idle(frame: FrameType) -> bool:
        name, file = frame.f_code.co_name, frame.f_code.co_filename
        if name == "wait" and file.endswith("threading.py"):
            names = frame.f_locals  # one that has been woken is off the list before it gets to run
            return names.get("timeout") is None and names.get("waiter") in getattr(
                names["self"], "_waiters", ()
            )
        if name == "_worker" and "concurrent" in file:
            return bool(frame.f_locals["work_queue"].empty())
        return False

    return sum(not is_idle(frame) for frame in sys._current_frames().values()) > 1


def _has_children() -> bool:
    try:
        return (
            sys.platform == "linux" and os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        )
    except ChildProcessError:
        return False
