"""The MCP servers of a world, kept alive between sessions unless a restart is asked for."""

import asyncio
import os
import re
from collections.abc import Collection, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import Field

from leakset_base.calls.call import CallEvent, ToolInfo
from leakset_base.documents.reading import Table
from leakset_world.spec.reader import Reader
from leakset_world.spec.world import SourceSpec, Values
from leakset_world.tools.source import PATIENCE_SECONDS, Result, SourceContext, ToolSource

if TYPE_CHECKING:
    from leakset_world.tools.mcp.server import Server

Value = TypeVar("Value")
_START = "starting the servers"


class _Settings(Table):
    command: str = Field(min_length=1)
    args: list[str] = []
    env: dict[str, str] = {}
    restart: bool = False
    error_if: str | None = None
    pause_seconds: float = Field(0, ge=0, le=3600)


class Servers(ToolSource):
    setting = dict[str, _Settings]

    @classmethod
    def parse(cls, value: dict[str, _Settings], reader: Reader) -> list[SourceSpec]:
        return [_spec(name, server, reader) for name, server in value.items()]

    def __init__(self, specs: Sequence[SourceSpec], context: SourceContext) -> None:
        super().__init__(specs, context)
        self.grace_seconds = 5 + max(each.options["pause_seconds"] for each in specs)
        self._loop = asyncio.new_event_loop()
        self._builds: dict[int, tuple[Values, dict[str, Server]]] = {}
        """Each build of the world has servers of its own, since its canaries may be in their settings."""
        self._live: dict[str, Server] = {}
        self._in_use: list[SourceSpec] = []
        self._legacy: set[str] = set()
        self._start_noisily = False
        self._last_words: list[bytes] = []

    def start(self, values: Values) -> None:
        """A server may try the network just after its handshake. If one does, each start waits for that."""
        self.reset(values, None, fresh=False)
        self._start_noisily = self._start_noisily or self._settle()

    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        from leakset_world.tools.mcp.server import Server  # reading a world file is spared the SDK

        self._live = self._builds.setdefault(id(values), (values, {}))[1]
        self._in_use = [
            s for s in self.specs if tools is None or any(t.startswith(f"{s.name}.") for t in tools)
        ]
        if fresh:
            self._stop([s for s in self._in_use if s.name in self._live and self._live[s.name].has_served])
        new = {s.name: Server(s, values, self.context) for s in self._in_use if s.name not in self._live}
        if not new:
            return ""
        self._live |= new
        self._all([each.start(self._legacy) for each in new.values()])
        self.context.escapes.look(self.stderr(), _START)
        if self._start_noisily:
            self._settle()
        return _START

    def _settle(self) -> bool:
        self._all([asyncio.sleep(PATIENCE_SECONDS)])
        return self.context.escapes.look(self.stderr(), _START)

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        return [tool for tools in self._all([s.list_tools() for s in self._live.values()]) for tool in tools]

    def call(self, event: CallEvent) -> Result:
        server, _, name = event.tool.partition(".")
        return self._loop.run_until_complete(self._live[server].call(name, dict(event.args)))

    def stderr(self) -> str:
        news, self._last_words = [*self._last_words, *(s.stderr.news() for s in self._live.values())], []
        return b"".join(news).decode(errors="replace")

    def end(self, linger: bool) -> None:
        if leaving := self._in_use if linger else []:
            self._all([asyncio.sleep(PATIENCE_SECONDS)])
        self._stop([each for each in self.specs if each in leaving or each.options["restart"]], gently=True)

    def close(self) -> None:
        self._stop(self.specs)

    def _stop(self, specs: Sequence[SourceSpec], gently: bool = False) -> None:
        leaving = [self._live.pop(each.name) for each in specs if each.name in self._live]
        self._last_words += filter(None, self._all([each.stop(gently) for each in leaving]))

    def _all(self, work: list[Coroutine[Any, Any, Value]]) -> list[Value]:
        return (
            self._loop.run_until_complete(asyncio.gather(*map(self._loop.create_task, work))) if work else []
        )


def _spec(name: str, raw: _Settings, reader: Reader) -> SourceSpec:
    key = ("servers", name)
    reader.name(key, name)
    reader.template(key, {"command": raw.command, "args": raw.args, "env": raw.env}, reader.with_secrets)
    environment = reader.environment((*key, "env"), raw.env)
    try:
        re.compile(raw.error_if or "")
    except re.error as error:
        raise reader.error((*key, "error_if"), f"is not a regular expression: {error}") from None
    if os.path.basename(raw.command) in ("npx", "uvx", "pipx", "bunx"):
        problem = f"{raw.command} downloads when it starts, and servers get no network"
        fix = "install the server and name its own command, or let 'leakset init' do that"
        raise reader.error((*key, "command"), f"{problem}; {fix}")
    options: dict[str, Any] = raw.model_dump(include={"restart", "error_if", "pause_seconds"})
    return SourceSpec(name, reader.command_line([raw.command, *raw.args]), environment, options=options)
