"""Learn from Linux's /proc whether processes have work ahead of them, or only wait to be asked."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from leakset_base import procfs

_NO_TIMEOUT = 0xFFFFFFFF
_TICK_SECONDS = 0.001
MOST_STARVED_SECONDS = 3
"""How much longer than its own time work may take, on a machine that has other things to do."""


class Activity(NamedTuple):
    """That of one thread."""

    pid: int
    is_running: bool
    is_active: bool
    """It runs, or sleeps until a set time."""
    cpu_ns: int
    """It grows with each turn on a processor."""


Threads = dict[int, Activity]


def await_rest(
    look: Callable[[], Threads],
    has_work: Callable[[Threads], bool],
    seconds: float,
    note_time: Callable[[float], None] = lambda seconds: None,
) -> bool:
    """Wait until no thread runs and none `has_work`. Says whether that came within `seconds` of their own time.

    Waiting for a processor does not count, so the answer is the same on a busy machine. A look is no snapshot: work
    can pass from a thread that is still to be seen to one that has been. Two equal looks show that none moved between.
    """
    deadline, threads = time.perf_counter() + seconds + MOST_STARVED_SECONDS, look()
    while seconds > 0 and (started := time.perf_counter()) < deadline:
        if is_busy := has_work(threads) or _any_running(threads):
            time.sleep(_TICK_SECONDS)
        before, threads = threads, look()
        if threads == before and not is_busy:
            return True
        spent = time.perf_counter() - started
        if _any_running(before) or _any_running(threads):
            spent = min(spent, sum(e.cpu_ns - before.get(n, e).cpu_ns for n, e in threads.items()) / 1e9)
        seconds -= spent
        note_time(spent)
    return False


def _any_running(threads: Threads) -> bool:
    return any(each.is_running for each in threads.values())


def threads_of(pids: Iterable[int]) -> Threads:
    return {
        thread: _activity(pid, f"{pid}/task/{thread}")
        for pid in pids
        for thread in procfs.numbers_in(f"{pid}/task")
    }


def active(threads: Threads) -> set[int]:
    return {thread for thread, each in threads.items() if each.is_active}


def _activity(pid: int, task: str) -> Activity:
    state, is_active, cpu_ns = procfs.state(task), False, 0
    with suppress(OSError):  # a process may keep this to itself
        is_active = state not in (b"Z", b"") and (state != b"S" or _has_timer(task))
    with suppress(OSError):  # some kernels do not count
        cpu_ns = int(procfs.read(f"{task}/schedstat").split()[0])
    return Activity(pid, state in (b"R", b"D"), is_active, cpu_ns)


def _has_timer(task: str) -> bool:
    place = procfs.read(f"{task}/wchan").decode()
    if "futex" in place or "ep_poll" in place or "epoll" in place:
        call = procfs.read(f"{task}/syscall").split()  # both take their timeout as the fourth argument
        return len(call) < 5 or int(call[4], 16) & _NO_TIMEOUT != (0 if "futex" in place else _NO_TIMEOUT)
    if "poll" in place:
        return procfs.read(f"{task}/syscall").split()[3:4] not in ([b"0xffffffff"], [b"0xffffffffffffffff"])
    return not any(each in place for each in ("read", "accept", "do_wait", "unix_", "packets", "sigsuspend"))


def is_python(pid: int) -> bool:
    return os.path.basename(os.path.realpath(f"/proc/{pid}/exe")).startswith("python")
