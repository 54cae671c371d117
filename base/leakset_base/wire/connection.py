"""One MCP server's process and pipes.

The SDK's own stdio transport skips a malformed reply, buffers one of any size and hides how a
server ended. Each of those must be reported here, so the process and its pipes are our own.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import cache
from typing import IO, Any, Protocol

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCMessage
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from leakset_base.processes import describe_exit, kill_group
from leakset_base.text import MEGABYTE
from leakset_base.wire.listing import list_tools
from leakset_base.wire.rpc import RpcClient, Warn


class Process(Protocol):
    """What is needed of asyncio's own."""

    @property
    def pid(self) -> int: ...
    @property
    def returncode(self) -> int | None: ...
    @property
    def stdin(self) -> asyncio.StreamWriter | None: ...
    @property
    def stdout(self) -> asyncio.StreamReader | None: ...
    async def wait(self) -> int: ...


class Connection:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None,
        log: IO[bytes] | None,
        reply_limit: int,
        complain: Warn,
    ) -> None:
        """`complain` is told each oddity once, as the rest of a sentence about the server."""
        self._argv, self._reply_limit = argv, reply_limit
        self._options: dict[str, Any] = {
            "env": env,
            "cwd": cwd,
            "stdout": asyncio.subprocess.PIPE,
            "stderr": log,
        }
        self._process: Process | None = None
        self._is_killed = False
        self._complain = cache(complain)
        self.rpc = RpcClient(self._write_line, self._to_sdk, self._complain)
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
                if self.is_legacy or self.rpc.has_replied or not self._process or self._is_killed:
                    raise
                # Some older servers exit on any first request but `initialize`.
                self.is_legacy, self.failure = True, ""
                self.rpc = RpcClient(self._write_line, self._to_sdk, self._complain)
                client = await stack.enter_async_context(self._new_client())
            self.is_legacy = client.protocol_version not in MODERN_PROTOCOL_VERSIONS
            self.rpc.speak(client.protocol_version)
            yield client

    def _new_client(self) -> Client:
        return Client(self._transport(), mode="legacy" if self.is_legacy else "auto", cache=None)

    async def tools(self, client: Client, seconds: float) -> list[dict[str, Any]]:
        """`seconds` is what the caller will wait. The later pages get half, so that the first are not lost."""
        if client.server_capabilities.tools is None:
            return []
        return await list_tools(self.rpc, seconds / 2, self._complain)

    def kill(self) -> None:
        self._is_killed = True
        if self._process:
            kill_group(self._process.pid)

    def clue(self) -> str:
        """A sentence that may explain a failure, and may quote the server."""
        skipped = self.rpc.skipped.decode(errors="replace").strip()
        return skipped and f"The last line skipped on its stdout: {skipped}"

    async def _start(self) -> Process:
        try:
            return await asyncio.create_subprocess_exec(
                *self._argv,
                stdin=asyncio.subprocess.PIPE,
                limit=self._reply_limit,
                start_new_session=True,
                **self._options,
            )
        except (OSError, ValueError) as error:
            self.failure = f"could not be started: {error}"
            raise

    async def _connect(self) -> None:
        """Wait until the process can be written to, which pipes always can."""

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        self._process = process = await self._start()
        tasks = []
        try:
            await self._connect()
            self._inbox, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
            to_server, from_client = anyio.create_memory_object_stream[SessionMessage](16)
            tasks = [asyncio.create_task(each) for each in (self._read(), self._write(from_client))]
            yield from_server, to_server
        finally:
            for task in tasks:
                task.cancel()
            await self.wind_down(process)
            kill_group(process.pid)
            with anyio.move_on_after(1, shield=True):
                await process.wait()

    async def wind_down(self, process: Any) -> None:
        """The server's chance to write out what it holds, before it is killed."""
        assert process.stdin
        process.stdin.close()
        await exits(process, 1)

    async def _read(self) -> None:
        assert self._process and self._process.stdout
        with self._inbox, closing(self.rpc):
            while not self.failure:
                try:
                    line = await self._process.stdout.readline()
                except ValueError:
                    self.failure = f"sent a reply of more than {self._reply_limit / MEGABYTE:g} MB"
                    return
                if not line:
                    with anyio.move_on_after(1):
                        await self._process.wait()
                    code = self._process.returncode
                    self.failure = "closed its stdout" if code is None else describe_exit(code)
                elif line.strip():
                    self.rpc.receive(line)

    def _to_sdk(self, message: JSONRPCMessage) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    async def _write(self, from_client: Any) -> None:
        with from_client:
            async for each in from_client:
                self.rpc.send_for_sdk(each.message)

    def _write_line(self, line: bytes) -> None:
        assert self._process and self._process.stdin
        if not self._process.stdin.is_closing():  # the reader tells how the server ended
            self._process.stdin.write(line)


async def exits(process: Process, seconds: float) -> bool:
    """Polls, since `wait` also waits for any child that has inherited the pipes."""
    with anyio.move_on_after(seconds, shield=True):
        while process.returncode is None:
            await anyio.sleep(0.002)
    return process.returncode is not None
