"""Stdin and stdout for the SDK's stdio transport, driven by the event loop.

The SDK's own files read in a thread, which a signal cannot interrupt, and cost three thread
switches a call.
"""

import os
import stat
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

import anyio

_CHUNK = 1 << 16


def _can_wait(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def input_lines() -> AsyncIterator[str]:
    waits = _can_wait(0) or os.isatty(0)
    unfinished: list[bytes] = []
    while True:
        await (anyio.wait_readable(0) if waits else anyio.sleep(0))
        try:
            chunk = os.read(0, _CHUNK)
        except BlockingIOError:
            continue
        except OSError:
            chunk = b""
        *ends, rest = (chunk or b"\n").split(b"\n")
        for end in ends:
            line, unfinished = b"".join([*unfinished, end]), []
            if line.strip():
                yield line.decode(errors="replace")
        if not chunk:
            return
        unfinished.append(rest)


class Output:
    def __init__(self, descriptor: int, on_closed: Callable[[], None]) -> None:
        self._descriptor, self._on_closed = descriptor, on_closed

    async def write(self, text: str) -> None:
        rest = memoryview(text.encode())
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._descriptor)
            except OSError:
                self._on_closed()
                return

    async def flush(self) -> None:
        """`write` holds nothing back."""


@contextmanager
def claim_stdout(on_closed: Callable[[], None]) -> Iterator[Output]:
    """Meanwhile, whatever else prints goes to stderr."""
    wire = os.dup(1)
    was_blocking = os.get_blocking(wire)
    os.set_blocking(wire, not _can_wait(wire))
    with suppress(OSError):
        os.dup2(2, 1)
    try:
        yield Output(wire, on_closed)
    finally:
        os.set_blocking(wire, was_blocking)
        os.dup2(wire, 1)
        os.close(wire)
