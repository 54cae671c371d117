"""Stand in for the system log, which drops messages in silence where there is none."""

import select
import socket
import threading
from contextlib import suppress

from leakset_world.spec.world import FOLDER

SOCKET = f"{FOLDER}/scratch/log"
"""Where /dev/log leads, inside isolation."""
_LARGEST = 1 << 18


class SystemLog:
    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(SOCKET)
        self._socket.setblocking(False)
        self._messages, self._lock = list[bytes](), threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """The kernel queues only a few messages, and then makes the sender wait."""
        while select.select([self._socket], [], []):
            self._receive()

    def _receive(self) -> None:
        with self._lock, suppress(BlockingIOError):
            while True:
                self._messages.append(self._socket.recv(_LARGEST))

    def take(self) -> list[bytes]:
        self._receive()
        with self._lock:
            messages, self._messages = self._messages, []
        return messages
