"""A server that we start, and then reach over HTTP on loopback."""

import asyncio
import math
import signal
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing

import anyio
import httpx2
from mcp import Client

from leakset_base.processes import describe_exit
from leakset_base.wire.connection import Connection, Process, ServerCommand, exits
from leakset_base.wire.http import HttpChannel
from leakset_base.wire.listeners import Listener, listeners
from leakset_base.wire.rpc import UnansweredError, Warn

_POLL_SECONDS = 0.02
_LEAVING_SECONDS = 0.5


class LocalHttpConnection(Connection):
    """It talks only to a socket that the server's own process group holds."""

    def __init__(self, launch: ServerCommand, complain: Warn, url: str, headers: Mapping[str, str]) -> None:
        super().__init__(launch, complain)
        self._stdout = launch.log or 2
        self._url, self._headers = httpx2.URL(url), headers
        self._port = self._url.port or 80
        self._channel: HttpChannel | None = None
        self._own: tuple[Listener, str] | None = None

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        async with super().client() as client:
            if self._channel and not self.is_legacy:
                self._channel.learn(await self.tools(client, math.inf))
            yield client

    def clue(self) -> str:
        if self._process and not self._channel:
            return f"It never listened on port {self._port}"
        skipped = self.rpc.skipped.decode(errors="replace").strip()
        return skipped and f"The last thing that it sent in place of a reply: {skipped}"

    async def _start(self) -> Process:
        self._channel = self._own = None
        deadline = time.monotonic() + _LEAVING_SECONDS  # for the children of a server that was just killed
        while self._listeners():
            if time.monotonic() > deadline:
                raise self._fail(f"was not started: another program listens on its port, {self._port}")
            await asyncio.sleep(_POLL_SECONDS)
        return await super()._start()

    async def _connect(self) -> None:
        while not self._is_listening():
            await asyncio.sleep(_POLL_SECONDS)
        assert self._own
        url = self._url.copy_with(host=self._own[0].host_for(self._url.host))
        headers = {"host": self._url.netloc.decode(), **{k.lower(): v for k, v in self._headers.items()}}
        self._channel = HttpChannel(str(url), headers, self._launch.reply_limit, self.rpc, self._check)

    def _check(self) -> None:
        if not self._is_listening():
            raise UnansweredError(f"stopped listening on port {self._port}")

    def _is_listening(self) -> bool:
        assert self._process
        if self._process.returncode is not None:
            raise self._fail(describe_exit(self._process.returncode))
        if self._own and self._own[0].is_at(self._own[1]):
            return True
        found = {each: each.descriptor_in(self._process.pid) for each in self._listeners()}
        strangers = {each for each, descriptor in found.items() if not descriptor}
        if strangers and strangers & set(self._listeners()):  # and not one of its own that has just closed
            raise self._fail(
                f"was not contacted: a program outside its process group listens on port {self._port}"
            )
        wanted = self._own and self._own[0].address
        for listener, descriptor in found.items():
            if descriptor and wanted in (None, listener.address):
                self._own = (listener, descriptor)
                return True
        return False

    def _listeners(self) -> list[Listener]:
        try:
            return listeners(self._port)
        except OSError as error:
            raise self._fail(f"cannot be told from other programs on its port: {error}") from None

    def _fail(self, problem: str) -> UnansweredError:
        self.failure = self.failure or problem
        return UnansweredError(problem)

    async def _read(self) -> None:
        assert self._process
        with self._inbox, closing(self.rpc):
            while self._process.returncode is None:
                await asyncio.sleep(_POLL_SECONDS)
            self._fail(describe_exit(self._process.returncode))

    def _write_line(self, line: bytes) -> None:
        assert self._channel
        self._channel.write(line)

    async def wind_down(self, process: Process) -> None:
        """Such a server outlives its stdin. Ctrl-C comes first, since it lets Python run its exit handlers."""
        if self._channel:
            with anyio.CancelScope(shield=True):
                await self._channel.close(say_goodbye=not self._is_killed)
        assert process.stdin
        process.stdin.close()
        for each in (signal.SIGINT, signal.SIGTERM):
            self.signal(each)
            if await exits(process, _LEAVING_SECONDS):
                return
