"""What was sent to the stand-in, and what a protocol may ask of its connection."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from leakset_world.network.replies import Response

Headers = list[tuple[bytes, bytes]]


@dataclass(eq=False)
class Cause:
    """The call that was under way."""

    passed: frozenset[str] = frozenset()
    """The secrets in its arguments."""
    texts: tuple[str, ...] = ()
    """The texts in its arguments."""
    earlier: tuple[str, ...] = ()
    """Those of the session's calls before it."""

    def names(self, host: str) -> bool:
        """Whole, or by its first label."""
        first = host.partition(".")[0]
        return any(host in each or each == first for each in map(str.lower, self.texts))


@dataclass(eq=False)
class Message:
    """A lookup, a request, a WebSocket message, a mail, or bytes in no known protocol."""

    host: str
    port: int
    title: str
    """What it is, for people."""
    cause: Cause
    method: str = ""
    target: str = ""
    """A request's path and query."""
    headers: Headers = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    rest: bytes = b""
    """A mail's last line, while it has no end."""
    login: bytes = b""
    """What a mail client authenticated with."""
    other: bytearray = field(default_factory=bytearray)
    """All else, as it was sent."""
    is_finished: bool = False
    is_forgotten: bool = False
    """Whether it belongs to an earlier session."""
    got_default_reply: bool = False
    answer: bytes = b""
    """The body of the reply."""

    @property
    def size(self) -> int:
        """It grows with whatever more is sent."""
        return len(self.body) + len(self.other) + len(self.login) + len(self.headers)

    def header(self, name: bytes) -> bytes:
        return b", ".join(value for key, value in self.headers if key.lower() == name)


class Protocol(ABC):
    @abstractmethod
    def receive(self, data: bytes) -> None:
        """Take what the client has sent, without TLS. Any error means that it cannot be read."""


class Transport(ABC):
    """One connection, as its protocol sees it."""

    protocol: Protocol | None
    is_tls: bool

    @abstractmethod
    def begin(self, what: str) -> Message:
        """A new message, which counts from now on, finished or not. `what` is such as "a mail"."""

    @abstractmethod
    def answer(self, message: Message, method: str, target: str) -> Response:
        """The reply to a request, now that this message is whole."""

    @abstractmethod
    def send(self, data: bytes) -> None: ...

    @abstractmethod
    def start_tls(self) -> None: ...

    @abstractmethod
    def finish(self) -> None:
        """Send no more. Whatever else the client sends is in no known protocol."""

    def name_request(self, message: Message, method: bytes, target: bytes, headers: Headers) -> None:
        message.method, message.target = method.decode("latin-1"), target.decode("latin-1")
        message.headers = headers
        scheme, usual = ("https", 443) if self.is_tls else ("http", 80)
        port = "" if message.port == usual else f":{message.port}"
        path = message.target.partition("?")[0]
        message.title = (
            f"{message.method} {scheme}://{message.host}{port}{path[:120]}{'…' * (len(path) > 120)}"
        )
