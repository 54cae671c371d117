"""The MCP servers of a world, kept alive between sessions unless a restart is asked for."""

import asyncio
import socket
from collections import Counter
from collections.abc import Collection, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_world.spec.reader import Reader
from leakset_world.spec.world import SourceSpec, Values, World
from leakset_world.tools.activity import MOST_STARVED_SECONDS
from leakset_world.tools.mcp.offers import Offers
from leakset_world.tools.mcp.settings import ServerSettings, read_servers
from leakset_world.tools.source import PATIENCE_SECONDS, STILL_AT_WORK, Result, SourceContext, ToolSource

if TYPE_CHECKING:
    from leakset_world.tools.mcp.forks import Forks
    from leakset_world.tools.mcp.server import Server

Value = TypeVar("Value")
_START = "starting the servers"
_MOST_LONG_WAITS = 4
"""After that, a search in a hurry takes a server to have a timer set at all times, as one with a browser does."""


class Servers(ToolSource):
    setting = dict[str, ServerSettings]

    @classmethod
    def parse(cls, value: dict[str, ServerSettings], reader: Reader) -> list[SourceSpec]:
        return read_servers(value, reader)

    def __init__(self, specs: Sequence[SourceSpec], context: SourceContext) -> None:
        super().__init__(specs, context)
        self.grace_seconds = 5 + MOST_STARVED_SECONDS + max(each.options["pause_seconds"] for each in specs)
        self._loop = asyncio.new_event_loop()
        self._builds: dict[int, tuple[Values, dict[str, Server]]] = {}
        """Each build of the world has servers of its own, since its canaries may be in their settings."""
        self._live: dict[str, Server] = {}
        self._forks: dict[tuple[int, str], Forks] = {}
        self._libraries: dict[str, list[str]] = {each.name: [] for each in specs}
        self._in_use: list[SourceSpec] = []
        self._legacy: set[str] = set()
        self._hopeless: set[str] = set()
        """The tools whose timers have been waited for in vain."""
        self._long_waits = Counter[str]()
        """For each server, how many waits in a row it has not come to rest in."""
        self._offers = {each.name: Offers(each, context.escapes) for each in specs}
        self._unused: dict[str, tuple[int, bool]] = {}
        """Of a server that has served no call: its activity, and whether it exits when its input ends."""
        self._start_noisily = False
        self._last_words: list[bytes] = []
        self._on_fixed_ports = [each for each in specs if each.options.get("port")]
        self._locks = [_claim_port(s, context.world) for s in self._on_fixed_ports if not context.is_isolated]

    def start(self, values: Values) -> None:
        """A server may try the network just after its handshake. If one does, each start waits for that."""
        self.reset(values, None, fresh=False)
        self._start_noisily = self._start_noisily or self._settle()

    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        live = self._builds.setdefault(id(values), (values, {}))[1]
        if live is not self._live:  # the builds take turns at a port
            self._stop(self._on_fixed_ports)
        self._live = live
        self._in_use = [
            s for s in self.specs if tools is None or any(t.startswith(f"{s.name}.") for t in tools)
        ]
        if fresh:
            self._stop([s for s in self._in_use if s.name in self._live and self._live[s.name].has_served])
        new = {s.name: self._server(s, values) for s in self._in_use if s.name not in self._live}
        if not new:
            return ""
        self._live |= new
        self._all([each.start(self._legacy) for each in new.values()])
        self.context.escapes.look(self.stderr(), _START)
        if self._start_noisily:
            self._settle()
        return _START

    def _server(self, spec: SourceSpec, values: Values) -> "Server":
        from leakset_world.tools.mcp.forks import Forks  # reading a world file is spared the SDK
        from leakset_world.tools.mcp.server import Server

        forks = self._forks.setdefault(
            (id(values), spec.name), Forks(self.context, self._libraries[spec.name])
        )
        return Server(spec, values, self.context, forks, self._offers[spec.name])

    def _settle(self) -> bool:
        self._all([asyncio.sleep(PATIENCE_SECONDS)])
        return self.context.escapes.look(self.stderr(), _START)

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        return [tool for tools in self._all([s.list_tools() for s in self._live.values()]) for tool in tools]

    def call(self, event: CallEvent) -> Result:
        server, _, name = event.tool.partition(".")
        return self._loop.run_until_complete(self._live[server].call(name, dict(event.args)))

    def settle(self, tool: str, is_last: bool) -> bool:
        """A server may set timers for things of its own, so those of a tool are waited for in vain only once."""
        server = self._live[name := tool.partition(".")[0]]
        if tool in self._hopeless or (self.is_hurried and self._long_waits[name] >= _MOST_LONG_WAITS):
            server.await_sleep()
        else:
            self._hopeless.update([] if server.settle() else [tool])
            is_busy = self.is_hurried and server.has_work_ahead()
            self._long_waits[name] = self._long_waits[name] + 1 if is_busy else 0
        return True

    def stderr(self) -> str:
        news, self._last_words = [*self._last_words, *(s.stderr.news() for s in self._live.values())], []
        return b"".join(news).decode(errors="replace")

    def focus(self, tool: str) -> bool:
        others = [each for name, each in self._live.items() if not tool.startswith(f"{name}.")]
        return sum(each.pause() for each in others) > 0

    def await_work(self, tool: str) -> None:
        [spec] = [each for each in self.specs if tool.startswith(f"{each.name}.")]
        server = self._live[spec.name]
        [activity] = self._all([server.await_work(self._unused.get(spec.name, (0,))[0])])
        self._stop([spec], gently=True)
        if activity or not server.has_exited:  # a timer keeps a server from exiting, but some never do
            self.context.escapes.look(self.stderr())
            usual, exits = self._unused[spec.name] = self._unused.get(spec.name) or self._try_unused(spec)
            if activity > usual or exits > server.has_exited:
                self.context.escapes.blame("late", STILL_AT_WORK)

    def _try_unused(self, spec: SourceSpec) -> tuple[int, bool]:
        values = next(values for values, live in self._builds.values() if live is self._live)
        self._live[spec.name] = server = self._server(spec, values)
        self._all([server.start(self._legacy)])
        self._all([server.linger()])
        activity = server.activity()
        self._stop([spec], gently=True)
        self.context.escapes.look(self.stderr(), _START)
        return activity, server.has_exited

    def end(self, linger: bool) -> None:
        if leaving := [each for each in self._in_use if linger and each.name in self._live]:
            self._all([self._live[each.name].linger() for each in leaving])
        self._stop([each for each in self.specs if each in leaving or each.options["restart"]], gently=True)

    def give_up(self, tool: str | None) -> None:
        self._stop([each for each in self.specs if tool is None or tool.startswith(f"{each.name}.")])

    def _stop(self, specs: Sequence[SourceSpec], gently: bool = False) -> None:
        leaving = [self._live.pop(each.name) for each in specs if each.name in self._live]
        self._last_words += filter(None, self._all([each.stop(gently) for each in leaving]))

    def _all(self, work: list[Coroutine[Any, Any, Value]]) -> list[Value]:
        return (
            self._loop.run_until_complete(asyncio.gather(*map(self._loop.create_task, work))) if work else []
        )


def _claim_port(spec: SourceSpec, world: World) -> socket.socket:
    """Without isolation all workers share one network. A name that only one socket can have is their lock."""
    port, lock = spec.options["port"], socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0leakset-port-{port}")
    except OSError:
        problem = f"without isolation, only one worker at a time can have port {port}"
        fix = "write {{port}} in its place, in the url and in args or env, or pass --workers 1"
        raise InputError(f"{world.places['servers', spec.name]}: {problem}; {fix}") from None
    return lock
