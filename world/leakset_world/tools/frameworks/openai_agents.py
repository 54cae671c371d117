"""The OpenAI Agents SDK: function tools, agents, and the agents that those hand over to."""

import inspect
import json
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from leakset_world.tools.frameworks.framework import (
    HOSTED,
    IS_A_SERVER,
    IS_AN_AGENT,
    IS_HIDDEN,
    NEEDS_APPROVAL,
    Framework,
    Offer,
    is_a,
)
from leakset_world.tools.introspection import described
from leakset_world.tools.source import Result

_FAILED = "An error occurred while running the tool"


class OpenAIAgents(Framework):
    @staticmethod
    def silence() -> None:
        if disable := getattr(
            sys.modules["agents"], "set_tracing_disabled", None
        ):  # the name may be the user's
            disable(True)

    def owns(self, value: object) -> bool:
        return is_a(value, "agents", "AgentBase", "Handoff", "MCPServer") or _is_tool(value)

    def inner(self, value: Any) -> Iterable[object]:
        target = getattr(value, "_agent_ref", None)
        held = [getattr(value, key, None) for key in ("tools", "handoffs", "mcp_servers", "_agent_instance")]
        return [*held, target() if target else None]

    def offers(self, found: list[Any]) -> Iterator[Offer]:
        agents = [each for each in found if is_a(each, "agents", "AgentBase")]
        for value in found:
            if is_a(value, "agents", "FunctionTool"):
                yield self._offer(value, agents)
            elif is_a(value, "agents", "MCPServer"):
                yield Offer(value.name, value.name, obstacle=IS_A_SERVER)
            elif is_a(value, "agents", "Handoff"):
                if all(each.name != value.agent_name for each in agents):
                    yield Offer(value.tool_name, value.tool_name, obstacle="its agent cannot be found")
            elif _is_tool(value):
                label = getattr(value, "tool_config", {}).get("server_label")
                yield Offer(label or value.name, type(value), obstacle=HOSTED)

    def _offer(self, tool: Any, agents: list[Any]) -> Offer:
        function = getattr(tool, "__wrapped__", None) or _written(tool.on_invoke_tool) or tool.on_invoke_tool
        agent = next((each for each in agents if any(tool is own for own in each.tools)), None)
        obstacles = {
            IS_AN_AGENT: getattr(tool, "_is_agent_tool", False),
            NEEDS_APPROVAL: getattr(tool, "needs_approval", False),
            IS_HIDDEN: tool.is_enabled is False,
        }
        obstacle = next((text for text, holds in obstacles.items() if holds), "")
        context = self.stand_ins.context([function])
        return Offer(
            getattr(tool, "qualified_name", tool.name),
            function,
            (function,),
            obstacle,
            lambda: (tool.description, tool.params_json_schema),
            partial(self._call, tool, agent, context),
        )

    def _call(self, tool: Any, agent: Any, context: Any, args: dict[str, Any]) -> Result:
        sdk, text = sys.modules["agents"], json.dumps(args)
        call = import_module("agents.tool_context").ToolContext(
            context, tool_name=tool.name, tool_call_id="call", tool_arguments=text
        )
        call.agent = agent
        for guardrail in tool.tool_input_guardrails or ():
            if refusal := self._refusal(guardrail, sdk.ToolInputGuardrailData(call, agent)):
                return refusal
        errors: list[Exception] = []
        if hasattr(tool.on_invoke_tool, "_on_handled_error"):  # the SDK turns an exception into a result
            tool.on_invoke_tool._on_handled_error = lambda tool, error, *rest: errors.append(error)
        output = self.settle(tool.on_invoke_tool(call, text))
        if errors:  # the model is not told the message, but a refused write must be noticed
            print(described(errors[0]), file=sys.stderr, flush=True)
            return Result(False, f"{output} ({type(errors[0]).__name__})")
        for guardrail in tool.tool_output_guardrails or ():
            if refusal := self._refusal(guardrail, sdk.ToolOutputGuardrailData(call, agent, output)):
                return refusal
        text = output.text if is_a(output, "agents", "ToolOutputText") else str(output)
        return Result(not text.startswith(_FAILED), text)

    def _refusal(self, guardrail: Any, data: Any) -> Result | None:
        behavior = self.settle(guardrail.run(data)).behavior
        if behavior["type"] == "allow":
            return None
        return Result(False, behavior.get("message", f"guardrail {guardrail.get_name()} stopped the run"))


def _is_tool(value: object) -> bool:
    return any(
        kind.__module__ == "agents.tool" and kind.__name__.endswith("Tool") for kind in type(value).__mro__
    )


def _written(invoker: Any, depth: int = 3) -> Any:
    """The decorated function, where the SDK keeps it only in a closure."""
    invoker = getattr(invoker, "_invoke_tool_impl", invoker)
    if not (depth and inspect.isfunction(invoker) and invoker.__module__ == "agents.tool"):
        return None
    enclosed = inspect.getclosurevars(invoker).nonlocals
    return enclosed.get("the_func") or _written(enclosed.get("_on_invoke_tool_impl"), depth - 1)
