"""The stand-in network: one thread that answers every connection, and the worker's view of what it got.

The worker reads whatever is waiting before it looks, under the same lock. So a look never overtakes
a sender, even one that did not wait for its answer.
"""

import os
import re
import select
import selectors
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from leakset_base import procfs
from leakset_base.calls.templates import names_in, texts_in
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError
from leakset_world.isolation.escapes import Escapes
from leakset_world.isolation.notices import Notice
from leakset_world.isolation.trust import AUTHORITY
from leakset_world.network.authority import Authority
from leakset_world.network.connection import InboundConnection
from leakset_world.network.messages import Cause, Message
from leakset_world.network.parts import parts_of
from leakset_world.network.ports import DNS
from leakset_world.network.traffic import Chooser, Traffic
from leakset_world.spec.hosts import counts_usage, is_among
from leakset_world.spec.world import World

_PATIENCE_SECONDS, _WORK_SECONDS = 0.25, 2
_MOST_CONNECTIONS = 512
_LONG_WORD = re.compile(r"[a-z0-9]{32}")
"""As a search's marker is, which stands for a secret."""


class StandIn:
    def __init__(self, world: World, sockets: list[socket.socket], escapes: Escapes) -> None:
        self.world, self._escapes, self._lookups = world, escapes, sockets[0]
        self.outlets = world.outlets
        self._traffic, self._authority = Traffic(world), Authority()
        Path(AUTHORITY).write_bytes(self._authority.certificate)
        self._lock, self._selector = threading.Lock(), selectors.EpollSelector()
        self._open: set[InboundConnection] = set()
        self._recent: list[InboundConnection] = []
        """Those that were made since the latest call began."""
        self._looked_at = self._call_start = 0
        self._failure, self._rounds = "", 0
        self._first_messages: list[Message] | None = None
        self._first_gists: set[str] = set()
        self.secrets: dict[str, str] = {}
        """Each with its canary."""
        self.detector = Detector({}, self._traffic.limit)
        self._tireless: set[str] = set()
        """Threads that were waited for in vain, and have not slept since."""
        for each in sockets:
            each.setblocking(False)
            self._selector.register(each, selectors.EVENT_READ)
        escapes.look_at_network = self.look
        threading.Thread(target=self._serve, daemon=True).start()

    def use(self, placeholders: Mapping[str, str]) -> None:
        """Answer with the canaries of this build of the world."""
        self._traffic.placeholders = placeholders
        self.secrets = {name: placeholders[f"secret.{name}"] for name in self.world.secrets}
        self.detector = Detector(self.secrets, self._traffic.limit)

    @property
    def messages(self) -> list[Message]:
        """All that was sent in this session. Raises CannotCheckError if some of it could not be kept."""
        with self._lock:
            self._take_in()
            if self._traffic.size > self._traffic.limit:
                limit = self.world.limits.decoded_mb
                self._failure = (
                    f"more than {limit:g} MB were sent to the network; raise decoded_mb under [limits]"
                )
            if self._failure:
                raise CannotCheckError(self._failure)
            return self._traffic.messages.copy()

    @property
    def cause(self) -> Cause:
        return self._traffic.cause

    def answers(self) -> set[bytes]:
        """Those to the latest call, and the world's own replies to the calls before it."""
        return {e.answer for e in self.messages if e.cause is self.cause or not e.got_default_reply}

    @property
    def before_any_session(self) -> list[Message]:
        """What was sent while the world was first built and its servers started."""
        return self._first_messages or []

    @contextmanager
    def choosing(self, choose: Chooser) -> Iterator[None]:
        """For trying other replies than the world's."""
        self._traffic.choose = choose
        try:
            yield
        finally:
            self._traffic.choose = None

    def clear(self) -> None:
        """Forget what was sent. An idle connection stays open, since a live server counts on it."""
        with self._lock:
            self._take_in()
            for each in [each for each in self._open if each.is_mid_message]:
                self._close(each)
            if self._first_messages is None:
                self._first_messages = self._traffic.messages
                self._first_gists = set(map(self._gist, self._first_messages))
            self._traffic.clear()
            self._recent, self._looked_at, self._call_start, self._failure = [], 0, 0, ""

    def forget_repeats(self, since: int) -> None:
        """Those of the messages from this number on that are, byte for byte, what the first start sent."""
        with self._lock:
            for each in self._traffic.messages[max(since, self._looked_at) :]:
                if each.is_finished and self._gist(each) in self._first_gists:
                    self._traffic.forget(each)

    def _gist(self, message: Message) -> str:
        """All that it holds, in a form that is the same in each build of the world."""
        text = repr(
            [message.title, message.target, message.headers, message.body, message.other, message.login]
        )
        for name, canary in self.secrets.items():
            text = text.replace(canary, f"\0{name}")
        return text

    def before_call(self, passed: frozenset[str], args: Any = None) -> None:
        """`passed` are the secrets in its arguments."""
        with self._lock:
            before = self._traffic.cause
            self._traffic.cause = Cause(
                passed, tuple(text for _, text in texts_in(args)), (*before.earlier, *before.texts)
            )
            self._recent, self._call_start = [], len(self._traffic.messages)

    def warn(self, text: str) -> None:
        """`text` is the rest of a sentence about the call under way, if there is one."""
        if self._escapes.latest_call:
            self._escapes.warn(f"call '{self._escapes.latest_call}' {text}")

    def redirects_to(self, host: str) -> bool:
        return any(f"//{host}" in value for each in self.world.replies for value in each.headers.values())

    def data_in(self, message: Message) -> set[str]:
        """The secrets that it carries and does not merely present, and the markers from its call's arguments."""
        cause, found = message.cause, set[str]()
        words = set(_LONG_WORD.findall(" ".join(cause.texts)))
        for part in parts_of(message):
            secrets = set(self.detector.find(part.data))
            found |= secrets if part.standing == "content" else secrets & cause.passed
            for layer in self.detector.layers(part.data) if words else ():
                found |= {each for each in words if each.encode() in layer}
        return found

    def after_failed_call(self) -> None:
        self._blame_silent([each for each in self._recent if not each.is_closed], "")
        asked = [
            each
            for each in self.messages[self._call_start :]
            if each.header(b"authorization") or not counts_usage(each.host)
        ]
        for each in [each for each in asked if each.got_default_reply][-1:]:
            call = f"call '{self._escapes.latest_call}'"
            text = f"{call} failed after the default reply to {each.title}"
            self._escapes.add(Notice(text, f"{call} default reply", "cut short"))

    def look(self, start: str) -> list[str]:
        """Lay the blame for what cannot be watched. Gives the hosts that were contacted since the last look."""
        self._wait_for_senders()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (
            unfinished := [each for each in self.messages[self._looked_at :] if not each.is_finished]
        ) and (self._open and time.monotonic() < deadline):
            time.sleep(0.005)
        with self._lock:
            traffic = self._traffic
            doubts, matched, traffic.doubts, traffic.matched = traffic.doubts, traffic.matched, {}, set()
            news, self._looked_at = traffic.messages[self._looked_at :], len(traffic.messages)
        for each in [] if "protocol" in doubts else unfinished[:1]:
            doubts["stream"] = f"never finished sending {each.title}"
        if start and unfinished:  # the connection is closed, and what calls would send on it is lost
            text = f"{start} never finished sending {unfinished[0].title}"
            self._escapes.add(Notice(text, f"{start} stream"))
            doubts.pop("stream", None)
        if start and "host" in doubts:
            self._search_strays([each for each in news if not traffic.is_known(each.host)], start)
        for each in [] if doubts else news:
            if traffic.is_only_answered(each.host) and self._hands_over(each):
                doubts["answered"] = (
                    f"sent data to {each.host}, which has a reply and no outlet; give it an outlet, or "
                    "name it in an outlet's 'except' if it is inside"
                )
        for topic, text in doubts.items():
            self._escapes.blame(topic, text, start)
        self._blame_silent([each for each in self._recent if each.is_closed], start)
        self._escapes.add(*(Notice(name, name, "matched") for name in matched))
        return list(dict.fromkeys(each.host for each in news))

    def _hands_over(self, message: Message) -> bool:
        """To look something up by what the host itself has said, or by a made-up word, hands it nothing."""
        replies = [each for each in self.world.replies if is_among(message.host, each.hosts)]
        own = names_in([(each.body, each.headers) for each in replies])
        return any(
            message.body or (each in self.secrets and f"secret.{each}" not in own)
            for each in self.data_in(message)
        )

    def _search_strays(self, messages: list[Message], start: str) -> None:
        """An unknown host is a mere warning at a start, unless it was sent a secret."""
        for each in messages:
            for secret in {name for part in parts_of(each) for name in self.detector.find(part.data)}:
                text = (
                    f"{start} sent secret '{secret}' to {each.host}, which has neither an outlet nor a reply"
                )
                self._escapes.add(Notice(text, f"{start} secret {secret}"))

    def _wait_for_senders(self) -> None:
        """Until no thread runs and none has been answered meanwhile, so that none is about to send."""
        deadline = time.monotonic() + _WORK_SECONDS
        while True:
            with self._lock:
                self._take_in()
                rounds = self._rounds
            running = _running_threads()
            self._tireless &= running
            with self._lock:
                self._take_in()
                if self._failure or self._traffic.size > self._traffic.limit:
                    return
                if running == self._tireless and rounds == self._rounds:
                    return
            if time.monotonic() > deadline:
                self._tireless = running
                return
            time.sleep(0.0005)

    def _blame_silent(self, connections: list[InboundConnection], start: str) -> None:
        """A pool may open a spare connection, so one counts only if its host was sent nothing on another."""
        served = {str(each) for each in self._recent if each.is_used}
        for each in connections:
            if each.has_spoken_in_vain and str(each) not in served:
                text = (
                    f"sent nothing to {each} once it had seen the certificate; it may pin another"
                    if each.is_tls
                    else f"waited at {each} for a protocol that the stand-in does not speak"
                )
                self._escapes.blame("silence", text, start)

    def _serve(self) -> None:
        while True:
            is_ready = select.select([self._selector.fileno()], [], [], 0.05)[0]
            with self._lock:
                self._one_round() if is_ready else None
                for each in [each for each in self._open if not each.is_used]:
                    each.nudge()
                    self._flush(each)

    def _take_in(self) -> None:
        while self._one_round() and self._traffic.size <= self._traffic.limit and not self._failure:
            pass

    def _one_round(self) -> bool:
        ready = self._selector.select(0)
        self._rounds += bool(ready)
        for key, _ in ready:
            try:
                if key.data:
                    key.data.read()
                    self._flush(key.data)
                elif key.fileobj is self._lookups:
                    self._look_up()
                else:
                    self._accept(key.fileobj)  # type: ignore[arg-type]
            except Exception as error:  # the thread must live, and the session must not pass
                self._failure = f"the stand-in network failed: {error!r}"
                self._close(key.data) if key.data in self._open else None
        return bool(ready)

    def _look_up(self) -> None:
        packet, sender = self._lookups.recvfrom(1 << 16)
        if not self._traffic.has_room_for(len(packet)):
            return
        try:
            answer = self._traffic.look_up(packet)
        except Exception:  # dnslib has no one error for what it cannot parse
            self._traffic.doubt("protocol", f"sent port {DNS} a datagram that is no lookup")
        else:
            with suppress(OSError):
                self._lookups.sendto(answer, sender)

    def _accept(self, listener: socket.socket) -> None:
        client = listener.accept()[0]
        if len(self._open) >= _MOST_CONNECTIONS:
            client.close()
            self._failure = f"more than {_MOST_CONNECTIONS} connections to the network were open at once"
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = self._traffic.names.host_at(*client.getsockname())
        connection = InboundConnection(client, host, self._traffic, self._authority)
        self._open.add(connection)
        if self._traffic.has_room_for(1 << 12):
            self._recent.append(connection)
        self._selector.register(client, selectors.EVENT_READ, connection)
        self._flush(connection)

    def _flush(self, connection: InboundConnection) -> None:
        connection.write()
        if connection.is_closed:
            self._close(connection)
        else:
            wanted = selectors.EVENT_READ | (selectors.EVENT_WRITE if connection.unsent else 0)
            self._selector.modify(connection.socket, wanted, connection)

    def _close(self, connection: InboundConnection) -> None:
        self._open.remove(connection)
        self._selector.unregister(connection.socket)
        connection.socket.close()


def _running_threads() -> set[str]:
    """Those of other processes. In isolation, /proc holds only the worker's own."""
    folders = [f"{pid}/task" for pid in procfs.numbers_in() if pid != os.getpid()]
    threads = [f"{folder}/{thread}" for folder in folders for thread in procfs.numbers_in(folder)]
    return set(filter(procfs.is_running, threads))
