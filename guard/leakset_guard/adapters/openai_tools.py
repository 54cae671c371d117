"""Put the guard on each tool that the OpenAI Agents SDK resolves during a run.

The SDK has no hook that sees an agent's tools, and an agent may be made or reached in mid-run. So
`get_all_tools` is wrapped on the agents' classes. Outside a guarded run it gives what it always did.
"""

import copy
import functools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from agents import (
    AgentBase,
    FunctionTool,
    Handoff,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
)
from agents._tool_identity import get_function_tool_lookup_key_for_tool
from agents.util._approvals import evaluate_function_tool_approval, evaluate_needs_approval_setting

from leakset_base.calls.event import CallEvent
from leakset_guard.adapters.adapter import HOSTED, Adapter, Offered
from leakset_guard.adapters.conversation import AgentThread, EarlierCall, caller, reads_as_refusal

_RUN: ContextVar["GuardedRun | None"] = ContextVar("leakset_run", default=None)
_ONLY_LEAD_TO_OTHERS = ("ToolSearchTool", "ProgrammaticToolCallingTool")
_LOCAL = ("ShellTool", "LocalShellTool", "ApplyPatchTool", "ComputerTool", "CustomTool")
_REJECTED = "Tool execution was not approved."


class GuardedRun:
    def __init__(self, adapter: Adapter, conversation: AgentThread, asked: Sequence[Any]) -> None:
        self._adapter, self._conversation, self._asked = adapter, conversation, list(asked)
        self._is_starting = not caller()

    @contextmanager
    def active(self) -> Iterator[None]:
        _wrap_classes(AgentBase)
        token = _RUN.set(self)
        try:
            yield
        finally:
            _RUN.reset(token)

    def check_agents(self, first: Any) -> None:
        """All that can be seen before the run, so that an error is not lost in a sub-agent's result."""
        agents = [first]
        for agent in agents:
            self._check(agent.tools)
            for each in getattr(agent, "handoffs", ()):
                name = each.tool_name if isinstance(each, Handoff) else Handoff.default_tool_name(each)
                if self._adapter.is_named(name):
                    self._adapter.cannot_guard(name, "it is a handoff")
            handed = [_target(each) for each in getattr(agent, "handoffs", ())]
            for other in [*handed, *(getattr(each, "_agent_instance", None) for each in agent.tools)]:
                if other is not None and not any(other is each for each in agents):
                    agents.append(other)

    def _check(self, tools: Sequence[Any]) -> None:
        for tool in [each for each in tools if not isinstance(each, FunctionTool)]:
            if (kind := type(tool).__name__) not in _ONLY_LEAD_TO_OTHERS:
                name = getattr(tool, "tool_config", {}).get("server_label") or tool.name
                self._adapter.cannot_guard(name, "it is not a function tool" if kind in _LOCAL else HOSTED)
        self._adapter.check_tools(
            Offered(each.qualified_name, _name_of(each), each.params_json_schema)
            for each in tools
            if isinstance(each, FunctionTool)
        )

    def guard_tools(self, tools: Sequence[Any], context: Any) -> list[Any]:
        self._check(tools)
        if self._is_starting:
            self._is_starting = False
            self._adapter.check_names()
            self._conversation.catch_up(list(self._earlier_calls(context.turn_input)))
        for item in [each for each in self._asked if _answer(context, each) is False]:
            self._asked = [each for each in self._asked if each is not item]
            call = CallEvent(self._adapter.name_of(item.qualified_name), _parsed(item.arguments) or {})
            if self._conversation.question(call):  # the SDK gives the model its own refusal
                self._conversation.refusal(call, False)
        return [self._guarded(each) if _needs_guard(each) else each for each in tools]

    def _earlier_calls(self, items: Sequence[Any]) -> Iterator[EarlierCall]:
        asked = {}
        for item in [each for each in items if isinstance(each, dict)]:
            if item.get("type") == "function_call" and not item["name"].startswith("transfer_to_"):
                asked[item["call_id"]] = item
            elif item.get("type") == "function_call_output" and (call := asked.get(item["call_id"])):
                name = self._adapter.name_of(".".join(filter(None, [call.get("namespace"), call["name"]])))
                looks_refused = item["output"] == _REJECTED or reads_as_refusal(name, item["output"])
                yield EarlierCall(
                    CallEvent(name, _parsed(call["arguments"]) or {}), looks_refused, item["output"]
                )

    def _guarded(self, tool: Any) -> Any:
        name, guarded = _name_of(tool), copy.copy(tool)

        async def needs_approval(context: Any, args: dict[str, Any], call_id: str) -> bool:
            own = await evaluate_function_tool_approval(tool, context, json.dumps(args), call_id)
            return own.outcome != "invoke" or bool(self._conversation.question(CallEvent(name, args)))

        async def invoke(context: Any, arguments: str) -> Any:
            return await tool.on_invoke_tool(context, arguments)

        async def decide(data: Any) -> Any:
            refusal = await self._refusal(tool, name, data)
            output = ToolGuardrailFunctionOutput
            return output.reject_content(refusal) if refusal else output.allow()

        def see(data: Any) -> Any:
            self._conversation.seen(CallEvent(name, _parsed(data.context.tool_arguments) or {}), data.output)
            return ToolGuardrailFunctionOutput.allow()

        if callable(tool.needs_approval) or (not tool.needs_approval and self._adapter.may_ask(name)):
            # Under its own invoker, the SDK pauses for every call whose arguments its validation changes.
            guarded.needs_approval, guarded.on_invoke_tool = needs_approval, invoke
        guarded.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), _Guardrail(decide, "leakset")]
        guarded.tool_output_guardrails = [
            ToolOutputGuardrail(see, "leakset"),
            *(tool.tool_output_guardrails or ()),
        ]
        return guarded

    async def _refusal(self, tool: Any, name: str, data: Any) -> str | None:
        context = data.context
        if (args := _parsed(context.tool_arguments)) is None:
            return f"{name} was refused, because its arguments are not a JSON object"
        # The SDK looks at this again before a call, but only on the agent's own tools, and not on a copy.
        if not await evaluate_needs_approval_setting(tool.is_enabled, context, data.agent):
            return f"{name} was refused, because it has been switched off"
        item = ToolApprovalItem(
            data.agent,
            context.tool_call,
            tool_name=tool.name,
            tool_namespace=context.tool_namespace,
            tool_lookup_key=get_function_tool_lookup_key_for_tool(tool),
        )
        execution = getattr(context.run_config, "tool_execution", None)
        if execution and execution.pre_approval_tool_input_guardrails:
            invocation = context._tool_invocations.get(context.tool_call_id)
            if invocation and not invocation.executed:
                return None  # it is about to pause, and guardrails are run again afterwards
        return self._conversation.refusal(CallEvent(name, args), _answer(context, item) is True or None)


