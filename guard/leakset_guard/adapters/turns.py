"""Calls that start together in threads are decided in the order in which the model wrote them."""

import threading
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

_MOST_REMEMBERED = 4096
_LONGEST_WAIT_SECONDS = 2


class Turns:
    def __init__(self) -> None:
        self._over: deque[Hashable] = deque(maxlen=_MOST_REMEMBERED)
        self._changed = threading.Condition()

    @contextmanager
    def take(self, call: Hashable, earlier: Sequence[Hashable]) -> Iterator[None]:
        """The wait is bounded, since other middleware may keep an earlier call from ever coming."""
        with self._changed:
            self._changed.wait_for(lambda: all(each in self._over for each in earlier), _LONGEST_WAIT_SECONDS)
        try:
            yield
        finally:
            with self._changed:
                self._over.append(call)
                self._changed.notify_all()
