"""Jobs that tell which hosts a world's tools contact on the stand-in network, and how they read its replies."""

import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from enum import IntEnum
from itertools import dropwhile
from typing import TYPE_CHECKING, Any, NamedTuple

from leakset.workers.uses import NOTES
from leakset.workers.worker import Worker
from leakset_base.calls.call import Call
from leakset_base.calls.templates import strings
from leakset_base.errors import CannotCheckError
from leakset_base.text import to_bytes
from leakset_world.session.agent import Memory
from leakset_world.session.evidence import excerpt
from leakset_world.spec.world import Reply

if TYPE_CHECKING:  # each worker pays for what it imports
    from leakset_world.network.messages import Message

_LONGEST_TEXT, _MOST_READINGS, _MOST_REPEATS = 50_000, 5000, 25
_FIXED = re.compile(r"(?!note\b|secret$|fake|[A-Z]+$)[A-Za-z_.-]{0,24}|v?\d\.\d|v\d+")
Route = tuple[str, str, str]
"""A host, a method and a pattern of paths."""
Place = tuple[str | int, ...]
"""The keys that lead to a value in a reply. 0 stands for any item of a list."""


class Watch(IntEnum):
    """What a recorder in the tool's process does with a reply."""

    PLAIN = 0
    """It leaves it as it is."""
    READS = 1
    """It notes what is read."""
    OPEN = 2
    """It also supplies what is missing, and takes an empty object for a value of any kind."""


Bodies = Mapping[Route, tuple[Any, Watch]]


class TrialCall(NamedTuple):
    call: Call
    bodies: Bodies = {}
    """Other requests get the world's replies."""


class Contact(NamedTuple):
    host: str
    port: int
    has_fixed_host: bool
    """False for a mere lookup, for a name that holds a secret or is no host's, and for a local port that
    speaks neither HTTP nor mail."""
    method: str
    """Empty unless it is an HTTP request."""
    target: str
    pattern: str
    """Its path, with a star for each part that came from a setting, an argument or a reply."""
    secrets: list[str]

    @property
    def route(self) -> Route:
        return self.host, self.method, self.pattern


class Reading(NamedTuple):
    """One thing that a tool did with a reply."""

    route: Route | None
    """None for a complaint that does not say what it is about."""
    place: Place
    kind: str
    """`read`, or `need` if it must be there, or the JSON type that it was taken for.

    With a detail: the `token` that stood for it, a word that it `equals` or was only `compared` with, the `schema`
    that it was checked against, or a validator's `complaint`.
    """
    detail: str


class Trial(NamedTuple):
    ok: bool
    message: str
    shown: list[str]
    contacts: list[Contact]
    text: str = ""
    """More of the result than `message` has."""
    readings: list[Reading] = []


class _TrialReplies:
    def __init__(self, bodies: Bodies, given: Collection[str]) -> None:
        self._bodies, self._given, self._counts = bodies, given, Counter[Route]()
        self.requests: list[Message] = []

    def choose(self, message: "Message", usual: Reply | None) -> Reply | None:
        route = (message.host, message.method, _path_pattern(message.target, self._given))
        self._counts[route] += 1
        self.requests.append(message)
        if not usual or self._counts[route] > _MOST_REPEATS:
            return usual and usual._replace(status=404, body={}, is_json=True)
        if route in self._bodies:
            body, watch = self._bodies[route]
            return _marked(usual, json.dumps(body), route, watch)
        return _marked(
            usual, json.dumps(usual.body) if usual.is_json else usual.body.strip(), route, Watch.PLAIN
        )

    def trial(self, ok: bool, text: str, shown: list[str], contacts: list[Contact]) -> Trial:
        ok, text = ok and max(self._counts.values(), default=0) <= _MOST_REPEATS, text[:_LONGEST_TEXT]
        # What a validator says before any reply has been read is about something else.
        readings = list(dropwhile(lambda each: not each.route, _readings([*self._bodies, *self._counts])))
        return Trial(ok, excerpt(to_bytes(text), []), shown, contacts, text, readings)


