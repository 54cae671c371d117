"""Who listens on a TCP port, as Linux tells it.

Trying to connect would count as a blocked connection, and could reach a stranger.
"""

import os
import socket
import struct
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

_LISTENING = "0A"


class Listener(NamedTuple):
    address: IPv4Address | IPv6Address
    link: str
    """What a descriptor of it points at in /proc."""

    def is_at(self, descriptor: str) -> bool:
        try:
            return os.readlink(descriptor) == self.link
        except OSError:
            return False

    def descriptor_in(self, group: int) -> str | None:
        """Its path in /proc, if a process of this group holds it."""
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.getpgid(int(pid)) == group:
                    for each in os.listdir(f"/proc/{pid}/fd"):
                        if self.is_at(path := f"/proc/{pid}/fd/{each}"):
                            return path
        return None

    def host_for(self, written: str) -> str:
        """The loopback address that reaches it. `written` is the host that its URL names."""
        if not self.address.is_unspecified:
            return str(self.address)
        # One on every IPv6 address takes IPv4 too, unless it has asked not to.
        is_ipv6 = self.address.version == 6 and not written.startswith("127.") and _has_ipv6_loopback()
        return "::1" if is_ipv6 else "127.0.0.1"


def listeners(port: int) -> list[Listener]:
    """Those that loopback can reach. Raises OSError where /proc does not tell."""
    rows = Path("/proc/net/tcp").read_text().splitlines()[1:]
    with suppress(FileNotFoundError):  # a kernel may lack IPv6
        rows += Path("/proc/net/tcp6").read_text().splitlines()[1:]
    found = [
        Listener(_address(fields[1].partition(":")[0]), f"socket:[{fields[9]}]")
        for fields in map(str.split, rows)
        if fields[3] == _LISTENING and fields[1].endswith(f":{port:04X}")
    ]
    return [each for each in found if each.address.is_loopback or each.address.is_unspecified]


def is_loopback_host(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _address(digits: str) -> IPv4Address | IPv6Address:
    """The kernel prints each 32 bits as a number in the machine's own byte order."""
    words = [int(digits[start : start + 8], 16) for start in range(0, len(digits), 8)]
    address = ip_address(struct.pack(f"={len(words)}I", *words))
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _has_ipv6_loopback() -> bool:
    return IPv6Address("::1").packed.hex() in Path("/proc/net/if_inet6").read_text()
