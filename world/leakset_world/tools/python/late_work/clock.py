"""A clock that can be put forward, so that background work need not be waited for in real time."""

import os
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_real_time, _real_monotonic, _real_sleep = time.time, time.monotonic, time.sleep
_real_wait = threading.Condition.wait
_SHORTEST_NAP = 0.01


class Clock:
    """It runs during calls. Between them it only moves when told to, so no timer goes off because the machine is slow."""

    def __init__(self) -> None:
        self._ahead, self._epoch = 0.0, _real_time() - _real_monotonic()
        self._stopped_at: float | None = None
        self._naps: dict[int, tuple[float, Any, Any]] = {}

    def install(self) -> None:
        """For the rest of the process's life. It must come before the imports that take `time`'s functions."""
        os.register_at_fork(after_in_child=self._start)
        vars(time).update(time=self.time, monotonic=self.monotonic, sleep=self.sleep)
        vars(queue)["time"] = vars(threading)["_time"] = self.monotonic
        threading.Condition.wait = lambda it, timeout=None: self._wait(it, timeout)  # type: ignore[method-assign, assignment]

    def time(self) -> float:
        return self._epoch + self.monotonic()

    def monotonic(self) -> float:
        return self._stopped_at or _real_monotonic() + self._ahead

    def stop(self) -> None:
        self._stopped_at = self.monotonic()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._start()
        try:
            yield
        finally:
            self.stop()

    def _start(self) -> None:
        self._ahead, self._stopped_at = self.monotonic() - _real_monotonic(), None

    def advance(self, seconds: float) -> None:
        """While it is stopped."""
        self._stopped_at = self.monotonic() + seconds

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
        ends = self.monotonic() + timeout
        self._naps[threading.get_ident()] = ends, waiter, condition
        try:
            while not waiter.acquire(True, timeout) and self.monotonic() < ends:
                timeout = max(ends - self.monotonic(), _SHORTEST_NAP)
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


CLOCK = Clock()
