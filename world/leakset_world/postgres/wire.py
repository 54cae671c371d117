"""As much of PostgreSQL's protocol as it takes to pass messages on, and to run SQL that is given as text."""

import socket
from collections.abc import Iterator
from contextlib import suppress

from leakset_base.databases import StatementError
from leakset_base.detection import too_large

Message = tuple[bytes, bytes]
"""The letter that says its kind, and its body."""
Rows = list[list[bytes | None]]
CHUNK = 1 << 16
_VERSION_3, _BYTEA = 3 << 16, 17


def packed(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


def take_messages(unread: bytearray) -> Iterator[Message]:
    """Those that have arrived whole."""
    while len(unread) >= (end := max(5, 1 + int.from_bytes(unread[1:5]))):
        message = bytes(unread[:1]), bytes(unread[5:end])
        del unread[:end]
        yield message


def startup(user: str, database: str, options: str = "") -> bytes:
    """The first packet of a connection."""
    settings = f"user\0{user}\0database\0{database}\0options\0{options}\0\0"
    return packed(b"", _VERSION_3.to_bytes(4) + settings.encode())


def fields(error: bytes) -> dict[str, str]:
    return {each[0]: each[1:] for each in error.decode(errors="replace").split("\0") if each}


def error_message(severity: str, code: str, text: str) -> bytes:
    return packed(b"E", f"S{severity}\0V{severity}\0C{code}\0M{text}\0\0".encode())


class Backend:
    """A connection to the server. Its methods raise StatementError if that refuses, and OSError if it is gone."""

    def __init__(
        self, address: str | tuple[str, int], first_packet: bytes, seconds: float, limit: int
    ) -> None:
        """An answer may take `seconds`, and have `limit` bytes."""
        self._seconds, self._limit, self.unread = seconds, limit, bytearray()
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        try:
            self.socket.connect(address)
            self.greeting = self._exchange(first_packet)
        except BaseException:
            self.socket.close()
            raise
        self.key = dict(self.greeting)[b"K"]
        """Its process's id, and what a request to cancel its statement must give."""

    def query(self, sql: str) -> Rows:
        """The rows of the last statement that has any, after one with the names of its columns."""
        rows: Rows = []
        for kind, body in self._exchange(packed(b"Q", sql.encode(errors="surrogateescape") + b"\0")):
            if kind == b"T":
                columns = list(_columns(body))
                rows = [[name for name, _ in columns]]
            elif kind == b"D":
                rows.append(list(_cells(body, [type_id for _, type_id in columns])))
        return rows

    def _exchange(self, request: bytes) -> list[Message]:
        self.socket.settimeout(self._seconds)
        self.socket.sendall(request)
        messages, size = list[Message](), 0
        while not (messages and messages[-1][0] == b"Z") and (data := self.socket.recv(CHUNK)):
            if (size := size + len(data)) > self._limit:
                raise too_large(self._limit)
            self.unread += data
            for message in take_messages(self.unread):
                messages.append(message)
                if message[0] == b"G":
                    self.socket.sendall(packed(b"f", b"there is no input; use INSERT\0"))
                elif message[0] == b"Z":
                    break
        for error in (fields(body) for kind, body in messages if kind == b"E"):
            raise StatementError(error["M"], error["C"], int(error.get("P", 0)))
        if not data:
            raise ConnectionError("it closed the connection")
        return messages

    def close(self) -> None:
        """The server keeps its end open until it has given up its locks."""
        with self.socket, suppress(OSError):
            self.socket.settimeout(1)
            self.socket.shutdown(socket.SHUT_WR)
            while self.socket.recv(CHUNK):
                pass


def _columns(description: bytes) -> Iterator[tuple[bytes, int]]:
    """Each with its type."""
    rest = description[2:]
    while rest:
        name, _, rest = rest.partition(b"\0")
        yield name, int.from_bytes(rest[6:10])
        rest = rest[18:]


def _cells(row: bytes, types: list[int]) -> Iterator[bytes | None]:
    start = 2
    for type_id in types:
        size = int.from_bytes(row[start : start + 4], signed=True)
        cell = row[start + 4 : (start := start + 4 + max(size, 0))]
        yield None if size < 0 else bytes.fromhex(cell[2:].decode()) if type_id == _BYTEA else cell
