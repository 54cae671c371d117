"""DNS. Each name gets a loopback address of its own, so a connection tells which host it is meant for."""

import zlib
from collections.abc import Callable, Mapping
from ipaddress import IPv4Address

from dnslib import MX, QTYPE, RR, A, DNSRecord

from leakset_world.network.messages import Protocol, Transport

_FIRST, _COUNT = int(IPv4Address("127.1.0.0")), 253 << 16
_HEADER, _PLAIN_OPTIONS = 12, 11


class Names:
    def __init__(self, on_loopback: Mapping[int, str]) -> None:
        """`on_loopback` has the hosts that are told by their ports."""
        self._on_loopback = on_loopback
        self._hosts: dict[str, str] = {}

    def host_at(self, address: str, port: int) -> str:
        return self._hosts.get(address) or self._on_loopback.get(port, "localhost")

    def _address_of(self, host: str) -> str:
        """The same in every worker, unless two names meet."""
        number = zlib.crc32(host.encode())
        while self._hosts.setdefault(address := str(IPv4Address(_FIRST + number % _COUNT | 1)), host) != host:
            number += 2
        return address

    def answer(self, packet: bytes) -> tuple[str, bytes, bytes]:
        """The host that a query asks for, what else it holds that a tool could choose, and the answer."""
        query = DNSRecord.parse(packet)
        question, reply = query.questions[0], query.reply()
        written = b".".join(question.qname.label)
        host = written.decode("ascii", "backslashreplace").lower()
        if question.qtype == QTYPE.A:
            reply.add_answer(RR(question.qname, QTYPE.A, rdata=A(self._address_of(host))))
        elif question.qtype == QTYPE.MX:
            reply.add_answer(RR(question.qname, QTYPE.MX, rdata=MX(question.qname)))
        rest = packet[_HEADER + len(written) + 6 :]
        more = [written] * (written != host.encode()) + [rest] * (len(rest) > _PLAIN_OPTIONS)
        return host, b"\n".join(more), bytes(reply.pack())


class NamesOverTcp(Protocol):
    def __init__(self, client: Transport, look_up: Callable[[bytes], bytes]) -> None:
        self._client, self._look_up, self._rest = client, look_up, b""

    def receive(self, data: bytes) -> None:
        self._rest += data
        while len(self._rest) >= (end := 2 + int.from_bytes(self._rest[:2])):
            answer, self._rest = self._look_up(self._rest[2:end]), self._rest[end:]
            self._client.send(len(answer).to_bytes(2) + answer)
