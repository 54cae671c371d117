"""Start a Python server as a fork of a host that has its libraries imported."""

import asyncio
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from leakset_base.processes import has_been_struck, kill_group
from leakset_base.wire.connection import Connection, Process, ServerCommand
from leakset_base.wire.rpc import Warn
from leakset_world.tools.mcp.python_command import PythonCommand, python_command
from leakset_world.tools.source import PATIENCE_SECONDS, SourceContext

_HOST = str(Path(__file__).with_name("host.py"))


class Forks:
    """The starts of one server in one build of the world."""

    def __init__(self, context: SourceContext, libraries: list[str]) -> None:
        """`libraries` is what the server imports as it starts. Its builds share that list."""
        self._folder, self._libraries = context.folder, libraries
        self._plain_starts = context.world.limits.plain_starts
        self._host: _Host | None = None
        self._notes = ""
        self._has_learnt = self._is_warm = self._is_in_doubt = False

    async def start(self, launch: ServerCommand, pipes: ExitStack) -> "_Fork | None":
        """None if this is to be a plain start. `pipes` gets those of the fork."""
        self._plain_starts -= 1
        if self._plain_starts >= 0 or self._is_in_doubt:
            return None
        self._is_in_doubt = True
        try:
            if not self._host:
                if not (command := python_command(launch.argv, launch.env, launch.cwd)):
                    return None
                self._host = _Host(command, launch, f"{self._folder}/sandbox")
            if self._libraries and not self._is_warm:
                await self._host.warm_up(self._libraries)
                self._is_warm = True
            if not (self._is_warm or self._has_learnt or self._notes):
                descriptor, self._notes = tempfile.mkstemp(dir=f"{self._folder}/scratch")
                os.close(descriptor)
            process = await self._host.fork(launch, self._notes, pipes)
            self._is_in_doubt = False
        except (OSError, ValueError):
            return None
        finally:
            if self._is_in_doubt and self._host:
                self._host.close()
        return process

    def has_started(self) -> None:
        """What a call imports is not learnt: that would be one session's trace in the next."""
        if self._notes:
            with suppress(OSError, ValueError):
                self._libraries[:] = dict.fromkeys(Path(self._notes).read_text().split())
                os.unlink(self._notes)
            self._notes, self._has_learnt = "", True

    @property
    def has_lost_host(self) -> bool:
        return bool(self._host and not self._is_in_doubt and has_been_struck(self._host.pid))

    def distrust(self) -> bool:
        """Go back to plain starts. Says whether the latest was a fork."""
        was_forked, self._is_in_doubt = bool(self._host) and not self._is_in_doubt, True
        if self._host:
            self._host.close()
        return was_forked


class ForkingConnection(Connection):
    seconds_after_sigterm = PATIENCE_SECONDS

    def __init__(self, launch: ServerCommand, complain: Warn, forks: Forks) -> None:
        super().__init__(launch, complain)
        self._forks = forks

    async def _start(self) -> Process:
        return await self._forks.start(self._launch, self._pipes) or await super()._start()


class _Host:
    def __init__(self, command: PythonCommand, launch: ServerCommand, sandbox: str) -> None:
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `close`)
        with theirs:  # its streams are of the same kinds as a server's
            self._process = subprocess.Popen(
                [*command.interpreter, _HOST, str(theirs.fileno())],
                env=launch.env,
                cwd=launch.cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._requests.setblocking(False)
        self._send({**command._asdict(), "words": command.words, "sandbox": sandbox})

    def _send(self, request: object, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self._requests, [json.dumps(request).encode()], descriptors)

    async def warm_up(self, libraries: list[str]) -> None:
        self._send({"import": libraries})
        answer = await asyncio.get_running_loop().sock_recv(self._requests, 16)
        assert self._process.stdout
        has_printed = self._log.seek(0, os.SEEK_END) or select.select([self._process.stdout], [], [], 0)[0]
        if not answer or has_printed:
            raise ChildProcessError

    async def fork(self, launch: ServerCommand, notes: str, pipes: ExitStack) -> "_Fork":
        assert launch.log
        loop = asyncio.get_running_loop()
        (their_in, our_in), (our_out, their_out), (our_status, their_status) = os.pipe(), os.pipe(), os.pipe()
        with ExitStack() as undo:
            try:
                flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
                pipe, _ = await loop.connect_write_pipe(lambda: flow, os.fdopen(our_in, "wb", 0))
                undo.callback(pipe.close)
                stdout, status = (
                    await _reader(our_out, launch.reply_limit, undo),
                    await _reader(our_status, 64, undo),
                )
                self._send({"notes": notes}, [their_in, their_out, launch.log.fileno(), their_status])
            finally:
                for each in (their_in, their_out, their_status):
                    os.close(each)
            if (pid := int(await status.readline())) <= 1:
                raise ChildProcessError
            pipes.push(undo.pop_all())
        return _Fork(pid, asyncio.StreamWriter(pipe, flow, None, loop), stdout, status)

    def close(self) -> None:
        if self._process.returncode is None:
            kill_group(self._process.pid)
        with self._process, self._log, self._requests:
            pass


async def _reader(descriptor: int, limit: int, undo: ExitStack) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit)
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(descriptor, "rb", 0)
    )
    undo.callback(pipe.close)
    return reader


class _Fork:
    def __init__(
        self,
        pid: int,
        stdin: asyncio.StreamWriter,
        stdout: asyncio.StreamReader,
        status: asyncio.StreamReader,
    ) -> None:
        self.pid, self.stdin, self.stdout = pid, stdin, stdout
        self.returncode: int | None = None
        self._ending = asyncio.create_task(self._end(status))

    async def _end(self, status: asyncio.StreamReader) -> int:
        try:
            self.returncode = int(await status.readline())
        except ValueError:  # the host is gone, and no one else could tell how the server ends
            kill_group(self.pid)
            self.returncode = -signal.SIGKILL
        return self.returncode

    async def wait(self) -> int:
        return await asyncio.shield(self._ending)
