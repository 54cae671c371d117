"""A clock that can be put forward, so that background work need not be waited for in real time."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

_real_time, _real_monotonic, _real_sleep = time.time, time.monotonic, time.sleep
_real_wait = threading.Condition.wait


class Nap(NamedTuple):
    ends: float
    wake: Callable[[], object]


class Clock:
    """Until it is put forward it changes nothing: every wait also ends by itself."""

    def __init__(self) -> None:
        self._ahead = 0.0
        self._naps: dict[int, tuple[Nap, Any, Any]] = {}

    def install(self) -> None:
        """For the rest of the process's life. It must come before the imports that take `time`'s functions."""
        vars(time).update(time=self.time, monotonic=self.monotonic, sleep=self.sleep)
        vars(queue)["time"] = vars(threading)["_time"] = self.monotonic
        threading.Condition.wait = lambda it, timeout=None: self._wait(it, timeout)  # type: ignore[method-assign, assignment]

    def time(self) -> float:
        return _real_time() + self._ahead

    def monotonic(self) -> float:
        return _real_monotonic() + self._ahead

    def sleep(self, seconds: float) -> None:
        if seconds <= 0 or threading.current_thread() is threading.main_thread():
            _real_sleep(seconds)
        else:
            threading.Event().wait(seconds)

    def _wait(self, condition: Any, timeout: float | None) -> bool:
        if timeout is None or timeout <= 0 or threading.current_thread() is threading.main_thread():
            return _real_wait(condition, timeout)
        if not condition._is_owned():
            raise RuntimeError("cannot wait on un-acquired lock")
        (waiter := threading.Lock()).acquire()
        condition._waiters.append(waiter)
        state = condition._release_save()
        self._naps[threading.get_ident()] = Nap(self.monotonic() + timeout, waiter.release), waiter, condition
        try:
            waiter.acquire(True, timeout)
        finally:
            del self._naps[threading.get_ident()]
            condition._acquire_restore(state)
        if is_unnotified := waiter in condition._waiters:
            condition._waiters.remove(waiter)
        return not is_unnotified

    def naps(self) -> dict[int, Nap]:
        """By thread, each timed wait that has been neither answered nor outlasted."""
        return {
            thread: nap
            for thread, (nap, waiter, condition) in self._naps.copy().items()
            if nap.ends > self.monotonic() and waiter in condition._waiters
        }

    def advance_to(self, moment: float) -> None:
        """The caller wakes what else is due, such as an event loop."""
        naps = self.naps()
        self._ahead += max(0, moment - self.monotonic()) + 0.001
        for nap in naps.values():
            if nap.ends <= self.monotonic():
                with suppress(RuntimeError):  # it has just been notified
                    nap.wake()


CLOCK = Clock()
real_seconds = _real_monotonic
