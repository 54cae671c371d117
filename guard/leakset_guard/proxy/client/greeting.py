"""The client's first request. Servers must be told what the client can do before it gets its answer."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import types

from leakset_guard.proxy.client.callers import passed_on
from leakset_guard.proxy.client.host import Host

_PATIENCE_SECONDS = 1


class Greeting:
    def __init__(self, lines: AsyncIterator[str], host: Host) -> None:
        self._lines, self._host = lines, host
        self._seen: list[str] = []
        self._has_asked = asyncio.Event()
        self._capabilities = asyncio.create_task(self._read())

    async def capabilities(self) -> dict[str, Any]:
        """Empty, if the client takes its time."""
        await asyncio.wait([self._capabilities], timeout=_PATIENCE_SECONDS)
        return self._capabilities.result() if self._capabilities.done() else {}

    async def is_waiting(self) -> None:
        """Returns once the client waits for an answer, and so never if it sends no request."""
        await self._has_asked.wait()

    async def lines(self, introduce: Callable[[dict[str, Any]], Awaitable[None]]) -> AsyncIterator[str]:
        """All of the client's lines, once `introduce` has had its capabilities."""
        await introduce(await self._capabilities)
        for line in self._seen:
            yield line
        async for line in self._lines:
            yield line

    async def _read(self) -> dict[str, Any]:
        async for line in self._lines:
            self._seen.append(line)
            with suppress(ValueError, RecursionError):
                request = types.JSONRPCRequest.model_validate(json.loads(line))
                params = request.params or {}
                capabilities, client = params.get("capabilities"), params.get("clientInfo")
                if request.method != "initialize":
                    meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
                    capabilities = meta.get(types.CLIENT_CAPABILITIES_META_KEY)
                    client = meta.get(types.CLIENT_INFO_META_KEY)
                self._host.name = str(client.get("name")) if isinstance(client, dict) else ""
                self._has_asked.set()
                return passed_on(capabilities)
        return {}
