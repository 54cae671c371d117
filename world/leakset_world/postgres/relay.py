"""The port that tools connect to: one thread that passes each connection's messages to the server and back.

As with the stand-in network, the worker takes in whatever is waiting before it looks, under the same lock.
"""

import select
import selectors
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leakset_base.errors import CannotCheckError
from leakset_world.postgres.link import PostgresLink
from leakset_world.postgres.wire import Backend
from leakset_world.spec.world import POSTGRES_PORT

ADDRESS = ("127.0.0.1", POSTGRES_PORT)
_TICK_SECONDS = 0.0003


class PostgresRelay:
    def __init__(self, connect: Callable[[bytes], Backend]) -> None:
        self._connect, self._failure = connect, ""
        self._lock, self._selector = threading.Lock(), selectors.EpollSelector()
        self.links: list[PostgresLink] = []
        self._listeners: list[PostgresLink] = []
        """Those that wait for notifications, and so need a backend before any other link has one."""
        self.traffic = 0
        """It grows whenever anything passes."""
        # The stand-in network may have this port too, for other hosts.
        self._port = socket.create_server(ADDRESS, reuse_port=True)
        self._port.setblocking(False)
        self._selector.register(self._port, selectors.EVENT_READ)
        threading.Thread(target=self._serve, daemon=True).start()

    @contextmanager
    def held(self, patience: float = 0) -> Iterator[None]:
        """Nothing passes meanwhile. Statements that are under way get up to `patience` seconds to end first."""
        deadline = time.monotonic() + patience
        while True:
            with self._lock:
                self._one_round()
                if self._failure:
                    raise CannotCheckError(self._failure)
                if not self.is_busy or time.monotonic() > deadline:
                    yield
                    return
            time.sleep(_TICK_SECONDS)

    @property
    def is_busy(self) -> bool:
        return any(each.is_busy for each in self.links)

    def detach_all(self, arguments: list[str]) -> None:
        for each in self.links:
            each.detach(arguments)
        self.links = [each for each in self.links if not each.is_over]
        self._listeners = [each for each in self.links if each.state.is_listening]

    def _serve(self) -> None:
        while not self._failure:
            select.select([self._selector.fileno()], [], [])
            with self._lock:
                self._one_round()

    def _one_round(self) -> None:
        try:
            for key, _ in self._selector.select(0):
                self.traffic += 1
                while self._listeners:
                    self._listeners.pop().attach()
                if key.data:
                    key.data.advance()
                else:
                    self._accept()
                self.links = [each for each in self.links if not each.is_over]
        except Exception as error:  # the session must not pass
            self._failure = f"a connection to PostgreSQL failed: {error}"
            self._port.close()

    def _accept(self) -> None:
        client = self._port.accept()[0]
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.links.append(PostgresLink(client, self._selector, self._connect, self._cancel))

    def _cancel(self, key: bytes) -> None:
        for each in self.links:
            if each.key == key:
                each.signal(signal.SIGINT)
