"""Messages to and from one MCP endpoint over streamable HTTP.

The SDK's own transport turns a lost session, a malformed reply or a stream that ends early into an
error that looks like the tool's, and buffers JSON of any size. Here each is the server's fault.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import anyio
import httpx2
from mcp import types
from mcp.shared import inbound

from leakset_base.text import MEGABYTE
from leakset_base.wire.lines import read_line
from leakset_base.wire.rpc import RpcClient, UnansweredError

_SESSION, _VERSION = "mcp-session-id", inbound.MCP_PROTOCOL_VERSION_HEADER
_JSON, _EVENTS = "application/json", "text/event-stream"
HANDSHAKE = ("server/discover", "initialize")
# Revision 2026-07-28 sends these with status 400, though they are about the call.
_CALL_ERRORS = (types.INVALID_PARAMS, types.MISSING_REQUIRED_CLIENT_CAPABILITY)
_MOST_REDIRECTS = 3
_IDLE_SECONDS = 1  # less than servers keep an idle connection, so that none closes under a request
_PATIENCE_SECONDS = 0.25

Message = dict[str, Any]


@dataclass
class _Place:
    """Where a stream of events can be taken up again."""

    event: str = ""
    seconds: float = 1


class HttpChannel:
    """It contacts one address only: no redirect to another is followed."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        reply_limit: int,
        rpc: RpcClient,
        check: Callable[[], None],
        **options: Any,
    ) -> None:
        """`check` is called before each request, and raises UnansweredError if none may be sent.

        `options` are for the HTTP client, which by default uses no proxy.
        """
        self._url, self._reply_limit, self._rpc, self._check = httpx2.URL(url), reply_limit, rpc, check
        usual: dict[str, Any] = {
            "trust_env": False,
            "timeout": None,
            "limits": httpx2.Limits(keepalive_expiry=_IDLE_SECONDS),
        }
        self._client = httpx2.AsyncClient(
            headers=[(name.encode(), value.encode()) for name, value in headers.items()], **(usual | options)
        )
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._session: dict[str, str] = {}
        """The headers that `initialize` has settled. Empty from revision 2026-07-28 on."""
        self._mirrored: dict[str, dict[tuple[str, ...], str]] = {}
        rpc.chatter = "sends events that are not MCP"
        self._spawn("outbox", self._send_all())

    @property
    def has_session(self) -> bool:
        return _SESSION in self._session

    def write(self, line: bytes) -> None:
        self._outbox.put_nowait(line)

    def learn(self, tools: Iterable[Message]) -> None:
        """From revision 2026-07-28 on, a tool's schema may ask for some arguments in headers too."""
        self._mirrored = {
            each["name"]: inbound.x_mcp_header_map(each["inputSchema"])
            for each in tools
            if not inbound.find_invalid_x_mcp_header(each["inputSchema"])
        }

    async def close(self, say_goodbye: bool) -> None:
        while tasks := [each for each in self._tasks.values() if not each.done()]:
            for task in tasks:
                _end(task)
            await asyncio.gather(*tasks, return_exceptions=True)
        if say_goodbye and self.has_session:
            with suppress(UnansweredError, httpx2.HTTPError), anyio.move_on_after(_PATIENCE_SECONDS):
                async with self._open("DELETE", {}):
                    pass
        await self._client.aclose()

    def _spawn(self, key: object, work: Coroutine[None, None, None]) -> None:
        self._tasks[key] = asyncio.create_task(work)
        self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key, None))

    async def _send_all(self) -> None:
        """Requests run side by side, but none overtakes a notification."""
        while True:
            message = json.loads(line := await self._outbox.get())
            method = message.get("method")
            if method and "id" in message:
                self._spawn(message["id"], self._ask(message, line))
                continue
            if method == "notifications/cancelled":
                if task := self._tasks.get(message["params"]["requestId"]):
                    _end(task)
                if not self._session:  # to close the stream is all that the newer revisions do
                    continue
            await self._tell(line)
            if method == "notifications/initialized" and self.has_session:
                self._spawn("listening", self._listen(opened := asyncio.Event()))
                with suppress(TimeoutError):  # some servers hold back the headers until they have an event
                    await asyncio.wait_for(opened.wait(), _PATIENCE_SECONDS)

    async def _tell(self, line: bytes) -> None:
        with suppress(UnansweredError, httpx2.HTTPError):  # the next request tells what is wrong
            async with self._open("POST", {}, line):
                pass

    async def _listen(self, opened: asyncio.Event) -> None:
        """A request for input may come on the session's own stream, and must not go unseen."""
        place = _Place()
        while True:
            try:
                async with self._open("GET", _resuming(place)) as response:
                    opened.set()
                    if not response.is_success or _media_type(response) != _EVENTS:
                        return
                    await self._read_events(response, place, None)
            except httpx2.HTTPError:
                pass
            except UnansweredError as error:
                self._rpc.complain(f"{error} outside any call")
            await asyncio.sleep(max(place.seconds, _PATIENCE_SECONDS))

    async def _ask(self, request: Message, line: bytes) -> None:
        """However this ends, the request is settled."""
        id, method, place = str(request["id"]), request["method"], _Place()
        try:
            async with self._open("POST", self._routing(request), line) as response:
                if method == "initialize" and response.is_success and _SESSION in response.headers:
                    self._session[_SESSION] = response.headers[_SESSION]
                await self._read(response, place, request)
            while self._rpc.awaits(id) and place.event and self._session:
                await asyncio.sleep(place.seconds)
                async with self._open("GET", _resuming(place)) as response:
                    await self._read(response, place, request)
            problem = f"ended its answer to {method} without a well-formed reply"
        except UnansweredError as error:
            problem = str(error)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            await asyncio.sleep(_PATIENCE_SECONDS)  # if it has died, that says more
            problem = f"broke off its answer to {method} ({type(error).__name__})"
        self._rpc.fail(id, problem)

    def _routing(self, request: Message) -> dict[str, str]:
        """The parts of a request that revision 2026-07-28 repeats in headers."""
        params = request.get("params") or {}
        if not (revision := params.get("_meta", {}).get(types.PROTOCOL_VERSION_META_KEY)):
            return {}
        headers = {_VERSION: revision, inbound.MCP_METHOD_HEADER: request["method"]}
        if key := inbound.NAME_BEARING_METHODS.get(request["method"]):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(params[key])
        if request["method"] == "tools/call":
            mirrored = self._mirrored.get(params["name"], {})
            headers |= inbound.mcp_param_headers(mirrored, params.get("arguments", {}))
        return headers

    @asynccontextmanager
    async def _open(
        self, verb: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        usual = {"accept": f"{_JSON}, {_EVENTS}", "accept-encoding": "identity", "content-type": _JSON}
        for _ in range(_MOST_REDIRECTS):
            self._check()
            async with self._client.stream(
                verb, self._url, content=body, headers={**usual, **self._session, **headers}
            ) as response:
                if response.status_code not in (307, 308) or not response.next_request:
                    yield response
                    return
                target, own = (
                    response.next_request.url,
                    (self._url.netloc, response.request.headers["host"].encode()),
                )
                if target.scheme != self._url.scheme or target.netloc not in own:
                    raise UnansweredError("redirects to another address, which is never contacted")
                self._url = self._url.copy_with(raw_path=target.raw_path)
        raise UnansweredError("redirects again and again")

    async def _read(self, response: httpx2.Response, place: _Place, request: Message) -> None:
        if response.is_success and _media_type(response) == _EVENTS:
            await self._read_events(response, place, request)
            return
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > self._reply_limit:
                raise self._too_large()
        place.event = ""
        if response.status_code != 200:
            self._check_refusal(bytes(body), response.status_code, request)
        self._receive(bytes(body), request)

    def _check_refusal(self, body: bytes, status: int, request: Message) -> None:
        """Raises unless it is of this very request, and not of the session, the credentials or the transport."""
        code = error_code(body, request)
        if code is None or not (request["method"] in HANDSHAKE or (status == 400 and code in _CALL_ERRORS)):
            self._rpc.skipped = body[:200]
            raise UnansweredError(f"answered {request['method']} with HTTP status {status}")

    async def _read_events(self, response: httpx2.Response, place: _Place, request: Message | None) -> None:
        """After the reply, a stream gets a moment to end, so that its connection can be used again."""
        events: Any = aiter(httpx2.EventSource(response, self._reply_limit))
        try:
            async with asyncio.timeout(None) as limit, aclosing(events):
                async for event in events:
                    place.event = event.id or place.event
                    place.seconds = place.seconds if event.retry is None else event.retry / 1000
                    if event.event == "message" and event.data:
                        self._receive(event.data.encode(), request)
                    if request and limit.when() is None and not self._rpc.awaits(str(request["id"])):
                        limit.reschedule(asyncio.get_running_loop().time() + _PATIENCE_SECONDS)
        except TimeoutError:
            pass
        except httpx2.SSEError:
            raise self._too_large() from None

    def _receive(self, data: bytes, request: Message | None) -> None:
        if request and request["method"] == "initialize":
            for each in read_line(data).messages:
                if isinstance(each, types.JSONRPCResponse):
                    self._session[_VERSION] = str(each.result.get("protocolVersion"))
        self._rpc.receive(data)

    def _too_large(self) -> UnansweredError:
        return UnansweredError(f"sent a reply of more than {self._reply_limit / MEGABYTE:g} MB")


def error_code(body: bytes, request: Message) -> int | None:
    """That of the reply to this request, if the body holds one and it is an error."""
    errors = [each for each in read_line(body).messages if isinstance(each, types.JSONRPCError)]
    return next((each.error.code for each in errors if each.id == request["id"]), None)


def _end(task: asyncio.Task[None]) -> None:
    """The HTTP client can lose a cancellation that comes just as it connects, so it is repeated.

    anyio's time limits repeat theirs too, and asyncio's do not.
    """
    if task.cancel():
        asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, _end, task)


def _media_type(response: httpx2.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _resuming(place: _Place) -> dict[str, str]:
    return {"last-event-id": place.event} if place.event else {}
