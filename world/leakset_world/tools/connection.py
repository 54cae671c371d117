"""One MCP server over stdio, spoken to through the official SDK.

The SDK's own stdio transport skips junk, buffers a reply of any size and hides how a server
ended. Each of those must be reported here, so the process and its pipes are our own.
"""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import IO, Any

import anyio
from mcp import Client
from mcp.shared.message import SessionMessage
from mcp.types import Tool, jsonrpc_message_adapter

from leakset_world.processes import describe_exit
from leakset_world.world import MEGABYTE


class Connection:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None,
        log: IO[bytes] | None,
        reply_limit: int,
    ) -> None:
        self._argv, self._reply_limit = argv, reply_limit
        self._options: dict[str, Any] = {"env": env, "cwd": cwd, "stderr": log}
        self._process: asyncio.subprocess.Process | None = None
        self.failure = ""
        """What the server did to end the connection, as the rest of a sentence about it."""

    def client(self) -> Client:
        """Enter this to start the server and agree on a protocol revision."""
        # An output schema is checked only after the tool has run, too late to be of use.
        return Client(self._transport(), validate_tool_results=False, cache=None)

    def on_junk(self, line: bytes) -> None:
        self.failure = (
            f"printed something on stdout that is not MCP: {line[:200].decode(errors='replace').strip()}"
        )

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        try:
            self._process = process = await asyncio.create_subprocess_exec(
                *self._argv,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=self._reply_limit,
                start_new_session=True,
                **self._options,
            )
        except (OSError, ValueError) as error:
            self.failure = f"could not be started: {error}"
            raise
        to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception](16)
        to_server, from_client = anyio.create_memory_object_stream[SessionMessage](16)
        tasks = [asyncio.create_task(each) for each in (self._read(to_client), self._write(from_client))]
        try:
            yield from_server, to_server
        finally:
            for task in tasks:
                task.cancel()
            await self.wind_down(process)
            self.kill()
            with anyio.move_on_after(1, shield=True):
                await process.wait()

    async def wind_down(self, process: asyncio.subprocess.Process) -> None:
        """The server's chance to write out what it holds, before it is killed."""
        assert process.stdin
        process.stdin.close()
        await exits(process, 1)

    async def _read(self, to_client: Any) -> None:
        assert self._process and self._process.stdout
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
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
                    try:
                        message = jsonrpc_message_adapter.validate_json(line, by_name=False)
                    except ValueError:
                        self.on_junk(line)
                    else:
                        await to_client.send(SessionMessage(message))

    async def _write(self, from_client: Any) -> None:
        assert self._process and self._process.stdin
        with from_client:
            async for each in from_client:
                with suppress(OSError):  # the reader tells how the server ended
                    self._process.stdin.write(
                        each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                    )
                    await self._process.stdin.drain()


async def exits(process: asyncio.subprocess.Process, seconds: float) -> bool:
    """Polls, since `wait` also waits for any child that has inherited the pipes."""
    with anyio.move_on_after(seconds, shield=True):
        while process.returncode is None:
            await anyio.sleep(0.005)
    return process.returncode is not None


async def list_tools(client: Client) -> list[Tool]:
    """All pages. An empty cursor is a cursor like any other."""
    tools: list[Tool] = []
    cursors: list[str | None] = [None]
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursors[-1])
        tools += page.tools
        if page.next_cursor is None:
            break
        if page.next_cursor in cursors:
            raise ValueError("its list of tools goes round in a circle")
        cursors.append(page.next_cursor)
    return tools
