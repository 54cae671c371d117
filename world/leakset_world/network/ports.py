"""The sockets that the stand-in listens on, and the capabilities that setting them up takes."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import suppress

from leakset_base.errors import CannotCheckError
from leakset_world.spec.hosts import named_ports
from leakset_world.spec.world import POSTGRES_PORT, World

DNS, HTTP, MAIL, MAIL_OVER_TLS = 53, (80, 443), (25, 587), 465
_VERSION_3 = 0x20080522
_ADD_ROUTE, _ROUTE = 0x890B, struct.Struct("48sIHHILIi")  # SIOCADDRT, and struct in6_rtmsg
_PROBED = "2001:4860:4860::8888"


def listen(world: World) -> list[socket.socket]:
    """Bind them, the one for lookups over UDP first, and then give up the right to bind low ports.

    Call this in an isolated worker that has one thread and has started no tool.
    """
    sockets = [socket.socket(type=socket.SOCK_DGRAM)]
    try:
        sockets[0].bind(("127.0.0.1", DNS))
        for port in sorted({DNS, *HTTP, *MAIL, MAIL_OVER_TLS, *named_ports(world)}):
            # There is only loopback. A world's PostgreSQL has one port of one address in it.
            sockets.append(
                socket.create_server(("0.0.0.0", port), backlog=512, reuse_port=port == POSTGRES_PORT)
            )
    except OSError as error:
        raise CannotCheckError(f"the stand-in network cannot listen: {error}") from None
    _route_browsers_probe()
    drop_capabilities()
    for each in sockets:
        os.register_at_fork(after_in_child=each.close)
    return sockets


def _route_browsers_probe() -> None:
    """Chromium asks the kernel for a route to one address, and sends nothing there. A failure would count as an escape.

    The route leads to loopback, where whatever is really sent to that address is still counted.
    """
    with suppress(OSError), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as any_socket:
        address, loopback = socket.inet_pton(socket.AF_INET6, _PROBED), socket.if_nametoindex("lo")
        fcntl.ioctl(any_socket, _ADD_ROUTE, _ROUTE.pack(address, 0, 128, 0, 1, 0, 1, loopback))


def drop_capabilities() -> None:
    """For this thread and all that it starts. bubblewrap has seen to it that no program can gain any."""
    header, nothing = (ctypes.c_uint32 * 2)(_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, nothing):
        raise CannotCheckError(f"a worker cannot drop its capabilities: error {ctypes.get_errno()}")
