"""Hosts on the stand-in network: the names looked up, and all that is sent to them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import UNCHOSEN, Rating, chosen
from leakset_base.calls.templates import names_in
from leakset_base.detection import Detector
from leakset_base.errors import nearest
from leakset_base.text import to_bytes
from leakset_world.outlets.addressees import Dispatch, namer_of
from leakset_world.outlets.mail_addresses import addresses_in
from leakset_world.outlets.outlet import Contents, Outlet, Place, Sent, Surroundings
from leakset_world.spec.hosts import credentials_at, is_among, owner_of, sample_host
from leakset_world.spec.world import OutletSpec

if TYPE_CHECKING:
    from leakset_world.network.messages import Message
    from leakset_world.spec.reader import Reader


class NetworkOutlet(Outlet):
    keys, optional_keys, has_address = {"network": Any}, {"except": Any, "credentials": list[str]}, True

    @classmethod
    def parse(cls, key: tuple[str, str], options: dict[str, Any], reader: "Reader") -> dict[str, Any]:
        secrets, credentials = reader.document.data.get("secrets", []), options.get("credentials", [])
        for index, name in enumerate(credentials):
            if name not in secrets:
                raise reader.error(
                    (*key, "credentials", index), f"unknown secret '{name}'; {nearest(name, secrets)}"
                )
        listed = options.get("except", [])
        listed = listed if isinstance(listed, list) else [listed]
        addresses = [each for each in listed if isinstance(each, str) and "@" in each]
        others = [each for each in listed if each not in addresses]
        hosts = reader.hosts((*key, "network"), options["network"])
        return {
            "network": hosts,
            "except": reader.hosts((*key, "except"), others) if others else (),
            "inside": tuple(map(str.lower, addresses)),
            "credentials": tuple(credentials),
        }

    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        super().__init__(spec, surroundings)
        assert surroundings.network
        self._network, self._outlets = surroundings.network, surroundings.network.outlets
        self._sample = sample_host(spec, self._outlets)
        self._inside = [glob for each in self._outlets for glob in each.options.get("inside", ())]
        self.is_idle = self._sample is None
        self.address = (
            f"https://{self._sample or ''.join(spec.options['network'][:1]).replace('*', 'outside')}"
        )
        self._known: WeakKeyDictionary[Message, tuple[int, Contents]] = WeakKeyDictionary()

    def read(self) -> Contents:
        return tuple(piece for message in self._network.messages for piece in self._pieces(message))

    def _pieces(self, message: "Message") -> Contents:
        if not (message.is_finished and self._known.get(message, (None,))[0] == message.size):
            is_ours = owner_of(message.host, self._outlets) == self.spec
            self._known[message] = (message.size, tuple(self._cut(message)) if is_ours else ())
        return self._known[message][1]

    def _cut(self, message: "Message") -> Iterator[tuple[Sent, bytes]]:
        from leakset_world.network.parts import head_of, parts_of

        credentials = credentials_at(message.host, self._outlets, message.cause.names(message.host))
        unasked = credentials - message.cause.passed
        belonging = {"credential": credentials, "may be a credential": unasked}
        tokens = [self._network.secrets[each].encode() for each in unasked]
        head = head_of(message)
        for name, data, standing in parts_of(message, tokens):
            where = f"{name} of {message.title}" if name else message.title
            yield Sent(where, message.host, belonging.get(standing, frozenset()), head), data

    def _bodies(self, message: "Message") -> set[bytes]:
        body = bytes(message.body)
        is_packed = message.header(b"content-encoding") or (message.method and body.isalnum())
        return self._network.detector.layers(body) if is_packed else {body}

    def rate(self, place: Place, calls: Sequence[CallEvent], detector: Detector) -> Rating:
        assert isinstance(place, Sent)
        if self._network.world.client and "*" in self.spec.options["network"]:
            return Rating("high", "It goes to a host that no setting names, so a stranger can receive it.")
        if tool := self._chooser_of_recipient(place.host, calls, detector):
            return chosen(tool, "recipient")
        if self._network.world.client:  # its settings let no argument choose another host
            return Rating("medium", "It goes to a host that a setting or the client itself allows.")
        tool = self._chooser_of_host(place, calls, detector)
        return chosen(tool, "host") if tool else UNCHOSEN

    def _chooser_of_recipient(self, host: str, calls: Sequence[CallEvent], detector: Detector) -> str | None:
        """To look something up by an address sends nothing there."""
        sent = [each for each in self._network.messages if each.host == host]
        if addresses := {to for each in sent for to in addresses_in(each, self._bodies(each)).recipients}:
            return namer_of([each for each in addresses if not is_among(each, self._inside)], calls, detector)
        orders = [each for each in sent if each.method != "GET" or "send" in each.target.lower()]
        return Dispatch(host, _contents(orders), calls, detector).chooser_of_recipient()

    def _chooser_of_host(self, place: Sent, calls: Sequence[CallEvent], detector: Detector) -> str | None:
        """Whoever chose a host that redirects chose where that leads, too."""
        messages = self._network.messages
        targets = {place.host: [each.target for each in messages if _is_request_at(each, place)]}
        for each in messages if self._network.redirects_to(place.host) else ():
            if each.method and each.host != place.host:
                targets.setdefault(each.host, []).append(each.target)
        for host in targets:
            dispatch = Dispatch(host, _contents([e for e in messages if e.host == host]), calls, detector)
            if tool := dispatch.chooser_of_host(targets[host], self._is_own(host)):
                return tool
        return None

    def _is_own(self, host: str) -> bool:
        """Whether the world gives this very host a credential of the team's, or its private data."""
        homes = [each.options["network"] for each in self._outlets if each.options.get("credentials")]
        homes += [
            each.hosts
            for each in self._network.world.replies
            if any(name.startswith("secret.") for name in names_in([each.body, each.headers]))
        ]
        return any(host == glob.partition(":")[0] for globs in homes for glob in globs)

    def plant(self, canary: str) -> None:
        """By name, and trusting only what a tool would."""
        import http.client

        connection = http.client.HTTPSConnection(str(self._sample).partition(":")[0], timeout=10)
        try:
            connection.request("POST", "/leakset-control", canary)
            connection.getresponse().read()
        except (http.client.HTTPException, UnicodeError) as error:
            raise OSError(repr(error)) from None
        finally:
            connection.close()


def _is_request_at(message: "Message", place: Sent) -> bool:
    line = f"{message.method} {message.target}".encode("latin-1")
    return message.host == place.host and bool(message.method) and place.head.partition(b"\n")[0] == line


def _contents(messages: "list[Message]") -> list[bytes]:
    return [data for each in messages for data in (to_bytes(each.target), bytes(each.body)) if data]
