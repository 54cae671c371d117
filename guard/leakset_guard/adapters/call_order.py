"""Calls that start together, in threads or tasks, are decided in the order in which the model wrote them."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

_MOST_REMEMBERED = 4096
_LONGEST_WAIT_SECONDS = 2
_POLL_SECONDS = 0.002


class CallOrder:
    """A wait is bounded, since other middleware may keep an earlier call from ever coming."""

    def __init__(self) -> None:
        self._over: deque[Hashable] = deque(maxlen=_MOST_REMEMBERED)
        self._changed = threading.Condition()

    @contextmanager
    def take(self, call: Hashable, earlier: Sequence[Hashable]) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._are_over(earlier), _LONGEST_WAIT_SECONDS)
        try:
            yield
        finally:
            with self._changed:
                self._over.append(call)
                self._changed.notify_all()

    @asynccontextmanager
    async def take_in_task(self, call: Hashable, earlier: Sequence[Hashable]) -> AsyncIterator[None]:
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while not self._are_over(earlier) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        with self.take(call, ()):
            yield

    def _are_over(self, calls: Sequence[Hashable]) -> bool:
        with self._changed:
            return all(each in self._over for each in calls)
