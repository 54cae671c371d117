"""The guard as middleware for LangChain's `create_agent`."""

import warnings
from collections.abc import Awaitable, Callable, Collection, Hashable
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from leakset_guard.adapters.adapter import HOSTED, Adapter, Path
from leakset_guard.adapters.conversation import caller
from leakset_guard.adapters.graph_runs import check_tools, conversation_of, marked, take_calls, take_prompts
from leakset_guard.adapters.graph_steps import Step
from leakset_guard.adapters.turns import Turns
from leakset_guard.policy.policy import Policy

__all__ = ["GuardMiddleware"]

_TURNS = Turns()


class GuardMiddleware(AgentMiddleware):  # type: ignore[misc]
    """Put it last in `middleware`, where it sees the tools and calls as the others leave them."""

    def __init__(
        self,
        policy: Policy | Path,
        state: Path,
        *,
        watch: Path | None = None,
        unguarded: Collection[str] = (),
    ) -> None:
        super().__init__()
        self._adapter = Adapter(policy, state, watch, unguarded)

    def before_agent(self, state: Any, runtime: Any) -> None:
        take_prompts(self._adapter, state["messages"], is_input=True)
        take_calls(self._adapter, state["messages"])  # before a summary replaces them

    async def abefore_agent(self, state: Any, runtime: Any) -> None:
        self.before_agent(state, runtime)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        self._check(request, handler)
        return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        self._check(request, handler)
        return await handler(request)

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        step = self._step(request, handler)
        with step.resumable():
            with _TURNS.take(*_turn(request, step)):
                step.decide(request.tool_call, request.tool)
            with step.conversation.calling():
                result = step.instead(request.tool_call) or handler(request)
            return marked(result, request.state["messages"], "messages")

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        step = self._step(request, handler)
        with step.resumable():
            async with _TURNS.take_in_task(*_turn(request, step)):
                step.decide(request.tool_call, request.tool)
            with step.conversation.calling():
                result = step.instead(request.tool_call) or await handler(request)
            return marked(result, request.state["messages"], "messages")

    def _check(self, request: Any, handler: object) -> None:
        _warn_unless_last(handler)
        for spec in [each for each in request.tools if isinstance(each, dict)]:
            kind = spec.get("type") or ("function" if "name" in spec else next(iter(spec), "a tool"))
            if kind != "function" and not kind.startswith("tool_search"):
                self._adapter.cannot_guard(spec.get("server_label") or spec.get("name") or kind, HOSTED)
        check_tools(self._adapter, [each for each in request.tools if hasattr(each, "tool_call_schema")])
        if not caller():
            self._adapter.check_names()
        take_calls(self._adapter, request.state["messages"])

    def _step(self, request: Any, handler: object) -> Step:
        _warn_unless_last(handler)
        check_tools(self._adapter, [request.tool] if request.tool else [])
        return Step(conversation_of(self._adapter))


def _turn(request: Any, step: Step) -> tuple[Hashable, list[Hashable]]:
    """The call, and the unanswered ones before it in the model's message. Some models give the same ids in each."""
    own, answered = request.tool_call["id"], set()
    for message in () if step.is_resumed else reversed(request.state["messages"]):
        answered.add(getattr(message, "tool_call_id", None))
        ids = [each["id"] for each in getattr(message, "tool_calls", ())]
        if own in ids:
            place = step.conversation.name, message.id
            return (place, own), [(place, each) for each in ids[: ids.index(own)] if each not in answered]
    return own, []


def _warn_unless_last(handler: object) -> None:
    """These are the functions with which `create_agent` leads from one middleware to the next."""
    if getattr(handler, "__name__", "") in ("call_inner", "inner_handler"):
        warnings.warn("GuardMiddleware does not see what later middleware changes; put it last", stacklevel=2)
