"""A worker's sign of life: which call it is making, and by when it should be done.

It lives in shared memory, so that it costs the worker no system call and outlasts its crash.
"""

import mmap
import os
import struct
import time
from collections.abc import Sequence

from leakset_base.calls.call import Call

_LAYOUT = struct.Struct("dqq")
_SIZE = 256


class Heartbeat:
    def __init__(self, descriptor: int, calls: Sequence[Call] = ()) -> None:
        self._own = self._numbers = {id(call): number for number, call in enumerate(calls)}
        self.item = 0
        """The place in its batch of what the worker is doing."""
        os.ftruncate(descriptor, _SIZE)
        self._memory = mmap.mmap(descriptor, _SIZE)

    def expect(self, calls: Sequence[Call]) -> None:
        """Number these very objects after the world's own calls, since made-up calls may share a name."""
        self._numbers = {id(call): number for number, call in enumerate(calls, len(self._own))} | self._own

    def beat(self, call: Call | None, seconds: float) -> None:
        self._memory[: _LAYOUT.size] = _LAYOUT.pack(
            time.monotonic() + seconds, -1 if call is None else self._numbers[id(call)], self.item
        )

    @property
    def place(self) -> tuple[int | None, int]:
        """The call under way, if any, and its item."""
        _, call, item = _LAYOUT.unpack_from(self._memory)
        return None if call < 0 else call, item

    @property
    def breach(self) -> str:
        """Why the worker's parent stopped it, if it did."""
        return self._memory[_LAYOUT.size :].rstrip(b"\0").decode(errors="replace")

    @breach.setter
    def breach(self, text: str) -> None:
        self._memory[_LAYOUT.size :] = text.encode().ljust(_SIZE, b"\0")[: _SIZE - _LAYOUT.size]

    @property
    def is_overdue(self) -> bool:
        return bool(time.monotonic() > _LAYOUT.unpack_from(self._memory)[0])
