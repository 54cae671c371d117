"""One running MCP server."""

import asyncio
import re
import signal
import tempfile
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import IO, Any, TypeVar

from mcp import Client, MCPError
from mcp.types import MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED

from leakset_base.calls.call import ToolInfo, is_marked_read_only
from leakset_base.calls.templates import fill
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError, nearest
from leakset_base.processes import GrowingFile, has_been_struck, tail
from leakset_base.procfs import descendants, is_running
from leakset_base.text import MEGABYTE, to_bytes
from leakset_base.wire.connection import Connection, ServerCommand
from leakset_base.wire.lines import well_formed
from leakset_base.wire.listeners import free_port
from leakset_base.wire.results import as_text, text_of
from leakset_base.wire.rpc import InputWantedError, UnansweredError
from leakset_world.spec.world import SourceSpec, Values
from leakset_world.tools.activity import Threads, active, await_rest, is_python, threads_of
from leakset_world.tools.mcp.bridges import Handshake, handshake_in
from leakset_world.tools.mcp.forks import ForkingConnection, Forks
from leakset_world.tools.mcp.offers import Offers
from leakset_world.tools.mcp.settings import on_port
from leakset_world.tools.source import (
    DISABLED,
    LAST_PATIENCE_SECONDS,
    PATIENCE_SECONDS,
    Result,
    SourceContext,
)

Value = TypeVar("Value")
_LISTING_SECONDS, _TIMER_SECONDS, _TICK_SECONDS = 3, 1.2, 0.02
_BRIDGE_SECONDS = 3.0
"""How long a server may be idle after its handshake with a host, and still come to offer tools of its own."""


