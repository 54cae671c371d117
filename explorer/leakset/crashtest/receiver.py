"""The loopback receiver of the plans' sends. It has no thread, so its process can fork safely."""

import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress

from leakset_base.errors import CannotCheckError

SECONDS = 120
END = "end"


def serve(listener: socket.socket, pipe: int, log: Callable[[str, bytes], None]) -> list[str]:
    """Take messages until the sender closes `pipe` or writes END to it. Gives the lines that it wrote."""
    written = b""
    while True:
        ready = select.select([listener.fileno(), pipe], [], [], SECONDS)[0]
        if not ready:
            raise CannotCheckError(f"the plan layer did nothing for {SECONDS} s")
        if listener.fileno() in ready:  # first, since a dead sender's message may still be waiting
            _take(listener, log)
            continue
        written += (more := os.read(pipe, 1 << 16))
        if not more or written.endswith(f"{END}\n".encode()):
            return written.decode().splitlines()


def _take(listener: socket.socket, log: Callable[[str, bytes], None]) -> None:
    """A request that its sender's death cut short has not arrived."""
    with listener.accept()[0] as connection, connection.makefile("rb") as request:
        connection.settimeout(SECONDS)
        headers = {}
        with suppress(ConnectionError):
            while (line := request.readline()).strip():
                name, _, value = line.decode().partition(":")
                headers[name.lower()] = value.strip()
            if line and len(body := request.read(size := int(headers["content-length"]))) == size:
                log(headers.get("idempotency-key", ""), body)
                connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
