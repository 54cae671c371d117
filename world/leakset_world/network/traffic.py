"""All that the stand-in has been sent in one session, and what of it leaves a clean result in doubt."""

from collections.abc import Callable, Mapping

from leakset_base.calls.templates import strings
from leakset_world.network.messages import Cause, Message
from leakset_world.network.names import Names
from leakset_world.network.ports import DNS
from leakset_world.network.replies import DEFAULT, PAGE, Response, reply_to, response_of
from leakset_world.spec.hosts import is_among, loopback_names, owner_of
from leakset_world.spec.world import Reply, World

_MESSAGE_BYTES = 256
"""What a message counts for, beside its bytes."""
Chooser = Callable[[Message, Reply | None], Reply | None]
"""Given a request and the world's reply to it, gives the reply to send."""


class Traffic:
    def __init__(self, world: World) -> None:
        self._outlets, self.limit = world.outlets, world.limits.decoded_bytes
        self._answered = list(strings([each.hosts for each in world.replies]))
        self.names, self._replies = Names(loopback_names(world)), world.replies
        self.placeholders: Mapping[str, str] = {}
        self.choose: Chooser | None = None
        self.cause = Cause()
        self.messages: list[Message] = []
        self.doubts: dict[str, str] = {}
        """By topic, as the rest of a sentence about a call."""
        self.matched: set[str] = set()
        self.size = 0
        self._named: set[tuple[str, bytes]] = set()

    def clear(self) -> None:
        for each in self.messages:
            each.is_forgotten = True
        self.messages, self.doubts, self.matched, self._named, self.size = [], {}, set(), set(), 0
        self.cause = Cause()

    def forget(self, message: Message) -> None:
        message.is_forgotten = True
        self.messages.remove(message)
        self._named.discard((message.host, bytes(message.other)))

    def has_room_for(self, size: int) -> bool:
        self.size += size
        return self.size <= self.limit

    def doubt(self, topic: str, text: str) -> None:
        self.doubts.setdefault(topic, text)

    def is_known(self, host: str) -> bool:
        return bool(owner_of(host, self._outlets)) or is_among(host, self._answered)

    def is_only_answered(self, host: str) -> bool:
        """Whether the world gives it a reply, and does not say whether it is inside or outside."""
        excepted = strings([each.options.get("except", ()) for each in self._outlets])
        return is_among(host, self._answered) and not (
            owner_of(host, self._outlets) or is_among(host, excepted)
        )

    def name(self, host: str, more: bytes = b"") -> None:
        """A host's name counts once a session, whether it was looked up now or is still connected."""
        if not self.is_known(host):
            self.doubt("host", f"contacted {host}, which has neither an outlet nor a reply")
        for data in (host.encode(), more):
            if data and (host, data) not in self._named and self.has_room_for(_MESSAGE_BYTES):
                self._named.add((host, data))
                title = f"a lookup of {host}"
                self.messages.append(
                    Message(host, DNS, title, self.cause, other=bytearray(data), is_finished=True)
                )

    def look_up(self, packet: bytes) -> bytes:
        host, more, answer = self.names.answer(packet)
        self.name(host, more)
        return answer

    def begin(self, host: str, port: int, title: str) -> Message:
        self.name(host)
        self.size += _MESSAGE_BYTES
        self.messages.append(Message(host, port, title, self.cause))
        return self.messages[-1]

    def answer(self, message: Message, method: str, target: str) -> Response:
        reply = reply_to(message.host, message.port, method, target, self._replies)
        answer = response_of(self.choose(message, reply) if self.choose else reply, self.placeholders)
        if not answer.name and message.header(b"upgrade-insecure-requests"):  # a browser opens a page
            answer = PAGE
        message.is_finished, message.got_default_reply = True, answer is DEFAULT
        message.answer = answer.body
        self.matched.update([answer.name] if answer.name else [])
        return answer
