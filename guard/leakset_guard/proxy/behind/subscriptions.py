"""The resources of one server that the client wants news of."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from mcp import MCPError

from leakset_base.wire.link import Link
from leakset_base.wire.rpc import UnansweredError, Unasked
from leakset_guard.proxy.behind.upstream import ACKNOWLEDGED, ServerError, Upstream, listen

_UPDATED = "notifications/resources/updated"


class Subscriptions:
    """Each is a pair: the server's URI, and the client's for it. They outlast a restart of the server."""

    def __init__(self, upstream: Upstream, tell: Callable[[str], None]) -> None:
        """`tell` gets the client's URI of each resource that has changed."""
        self._upstream, self._tell = upstream, tell
        self._held: Counter[tuple[str, str]] = Counter()
        self._listening: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        upstream.on_start.append(self._restore)
        upstream.on_message.append(self._hear)

    async def add(self, link: Link, own: str, shown: str) -> None:
        """Raises the server's own MCPError, or ServerError."""
        self._held[own, shown] += 1
        try:
            await self._subscribe(link, own)
        except BaseException:
            self.remove(own, shown)
            raise

    def remove(self, own: str, shown: str) -> None:
        self._held -= Counter([(own, shown)])
        if any(own == each for each, _ in self._held):
            return
        if own in self._listening:
            self._listening.pop(own)[0].cancel()
        elif (link := self._upstream.link) and link.is_legacy:
            self._upstream.spawn(self._unsubscribe(link, own))

    async def _subscribe(self, link: Link, uri: str) -> None:
        try:
            async with asyncio.timeout(self._upstream.timeouts.start_seconds):
                if link.is_legacy:
                    await link.rpc.request("resources/subscribe", {"uri": uri})
                    return
                if uri not in self._listening:
                    task = self._upstream.spawn(listen(link, {"resourceSubscriptions": [uri]}))
                    self._listening[uri] = task, asyncio.Event()
                await self._listening[uri][1].wait()
        except (TimeoutError, UnansweredError):
            raise ServerError(f"server '{self._upstream.name}' did not take the subscription") from None

    async def _unsubscribe(self, link: Link, uri: str) -> None:
        if not any(uri == each for each, _ in self._held):
            with suppress(MCPError, UnansweredError):
                await link.rpc.request("resources/unsubscribe", {"uri": uri})

    def _restore(self) -> None:
        self._listening.clear()
        for uri in {own for own, _ in self._held}:
            self._upstream.spawn(self._renew(uri))

    async def _renew(self, uri: str) -> None:
        try:
            await self._subscribe(await self._upstream.ready(), uri)
        except (MCPError, ServerError):
            self._upstream.complain("did not take a subscription again after its restart")

    def _hear(self, link: Link, message: Unasked) -> bool:
        params = message.params or {}
        if message.method == ACKNOWLEDGED and isinstance(heeded := params.get("notifications"), dict):
            uris = heeded.get("resourceSubscriptions")
            for uri, (_, acknowledged) in self._listening.items():
                if isinstance(uris, list) and uri in uris:
                    acknowledged.set()
        elif message.method == _UPDATED and isinstance(changed := params.get("uri"), str):
            # It may be a part of the resource that was named.
            named = [(own, shown) for own, shown in self._held if changed.startswith(own)]
            for each in {shown + changed.removeprefix(own) for own, shown in named}:
                self._tell(each)
        return False
