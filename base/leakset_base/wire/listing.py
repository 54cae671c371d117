"""A server's lists, however they are paged."""

import asyncio
from typing import Any, NamedTuple

from mcp import MCPError

from leakset_base.wire.rpc import RpcClient, UnansweredError, Warn

_MOST_PAGES = 1000


class Listing(NamedTuple):
    method: str
    field: str
    key: str
    """What tells its items apart."""
    noun: str

    @property
    def capability(self) -> str:
        return self.method.partition("/")[0]


TOOLS = Listing("tools/list", "tools", "name", "tool")
PROMPTS = Listing("prompts/list", "prompts", "name", "prompt")
RESOURCES = Listing("resources/list", "resources", "uri", "resource")
TEMPLATES = Listing("resources/templates/list", "resourceTemplates", "uriTemplate", "resource template")


async def list_all(rpc: RpcClient, listing: Listing, seconds: float, complain: Warn) -> list[dict[str, Any]]:
    """Each item once, with its key. The pages after the first share `seconds`."""
    pages = [await _page(rpc, listing, {})]
    try:
        async with asyncio.timeout(seconds):
            flaw = await _turn_pages(rpc, listing, pages)
    except TimeoutError:
        flaw = "does not come to the end"
    except (MCPError, UnansweredError):
        flaw = "fails on a later page"
    if flaw:
        complain(
            f"{flaw} of its list of {listing.noun}s; those seen are used, but the list may be incomplete"
        )
    items: dict[str, dict[str, Any]] = {}
    for item in (each for page in pages for each in page[listing.field]):
        if isinstance(item, dict) and isinstance(item.get(listing.key), str):
            items.setdefault(item[listing.key], item)
        else:
            complain(f"lists a {listing.noun} without a {listing.key}, so the list may be incomplete")
    return list(items.values())


async def _turn_pages(rpc: RpcClient, listing: Listing, pages: list[dict[str, Any]]) -> str:
    """Adds the later pages, and says what kept it from the last. An empty cursor or page is not the end."""
    cursors = []
    while (cursor := pages[-1].get("nextCursor")) is not None:
        if cursor in cursors:
            return "repeats a page"
        if len(pages) == _MOST_PAGES:
            return "does not come to the end"
        cursors.append(cursor)
        pages.append(await _page(rpc, listing, {"cursor": cursor}))
    return ""


async def _page(rpc: RpcClient, listing: Listing, params: dict[str, Any]) -> dict[str, Any]:
    page = await rpc.request(listing.method, params)
    if listing.field in page and page[listing.field] is None:  # how Go writes an empty list
        return {**page, listing.field: []}
    if not isinstance(page.get(listing.field), list):
        raise UnansweredError(
            f"answered {listing.method} with something that is not a list of {listing.noun}s"
        )
    return page
