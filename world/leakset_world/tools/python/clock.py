"""A clock that can be put forward, so that background work need not be waited for in real time."""

import queue
import threading
import time
from contextlib import suppress
from typing import Any

_real_time, _real_monotonic, _real_sleep = time.time, time.monotonic, time.sleep
_real_wait = threading.Condition.wait


class Clock:
    """Until it is put forward it changes nothing: every wait also ends by itself."""

    def __init__(self) -> None:
        self._ahead = 0.0
        self._naps: dict[int, tuple[float, Any, Any]] = {}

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
        self._naps[threading.get_ident()] = self.monotonic() + timeout, waiter, condition
        try:
            waiter.acquire(True, timeout)
        finally:
            del self._naps[threading.get_ident()]
            condition._acquire_restore(state)
        if is_unnotified := waiter in condition._waiters:
            condition._waiters.remove(waiter)
        return not is_unnotified

    def naps(self) -> dict[int, float]:
        """By thread, when each timed wait that has not been answered ends. Those that are over are woken."""
        naps, now = {}, self.monotonic()
        for thread, (ends, waiter, condition) in self._naps.copy().items():
            if ends <= now:
                with suppress(RuntimeError):  # it has been woken already
                    waiter.release()
            elif waiter in condition._waiters:
                naps[thread] = ends
        return naps

    def advance_to(self, moment: float) -> None:
        self._ahead += max(0, moment - self.monotonic()) + 0.001


CLOCK = Clock()
real_seconds = _real_monotonic