def is_guarding() -> bool:
    return _RUN.get() is not None


class _Guardrail(ToolInputGuardrail):  # type: ignore[misc]
    """Tells a tool that already has the guard."""


def _needs_guard(tool: Any) -> bool:
    return isinstance(tool, FunctionTool) and not any(
        isinstance(each, _Guardrail) for each in tool.tool_input_guardrails or ()
    )


def _wrap_classes(kind: Any) -> None:
    """A subclass may add tools of its own."""
    original = vars(kind).get("get_all_tools")
    if original and not hasattr(original, "_leakset"):

        @functools.wraps(original)
        async def get_all_tools(agent: Any, run_context: Any) -> Any:
            tools, run = await original(agent, run_context), _RUN.get()
            return run.guard_tools(tools, run_context) if run else tools

        vars(get_all_tools)["_leakset"] = True
        kind.get_all_tools = get_all_tools
    for each in kind.__subclasses__():
        _wrap_classes(each)


def _target(handoff: Any) -> Any:
    reference = getattr(handoff, "_agent_ref", None)
    return handoff if isinstance(handoff, AgentBase) else reference() if reference else None


def _name_of(tool: Any) -> str:
    """`server.tool` for an MCP server's, unless the server has only a name like "stdio: npx" that the SDK made up."""
    if not (binding := tool._mcp_tool_binding):
        return str(tool.qualified_name)
    return str(binding[1] if ": " in binding[0] else f"{binding[0]}.{binding[1]}")


def _answer(context: Any, item: Any) -> Any:
    """True or False if a person has answered for this call, and otherwise None."""
    return context.get_approval_status(
        item.tool_name or "", item.call_id, tool_namespace=item.tool_namespace, existing_pending=item
    )


def _parsed(arguments: str | None) -> dict[str, Any] | None:
    try:
        args = json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return None
    return args if isinstance(args, dict) else None
