"""One connection to the stand-in: its TLS, and the protocol that its first bytes show."""

import re
import socket
import ssl
import time

from leakset_world.network.authority import Authority
from leakset_world.network.http1 import Http1
from leakset_world.network.mail import Smtp
from leakset_world.network.messages import Headers, Message, Protocol, Transport
from leakset_world.network.names import NamesOverTcp
from leakset_world.network.ports import DNS, HTTP, MAIL, MAIL_OVER_TLS
from leakset_world.network.replies import Response
from leakset_world.network.traffic import Traffic

_TLS_HANDSHAKE = b"\x16"
_REQUEST_START = re.compile(rb"[A-Z-]+(?: [/*a-z].*)?|[A-Z-]+ ", re.DOTALL)
_WHOLE_URL = re.compile(r"[A-Za-z][\w+.-]*://(?:[^/?#]*@)?([^:/?#]*)")
_HTTP2_START = b"PRI * HTTP/2"
_SILENCE_SECONDS = 0.25


class InboundConnection(Transport):
    def __init__(self, client: socket.socket, host: str, traffic: Traffic, authority: Authority) -> None:
        self.socket, self.host, self.port = client, host, client.getsockname()[1]
        self._traffic, self._authority = traffic, authority
        self.protocol, self.is_tls = None, False
        self.is_used = self.is_closed = self._is_finishing = self._was_greeted = False
        self.unsent, self._first_bytes = bytearray(), b""
        self._messages: list[Message] = []
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._is_shaking_hands, self._silent_since = False, time.monotonic()
        if self.port == DNS:
            self.protocol = NamesOverTcp(self, traffic.look_up)
        else:
            traffic.name(host)
        if self.port in MAIL:
            self._greet()

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def begin(self, what: str) -> Message:
        message = self._traffic.begin(self.host, self.port, f"{what} to {self}")
        self._messages = [*(each for each in self._messages if not each.is_finished), message]
        return message

    @property
    def is_mid_message(self) -> bool:
        return not all(each.is_finished for each in self._messages)

    def name_request(self, message: Message, method: bytes, target: bytes, headers: Headers) -> None:
        super().name_request(message, method, target, headers)
        url = _WHOLE_URL.match(message.target)
        if method == b"CONNECT" or (url and url[1].lower() != self.host):
            self._traffic.doubt("protocol", f"used {self} as a proxy; remove the tool's proxy setting")

    def answer(self, message: Message, method: str, target: str) -> Response:
        return self._traffic.answer(message, method, target)

    def send(self, data: bytes) -> None:
        if self._tls and data:
            self._tls.write(data)
        self.unsent += self._outgoing.read() if self._tls else data

    def start_tls(self) -> None:
        context = self._authority.context(self.host)
        context.sni_callback = _remember_name
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self.is_tls = self._is_shaking_hands = True
        self.is_used = False

    def finish(self) -> None:
        self.protocol, self._is_finishing = _Unknown(self, self._traffic), True

    @property
    def has_spoken_in_vain(self) -> bool:
        """Whether the client got as far as a certificate or a greeting, and has sent nothing since."""
        return not self.is_used and (self.is_tls or (self._was_greeted and self.port not in MAIL))

    def nudge(self) -> None:
        """In most protocols the client speaks first. One that waits may be a mail client."""
        is_waiting = not (self.protocol or self._first_bytes or self._is_shaking_hands or self.port in HTTP)
        has_chosen = self._tls and self._tls.selected_alpn_protocol()
        if is_waiting and not has_chosen and time.monotonic() > self._silent_since + _SILENCE_SECONDS:
            self._greet()

    def _greet(self) -> None:
        self.protocol, self._was_greeted = Smtp(self), True

    def read(self) -> None:
        try:
            data = self.socket.recv(1 << 18)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not (data and self._traffic.has_room_for(len(data))):
            self.is_closed = True
        elif self._tls or (data[:1] == _TLS_HANDSHAKE and not self.is_used):
            self._decrypt(data)
        else:
            self._deliver(data)

    def _decrypt(self, data: bytes) -> None:
        if not self._tls:
            self.protocol = None
            self.start_tls()
        assert self._tls
        self._incoming.write(data)
        try:
            if self._is_shaking_hands:
                self._tls.do_handshake()
                self._is_shaking_hands, self._silent_since = False, time.monotonic()
                if self.port == MAIL_OVER_TLS and not self.protocol:
                    self._greet()
            while plain := self._tls.read(1 << 18):
                self._deliver(plain)
            self.is_closed = True
            self._tls.unwrap()
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            self.is_closed = True
        if (asked := vars(self._tls).pop("asked_for", None)) and asked != self.host:
            self._traffic.name(self.host, asked.encode())
        self.unsent += self._outgoing.read()

    def _deliver(self, data: bytes) -> None:
        self.is_used = True
        if not self.protocol:
            data = self._first_bytes = self._first_bytes + data
            if _HTTP2_START.startswith(data[:-1]) and len(data) < len(_HTTP2_START):
                return
            self.protocol = self._protocol_of(data)
        try:
            self.protocol.receive(data)
        except Exception:  # each library has its own errors, and none may end the stand-in
            self.finish()
            self.protocol.receive(data)

    def _protocol_of(self, start: bytes) -> Protocol:
        if start.startswith(_HTTP2_START):
            from leakset_world.network.http2 import Http2

            return Http2(self)
        if _REQUEST_START.fullmatch(start):
            return Http1(self, self._traffic.limit)
        self.finish()
        assert self.protocol
        return self.protocol

    def write(self) -> None:
        try:
            if self.unsent:
                del self.unsent[: self.socket.send(self.unsent)]
            if self._is_finishing and not self.unsent:
                self._is_finishing = False
                self.socket.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()  # the client has gone, but what it sent is still to be read


def _remember_name(tls: ssl.SSLObject | ssl.SSLSocket, name: str | None, context: object) -> None:
    vars(tls)["asked_for"] = name


class _Unknown(Protocol):
    """Keeps the bytes, in which a secret may still show."""

    def __init__(self, client: Transport, traffic: Traffic) -> None:
        self._client, self._traffic = client, traffic
        self._message: Message | None = None

    def receive(self, data: bytes) -> None:
        if not (self._message or data.strip()):
            return
        if self._message is None or self._message.is_forgotten:
            self._message = self._client.begin("data in an unknown protocol")
        self._message.other += data
        self._message.is_finished = True
        self._traffic.doubt(
            "protocol", f"spoke to {self._client} in a protocol that the stand-in cannot read"
        )
