"""Pydantic AI: agents, toolsets and single tools."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from leakset_world.tools.frameworks.framework import (
    HOSTED,
    IS_A_SERVER,
    IS_HIDDEN,
    NEEDS_APPROVAL,
    Framework,
    Offer,
    is_a,
)
from leakset_world.tools.introspection import described
from leakset_world.tools.source import Result

_PACKAGE = "pydantic_ai"
_NATIVE = ("AbstractNativeTool", "AbstractBuiltinTool")
_OBSTACLES = {"unapproved": NEEDS_APPROVAL, "external": "it is run outside the agent"}


class PydanticAI(Framework):
    hidden_state = r"(?s)RunContext.*\.messages\b"

    @staticmethod
    def silence() -> None:
        os.environ["LOGFIRE_SEND_TO_LOGFIRE"] = "false"

    def owns(self, value: object) -> bool:
        return is_a(value, _PACKAGE, "AbstractAgent", "AbstractToolset", "Tool", *_NATIVE)

    def inner(self, value: Any) -> Iterable[object]:
        if is_a(value, _PACKAGE, "AbstractToolset"):
            return _parts(value)[1:]
        agent = getattr(value, "wrapped", value)
        return [
            getattr(agent, key, None) for key in ("_user_toolsets", "_cap_native_tools", "_builtin_tools")
        ]

    def offers(self, found: list[Any]) -> Iterator[Offer]:
        self._sdk = sdk = sys.modules[_PACKAGE]
        self._history: list[Any] = []
        used: list[Any] = []
        for agent in (each for each in found if is_a(each, _PACKAGE, "AbstractAgent")):
            for toolset in agent.toolsets:
                used += _parts(toolset)
                yield from self._toolset(toolset, agent)
        loose = [each for each in found if is_a(each, _PACKAGE, "AbstractToolset")]
        used += [part for each in loose for part in _parts(each)[1:]]
        for value in (each for each in found if not any(each is other for other in used)):
            if is_a(value, _PACKAGE, *_NATIVE) and value.kind != "tool_search":  # every agent has that
                yield Offer(value.kind, value.kind, obstacle=HOSTED)
            elif is_a(value, _PACKAGE, "Tool"):
                yield from self._toolset(sdk.FunctionToolset([value]), None)
            elif is_a(value, _PACKAGE, "AbstractToolset"):
                yield from self._toolset(value, None)

    def _toolset(self, toolset: Any, agent: Any) -> Iterator[Offer]:
        parts = _parts(toolset)
        written = [each for each in parts if is_a(each, _PACKAGE, "Tool")]
        deps = self.stand_ins.context([each.function for each in written], getattr(agent, "deps_type", None))
        model = import_module("pydantic_ai.models.test").TestModel()
        context = self._sdk.RunContext(
            deps=deps, model=model, usage=self._sdk.RunUsage(), messages=self._history
        )
        context.agent, context.max_retries = agent, 1
        if servers := list(filter(_is_a_server, parts)):
            yield from (Offer(each.label, each, obstacle=IS_A_SERVER) for each in servers)
            empty = self._sdk.FunctionToolset()
            toolset = toolset.visit_and_replace(lambda each: empty if _is_a_server(each) else each)
        try:
            manager = self.settle(_manager(toolset, context))
        except Exception as error:
            obstacle = f"listing its tools raised {described(error)}"[:300]
            for name in [each.name for each in written] or [toolset.label]:
                yield Offer(name, toolset, obstacle=obstacle)
            return
        shown: list[Any] = []
        for name, tool in manager.tools.items():
            functions, definition = _functions(tool, written), tool.tool_def
            shown += functions
            is_gated = any(
                is_a(each, _PACKAGE, "ApprovalRequiredToolset") and _always_asks(each, functions)
                for each in parts
            )
            yield Offer(
                name,
                functions or tool.toolset,
                functions,
                NEEDS_APPROVAL if is_gated else _OBSTACLES.get(definition.kind, ""),
                partial(_describe, definition),
                partial(self._call, toolset, context, name),
            )
        for each in written:
            if each.function not in shown:
                yield Offer(each.name, (each.function,), (each.function,), IS_HIDDEN)
        if not manager.tools and any(is_a(each, _PACKAGE, "DynamicToolset") for each in parts):
            yield Offer(
                toolset.label, toolset.label, obstacle="it gives no tools for the context that it got"
            )

    def _call(self, toolset: Any, context: Any, name: str, args: dict[str, Any]) -> Result:
        sdk, request = self._sdk, self._sdk.ToolCallPart(name, args, f"call_{len(self._history)}")
        self._history.append(sdk.ModelResponse([request]))
        try:
            value = self.settle(self.settle(_manager(toolset, context)).handle_call(request))
        except (sdk.ApprovalRequired, sdk.CallDeferred):
            return Result(False, f"{NEEDS_APPROVAL}, or is run outside the agent")
        except Exception as error:
            if not (part := getattr(error, "tool_retry", None) or getattr(error, "tool_failed", None)):
                raise
            self._history.append(sdk.ModelRequest([part]))
            return Result(False, str(error))
        extra = []
        if is_a(value, _PACKAGE, "ToolReturn"):
            value, extra = value.return_value, [value.content] if value.content else []
        answer = sdk.ToolReturnPart(name, value, request.tool_call_id)
        self._history.append(sdk.ModelRequest([answer]))
        files = [getattr(each, "data", each) for each in getattr(answer, "files", ())]
        return Result(True, "\n".join([answer.model_response_str(), *map(str, [*extra, *files])]))


async def _manager(toolset: Any, context: Any) -> Any:
    """As at each step of a run, since a toolset may offer other tools once the deps have changed."""
    context = replace(context)
    if hasattr(toolset, "for_run"):
        toolset = await toolset.for_run(context)
    return await import_module("pydantic_ai.tool_manager").ToolManager(toolset).for_run_step(context)


def _parts(toolset: Any) -> list[Any]:
    """A toolset, then all the toolsets and tools within it."""
    tools = getattr(toolset, "tools", None)
    inner = [*getattr(toolset, "toolsets", ()), *filter(None, [getattr(toolset, "wrapped", None)])]
    own = tools.values() if isinstance(tools, dict) else ()
    return [toolset, *own, *(part for each in inner for part in _parts(each))]


def _functions(tool: Any, written: list[Any]) -> tuple[Any, ...]:
    """Wrappers rename a tool, but it keeps the validator of the function that was written."""
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    if function := getattr(schema, "function", None):
        return (function,)
    return tuple(each.function for each in written if each.function_schema.validator is tool.args_validator)[
        :1
    ]


def _always_asks(toolset: Any, functions: tuple[Any, ...]) -> bool:
    holds = any(getattr(each, "function", None) in functions for each in _parts(toolset))
    return holds and toolset.approval_required_func.__module__.startswith(_PACKAGE)


def _is_a_server(toolset: Any) -> bool:
    return is_a(toolset, _PACKAGE, "MCPToolset", "MCPServer", "FastMCPToolset")


def _describe(definition: Any) -> tuple[str | None, dict[str, Any]]:
    return definition.description, definition.parameters_json_schema
