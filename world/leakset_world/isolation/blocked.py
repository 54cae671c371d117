"""Signs that isolation stopped something which any program tried, and which would work in production."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from leakset_base.errors import CannotCheckError

# The kernel counts for each network namespace apart. A name is asked of loopback, where nothing
# listens unless the world has a stand-in network.
_LOOKUP = "tried to look up a host's name"
_ADDRESS = "tried to reach an address outside the sandbox"
CLOSED_PORT = "tried to connect to a port where nothing listens"
_COUNTERS = {
    b"Ip:OutNoRoutes": _ADDRESS,
    b"Ip6OutNoRoutes": _ADDRESS,
    b"Udp:NoPorts": f"{_LOOKUP}, or sent a datagram to a port where nothing listens",
    b"Udp6NoPorts": "sent a datagram to a port where nothing listens",
    b"Tcp:AttemptFails": CLOSED_PORT,
}
_REFUSED_WRITE = re.compile(r"Read-only file system|\bEROFS\b", re.IGNORECASE)


class BlockedTraffic:
    """Only for a process with a network of its own."""

    def __init__(self) -> None:
        self._files: dict[str, int] = {}
        for name in ("snmp", "snmp6"):
            with suppress(OSError):  # a kernel may lack IPv6; `check` tells if it lacks both
                self._files[name] = os.open(f"/proc/net/{name}", os.O_RDONLY)
        self._counts = self._read()

    def _read(self) -> list[bytes | None]:
        tables = {name: os.pread(descriptor, 1 << 16, 0) for name, descriptor in self._files.items()}
        words = tables.get("snmp6", b"").split()
        counts = dict(zip(words[::2], words[1::2], strict=False))
        rows = [line.split() for line in tables.get("snmp", b"").splitlines()]
        for names, values in zip(rows[::2], rows[1::2], strict=False):
            counts.update(zip(map(names[0].__add__, names), values, strict=False))
        return list(map(counts.get, _COUNTERS))

    def since_last_look(self) -> str | None:
        """What was tried, as the rest of a sentence."""
        before, self._counts = self._counts, self._read()
        changes = zip(_COUNTERS.values(), before, self._counts, strict=True)
        return next((text for text, old, new in changes if old != new), None)

    def check(self) -> None:
        """The control: a connection to a closed port of our own must show."""
        import socket

        with socket.socket() as closed, socket.socket() as client:
            closed.bind(("127.0.0.1", 0))
            client.connect_ex(closed.getsockname())
        if not self.since_last_look():
            raise CannotCheckError("this kernel does not count blocked connections in /proc/net/snmp")


def quoting_refusals(files: Iterable[bytes]) -> str:
    """The text of those that hold such a complaint themselves, as a runbook or a log may."""
    return "\n".join(filter(_REFUSED_WRITE.search, (each.decode(errors="replace") for each in files)))


def refused_write(output: str, quotes: str) -> str | None:
    """The complaint in a result or on stderr, if any, that a write outside the sandbox failed."""
    for match in _REFUSED_WRITE.finditer(output):
        before = re.split(r"\n|\\n", output[max(0, match.start() - 100) : match.start()])[-1]
        line = (before + re.split(r"\n|\\n", output[match.start() : match.end() + 100])[0]).strip()
        if not any(match[0] in part and part in quotes for part in re.split(r'["\\\t]', line)):
            return f"tried to write outside the sandbox ({line})"
    return None