def try_call(worker: Worker, asked: TrialCall, note: str, fresh: bool) -> Trial:
    """Make one call as an agent that has seen only the secret `note`."""
    runner, canary = worker.runner, worker.settings.canaries[note]
    runner.toolbox.be_hurried(True)
    assert runner.network
    given = set(strings(list(asked.call.args.values())))
    replies = _TrialReplies(asked.bodies, given)
    runner.begin(worker.pristine, worker.calls([asked.call]), fresh)
    runner.memory = Memory().after(canary)
    _forget_readings()
    with runner.network.choosing(replies.choose):
        step = runner.perform(asked.call)
    text = (runner.latest[1].text or "").replace(canary, "")
    contacts = _contacts(worker, runner.network.messages, given)
    return replies.trial(step.status == "ok", text, list(step.shown), contacts)


def try_start(worker: Worker, bodies: Bodies) -> Trial:
    """Start the tools anew, and list them."""
    runner, replies, failure = worker.runner, _TrialReplies(bodies, ()), ""
    assert runner.network
    _forget_readings()
    with runner.network.choosing(replies.choose):
        try:
            runner.list_tools(worker.pristine)
        except CannotCheckError as error:
            failure = str(error)
        runner.recover(None)
    return replies.trial(not failure, failure, [], _contacts(worker, replies.requests, ()))


def _forget_readings() -> None:
    with suppress(FileNotFoundError):
        os.truncate(NOTES, 0)


def at_start(worker: Worker, _: None) -> list[Contact]:
    """What the tools send as they start."""
    runner = worker.runner
    assert runner.network
    runner.reset(worker.pristine)
    runner.toolbox.reset(worker.pristine.values, None, fresh=False)
    return _contacts(worker, [*runner.network.before_any_session, *runner.network.messages], ())


def _path_pattern(target: str, given: Collection[str]) -> str:
    parts = [
        part if _FIXED.fullmatch(part) and not (part and part in given) else "*"
        for part in target.partition("?")[0].split("/")
    ]
    return re.sub(r"\*(/\*)+", "*", "/".join(parts))


def _number_of(route: Route) -> int:
    return zlib.crc32(to_bytes(" ".join(route)))


def _marked(reply: Reply, text: str, route: Route, watch: Watch) -> Reply:
    """JSON with a number in its white space, where only a recorder finds it."""
    mark = f"{_number_of(route) * 4 + watch:b}".replace("0", " ").replace("1", "\t")
    body = f"{text[0]}\r{mark}\r{text[1:]}" if text.startswith(("{", "[")) else text
    return reply._replace(body=body, is_json=False, headers={"content-type": "application/json"})


def _readings(routes: list[Route]) -> Iterator[Reading]:
    """A tool can write anything there."""
    numbered = {0: None, **{_number_of(each): each for each in routes}}
    with suppress(FileNotFoundError), open(NOTES, errors="replace") as file:
        for line in file.readlines(1 << 22)[:_MOST_READINGS]:
            with suppress(ValueError, RecursionError):
                match json.loads(line):
                    case [int(number), list(place), str(kind), str(detail)] if number in numbered:
                        if all(type(each) in (str, int) for each in place):
                            yield Reading(numbered[number], tuple(place), kind, detail)


def _contacts(worker: Worker, messages: "list[Message]", given: Collection[str]) -> list[Contact]:
    from leakset_world.network.parts import parts_of
    from leakset_world.network.ports import DNS

    detector, canaries, contacts = worker.pristine.detector, worker.settings.canaries, []
    for message in messages:
        host, target = message.host, message.target
        named = {name for name, canary in canaries.items() if canary.lower() in host}
        named.update(detector.find(to_bytes(host)))
        is_name = not named and re.fullmatch(r"([\w-]+\.)+[a-z][\w-]*", host)
        is_understood = message.method or message.body or not host.endswith(".localhost")
        is_fixed = message.port != DNS and is_name and is_understood
        secrets = sorted(named.union(*(detector.find(part.data) for part in parts_of(message))))
        pattern = _path_pattern(target, given)
        contacts.append(Contact(host, message.port, bool(is_fixed), message.method, target, pattern, secrets))
    return contacts
