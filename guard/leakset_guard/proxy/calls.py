"""The one way from the client to a server: through the guard."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import cache, partial
from itertools import combinations
from typing import Any

from mcp import MCPError, types

from leakset_base.wire.listing import RESOURCES, TEMPLATES
from leakset_base.wire.rpc import UnansweredError
from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import steps_of
from leakset_guard.proxy.admission import Admission
from leakset_guard.proxy.behind.upstream import ServerError, Upstream
from leakset_guard.proxy.client.callers import Caller
from leakset_guard.proxy.offers.catalogue import Catalogue
from leakset_guard.proxy.offers.names import Origin
from leakset_guard.proxy.offers.uris import uri_holders
from leakset_guard.proxy.relay import Relay


class Calls:
    def __init__(
        self, catalogue: Catalogue, admission: Admission, policy: Policy, relays: Mapping[str, Relay]
    ) -> None:
        self.catalogue, self.admission, self._policy, self._relays = catalogue, admission, policy, relays
        self._matters = cache(self._order_matters)
        self._running: dict[asyncio.Event, str] = {}

    async def make(
        self, caller: Caller, origin: Origin, args: dict[str, Any], method: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        """`params` must hold nothing that the guard is not shown. Raises RefusedError, or as `Relay.forward`."""
        self.catalogue.warn_if_open(origin)
        relay = self._relays[origin.server]
        link = await self.admission.admit(origin, args, caller, partial(relay.ready, caller))
        async with self._turn(str(origin)):
            try:
                result = await relay.forward(link, caller, origin.tool, method, params)
            except MCPError as error:
                await self._see(caller, origin, args, error.error)
                raise
            await self._see(caller, origin, args, result)
            return result

    async def _see(self, caller: Caller, origin: Origin, args: dict[str, Any], result: Any) -> None:
        if self._policy.matcher.sees_credentials:
            await self.admission.see(origin, args, caller, result)

    @asynccontextmanager
    async def _turn(self, tool: str) -> AsyncIterator[None]:
        """Enter this in the order of the decisions. It waits for each call that a rule may not let this one overtake."""
        ahead = [over for over, earlier in self._running.items() if self._matters(tool, earlier)]
        self._running[done := asyncio.Event()] = tool
        try:
            for each in ahead:
                await each.wait()
            yield
        finally:
            del self._running[done]
            done.set()

    def _order_matters(self, first: str, second: str) -> bool:
        """Whether the policy could object to these two in this order."""
        naming = {
            rule.action
            for rule in self._policy.rules
            for one, other in combinations(steps_of(rule), 2)
            if matches(one, first) and matches(other, second)
        }
        return bool(naming - {"allow"}) or (self._policy.unlisted_pairs == "deny" and not naming)

    async def relink(self, server: Upstream, blocks: Sequence[Any]) -> None:
        """Have the URIs in some content lead back to the server that gave it."""
        servers = self.catalogue.offering("resources")
        if server in servers and (holders := uri_holders(blocks)):
            if len(servers) > 1:
                await self.catalogue.settle(RESOURCES, TEMPLATES)
            for each in holders:
                self.catalogue.uris.relink(server, each)


@contextmanager
def well_formed(origin: Origin, what: str) -> Iterator[None]:
    """Around the reading of a server's result."""
    try:
        yield
    except (ValueError, UnansweredError):
        raise ServerError(
            f"server '{origin.server}' answered {origin.tool} with something that is not {what}"
        ) from None


@contextmanager
def as_errors() -> Iterator[None]:
    """Only a tool's result can say that it failed."""
    try:
        yield
    except RefusedError as error:
        raise MCPError(types.INVALID_REQUEST, str(error)) from None
    except ServerError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None
