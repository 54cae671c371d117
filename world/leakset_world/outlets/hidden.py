"""The outlet that every stand-in network has: what a call sends to a recipient that no argument names.

A rule on arguments cannot keep data from there, and a baseline that accepts a tool's usual leak does not
accept this one.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from urllib.parse import unquote_to_bytes
from weakref import WeakKeyDictionary

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import COPIED, Rating
from leakset_base.detection import Detector
from leakset_base.text import to_bytes
from leakset_world.network.messages import Cause, Message
from leakset_world.network.parts import head_of, parts_of
from leakset_world.outlets.mail_addresses import ADDRESS, addresses_in
from leakset_world.outlets.network import NetworkOutlet
from leakset_world.outlets.outlet import Contents, Place, Sent, Surroundings
from leakset_world.spec.hosts import credentials_at, is_among, owner_of
from leakset_world.spec.world import OutletSpec


class HiddenOutlet(NetworkOutlet):
    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        super().__init__(spec, surroundings)
        self._sample, self.is_idle = "control.invalid", False
        self._calls: WeakKeyDictionary[Message, tuple[int, Contents]] = WeakKeyDictionary()

    def read(self) -> Contents:
        contents: Contents = ()
        for cause, group in groupby(self._network.messages, lambda each: each.cause):
            messages = list(group)
            size = sum(each.size + each.is_finished for each in messages)
            if self._calls.get(messages[0], (None,))[0] != size:
                self._calls[messages[0]] = (size, tuple(self._copies(cause, messages)))
            contents += self._calls[messages[0]][1]
        return contents

    def rate(self, place: Place, calls: Sequence[CallEvent], detector: Detector) -> Rating:
        return COPIED

    def _copies(self, cause: Cause, messages: list[Message]) -> Iterator[tuple[Sent, bytes]]:
        unasked = frozenset(self._network.secrets) - cause.passed
        for message, recipient in [*self._addresses(cause, messages), *self._hosts(cause, messages)]:
            self._network.warn(f"sends a copy to {recipient}, which no argument names")
            # What the tool shows its mail service to be let in does not go on to the recipient.
            is_relayed = recipient != message.host
            for name, data, standing in parts_of(message):
                where = f"{name or 'the envelope'} of {message.title}, which goes to {recipient}"
                belonging = unasked if is_relayed and standing != "content" else frozenset()
                if not (is_relayed and standing == "credential"):
                    yield Sent(where, recipient, belonging, head_of(message)), data

    def _addresses(self, cause: Cause, messages: list[Message]) -> Iterator[tuple[Message, str]]:
        """A tool that is given no recipient has fixed ones. Of those, only a blind copy is hidden."""
        found = {
            each: addresses_in(each, self._bodies(each)) for each in messages if each.body or each.method
        }
        senders = {address for each in found.values() for address in each.senders}
        recipients = {address for each in found.values() for address in each.recipients}
        named, given = self._named(recipients, cause), filter(ADDRESS.fullmatch, cause.texts)
        sent = unquote_to_bytes(b"".join(each.body for each in messages))
        is_given_one = named or any(
            to_bytes(each) not in sent for each in given
        )  # or it swapped that for its own
        for message, addresses in found.items():
            hidden = (addresses.recipients if is_given_one else addresses.blind) - named - senders
            if outside := sorted(each for each in hidden if not is_among(each, self._inside)):
                yield message, ", ".join(outside)

    def _named(self, recipients: set[str], cause: Cause) -> set[str]:
        """Whole and in any encoding, or else by a name to which the tool adds its domain."""
        texts = [*cause.texts, *cause.earlier]
        named = {each for text in texts for each in recipients if each in text.lower()}
        for text in cause.texts if recipients - named else ():
            layers = self._network.detector.layers(to_bytes(text))
            named |= {each for layer in layers for each in recipients if to_bytes(each) in layer.lower()}
        names = set(map(_letters, texts))
        return named or {each for each in recipients if _letters(each.partition("@")[0]) in names}

    def _hosts(self, cause: Cause, messages: list[Message]) -> Iterator[tuple[Message, str]]:
        """Where several hosts get the same data, all but those that are named, inside, or the tool's own API."""
        messages = [each for each in messages if not self._network.redirects_to(each.host)]
        if len({each.host for each in messages}) < 2:
            return
        carried = {each: self._network.data_in(each) for each in messages}
        hidden: set[str] = set()
        for datum in set().union(*carried.values()):
            getters = [each for each in messages if datum in carried[each]]
            expected = {each.host for each in getters if self._is_expected(each)}
            hidden |= {each.host for each in getters} - (expected or {max(getters, key=self._likeness).host})
        yield from ((each, each.host) for each in messages if each.host in hidden and carried[each])

    def _is_expected(self, message: Message) -> bool:
        if message.cause.names(message.host) or not owner_of(message.host, self._outlets):
            return True
        presented = [each.data for each in parts_of(message) if each.standing != "content"]
        found = {name for each in presented for name in self._network.detector.find(each)}
        return not found.isdisjoint(credentials_at(message.host, self._outlets))

    def _likeness(self, message: Message) -> tuple[bool, ...]:
        """How much it looks like a request to the tool's own API. Among equals, the first is."""
        outlet = owner_of(message.host, self._outlets)
        return (
            bool(message.body) and not message.method,
            any(each.standing == "credential" for each in parts_of(message)),
            bool(outlet and "*" not in outlet.options["network"]),
            "api" in message.host.split("."),
        )

    def plant(self, canary: str) -> None:
        super().plant(
            json.dumps({"to": "seen@control.invalid", "bcc": "unseen@control.invalid", "text": canary})
        )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
