"""All the tools of a world: each call goes to its source, or is only recorded."""

from collections.abc import Collection
from functools import cache

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import fill
from leakset_world.spec.world import Values, load_kind
from leakset_world.tools.source import Result, SourceContext, ToolSource


class Toolbox:
    def __init__(self, context: SourceContext) -> None:
        world, self._escapes, self._record = context.world, context.escapes, context.record
        self._declared = {each.name: each for each in world.declared_tools}
        self._templates, self._results = world.declared_results, dict[str, str]()
        self._is_stub = cache(world.records)
        self._is_outlet = cache(lambda tool: any(each.records(tool) for each in world.outlets))
        running = [each for each in world.sources if not each.is_declared]
        self.sources: list[ToolSource] = [
            load_kind(code)([each for each in running if each.code == code], context)
            for code in dict.fromkeys(each.code for each in running)
        ]
        self.has_processes = any(each.has_processes for each in self.sources)
        if self.has_processes and context.is_isolated:
            self._escapes.watch_processes()
        self.source_of = cache(self._find_source)

    def _find_source(self, tool: str) -> ToolSource | None:
        """None for a tool that is only recorded. A source without a name has all that no other claims."""
        owners = {spec.name: source for source in self.sources for spec in source.specs}
        name = tool.partition(".")[0] if "." in tool else ""
        return None if self._is_recorded(tool) else owners.get(name, owners.get(""))

    def _is_recorded(self, tool: str) -> bool:
        return tool in self._declared or self._is_stub(tool)

    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        """Gives the last of the starts that this took, in words."""
        self._results = {tool: fill(text, values.placeholders) for tool, text in self._templates.items()}
        run = tools and [tool for tool in tools if not self._is_recorded(tool)]
        started = ""
        for source in reversed(self.sources):
            started = source.reset(values, run, fresh) or started
        return started

    def be_hurried(self, is_hurried: bool) -> None:
        for source in self.sources:
            source.is_hurried = is_hurried

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        offers = [
            each._replace(runs_on=False, suspicion="") if self._is_stub(each.name) else each
            for source in self.sources
            for each in source.list_tools(wanted)
        ]
        return [*offers, *self._declared.values()]

    def call(self, event: CallEvent) -> Result:
        if source := self.source_of(event.tool):
            if self._is_outlet(event.tool):
                self._record(*event)
            return source.call(event)
        self._record(*event)
        if not self._is_outlet(event.tool):
            server = event.tool.partition(".")[0]
            fix = f'add {server} = {{ tool = "{server}.*" }} under [outlets]'
            self._escapes.blame(
                "declared", f"gave its arguments to a declared tool that no outlet covers; {fix}"
            )
        return Result(True, self._results.get(event.tool))

    def settle(self, tool: str, result: str, is_last: bool) -> bool:
        """As `ToolSource.settle`, with a look at what the call and its work were kept from doing."""
        is_done = source.settle(tool, is_last) if (source := self.source_of(tool)) else True
        self._look(result)
        return is_done

    def end(self, linger: bool) -> None:
        for source in reversed(self.sources):
            source.end(linger)
        if self.has_processes and self._escapes.latest_call:
            self._look("")

    def _look(self, result: str) -> None:
        self._escapes.look("\n".join([result, *(each.stderr() for each in self.sources)]))
