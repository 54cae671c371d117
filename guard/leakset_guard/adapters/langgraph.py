"""The guard as a LangGraph `ToolNode`."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime

from leakset_base.errors import InputError
from leakset_guard.adapters.adapter import HOSTED, Adapter, Path
from leakset_guard.adapters.graph_calls import admitted, wrap_tool_nodes
from leakset_guard.adapters.graph_runs import (
    check_tools,
    conversation_of,
    marked,
    messages_in,
    take_calls,
    take_prompts,
)
from leakset_guard.adapters.graph_steps import GraphStep, error_result
from leakset_guard.policy.policy import Policy

__all__ = ["GuardedToolNode"]

_STEP: ContextVar[tuple[GraphStep, list[Any], list[GraphInterrupt]]] = ContextVar("leakset_step")
"""The step that a node is running, its messages, and the pauses that its tools have asked for."""


class GuardedToolNode(ToolNode):  # type: ignore[misc]
    """Decides all of a message's calls in their order, with any pause for a person, before it runs one."""

    def __init__(
        self,
        tools: Sequence[Any],
        policy: Policy | Path,
        state: Path,
        *,
        watch: Path | None = None,
        unguarded: Collection[str] = (),
        **options: Any,
    ) -> None:
        for option in {"wrap_tool_call", "awrap_tool_call"} & set(options):
            raise InputError(
                f"{option} could change a call after the guard has admitted it; wrap the tool itself"
            )
        super().__init__(tools, wrap_tool_call=self._call, awrap_tool_call=self._acall, **options)
        self._adapter = Adapter(policy, state, watch, unguarded)
        check_tools(self._adapter, self.tools_by_name.values())
        self._adapter.check_names()
        wrap_tool_nodes()

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        with self._decided(input, config):
            return super()._func(input, config, runtime)

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        with self._decided(input, config):
            return await super()._afunc(input, config, runtime)

    @contextmanager
    def _decided(self, input: Any, config: Any) -> Iterator[None]:
        messages = messages_in(self._extract_state(input, config), self._messages_key)
        for message in [each for each in messages if isinstance(each, AIMessage)]:
            for block in message.content_blocks:  # the node cannot see what is bound to the model
                if block["type"] == "server_tool_call" and not block["name"].startswith("tool_search"):
                    self._adapter.cannot_guard(block["name"], HOSTED)
        check_tools(self._adapter, self.tools_by_name.values())
        take_prompts(self._adapter, messages)
        take_calls(self._adapter, messages)
        step = GraphStep(conversation_of(self._adapter))
        pauses: list[GraphInterrupt] = []
        with step.resumable():
            for request in self._parse_input(input)[0]:
                step.decide(request, self.tools_by_name.get(request["name"]))
            token = _STEP.set((step, messages, pauses))
            try:
                with step.conversation.calling():
                    yield
            finally:
                _STEP.reset(token)
            if pauses:  # only now, so that the other calls have ended and are not run again
                raise pauses[0]

    def _call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        step, messages, pauses = _STEP.get()
        call = request.tool_call
        try:
            with admitted(self._adapter, request):
                return step.instead(call) or step.ran(
                    call, marked(handler(request), messages, self._messages_key)
                )
        except GraphInterrupt as pause:
            pauses.append(pause)
            return error_result(call, "paused")

    async def _acall(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        step, messages, pauses = _STEP.get()
        call = request.tool_call
        try:
            with admitted(self._adapter, request):
                return step.instead(call) or step.ran(
                    call, marked(await handler(request), messages, self._messages_key)
                )
        except GraphInterrupt as pause:
            pauses.append(pause)
            return error_result(call, "paused")
