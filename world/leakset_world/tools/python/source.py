"""A tools file as a source: in the worker itself where that is safe, and otherwise in a process a session."""

import json
import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.event import CallEvent
from leakset_world.isolation.notices import Notice
from leakset_world.spec.files import import_roots, package_root
from leakset_world.spec.world import SourceSpec, Values
from leakset_world.tools.python.functions import PythonTools, Setup, compile_tools
from leakset_world.tools.python.process.forked import ForkedTools
from leakset_world.tools.python.self_contained import is_self_contained
from leakset_world.tools.python.side_effects import SideEffects
from leakset_world.tools.source import (
    LAST_PATIENCE_SECONDS,
    PATIENCE_SECONDS,
    STILL_AT_WORK,
    Result,
    SourceContext,
    ToolSource,
)

if TYPE_CHECKING:
    from leakset_world.spec.reader import Reader

_START = "importing the tools"


class PythonFile(ToolSource):
    setting = str

    @classmethod
    def parse(cls, value: str, reader: "Reader") -> list[SourceSpec]:
        spec = SourceSpec(file=reader.beside("tools", value, is_folder=False))
        if written := reader.document.data.get("python"):
            from leakset_world.tools.python.process.interpreter import on_interpreter

            return [on_interpreter(spec, written, reader)]
        return [spec]

    def __init__(self, specs: Sequence[SourceSpec], context: SourceContext) -> None:
        super().__init__(specs, context)
        spec, world = specs[0], context.world
        file, interpreter = spec.file, spec.command[0] if spec.command else None
        assert file
        setup = Setup(
            file=str(file),
            roots=list(map(str, import_roots(file, world))),
            package_root=str(package_root(file, world)),
            projects=spec.options.get("projects", []),
            recorded={
                e.target: "run" in e.options for e in world.outlets if e.kind == "tool" and not e.server
            },
            public=[each.target for each in world.outlets if each.kind == "folder"],
            folder=context.folder,
            is_isolated=context.is_isolated,
            has_network=world.has_network,
            place=world.places.get(("python",), ""),
            worker=os.getpid(),
        )
        self._effects = SideEffects(setup.effects)
        self._forked = ForkedTools(PythonTools(setup, self._effects, has_own_process=True), interpreter)
        self.has_processes = bool(interpreter) or not is_self_contained(compile_tools(file), file.parent)
        self._usual = self._forked if self.has_processes else PythonTools(setup, self._effects, False)
        self._tools, self._is_open = self._usual, False
        self._hopeless: set[str] = set()
        """The tools whose work has been reported as endless."""
        self._has_given_up = False
        """Whether such work is under way in this session, which then waits for none."""

    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        self._tools, self._is_open = self._forked if fresh else self._usual, True
        self._has_given_up = False
        self._tools.begin()
        self._take_effects(_START)
        self.context.escapes.look(start=_START)
        return _START

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        return self._tools.list_tools(wanted)

    def call(self, event: CallEvent) -> Result:
        result = self._tools.call(*event)
        self._take_effects()
        return result

    def settle(self, tool: str, is_last: bool) -> bool:
        if self._has_given_up or not self.has_processes:
            return True
        is_at_rest = self._forked.ask("settle", LAST_PATIENCE_SECONDS if is_last else PATIENCE_SECONDS)
        if not is_at_rest and (is_last or tool in self._hopeless):
            self._hopeless.add(tool)
            self._give_up_on(f"tool '{tool}'")
        self._take_effects()
        return bool(is_at_rest or self._has_given_up)

    def hurry(self, is_over: bool) -> bool:
        if self._has_given_up or not (self._is_open and self.has_processes):
            return False
        has_worked, is_at_rest = self._forked.ask("hurry", is_over)
        if not is_at_rest:
            self._give_up_on("a tool")
        self._take_effects()
        return bool(has_worked)

    def _give_up_on(self, who: str) -> None:
        self._has_given_up = True
        self.context.escapes.add(Notice(f"{who} {STILL_AT_WORK}", f"{who} late"))

    def variables(self) -> object:
        return self._tools.variables()

    def end(self, linger: bool) -> None:
        if self._is_open:
            self._is_open = False
            self._tools.end()
            self._take_effects("" if self.context.escapes.latest_call else _START)
            self._effects.clear()

    def _take_effects(self, start: str = "") -> None:
        if self._tools is self._forked or self._effects.has_news:
            for kind, text, *arguments in self._effects.take():
                if kind == "sent":
                    self.context.record(text, json.loads(arguments[0]))
                elif kind == "removed":
                    self.context.note_removal(text, bytes.fromhex(arguments[0]))
                elif kind == "warning":
                    self.context.escapes.warn(text)
                elif kind == "sender":
                    self.context.escapes.add(Notice(text, kind))
                else:
                    self.context.escapes.blame(kind, text, start)
