"""A worker's sign of life: which call it is making, and by when it should be done.

It lives in shared memory, so that it costs the worker no system call and outlasts its crash.
"""

import mmap
import os
import struct
import time
from collections.abc import Sequence

from leakset_base.calls.call import Call

_LAYOUT = struct.Struct("dq")
_SIZE = 256


class Heartbeat:
    def __init__(self, descriptor: int, calls: Sequence[Call] = ()) -> None:
        self.expect(calls)
        os.ftruncate(descriptor, _SIZE)
        self._memory = mmap.mmap(descriptor, _SIZE)

    def expect(self, calls: Sequence[Call], first: int = 0) -> None:
        """Number these very objects, since made-up calls may share a name."""
        self._numbers = {id(call): number for number, call in enumerate(calls, first)}

    def beat(self, call: Call | None, seconds: float) -> None:
        self._memory[: _LAYOUT.size] = _LAYOUT.pack(
            time.monotonic() + seconds, -1 if call is None else self._numbers[id(call)]
        )

    @property
    def call(self) -> int | None:
        call: int = _LAYOUT.unpack_from(self._memory)[1]
        return None if call < 0 else call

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
