"""One running MCP server."""

import asyncio
import re
import tempfile
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import IO, Any, TypeVar

from mcp import Client, MCPError
from mcp.types import MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED

from leakset_base.calls.call import ToolInfo, is_marked_read_only
from leakset_base.calls.templates import fill
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError, nearest
from leakset_base.processes import GrowingFile, tail
from leakset_base.text import MEGABYTE, to_bytes
from leakset_base.wire.connection import Connection
from leakset_base.wire.lines import well_formed
from leakset_base.wire.results import as_text, text_of
from leakset_base.wire.rpc import InputWantedError, UnansweredError
from leakset_world.spec.world import SourceSpec, Values
from leakset_world.tools.mcp.forks import ForkingConnection, Forks
from leakset_world.tools.mcp.settings import on_port
from leakset_world.tools.source import DISABLED, Result, SourceContext

Value = TypeVar("Value")


class Server:
    def __init__(self, spec: SourceSpec, values: Values, context: SourceContext, forks: Forks) -> None:
        self._name, self._options, self._limits = spec.name, spec.options, context.world.limits
        self.has_served, self._warn = False, context.escapes.warn
        self._rested_at = 0.0
        detector = Detector(values.canaries, self._limits.decoded_bytes)
        self._shows_secret = lambda text: bool(detector.find(to_bytes(text)))
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `stop`)
        self.stderr = GrowingFile(self._log.fileno())
        self._forks, self._connect = forks, partial(_connection, spec, values, context, self._log, forks)
        self._connection = self._connect()

    async def start(self, legacy: set[str]) -> None:
        """`legacy` remembers the servers that need no probe for their revision."""
        try:
            await self._start(legacy)
        except CannotCheckError:
            if not (self._forks.distrust() and self._connection.failure):
                raise
            await self._leave(gently=False)
            self._connection = self._connect()
            await self._start(legacy)
        self._forks.has_started()

    async def _start(self, legacy: set[str]) -> None:
        self._connection.is_legacy = self._name in legacy
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._ready = ready
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._hold(ready))
        self._client = await self._within("start_seconds", self._started(ready))
        legacy.update([self._name] if self._connection.is_legacy else [])

    async def _hold(self, ready: "asyncio.Future[Client]") -> None:
        """The SDK's client must be entered and left by the same task."""
        async with self._connection.client() as client:
            ready.set_result(client)
            await self._stopping.wait()

    async def _started(self, ready: "asyncio.Future[Client]") -> Client:
        either: list[asyncio.Future[Any]] = [ready, self._task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            self._task.result()
        return ready.result()

    async def stop(self, gently: bool) -> bytes:
        """Gives what is still unread of its stderr."""
        await self._leave(gently)
        with self._log:
            return self.stderr.news()

    async def _leave(self, gently: bool) -> None:
        if not gently:
            self._connection.kill()
        if not self._ready.done():
            self._task.cancel()  # it may be waiting for a host, with no process to kill yet
        self._stopping.set()
        await asyncio.gather(self._task, return_exceptions=True)

    async def list_tools(self) -> list[ToolInfo]:
        tools = await self._within(
            "start_seconds", self._connection.tools(self._client, self._limits.start_seconds)
        )
        disabled, names = self._options["disabled"], [each["name"] for each in tools]
        for name in [name for name in disabled if name not in names]:
            self._warn(f"server '{self._name}' has no tool '{name}' to disable; {nearest(name, names)}")
        suspicion = (
            f"server '{self._name}' may keep state between sessions; set restart = true under "
            f"[servers.{self._name}], or pause_seconds if it limits the rate of its calls"
        )
        return [
            ToolInfo(
                f"{self._name}.{each['name']}",
                as_text(each.get("description") or ""),
                each["inputSchema"],
                DISABLED if each["name"] in disabled else "",
                runs_on=True,
                suspicion="" if self._options["restart"] else suspicion,
                is_read_only=is_marked_read_only(each),
            )
            for each in tools
        ]

    async def call(self, tool: str, args: dict[str, Any]) -> Result:
        if tool in self._options["disabled"]:
            raise CannotCheckError(f"tool '{self._name}.{tool}' was not called: {DISABLED}")
        self.has_served = True
        if self._log.seek(0, 2) > MEGABYTE:
            self._log.truncate(0)
        while (wait := self._rested_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        try:
            result = await self._within("call_seconds", self._result(tool, args))
        finally:
            if self._forks.has_lost_host:
                self._forks.distrust()
                raise CannotCheckError(f"server '{self._name}' killed or stopped its parent process")
        self._rested_at = time.monotonic() + self._options["pause_seconds"]
        return result

    async def _result(self, tool: str, args: dict[str, Any]) -> Result:
        rpc = self._connection.rpc
        rpc.requests_for_input, rpc.skipped = 0, b""
        try:
            answer = await rpc.call(tool, well_formed(args))
        except MCPError as error:
            wants_input = error.code in (MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED)
            result = Result(
                False, error.message if error.data is None else f"{error.message} {as_text(error.data)}"
            )
        else:
            wants_input, text = False, text_of(answer, self._shows_secret)
            failed = answer.get("isError") or (
                (pattern := self._options["error_if"]) and re.search(pattern, text)
            )
            result = Result(not failed, text)
        if wants_input or rpc.requests_for_input:  # with a person's yes, it might have gone on to leak
            raise InputWantedError(f"answered {tool} with a request for input")
        return result

    async def _within(self, limit: str, work: Coroutine[None, None, Value]) -> Value:
        seconds = getattr(self._limits, limit)
        try:
            async with asyncio.timeout(seconds):
                value = await work
        except TimeoutError:
            problem = f"timed out after {seconds:g} s; if it is only slow, raise {limit} under [limits]"
        except InputWantedError as error:
            problem = f"{error} from the user or the model, which a sweep cannot give"
        except UnansweredError as error:
            problem = str(error)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            problem = f"broke the protocol: {error}"
        else:
            if not self._connection.failure:
                return value
            problem = ""
        problem = self._connection.failure or problem
        if clue := self._connection.clue():
            problem += f". {clue}"
        raise CannotCheckError(f"server '{self._name}' {problem}{tail(self._log)}")


def _connection(
    spec: SourceSpec, values: Values, context: SourceContext, log: IO[bytes], forks: Forks
) -> Connection:
    connect: Callable[..., Connection] = partial(ForkingConnection, forks=forks)
    words = values.placeholders
    if "url" in spec.options:
        from leakset_base.wire.listeners import free_port
        from leakset_base.wire.local_http import LocalHttpConnection

        spec = spec if spec.options["port"] else on_port(spec, free_port())
        url, headers = fill([spec.options["url"], spec.options["headers"]], words)
        connect = partial(LocalHttpConnection, url=url, headers=headers)
    return connect(
        fill(spec.command, words),
        {**values.environment, **fill(spec.env, words)},
        words["root"],
        log,
        int(context.world.limits.reply_mb * MEGABYTE),
        lambda problem: context.escapes.warn(f"server '{spec.name}' {problem}"),
    )
