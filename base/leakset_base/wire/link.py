"""The way to one MCP server, whatever carries the messages."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from functools import cache
from typing import Any

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from leakset_base.wire.listing import TOOLS, list_all
from leakset_base.wire.rpc import Peer, RpcClient, Warn


class Link(ABC):
    def __init__(self, complain: Warn, peer: Peer | None) -> None:
        """`complain` is told each oddity once, as the rest of a sentence about the server."""
        self._complain, self._peer = cache(complain), peer
        self.rpc = self._new_rpc()
        self.is_legacy = False
        """Whether the server is known to begin with `initialize`, so that it need not be probed."""
        self.failure = ""
        """What the server did to end the connection, as the rest of a sentence about it."""

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """Enter this to start the server and agree on a protocol revision."""
        async with AsyncExitStack() as stack:
            try:
                client = await stack.enter_async_context(self._new_client())
            except Exception:
                if self.is_legacy or self.rpc.has_replied or not self._may_start_again():
                    raise
                # Some older servers exit on any first request but `initialize`.
                self.is_legacy, self.failure = True, ""
                self.rpc = self._new_rpc()
                client = await stack.enter_async_context(self._new_client())
            self.is_legacy = client.protocol_version not in MODERN_PROTOCOL_VERSIONS
            self.rpc.speak(client.protocol_version)
            yield client

    async def tools(self, client: Client, seconds: float) -> list[dict[str, Any]]:
        """Each with an object's schema. Of the caller's `seconds` the later pages get half, so the first are not lost."""
        if client.server_capabilities.tools is None:
            return []
        tools = await list_all(self.rpc, TOOLS, seconds / 2, self._complain)
        for tool in tools:
            schema = tool.get("inputSchema")
            tool["inputSchema"] = {**(schema if isinstance(schema, dict) else {}), "type": "object"}
        return tools

    def ending(self) -> str:
        """Why the server can no longer be used, if so."""
        return self.failure

    def _new_rpc(self) -> RpcClient:
        return RpcClient(self._write_line, self._to_sdk, self._complain, self._peer)

    def _new_client(self) -> Client:
        return Client(self._transport(), mode="legacy" if self.is_legacy else "auto", cache=None)

    def _may_start_again(self) -> bool:
        return False

    @abstractmethod
    def _transport(self) -> AbstractAsyncContextManager[Any]:
        """Reach the server, and give `_streams`."""

    @abstractmethod
    async def _read(self) -> None:
        """Lasts as long as the server, and then closes `_inbox` and `rpc`."""

    @abstractmethod
    def _write_line(self, line: bytes) -> None: ...

    @contextmanager
    def _streams(self) -> Iterator[Any]:
        """The two that the SDK's client wants."""
        self._inbox, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        to_server, from_client = anyio.create_memory_object_stream[SessionMessage](16)
        tasks = [asyncio.create_task(each) for each in (self._read(), self._write(from_client))]
        try:
            yield from_server, to_server
        finally:
            for task in tasks:
                task.cancel()

    def _to_sdk(self, message: JSONRPCMessage) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    async def _write(self, from_client: Any) -> None:
        with from_client:
            async for each in from_client:
                self.rpc.send_for_sdk(each.message)
