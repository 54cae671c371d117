"""What one server offers: its lists, as it last gave them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import MCPError, types

from leakset_base.wire.listing import TEMPLATES, Listing
from leakset_base.wire.rpc import UnansweredError, Warn
from leakset_guard.proxy.revisions import valid_item

_PATIENCE_SECONDS = 3
_REST_SECONDS = 0.25  # some servers announce a change whenever they are asked for a list


class Lists:
    def __init__(
        self,
        fetch: Callable[[Listing], Awaitable[list[dict[str, Any]] | None]],
        on_change: Callable[[Listing], None],
        complain: Warn,
    ) -> None:
        """`fetch` gives None while the server is away."""
        self._fetch, self._on_change, self._complain = fetch, on_change, complain
        self._items: dict[Listing, dict[str, Any]] = {}
        self._stale: set[Listing] = set()
        self._unanswered: set[Listing] = set()
        self._tasks: dict[Listing, asyncio.Task[None]] = {}
        self._rested_at: dict[Listing, float] = {}

    def __getitem__(self, listing: Listing) -> dict[str, Any]:
        """The SDK's models, by their names or URIs. Those that the config hides are here too."""
        return self._items.get(listing, {})

    def keep(self, listing: Listing, listed: list[dict[str, Any]]) -> None:
        items = {}
        for each in listed:
            if item := valid_item(listing, each):
                items[each[listing.key]] = item
            else:
                self._complain(
                    f"describes {each[listing.key]!r} in a way that MCP does not allow; it is not offered"
                )
        before, self._items[listing] = self._items.get(listing, items), items
        if before != items:
            self._on_change(listing)
        elif before is not items:
            self._rested_at[listing] = time.monotonic() + _REST_SECONDS

    def outdate(self, listing: Listing) -> None:
        """A list that nobody has wanted yet is left for later."""
        if listing in self._items or listing in self._tasks:
            self._refresh(listing, rests=True)

    def renew(self, listing: Listing) -> None:
        """After a restart. To ask for a list of a kind that never came may be what ended the server."""
        if all(each.capability != listing.capability for each in self._unanswered):
            self.outdate(listing)

    async def settle(self, listing: Listing, afresh: bool) -> None:
        """Wait a little for the list to be current. One that comes later is announced as a change."""
        if afresh or listing not in self._items:
            self._refresh(listing, rests=False)
        if task := self._tasks.get(listing):
            await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        self._items.setdefault(listing, {})

    def _refresh(self, listing: Listing, rests: bool) -> None:
        self._stale.add(listing)
        if listing not in self._tasks:
            self._tasks[listing] = asyncio.create_task(self._fetch_while_stale(listing, rests))

    async def _fetch_while_stale(self, listing: Listing, rests: bool) -> None:
        try:
            while listing in self._stale:
                await asyncio.sleep(self._rested_at.get(listing, 0) - time.monotonic() if rests else 0)
                self._stale.remove(listing)
                rests = True
                try:
                    if (listed := await self._fetch(listing)) is not None:
                        self._unanswered.discard(listing)
                        self.keep(listing, listed)
                except (MCPError, UnansweredError, TimeoutError) as error:
                    if isinstance(error, UnansweredError):
                        self._unanswered.add(listing)
                    has_none = isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND
                    if not (has_none and listing == TEMPLATES):
                        self._complain(
                            f"did not list its {listing.noun}s; those that it listed last are offered"
                        )
        finally:
            del self._tasks[listing]
