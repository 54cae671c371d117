"""One MCP server's process and pipes.

The SDK's own stdio transport skips a malformed reply, buffers one of any size and hides how a
server ended. Each of those must be reported here, so the process and its pipes are our own.
"""

import asyncio
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from typing import IO, Any, NamedTuple, Protocol

import anyio

from leakset_base.processes import describe_exit, kill_group
from leakset_base.text import MEGABYTE
from leakset_base.wire.link import Link
from leakset_base.wire.rpc import Peer, Warn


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


class ServerCommand(NamedTuple):
    """How a server's process is started."""

    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    log: IO[bytes] | None
    reply_limit: int


class Connection(Link):
    seconds_after_sigterm = 0.5
    """With the second that a server gets first, less than the two that the SDK's clients give the proxy."""

    def __init__(self, launch: ServerCommand, complain: Warn, peer: Peer | None = None) -> None:
        super().__init__(complain, peer)
        self._launch = launch
        self._stdout: IO[bytes] | int = asyncio.subprocess.PIPE
        self._pipes = ExitStack()
        """Closes those that asyncio does not, once the process has ended."""
        self._process: Process | None = None
        self._is_killed = False
        self.has_left = False
        """Whether the process ended by itself when its input did."""

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def leader(self) -> int:
        """The id of the process, and of its group."""
        assert self._process
        return self._process.pid

    def signal(self, number: int) -> None:
        """To all of its process group."""
        kill_group(self.leader, number)

    def _may_start_again(self) -> bool:
        return bool(self._process) and not self._is_killed

    def kill(self) -> None:
        self._is_killed = True
        if self._process:
            kill_group(self._process.pid)

    def ending(self) -> str:
        """`failure`, or the exit of a server whose children keep its stdout open."""
        code = self._process.returncode if self._process else None
        return self.failure or ("" if code is None else describe_exit(code))

    def clue(self) -> str:
        """A sentence that may explain a failure, and may quote the server."""
        skipped = self.rpc.skipped.decode(errors="replace").strip()
        return skipped and f"The last line skipped on its stdout: {skipped}"

    async def _start(self) -> Process:
        try:
            return await asyncio.create_subprocess_exec(
                *self._launch.argv,
                env=self._launch.env,
                cwd=self._launch.cwd,
                stdin=asyncio.subprocess.PIPE,
                stdout=self._stdout,
                stderr=self._launch.log,
                limit=self._launch.reply_limit,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self.failure = f"could not be started: {error}"
            raise

    async def _connect(self) -> None:
        """Wait until the process can be written to, which pipes always can."""

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        self._process = process = await self._start()
        try:
            await self._connect()
            with self._streams() as streams:
                yield streams
        finally:
            await self.wind_down(process)
            kill_group(process.pid)
            with self._pipes, anyio.move_on_after(1, shield=True):
                await process.wait()

    async def wind_down(self, process: Process) -> None:
        """The server's chance to write out what it holds, before it is killed."""
        assert process.stdin
        process.stdin.close()
        self.has_left = await exits(process, 1)
        if not self.has_left:  # it may do so on the signal that a client would send next
            self.signal(signal.SIGTERM)
            await exits(process, self.seconds_after_sigterm)

    async def _read(self) -> None:
        assert self._process and self._process.stdout
        with self._inbox, closing(self.rpc):
            while not self.failure:
                try:
                    line = await self._process.stdout.readline()
                except ValueError:
                    self.failure = f"sent a reply of more than {self._launch.reply_limit / MEGABYTE:g} MB"
                    return
                if not line:
                    with anyio.move_on_after(1):
                        await self._process.wait()
                    code = self._process.returncode
                    self.failure = "closed its stdout" if code is None else describe_exit(code)
                elif line.strip():
                    self.rpc.receive(line)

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
