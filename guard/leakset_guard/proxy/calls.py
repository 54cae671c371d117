"""Tool calls to a server, sent beside the SDK's client on the same pipes.

The SDK negotiates the revision, lists the tools and answers the server's own requests. Its path
for a call takes a third of the time that the proxy may add, so calls go the short way.
"""

import asyncio
import json
from collections.abc import Callable
from itertools import count
from typing import Any

from mcp import MCPError, types
from mcp.shared.dispatcher import ProgressFnT
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

_POLL_SECONDS = 0.1

_Event = types.JSONRPCResponse | types.JSONRPCError | types.ProgressNotificationParams | None


class UnansweredError(Exception):
    """The message is the rest of a sentence about the server."""


class Calls:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._ids = (f"call-{number}" for number in count())  # the SDK's ids are numbers
        self._waiting: dict[object, asyncio.Queue[_Event]] = {}
        self._envelope: dict[str, Any] = {}

    def speak(self, revision: str) -> None:
        if revision in MODERN_PROTOCOL_VERSIONS:
            self._envelope = {
                types.PROTOCOL_VERSION_META_KEY: revision,
                types.CLIENT_CAPABILITIES_META_KEY: {},
            }

    def take(self, message: types.JSONRPCMessage) -> bool:
        """Whether a message from the server belongs to a call that waits here."""
        key: object
        event: _Event
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            key, event = message.id, message
        elif message.method == "notifications/progress":
            try:
                event = types.ProgressNotificationParams.model_validate(message.params)
            except ValueError:
                return False
            key = event.progress_token
        else:
            return False
        if events := self._waiting.get(key):
            events.put_nowait(event)
        return events is not None

    def end(self) -> None:
        for events in self._waiting.values():
            events.put_nowait(None)

    async def call(
        self, tool: str, args: dict[str, Any] | None, progress: ProgressFnT | None
    ) -> types.CallToolResult:
        """Raises the server's own MCPError, or UnansweredError."""
        params: dict[str, Any] = {"name": tool} if args is None else {"name": tool, "arguments": args}
        result = await self._request(params, progress)
        while result.get("resultType") == "input_required":
            if result.get("inputRequests") or "requestState" not in result:
                raise UnansweredError(
                    f"answered {tool} with a request for input, which the proxy does not forward"
                )
            await asyncio.sleep(_POLL_SECONDS)  # it is still at work, and wants to be asked again
            result = await self._request({**params, "requestState": result["requestState"]}, progress)
        try:
            return types.CallToolResult.model_validate(result, by_name=False)
        except ValueError:
            raise UnansweredError(f"answered {tool} with something that is not a tool's result") from None

    async def _request(self, params: dict[str, Any], progress: ProgressFnT | None) -> dict[str, Any]:
        id = next(self._ids)
        meta = {**self._envelope, "progressToken": id} if progress else self._envelope
        events = self._waiting[id] = asyncio.Queue()
        try:
            self._send(id=id, method="tools/call", params={**params, "_meta": meta} if meta else params)
            while isinstance(event := await events.get(), types.ProgressNotificationParams):
                if progress:
                    await progress(event.progress, event.total, event.message)
        except asyncio.CancelledError:
            self._send(method="notifications/cancelled", params={"requestId": id})
            raise
        finally:
            del self._waiting[id]
        if event is None:
            raise UnansweredError("has ended")
        if isinstance(event, types.JSONRPCError):
            raise MCPError.from_error_data(event.error)
        return event.result

    def _send(self, **message: Any) -> None:
        try:
            line = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False)
        except ValueError:  # a server would drop the line, and the call would only time out
            raise MCPError(types.INVALID_PARAMS, "an argument is a number that JSON cannot hold") from None
        self._write(line.encode() + b"\n")
