"""Hosts on the stand-in network: the names looked up, and all that is sent to them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from leakset_base.errors import nearest
from leakset_world.outlets.outlet import Contents, Outlet, Sent, Surroundings
from leakset_world.spec.hosts import credentials_at, owner_of, sample_host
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
