"""A tool's connection to PostgreSQL. It stays open while the backends behind it come and go."""

import os
import re
import selectors
import signal
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from leakset_base.databases import StatementError
from leakset_world.postgres.session_state import SessionState
from leakset_world.postgres.wire import CHUNK, Backend, error_message, fields, packed, take_messages

_CANCEL, _ENCRYPTION = 80877102, (80877103, 80877104)
_LONGEST_STARTUP = 10_000
_DEALLOCATE = re.compile(rb'(?i)\s*DEALLOCATE\s+"?(\w+)')
_IDLE = b"I"
_CUT_OFF = error_message("ERROR", "57014", "the statement was ended") + packed(b"Z", _IDLE)


class PostgresLink:
    def __init__(
        self,
        client: socket.socket,
        selector: selectors.BaseSelector,
        connect: Callable[[bytes], Backend],
        cancel: Callable[[bytes], None],
    ) -> None:
        """`cancel` is given the key of the link whose statement this one asks to have cancelled."""
        self._client, self._selector, self._connect, self._cancel = client, selector, connect, cancel
        self._backend: Backend | None = None
        self._unread, self._for_client, self._for_backend = bytearray(), bytearray(), bytearray()
        self._startup = self.key = b""
        self.state, self._status = SessionState(), _IDLE
        self._has_left = self._is_copying = False
        self._statements: dict[bytes, bytes] = {}
        """The Parse message of each statement that the client has prepared under a name."""
        self._prepared: set[bytes] = set()
        """Those that the present backend has."""
        self._awaited: deque[tuple[bytes, bool] | None] = deque()
        """In their order: each Parse, with its name and whether the client sent it, and None for each ReadyForQuery."""
        self._watch(client, selectors.EVENT_READ)

    @property
    def is_busy(self) -> bool:
        return bool(self._backend) and (self._has_left or None in self._awaited)

    @property
    def is_in_transaction(self) -> bool:
        return self._status != _IDLE

    @property
    def is_over(self) -> bool:
        return self._has_left and not self._backend

    def advance(self) -> None:
        """Pass on whatever has arrived, as far as that can be done without waiting."""
        if not self._has_left:
            is_open = _receive(self._client, self._unread)
            try:
                self._read_client()
            except StatementError as error:
                self._for_client += error_message("FATAL", error.code, str(error))
                is_open = False
            if not is_open:
                self._leave()
        if backend := self._backend:
            _send(backend.socket, self._for_backend)
            is_open = _receive(backend.socket, backend.unread)
            for message in take_messages(backend.unread):
                self._from_backend(*message)
            if not is_open:
                self._drop_backend()
        self._flush()

    def attach(self) -> None:
        """Get a backend, if there is none, that has what the client's own code set up on the one before."""
        if not self._backend:
            self._backend = self._connect(self._startup)
            self.state.give_to(self._backend)
            self._backend.socket.setblocking(False)
            self._watch(self._backend.socket, selectors.EVENT_READ)

    def detach(self, arguments: list[str]) -> None:
        """End the backend, and with it its transaction, locks and all else. The session's calls had these `arguments`."""
        if self.is_busy:
            self.signal(signal.SIGTERM)
        elif self._backend:
            self.state.take_from(self._backend, arguments)
        self._drop_backend()
        self._flush()

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            if self._backend:
                os.kill(int.from_bytes(self._backend.key[:4]), number)

    def _read_client(self) -> None:
        unread = self._unread
        while not (self._startup or self._has_left) and len(unread) >= 8:
            size, code = int.from_bytes(unread[:4]), int.from_bytes(unread[4:8])
            if not 8 <= size <= _LONGEST_STARTUP:
                raise StatementError("invalid length of startup packet", "08P01")
            if len(unread) < size:
                return
            packet = bytes(unread[:size])
            del unread[:size]
            if code in _ENCRYPTION:
                self._for_client += b"N"
            elif code == _CANCEL:
                self._cancel(packet[8:])
                self._leave()
            else:
                self._greet(packet)
        for kind, body in take_messages(unread) if self._startup else ():
            if kind != b"X":
                self.attach()
                self._from_client(kind, body)

    def _greet(self, startup: bytes) -> None:
        self._startup = startup
        self.attach()
        assert self._backend
        self.key = self._backend.key
        self._for_client += b"".join(packed(*each) for each in self._backend.greeting)

    def _from_client(self, kind: bytes, body: bytes) -> None:
        first, second, *_ = [*body.split(b"\0", 2), b""]
        if kind in b"QP":
            self.state.note(sql := first if kind == b"Q" else second)
            if (gone := _DEALLOCATE.match(sql)) and gone[1] in self._statements:
                self._statements[gone[1]] = gone[1] + bytes(4)  # an empty one, which cannot fail
                self._prepare_again(gone[1])
                del self._statements[gone[1]]
        if kind == b"P":
            self._statements[first] = body
            self._prepared.add(first)
            self._awaited.append((first, True))
        elif kind == b"B" or (kind == b"D" and first.startswith(b"S")):
            self._prepare_again(second if kind == b"B" else first[1:])
        elif kind == b"C" and first.startswith(b"S"):
            self._statements.pop(first[1:], None)
        elif kind in b"QF" or (kind == b"S" and not self._is_copying):  # a COPY's two Syncs get one answer
            self._awaited.append(None)
        self._for_backend += packed(kind, body)

    def _prepare_again(self, name: bytes) -> None:
        """Only when it is used, since the session may first have to make the table that it names."""
        if name in self._statements and name not in self._prepared:
            self._prepared.add(name)
            self._awaited.append((name, False))
            self._for_backend += packed(b"P", self._statements[name])

    def _from_backend(self, kind: bytes, body: bytes) -> None:
        awaited = self._awaited
        if kind == b"1" and awaited and (parse := awaited.popleft()) and not parse[1]:
            return
        if kind == b"E" and fields(body).get("V") in ("FATAL", "PANIC"):  # a client would hang up
            return
        if kind == b"G":
            self._is_copying = True
        elif kind == b"Z":
            self._status, self._is_copying = body, False
            while awaited and (failed := awaited.popleft()):
                self._prepared.discard(failed[0])
        self._for_client += packed(kind, body)

    def _drop_backend(self) -> None:
        if backend := self._backend:
            self._watch(backend.socket, 0)
            backend.close()
        self._for_client += _CUT_OFF * self._awaited.count(None)
        self._backend, self._status, self._is_copying = None, _IDLE, False
        for each in (self._awaited, self._prepared, self._for_backend):
            each.clear()

    def _leave(self) -> None:
        """What the client has sent is still carried out."""
        if not self._has_left:
            _send(self._client, self._for_client)
            self._watch(self._client, 0)
            self._client.close()
            self._has_left = True
            self._for_backend += packed(b"X", b"")

    def _flush(self) -> None:
        ends = [] if self._has_left else [(self._client, self._for_client)]
        for end, unsent in ends + ([(self._backend.socket, self._for_backend)] if self._backend else []):
            _send(end, unsent)
            self._watch(end, selectors.EVENT_READ | (selectors.EVENT_WRITE if unsent else 0))

    def _watch(self, end: socket.socket, events: int) -> None:
        if not events:
            self._selector.unregister(end)
        elif end.fileno() in self._selector.get_map():
            self._selector.modify(end, events, self)
        else:
            self._selector.register(end, events, self)


def _receive(end: socket.socket, unread: bytearray) -> bool:
    """Says whether the connection is still open."""
    try:
        unread += (data := end.recv(16 * CHUNK))
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return bool(data)


def _send(end: socket.socket, unsent: bytearray) -> None:
    with suppress(OSError):  # it is full, or it is closed, which reading tells
        del unsent[: end.send(unsent) if unsent else 0]
