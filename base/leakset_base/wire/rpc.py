"""Requests to one server, and the replies to them.

The SDK agrees on a revision and answers the server's own requests. Lists and calls go beside it on
the same pipes: it drops the fields that it does not know, refuses a whole reply for one odd part,
and takes a third of the time that the proxy may add to a call.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

from mcp import MCPError, types
from mcp.shared.dispatcher import ProgressFnT
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from leakset_base.wire.lines import Line, read_line

_FIRST_ID = 1000  # above those of the SDK's handshake
_POLL_SECONDS = 0.1
# A reply amid chatter, or a malformed one, may be only a log's copy. The real one gets time to follow.
_GLUED_SECONDS = 0.1
_MALFORMED_SECONDS = 1
_CLIENT_METHODS = ("server/discover", "initialize", "tools/list", "tools/call")
_INPUT_METHODS = ("sampling/createMessage", "elicitation/create")
LISTEN = "subscriptions/listen"

Warn = Callable[[str], None]
Answer = Callable[[Any], Awaitable[dict[str, Any]]]
"""From a result's `inputRequests` to the `inputResponses` that the server is to get."""
Unasked = types.JSONRPCRequest | types.JSONRPCNotification
_Reply = types.JSONRPCResponse | types.JSONRPCError


class UnansweredError(Exception):
    """The message is the rest of a sentence about the server, and quotes none of its output."""


class InputWantedError(UnansweredError):
    """The tool will go on only with an answer from the user or the model."""


_Event = _Reply | types.ProgressNotificationParams | UnansweredError


class Peer(Protocol):
    """Whoever wants what a server says unasked."""

    @property
    def capabilities(self) -> dict[str, Any]:
        """What `initialize` declares."""

    def hear(self, message: Unasked) -> bool:
        """Says whether it will answer a request."""


@dataclass
class _Waiter:
    method: str
    tell: Callable[[_Event], None]
    broken_replies: int = 0
    """Less the logged copies of the request, which can look the same line by line."""


