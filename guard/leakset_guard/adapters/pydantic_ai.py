"""The guard as a capability of a Pydantic AI agent.

A tool that raises `ApprovalRequired` itself is admitted before its pause and again after it.
"""

import functools
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pydantic_ai import Agent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, CombinedCapability
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.toolsets import PrefixedToolset, RenamedToolset

from leakset_base.calls.event import CallEvent
from leakset_guard.adapters.adapter import HOSTED, FrameworkGuard, Offered
from leakset_guard.adapters.conversation import (
    AgentThread,
    EarlierCall,
    caller,
    reads_as_refusal,
    warn_of_lost_history,
)

__all__ = ["GuardCapability"]

_CALLING: ContextVar["GuardCapability | None"] = ContextVar("leakset_calling", default=None)
"""The guard of the agent whose tool is running here."""


class GuardCapability(FrameworkGuard, AbstractCapability):  # type: ignore[misc]
    """The run's `conversation_id` is the conversation."""

    @staticmethod
    @functools.cache
    def _wrap_framework() -> None:
        """A run with no guard gets its agent's, which an override replaced, or else that of the tool that began it.

        No hook is called in such a run, so this wraps the method with which every run gathers its capabilities.
        """
        resolve = Agent._resolve_run_capabilities

        @functools.wraps(resolve)
        async def with_guard(agent: Any, ctx: Any, *, base_capability: Any, **options: Any) -> Any:
            if not _guards_in(base_capability, *options["extra_capabilities"]):
                guards = _guards_in(agent.root_capability) or list(filter(None, [_CALLING.get()]))
                base_capability = (
                    CombinedCapability([base_capability, *guards]) if guards else base_capability
                )
            return await resolve(agent, ctx, base_capability=base_capability, **options)

        Agent._resolve_run_capabilities = with_guard

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> Any:
        return CapabilityOrdering(position="innermost")

    def _conversation(self, ctx: Any) -> AgentThread:
        return self._adapter.conversation(caller() or ctx.conversation_id)

    @contextmanager
    def _calling(self, ctx: Any) -> Iterator[None]:
        token = _CALLING.set(self)
        try:
            with self._conversation(ctx).calling():
                yield
        finally:
            _CALLING.reset(token)

    async def before_run(self, ctx: Any) -> None:
        if caller():
            return
        conversation = self._conversation(ctx)
        has_answers = any(each.kind == "response" for each in ctx.messages)
        if has_answers and not any(each.conversation_id for each in ctx.messages) and conversation.is_new():
            warn_of_lost_history("pass conversation_id=")
        conversation.hear(_prompts(ctx))

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        self._take_in(ctx)
        conversation = self._conversation(ctx)
        if ctx.messages and ctx.messages[-1].run_id in (None, ctx.run_id):
            for call, result in self._answered(ctx.messages):
                is_latest = any(result is each for each in ctx.messages[-1].parts)
                if is_latest and _is_denied(result) and conversation.question(call):
                    conversation.refusal(call, False)
        return request_context

    async def prepare_model_request(self, ctx: Any, request_context: Any) -> Any:
        for tool in request_context.model_request_parameters.native_tools:
            if tool.kind != "tool_search":
                self._adapter.cannot_guard(tool.kind, HOSTED)
        return request_context

    async def wrap_tool_execute(
        self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        if ctx.tool_call_approved:  # a run may begin here
            self._take_in(ctx)
        conversation = self._conversation(ctx)
        tool = ctx.tool_manager.tools.get(call.tool_name)
        event = CallEvent(_name_of(tool) if tool else call.tool_name, call.args_as_dict())
        # The pause of an agent that a tool runs would end in that tool, so it files a request instead.
        if not (ctx.tool_call_approved or caller()) and (question := conversation.question(event)):
            raise ApprovalRequired({"question": question})
        if refusal := conversation.refusal(event, ctx.tool_call_approved or None):
            raise ToolFailed(refusal)
        with self._calling(ctx):
            return conversation.seen(event, await handler(args))

    async def wrap_output_process(
        self, ctx: Any, *, output_context: Any, output: Any, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        if not output_context.has_function:
            return await handler(output)
        name = output_context.function_name or "the output function"
        self._adapter.cannot_guard(name, "it makes the run's output", is_fatal=self._adapter.is_named(name))
        with self._calling(ctx):
            return await handler(output)

    def _take_in(self, ctx: Any) -> None:
        tools = {
            name: each for name, each in ctx.tool_manager.tools.items() if each.tool_def.kind != "output"
        }
        for name in [name for name, each in tools.items() if each.tool_def.kind == "external"]:
            self._adapter.cannot_guard(name, "it is run outside the agent")
        self._adapter.check_tools(
            Offered(name, _name_of(each), each.tool_def.parameters_json_schema)
            for name, each in tools.items()
        )
        if caller():
            return
        self._adapter.check_names()
        outputs = ctx.tool_manager.tools.keys() - tools.keys()
        earlier = [
            EarlierCall(
                call, _is_denied(result) or reads_as_refusal(call.tool, result.content), result.content
            )
            for call, result in self._answered(ctx.messages)
            if call.tool not in outputs
        ]
        self._conversation(ctx).catch_up(earlier)

    def _answered(self, messages: Sequence[Any]) -> Iterator[tuple[CallEvent, Any]]:
        asked = {}
        for part in (part for each in messages for part in each.parts):
            if part.part_kind == "tool-call":
                asked[part.tool_call_id] = part
            elif part.part_kind in ("tool-return", "retry-prompt") and part.tool_name:
                args = asked[part.tool_call_id].args_as_dict() if part.tool_call_id in asked else {}
                yield CallEvent(self._adapter.name_of(part.tool_name), args), part


def _guards_in(*capabilities: Any) -> list[GuardCapability]:
    found: list[Any] = []
    for each in capabilities:
        each.apply(found.append)
    for each in found:
        if hasattr(each, "wrapped"):  # a wrapper shows itself in place of what it holds
            found.append(each.wrapped)
    return list({id(each): each for each in found if isinstance(each, GuardCapability)}.values())


def _is_denied(result: Any) -> bool:
    return getattr(result, "outcome", None) == "denied"


def _prompts(ctx: Any) -> Iterator[str]:
    """The run's own prompt. Older user parts may be summaries, or what a tool returned as content."""
    contents = [ctx.prompt]
    if ctx.prompt is None and ctx.messages and (last := ctx.messages[-1]).run_id is None:
        is_plain = all(each.part_kind in ("user-prompt", "system-prompt") for each in last.parts)
        contents = [each.content for each in last.parts if is_plain and each.part_kind == "user-prompt"]
    for content in filter(None, contents):
        for item in [content] if isinstance(content, str) else content:
            if isinstance(item, str):
                yield item
            elif getattr(item, "kind", "") == "text-content":
                yield item.content


def _name_of(tool: Any) -> str:
    """`server.tool` for an MCP server's, by the toolset's id or else the server's own name, with no prefix."""
    shown: str = tool.tool_def.name
    toolset, name = tool.toolset, shown
    while True:
        if isinstance(toolset, PrefixedToolset):
            name = name.removeprefix(f"{toolset.prefix}_")
        elif isinstance(toolset, RenamedToolset):
            name = toolset.name_map.get(name, name)
        if inner := getattr(toolset, "wrapped", None) or getattr(toolset, "_toolset", None):
            toolset = inner
        elif hasattr(tool, "source_tool"):
            tool = tool.source_tool
            toolset, name = tool.toolset, tool.tool_def.name
        else:
            break
    if not any(kind.__name__ == "MCPToolset" for kind in type(toolset).__mro__):  # its module needs fastmcp
        return shown
    server = toolset.id or getattr(getattr(toolset, "server_info", None), "name", None)
    return f"{server}.{name}" if server else shown
