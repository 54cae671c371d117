"""Stdin and stdout for the SDK's stdio transport, driven by the event loop.

The SDK's own files read in a thread, which a signal cannot interrupt, and cost three thread
switches a call.
"""

import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

import anyio

from leakset_guard.clients.process import is_pipe

_CHUNK = 1 << 16


async def input_lines() -> AsyncIterator[str]:
    waits = is_pipe(os.fstat(0)) or os.isatty(0)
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
            for message in _messages(line.decode(errors="replace").strip()):
                yield message
        if not chunk:
            return
        unfinished.append(rest)


def _messages(line: str) -> list[str]:
    """Revision 2025-03-26 lets a client send a list of messages, which the SDK does not read."""
    if line.startswith("["):
        with suppress(ValueError, RecursionError):
            return [json.dumps(each) for each in json.loads(line)]
    return [line] if line else []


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
    os.set_blocking(wire, not is_pipe(os.fstat(wire)))
    with suppress(OSError):
        os.dup2(2, 1)
    try:
        yield Output(wire, on_closed)
    finally:
        os.set_blocking(wire, was_blocking)
        os.dup2(wire, 1)
        os.close(wire)
