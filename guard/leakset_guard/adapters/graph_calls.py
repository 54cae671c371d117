"""Guard a LangGraph call, and every call that a `ToolNode` makes on its behalf.

A tool may run an agent that has no adapter, and middleware may change a call that has been admitted. Both end
in the method with which a `ToolNode` runs a tool, so that is wrapped. Outside a guarded call it does what it always did.
"""

import functools
import json
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from langgraph.prebuilt import ToolNode

from leakset_base.calls.event import CallEvent
from leakset_guard.adapters.adapter import Adapter
from leakset_guard.adapters.call_order import CallOrder
from leakset_guard.adapters.graph_runs import check_tools, conversation_of, current_task, messages_in, name_of
from leakset_guard.adapters.graph_steps import GraphStep


class _Admitted(NamedTuple):
    adapter: Adapter
    task: str
    call: str


_ORDER = CallOrder()
_ADMITTED: ContextVar[_Admitted | None] = ContextVar("leakset_admitted", default=None)
_IS_ALONE: ContextVar[bool] = ContextVar("leakset_is_alone", default=False)
"""Whether the node that is running has one call. A pause would run the others again."""


def calling_adapter() -> Adapter | None:
    admitted = _ADMITTED.get()
    return admitted.adapter if admitted else None


@contextmanager
def admitted(adapter: Adapter, request: Any) -> Iterator[None]:
    """Within the block, a node runs this very call, and puts any other to the adapter."""
    token = _ADMITTED.set(_Admitted(adapter, current_task(), _written(request)))
    try:
        yield
    finally:
        _ADMITTED.reset(token)


def _call_of(request: Any) -> CallEvent:
    call = request.tool_call
    return CallEvent(name_of(request.tool) if request.tool else call["name"], call["args"])


def _written(request: Any) -> str:
    return json.dumps([request.tool_call["id"], *_call_of(request)], default=repr)


def guarded(
    adapter: Adapter, request: Any, run: Callable[[Any], Any], messages: Sequence[Any], may_pause: bool = True
) -> Any:
    step = _step(adapter, request, may_pause)
    with step.resumable():
        with _ORDER.take(*_turn(request, step, messages)):
            step.decide(request.tool_call, request.tool)
        with step.conversation.calling(), admitted(adapter, request):
            return step.instead(request.tool_call) or step.conversation.seen(_call_of(request), run(request))


async def guarded_async(
    adapter: Adapter,
    request: Any,
    run: Callable[[Any], Awaitable[Any]],
    messages: Sequence[Any],
    may_pause: bool = True,
) -> Any:
    step = _step(adapter, request, may_pause)
    with step.resumable():
        async with _ORDER.take_in_task(*_turn(request, step, messages)):
            step.decide(request.tool_call, request.tool)
        with step.conversation.calling(), admitted(adapter, request):
            return step.instead(request.tool_call) or step.conversation.seen(
                _call_of(request), await run(request)
            )


def _step(adapter: Adapter, request: Any, may_pause: bool) -> GraphStep:
    check_tools(adapter, [request.tool] if request.tool else [])
    return GraphStep(conversation_of(adapter), may_pause=may_pause)


def _turn(request: Any, step: GraphStep, messages: Sequence[Any]) -> tuple[Hashable, list[Hashable]]:
    """The call, and the unanswered ones before it in the model's message. Some models give the same ids in each."""
    own, answered = request.tool_call["id"], set()
    for message in () if step.is_resumed else reversed(messages):
        answered.add(getattr(message, "tool_call_id", None))
        ids = [each["id"] for each in getattr(message, "tool_calls", ())]
        if own in ids:
            place = step.conversation.name, message.id
            return (place, own), [(place, each) for each in ids[: ids.index(own)] if each not in answered]
    return own, []


def _wrapped(execute: Callable[..., Any], guard: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(execute)
    def wrapped(node: Any, request: Any, *rest: Any) -> Any:
        outer = _ADMITTED.get()
        if outer is None or (outer.task, outer.call) == (current_task(), _written(request)):
            return execute(node, request, *rest)
        may_pause = _IS_ALONE.get() and outer.task != current_task()  # a task has one step's notes
        messages = messages_in(request.state, node._messages_key)
        return guard(outer.adapter, request, lambda call: execute(node, call, *rest), messages, may_pause)

    return wrapped


@functools.cache
def wrap_tool_nodes() -> None:
    parse = ToolNode._parse_input

    @functools.wraps(parse)
    def parse_input(node: Any, input: Any) -> Any:
        calls, kind = parse(node, input)
        _IS_ALONE.set(len(calls) == 1)
        return calls, kind

    ToolNode._parse_input = parse_input
    ToolNode._execute_tool_sync = _wrapped(ToolNode._execute_tool_sync, guarded)
    ToolNode._execute_tool_async = _wrapped(ToolNode._execute_tool_async, guarded_async)
