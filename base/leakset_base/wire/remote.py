"""A server that runs elsewhere, reached over streamable HTTP.

Its URL and headers may hold secrets, and it may repeat them. So no message quotes them, or the server.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from typing import Any

import anyio
import httpx2
from mcp import Client, types

from leakset_base.errors import InputError
from leakset_base.wire.http import HANDSHAKE, HttpChannel, Message, error_code
from leakset_base.wire.link import Link
from leakset_base.wire.listeners import is_loopback_host
from leakset_base.wire.rpc import Peer, RpcClient, UnansweredError, Warn

_CONNECT_SECONDS = _NOTICE_SECONDS = 10
_IDLE_SECONDS = 4  # most servers keep an idle connection for five or more
_PASSING = (408, 425, 429)
_CREDENTIALS = "check the headers in the config; OAuth logins are not supported"
_TRANSPORT = "check its url; the old SSE transport is not supported"
_HINTS = {401: _CREDENTIALS, 403: _CREDENTIALS, 404: _TRANSPORT, 405: _TRANSPORT}


def is_loopback(url: str) -> bool:
    return is_loopback_host(httpx2.URL(url).host)


def is_http_url(url: str) -> bool:
    try:
        parsed = httpx2.URL(url)
        return parsed.scheme in ("http", "https") and bool(parsed.host) and 0 < (parsed.port or 80) < 1 << 16
    except (httpx2.InvalidURL, ValueError):
        return False


class RemoteLink(Link):
    def __init__(
        self, url: str, headers: Mapping[str, str], reply_limit: int, complain: Warn, peer: Peer | None
    ) -> None:
        """Raises InputError if the environment's settings for certificates or proxies cannot be used."""
        super().__init__(complain, peer)
        self._lost = asyncio.Event()
        self.is_refused = False
        """Whether the server turned the handshake down, so that another try would be in vain."""
        try:
            self._channel = _RemoteChannel(url, headers, reply_limit, self.rpc, self._lose)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            variables = "SSL_CERT_FILE, SSL_CERT_DIR and the variables that name a proxy"
            raise InputError(
                f"no HTTP client could be made ({type(error).__name__}); check {variables}"
            ) from None

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        try:
            async with super().client() as client:
                yield client
        except* UnansweredError:
            raise
        except* Exception:  # its text may be the server's
            self.failure = self.failure or "did not complete the handshake of MCP, or did not list its tools"
            raise

    async def tools(self, client: Client, seconds: float) -> list[dict[str, Any]]:
        tools = await super().tools(client, seconds)
        self._channel.learn(tools)
        return tools

    def _lose(self, problem: str, is_refused: bool) -> None:
        if not self.failure:
            self.failure, self.is_refused = problem, is_refused
            self._lost.set()

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        try:
            with self._streams() as streams:
                yield streams
        finally:
            with anyio.CancelScope(shield=True):
                await self._channel.close(say_goodbye=not self.failure)

    async def _read(self) -> None:
        with self._inbox, closing(self.rpc):
            await self._lost.wait()

    def _write_line(self, line: bytes) -> None:
        self._channel.write(line)


class _RemoteChannel(HttpChannel):
    """It tells a lost server or session from a request that failed."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        reply_limit: int,
        rpc: RpcClient,
        lose: Callable[[str, bool], None],
    ) -> None:
        self._lose = lose
        super().__init__(
            url,
            headers,
            reply_limit,
            rpc,
            lambda: None,
            trust_env=not is_loopback(url),
            verify=httpx2.create_ssl_context(),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS),
        )

    @asynccontextmanager
    async def _open(
        self, verb: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx2.Response]:
        has_answered = False
        try:
            async with super()._open(verb, headers, body) as response:
                has_answered = True
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            self._lose(_unreachable(error), False)
            raise UnansweredError(_unreachable(error)) from None
        except UnansweredError as error:
            if not has_answered and verb == "POST":  # a redirect that is not followed
                self._lose(str(error), True)
            raise

    async def _tell(self, line: bytes) -> None:
        with anyio.move_on_after(_NOTICE_SECONDS):
            await super()._tell(line)

    def _check_refusal(self, body: bytes, status: int, request: Message) -> None:
        method = request["method"]
        # The protocol has 404 for a session that is gone. Servers built on its examples send 400.
        is_forgotten = self.has_session and status in (400, 404)
        code = error_code(body, request)
        is_own = code == types.UNSUPPORTED_PROTOCOL_VERSION if method == "initialize" else code is not None
        if is_own and status not in (401, 403) and not is_forgotten:
            return
        problem = f"answered {method} with HTTP status {status}"
        if status in _HINTS and (method in HANDSHAKE or status in (401, 403)):
            problem += f" ({_HINTS[status]})"
        if is_forgotten:
            self._lose(f"has forgotten its session, and {problem}", False)
        elif method == "initialize":
            self._lose(problem, status < 500 and status not in _PASSING)
        raise UnansweredError(problem)


def _unreachable(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return (
            "has a certificate that is not trusted for its name (SSL_CERT_FILE can name your own authority)"
        )
    return f"could not be reached ({type(error).__name__})"
