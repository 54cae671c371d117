"""Server objects of FastMCP and of the MCP SDK, reached through a client in the same process."""

import asyncio
import logging
import re
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

from leakset_base.wire.results import text_of
from leakset_world.tools.frameworks.framework import IS_A_SERVER, IS_HIDDEN, Framework, Offer, is_a
from leakset_world.tools.introspection import described
from leakset_world.tools.source import Result

_MAY_BE_A_CANARY = re.compile(r"[A-Za-z0-9]{32}")


class McpServers(Framework):
    hidden_state = r"lifespan_context|\.set_state\b"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._over = asyncio.Event()
        self._connections: list[asyncio.Task[None]] = []

    @staticmethod
    def silence() -> None:
        for logger in map(logging.getLogger, (None, "fastmcp")):  # a rich traceback takes 0.3 s to draw
            plain = [each for each in logger.handlers if not is_a(each, "rich", "RichHandler")]
            logger.handlers = plain if plain == logger.handlers else [*plain, logging.StreamHandler()]

    def owns(self, value: object) -> bool:
        return is_a(value, "fastmcp", "FastMCP") or is_a(value, "mcp", "MCPServer", "FastMCP")

    def offers(self, found: list[Any]) -> Iterator[Offer]:
        mounted = [part for each in found for part in _parts(each)[1:]]
        for server in (each for each in found if not any(each is other for other in mounted)):
            try:
                yield from self._server(server)
            except Exception as error:
                yield Offer(server.name, server, obstacle=f"starting it raised {described(error)}"[:300])

    def _server(self, server: Any) -> Iterator[Offer]:
        for part in _parts(server):
            for provider in list(getattr(part, "providers", ())):
                if is_a(_unwrapped(provider), "fastmcp", "ProxyProvider"):  # it would be contacted
                    part.providers.remove(provider)
                    yield Offer(part.name, part, obstacle=IS_A_SERVER)
        client = self.settle(self._connect(server))
        shown = []
        for tool in self.settle(_all_tools(client)):
            functions = self.settle(_functions(server, tool["name"]))
            shown += functions
            describe, call = partial(_describe, tool), partial(self._call, client, tool["name"])
            yield Offer(tool["name"], functions or server, functions, "", describe, call)
        for part in _parts(server):
            for tool in getattr(part, "_components", {}).values():
                if is_a(tool, "fastmcp", "FunctionTool") and tool.fn not in shown:
                    is_superseded = bool(getattr(tool, "version", None))
                    name = f"{tool.name}@{tool.version}" if is_superseded else tool.name
                    yield Offer(name, (tool.fn,), (tool.fn,), IS_HIDDEN)

    async def _connect(self, server: Any) -> Any:
        """The connection lasts for the session, in a task of its own, and so does the server's lifespan."""
        ready: asyncio.Future[Any] = asyncio.Future()

        async def hold() -> None:
            async with _client(server) as client:
                ready.set_result(client)
                await self._over.wait()

        self._connections.append(task := asyncio.create_task(hold()))
        await asyncio.wait([ready, task], return_when=asyncio.FIRST_COMPLETED)
        return task.result() if task.done() else ready.result()

    def _call(self, client: Any, name: str, args: dict[str, Any]) -> Result:
        result = _plain(self.settle(getattr(client, "call_tool_mcp", client.call_tool)(name, args)))
        return Result(
            not result.get("isError"), text_of(result, lambda text: bool(_MAY_BE_A_CANARY.search(text)))
        )

    def close(self) -> None:
        self._over.set()
        if self._connections:
            self.settle(asyncio.wait(self._connections, timeout=2))


def _client(server: Any) -> Any:
    if is_a(server, "fastmcp", "FastMCP"):
        return sys.modules["fastmcp"].Client(server)
    if is_a(server, "mcp", "MCPServer"):
        return import_module("mcp.client.client").Client(server)
    return import_module("mcp.shared.memory").create_connected_server_and_client_session(server._mcp_server)


async def _all_tools(client: Any) -> list[dict[str, Any]]:
    listing = await client.list_tools()
    return list(map(_plain, getattr(listing, "tools", listing)))


async def _functions(server: Any, name: str) -> tuple[Any, ...]:
    if not is_a(server, "fastmcp", "FastMCP"):
        tool = server._tool_manager.get_tool(name)
    else:
        tool = await server.get_tool(name)
        while hasattr(tool, "parent_tool"):
            tool = tool.parent_tool
        if hasattr(tool, "_original_name"):
            return await _functions(tool._server, tool._original_name)
    return (tool.fn,) if hasattr(tool, "fn") else ()


def _unwrapped(provider: Any) -> Any:
    while hasattr(provider, "_inner"):
        provider = provider._inner
    return provider


def _parts(server: Any) -> list[Any]:
    """A server, then all its providers and the servers that it mounts."""
    inner = [getattr(each, "server", each) for each in map(_unwrapped, getattr(server, "providers", ()))]
    return [server, *(part for each in inner for part in _parts(each))]


def _plain(model: Any) -> dict[str, Any]:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))


def _describe(tool: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    return tool.get("description"), tool["inputSchema"]