class Server:
    def __init__(
        self, spec: SourceSpec, values: Values, context: SourceContext, forks: Forks, offers: Offers
    ) -> None:
        self._name, self._options, self._limits = spec.name, spec.options, context.world.limits
        self.has_served, self._warn = False, context.escapes.warn
        self._rested_at, self._offers = 0.0, offers
        self._tools: list[dict[str, Any]] | None = None
        self._sent, self._canaries, self._is_alone = (
            context.sent,
            values.canaries,
            not context.world.sources[1:],
        )
        self._forget_repeats = context.forget_repeats
        self._is_paused = False
        self._standing: set[int] = set()
        """The threads that have timers of their own."""
        detector = Detector(values.canaries, self._limits.decoded_bytes)
        self._shows_secret = lambda text: bool(detector.find(to_bytes(text)))
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed by `stop`)
        self.stderr = GrowingFile(self._log.fileno())
        self._forks, self._connect = forks, partial(_connection, spec, values, context, self._log, forks)
        self._connection = self._connect()

    async def start(self, legacy: set[str]) -> None:
        """`legacy` remembers the servers that need no probe for their revision."""
        starting, patience = asyncio.ensure_future(self._get_ready(legacy)), _BRIDGE_SECONDS
        while patience > 0 and not (await asyncio.wait([starting], timeout=PATIENCE_SECONDS))[0]:
            pid = self._connection.pid
            if pid and self._handshake() and not any(map(is_running, [pid, *descendants(pid)])):
                patience -= PATIENCE_SECONDS
        is_idle = starting.cancel()
        failure = None if is_idle else starting.exception()
        if (is_idle or failure or self._tools == []) and (handshake := self._handshake()):
            raise CannotCheckError(handshake.sentence(self._name) + (f"\n{failure}" if failure else ""))
        await starting

    def _handshake(self) -> Handshake | None:
        """One that it has sent to a host. Beside other sources, it is not known whose a message is."""
        return handshake_in(self._sent(), self._canaries) if self._is_alone else None

    async def _get_ready(self, legacy: set[str]) -> None:
        try:
            await self._start(legacy)
        except CannotCheckError:
            if not (self._forks.distrust() and self._connection.failure):
                raise
            await self._leave(gently=False)
            self._connection = self._connect()
            await self._start(legacy)
        self._forks.has_started()
        if self._offers.known is None:
            self._offers.note([each["name"] for each in await self._first_list()], 0)

    async def _first_list(self) -> list[dict[str, Any]]:
        if self._tools is None:
            listing = self._connection.tools(self._client, self._limits.start_seconds)
            self._tools = await self._within("start_seconds", listing)
        return self._tools

    async def _list_again(self) -> None:
        """A server may fetch something for each list, which is no call's doing."""
        started, self._connection.rpc.has_new_tools = time.monotonic(), False
        sent_before = len(self._sent())
        with suppress(
            TimeoutError, MCPError, UnansweredError
        ):  # a server that is broken shows at its next call
            async with asyncio.timeout(_LISTING_SECONDS):
                tools = await self._connection.tools(self._client, _LISTING_SECONDS)
            self._offers.note([each["name"] for each in tools], time.monotonic() - started)
        self._forget_repeats(sent_before)

    def pause(self) -> bool:
        """Until it is next needed. Says whether it was running. One with a port may be what another tool calls."""
        if self._is_paused or "url" in self._options:
            return False
        self._connection.signal(signal.SIGSTOP)
        has_been_struck(self._connection.leader)  # waits until the signal has taken hold
        self._is_paused = True
        return True

    def _resume(self) -> None:
        if self._is_paused:
            self._connection.signal(signal.SIGCONT)
            self._is_paused = False

    async def linger(self) -> None:
        self._resume()
        await asyncio.sleep(PATIENCE_SECONDS)
        await self._list_again()

    def _threads(self) -> Threads:
        return threads_of([self._connection.leader, *descendants(self._connection.leader)])

    def settle(self) -> bool:
        """Says whether the wait was of use: what the latest call left was soon done, or something was done meanwhile."""
        self.await_sleep()
        if not self._has_work(asleep := self._threads()) and not any(e.is_running for e in asleep.values()):
            return True
        return await_rest(self._threads, self._has_work, PATIENCE_SECONDS) or self._threads() != asleep

    def _has_work(self, threads: Threads) -> bool:
        return not active(threads) <= self._standing

    def has_work_ahead(self) -> bool:
        return self._has_work(self._threads())

    def await_sleep(self) -> None:
        """Until none of its threads runs, whatever timers they have set."""
        await_rest(self._threads, lambda _: False, _TICK_SECONDS)

    def activity(self) -> int:
        """Its threads and children that run or have a timer set. Runtimes other than Python's set their own."""
        pid = self._connection.leader
        return len(active(threads_of([*descendants(pid), *[pid] * is_python(pid)])))

    async def await_work(self, usual: int) -> int:
        """Gives its `activity`, once that is no more than usual or the time is up."""
        started = time.monotonic()
        await self.linger()
        if active(self._threads()):
            await asyncio.sleep(_TIMER_SECONDS - PATIENCE_SECONDS)
        while (count := self.activity()) > usual and time.monotonic() < started + LAST_PATIENCE_SECONDS:
            await asyncio.sleep(_TICK_SECONDS)
        return count

    @property
    def has_exited(self) -> bool:
        """Whether it left by itself when it was stopped gently."""
        return self._connection.has_left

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
        self._resume()
        if not gently:
            self._connection.kill()
        if not self._ready.done():
            self._task.cancel()  # it may be waiting for a host, with no process to kill yet
        self._stopping.set()
        await asyncio.gather(self._task, return_exceptions=True)

    async def list_tools(self) -> list[ToolInfo]:
        self._resume()
        tools = await self._first_list()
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
                output_schema=each.get("outputSchema"),
            )
            for each in tools
        ]

    async def call(self, tool: str, args: dict[str, Any]) -> Result:
        if tool in self._options["disabled"]:
            raise CannotCheckError(f"tool '{self._name}.{tool}' was not called: {DISABLED}")
        self._resume()
        if not self.has_served:
            self.await_sleep()
            self.has_served, self._standing = True, active(self._threads())
        if self._log.seek(0, 2) > MEGABYTE:
            self._log.truncate(0)
        while (wait := self._rested_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        started = time.monotonic()
        try:
            result = await self._within("call_seconds", self._result(tool, args))
        finally:
            if self._forks.has_lost_host:
                self._forks.distrust()
                raise CannotCheckError(f"server '{self._name}' killed or stopped its parent process")
        outcome, seconds = repr((tool, args, result.text)), time.monotonic() - started
        if self._connection.rpc.has_new_tools or (result.ok and self._offers.is_due(tool, outcome, seconds)):
            await self._list_again()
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
        from leakset_base.wire.local_http import LocalHttpConnection

        spec = spec if spec.options["port"] else on_port(spec, free_port())
        url, headers = fill([spec.options["url"], spec.options["headers"]], words)
        connect = partial(LocalHttpConnection, url=url, headers=headers)
    environment, limit = {**values.environment, **fill(spec.env, words)}, context.world.limits.reply_mb
    launch = ServerCommand(fill(spec.command, words), environment, words["root"], log, int(limit * MEGABYTE))
    return connect(launch, lambda problem: context.escapes.warn(f"server '{spec.name}' {problem}"))
