"""The client's requests about tools."""

from collections.abc import Awaitable, Callable

from mcp import types

from leakset_base.wire.listing import TOOLS
from leakset_base.wire.rpc import tool_result
from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.proxy.behind.upstream import ServerError
from leakset_guard.proxy.calls import Calls, well_formed
from leakset_guard.proxy.client.callers import Caller, Context
from leakset_guard.proxy.revisions import result_for, tool_for


class Tools:
    def __init__(self, calls: Calls, latecomers: Callable[[], Awaitable[None]]) -> None:
        self._calls, self._catalogue, self._latecomers = calls, calls.catalogue, latecomers

    async def _settle(self) -> None:
        await self._latecomers()
        await self._catalogue.settle(TOOLS)

    async def list(self, context: Context, params: object) -> types.ListToolsResult:
        await self._settle()
        return types.ListToolsResult(
            tools=[
                tool_for(context.protocol_version, self._catalogue.upstreams[server].lists[TOOLS][tool], name)
                for name, (server, tool) in self._catalogue.tools.items()
            ]
        )

    async def call(self, params: types.CallToolRequestParams, caller: Caller) -> types.CallToolResult:
        if params.name not in self._catalogue.tools:
            await self._settle()
        if (origin := self._catalogue.tools.get(params.name)) is None:
            return _error(self._unknown(params.name))
        sent = {"name": origin.tool, **({} if params.arguments is None else {"arguments": params.arguments})}
        try:
            result = await self._calls.make(caller, origin, params.arguments or {}, "tools/call", sent)
            with well_formed(origin, "a tool's result"):
                result = tool_result(origin.tool, result)
                await self._calls.relink(self._catalogue.upstreams[origin.server], result["content"])
                return result_for(caller.revision, result)
        except (RefusedError, ServerError) as error:
            return _error(str(error))

    def _unknown(self, name: str) -> str:
        facts = [f"there is no tool '{name}'"]
        if renamed := [new for new, origin in self._catalogue.tools.items() if origin.tool == name]:
            facts.append(f"call {' or '.join(renamed)}")
        upstreams = self._catalogue.upstreams.values()
        return "; ".join(
            [*facts, *(f"server '{each.name}' did not start" for each in upstreams if not each.has_started)]
        )


def _error(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=message)], is_error=True)