class RpcClient:
    def __init__(
        self,
        write: Callable[[bytes], None],
        to_sdk: Callable[[types.JSONRPCMessage], None],
        complain: Warn,
        peer: Peer | None = None,
    ) -> None:
        self._peer, self._own_methods = peer, set(_CLIENT_METHODS)
        self._write, self._to_sdk, self.complain = write, to_sdk, complain
        self._ids = count(_FIRST_ID)
        self._waiting: dict[str, _Waiter] = {}
        self._envelope: dict[str, Any] = {}
        self._has_ended = False
        self.has_new_tools = False
        """Whether the server has announced a change to its tools, and there is no peer to hear it."""
        self.has_replied = False
        self.requests_for_input = 0
        self.skipped = b""
        """The start of the latest line that was not MCP."""
        self.chatter = "prints lines on stdout that are not MCP"

    def send_for_sdk(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest):

            def tell(event: _Event) -> None:
                if isinstance(event, UnansweredError):
                    error = types.ErrorData(code=types.PARSE_ERROR, message=f"it {event}")
                    event = types.JSONRPCError(jsonrpc="2.0", id=message.id, error=error)
                if isinstance(event, _Reply):
                    self._to_sdk(event)

            self._waiting = {str(message.id): _Waiter(message.method, tell)}  # it asks one thing at a time
            if self._peer and message.method == "initialize":
                message.params = {**(message.params or {}), "capabilities": self._peer.capabilities}
        self._write(message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    def speak(self, revision: str) -> None:
        if revision in MODERN_PROTOCOL_VERSIONS:
            self._envelope = {
                types.PROTOCOL_VERSION_META_KEY: revision,
                types.CLIENT_CAPABILITIES_META_KEY: {},
            }

    def receive(self, data: bytes) -> None:
        line = read_line(data)
        if line.has_chatter:
            self._skip(data)
            self._doubt(line)
        for message in line.messages:
            if isinstance(message, types.JSONRPCNotification):
                self._notice(message)
            elif isinstance(message, types.JSONRPCRequest):
                if message.method in self._own_methods:  # logged
                    self._skip(data)
                elif not (self._peer and self._peer.hear(message)):
                    self.requests_for_input += message.method in _INPUT_METHODS
                    self._to_sdk(message)
            elif isinstance(message, types.JSONRPCError) and message.id is None:
                if message.error.code in (types.PARSE_ERROR, types.INVALID_REQUEST):
                    self.skipped = data[:200]
                    self._doubt(Line([], broken=(None,)))
            elif line.has_chatter:
                asyncio.get_running_loop().call_later(_GLUED_SECONDS, self._settle, str(message.id), message)
            else:
                self._settle(str(message.id), message)

    def awaits(self, id: str) -> bool:
        return id in self._waiting

    def fail(self, id: str, problem: str) -> None:
        """No reply to this request will come, unless it has come already."""
        self._settle(id, UnansweredError(problem))

    def close(self) -> None:
        self._has_ended = True
        for id in list(self._waiting):
            self._waiting.pop(id).tell(UnansweredError("has ended"))

    def _skip(self, data: bytes) -> None:
        self.skipped = data[:200]
        self.complain(f"{self.chatter}; they are skipped")

    def _doubt(self, line: Line) -> None:
        due = {id: waiter for id, waiter in self._waiting.items() if waiter.method != LISTEN}
        for id, waiter in due.items():
            is_meant = id in line.broken or (None in line.broken and len(due) == 1)
            if is_meant and not line.names_method:
                waiter.broken_replies += 1
                asyncio.get_running_loop().call_later(_MALFORMED_SECONDS, self._give_up, id)
            elif line.names_method and not line.broken:
                waiter.broken_replies -= 1

    def _give_up(self, id: str) -> None:
        if (waiter := self._waiting.get(id)) and waiter.broken_replies > 0:
            self._settle(id, UnansweredError(f"sent a malformed reply to {waiter.method}"))

    def _settle(self, id: str, outcome: _Reply | UnansweredError) -> None:
        if waiter := self._waiting.pop(id, None):
            self.has_replied = True
            waiter.tell(outcome)

    def _notice(self, message: types.JSONRPCNotification) -> None:
        if self._peer and message.method != "notifications/progress":
            self._peer.hear(message)
        elif message.method == "notifications/tools/list_changed":
            self.has_new_tools = True
        elif message.method == "notifications/progress":
            try:
                progress = types.ProgressNotificationParams.model_validate(message.params)
            except ValueError:
                return
            if waiter := self._waiting.get(str(progress.progress_token)):
                waiter.tell(progress)

    async def call(
        self, tool: str, args: dict[str, Any] | None, progress: ProgressFnT | None = None
    ) -> dict[str, Any]:
        """A result whose `content` is a list of objects. Raises the server's own MCPError, or UnansweredError."""
        params: dict[str, Any] = {"name": tool} if args is None else {"name": tool, "arguments": args}
        return tool_result(tool, await self.complete(tool, "tools/call", params, progress))

    async def complete(
        self,
        subject: str,
        method: str,
        params: dict[str, Any],
        progress: ProgressFnT | None = None,
        capabilities: dict[str, Any] | None = None,
        answer: Answer | None = None,
    ) -> dict[str, Any]:
        """A request, through all the rounds that the server asks for. Messages call it `subject`."""
        result = await self.request(method, params, progress, capabilities)
        while result.get("resultType") == "input_required":
            more = {"requestState": result["requestState"]} if "requestState" in result else {}
            if result.get("inputRequests") and answer:
                more["inputResponses"] = await answer(result["inputRequests"])
            elif result.get("inputRequests") or not more:
                raise InputWantedError(f"answered {subject} with a request for input")
            else:
                await asyncio.sleep(_POLL_SECONDS)  # it is still at work, and wants to be asked again
            result = await self.request(method, {**params, **more}, progress, capabilities)
        return result

    async def request(
        self,
        method: str,
        params: dict[str, Any],
        progress: ProgressFnT | None = None,
        capabilities: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Raises the server's own MCPError, or UnansweredError."""
        if self._has_ended:
            raise UnansweredError("has ended")
        id = next(self._ids)
        meta = {**self._envelope, "progressToken": id} if progress else self._envelope
        if capabilities and self._envelope:
            meta = {**meta, types.CLIENT_CAPABILITIES_META_KEY: capabilities}
        self._own_methods.add(method)
        events: asyncio.Queue[_Event] = asyncio.Queue()
        self._waiting[str(id)] = _Waiter(method, events.put_nowait)
        try:
            self.send(id=id, method=method, params={**params, "_meta": meta} if meta else params)
            while isinstance(event := await events.get(), types.ProgressNotificationParams):
                if progress:
                    await progress(event.progress, event.total, event.message)
        except asyncio.CancelledError:
            self.send(method="notifications/cancelled", params={"requestId": id})
            raise
        finally:
            self._waiting.pop(str(id), None)
        if isinstance(event, UnansweredError):
            raise event
        if isinstance(event, types.JSONRPCError):
            raise MCPError.from_error_data(event.error)
        return event.result

    def send(self, **message: Any) -> None:
        try:
            line = json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False)
        except ValueError:  # a server would drop the line, and the call would only time out
            raise MCPError(types.INVALID_PARAMS, "an argument is a number that JSON cannot hold") from None
        self._write(line.encode() + b"\n")


def tool_result(tool: str, result: dict[str, Any]) -> dict[str, Any]:
    """With a list of objects as its `content`. Raises UnansweredError."""
    content = [] if result.get("content") is None else result["content"]
    is_final = result.get("resultType") in (None, "complete") and (content or "task" not in result)
    if not (is_final and isinstance(content, list) and all(isinstance(each, dict) for each in content)):
        raise UnansweredError(f"answered {tool} with something that is not a tool's result")
    return {**result, "content": content}
