"""The guard as middleware for LangChain's `create_agent`."""

import functools
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest

from leakset_guard.adapters.adapter import HOSTED, Adapter, FrameworkGuard
from leakset_guard.adapters.conversation import caller
from leakset_guard.adapters.graph_calls import calling_adapter, guarded, guarded_async, wrap_tool_nodes
from leakset_guard.adapters.graph_runs import check_tools, marked, take_calls, take_prompts

__all__ = ["GuardMiddleware"]

_ASKING: ContextVar[Adapter | None] = ContextVar("leakset_asking", default=None)
"""The adapter whose agent is asking its model."""


class GuardMiddleware(FrameworkGuard, AgentMiddleware):  # type: ignore[misc]
    """Guards the agent's calls, and those of any agent that its tools run."""

    @staticmethod
    @functools.cache
    def _wrap_framework() -> None:
        """Also to see the tools that a sub-agent or later middleware offers a model, for which there is no hook."""
        wrap_tool_nodes()
        make = ModelRequest.__init__

        @functools.wraps(make)
        def checked(request: Any, **fields: Any) -> None:
            make(request, **fields)
            if adapter := _ASKING.get() or calling_adapter():
                _refuse_hosted(adapter, request)

        ModelRequest.__init__ = checked

    def before_agent(self, state: Any, runtime: Any) -> None:
        take_prompts(self._adapter, state["messages"], is_input=True)
        take_calls(self._adapter, state["messages"])  # before a summary replaces them

    async def abefore_agent(self, state: Any, runtime: Any) -> None:
        self.before_agent(state, runtime)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with self._checked(request):
            return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with self._checked(request):
            return await handler(request)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        messages = request.state["messages"]
        return marked(guarded(self._adapter, request, handler, messages), messages, "messages")

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        messages = request.state["messages"]
        return marked(await guarded_async(self._adapter, request, handler, messages), messages, "messages")

    @contextmanager
    def _checked(self, request: Any) -> Iterator[None]:
        _refuse_hosted(self._adapter, request)
        check_tools(self._adapter, [each for each in request.tools if hasattr(each, "tool_call_schema")])
        if not caller():
            self._adapter.check_names()
        take_calls(self._adapter, request.state["messages"])
        token = _ASKING.set(self._adapter)
        try:
            yield
        finally:
            _ASKING.reset(token)


def _refuse_hosted(adapter: Adapter, request: Any) -> None:
    for spec in [each for each in request.tools if isinstance(each, dict)]:
        kind = spec.get("type") or ("function" if "name" in spec else next(iter(spec), "a tool"))
        if kind != "function" and not kind.startswith("tool_search"):
            adapter.cannot_guard(spec.get("server_label") or spec.get("name") or kind, HOSTED)
