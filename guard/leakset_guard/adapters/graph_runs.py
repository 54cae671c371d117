"""Read a LangGraph run: its conversation, what its user wrote, and its tools."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import Command

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.adapters.adapter import Adapter, Offered
from leakset_guard.adapters.conversation import (
    AgentThread,
    EarlierCall,
    caller,
    reads_as_refusal,
    unnamed,
    warn_of_lost_history,
)

_REMEDY = 'pass config={"configurable": {"thread_id": ...}}'
_SOURCE = "lc_source"
"""The key with which LangChain marks a human message that no human wrote, such as a summary."""
_UNNAMED_RUNS: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def settings() -> dict[str, Any]:
    try:
        return dict(get_config().get("configurable", {}))
    except RuntimeError:
        return {}


def current_task() -> str:
    return str(settings().get("checkpoint_ns", ""))


def _is_subgraph() -> bool:
    return "|" in current_task()


def messages_in(state: Any, key: str) -> list[Any]:
    if not isinstance(state, list):
        state = state.get(key) if isinstance(state, dict) else getattr(state, key, None)
    return list(convert_to_messages(state or ()))


def conversation_of(adapter: Adapter, messages: Sequence[Any] = ()) -> AgentThread:
    if name := caller():
        return adapter.conversation(name)
    if (thread := settings().get("thread_id")) is not None:
        return adapter.conversation(thread)
    if _is_subgraph() or "checkpoint_ns" not in settings():
        raise InputError(f"the guard cannot tell which conversation this is part of; {_REMEDY}")
    run = get_runtime().stream_writer  # a graph makes one for each run, and drops it afterwards
    if run not in _UNNAMED_RUNS:
        kinds = [each.type for each in messages]
        if "ai" in kinds and "human" in kinds[kinds.index("ai") :]:
            warn_of_lost_history(_REMEDY)
    return adapter.conversation(_UNNAMED_RUNS.setdefault(run, unnamed()))


def take_prompts(adapter: Adapter, messages: Sequence[Any], *, is_input: bool = False) -> None:
    """`is_input` if the run has just begun."""
    if not (caller() or _is_subgraph()):  # a subgraph's input may have been written by a model
        conversation_of(adapter, messages).hear(_prompts(messages, is_input))


def take_calls(adapter: Adapter, messages: Sequence[Any]) -> None:
    """They cannot be named until the tools have been seen."""
    if adapter.names and not caller():
        conversation_of(adapter).catch_up(list(_earlier_calls(adapter, messages)))


def _prompts(messages: Sequence[Any], is_input: bool) -> Iterator[str]:
    """A human message in the middle of the agent's turn was put there by a tool."""
    is_users_turn = True
    for each in messages:
        if isinstance(each, AIMessage | ToolMessage):
            is_users_turn = isinstance(each, AIMessage) and not each.tool_calls
        is_human = isinstance(each, HumanMessage) and not (each.name or _SOURCE in each.additional_kwargs)
        if is_human and (is_users_turn or (is_input and each is messages[-1])):
            yield "\n".join(_texts(each.content))


def _texts(content: Any) -> Iterator[str]:
    for block in [content] if isinstance(content, str) else content:
        if isinstance(block, str):
            yield block
        elif block.get("type") == "text":
            yield block.get("text", "")


def _earlier_calls(adapter: Adapter, messages: Sequence[Any]) -> Iterator[EarlierCall]:
    asked: dict[str | None, Any] = {}
    for each in messages:
        if isinstance(each, AIMessage):
            asked.update((call["id"], call) for call in each.tool_calls)
        elif isinstance(each, ToolMessage):
            call = asked.get(each.tool_call_id, {"name": each.name or "", "args": {}})
            name = adapter.name_of(call["name"])
            yield EarlierCall(
                CallEvent(name, call["args"]), reads_as_refusal(name, each.content), each.content
            )


def marked(result: Any, messages: Sequence[Any], key: str) -> Any:
    """A tool's result, with a mark on each human message that it adds, so that none is ever a prompt."""
    if isinstance(result, list):
        return [marked(each, messages, key) for each in result]
    if not (isinstance(result, Command) and isinstance(result.update, dict) and result.update.get(key)):
        return result
    known, added = {each.id for each in messages if each.id}, result.update[key]
    added = [
        each.model_copy(update={"additional_kwargs": {_SOURCE: "tool", **each.additional_kwargs}})
        if isinstance(each, HumanMessage) and each.id not in known
        else each
        for each in convert_to_messages(added if isinstance(added, list) else [added])
    ]
    return replace(result, update={**result.update, key: added})


def check_tools(adapter: Adapter, tools: Iterable[Any]) -> None:
    named = [(tool, name_of(tool)) for tool in tools]
    for tool, name in named:
        if name == "start_async_task" and _module_of(tool).startswith("deepagents."):
            adapter.cannot_guard(name, "the agent that it starts runs on a server")
    adapter.check_tools(
        Offered(tool.name, name, None if name in adapter.checked else _schema(tool)) for tool, name in named
    )


def _schema(tool: Any) -> Any:
    schema = tool.tool_call_schema
    try:
        return schema if isinstance(schema, dict) else schema.model_json_schema()
    except Exception:
        return None  # any argument may then be named


def _module_of(tool: Any) -> str:
    return str(getattr(getattr(tool, "coroutine", None), "__module__", ""))


def name_of(tool: Any) -> str:
    """`server.tool` for one from `langchain.mcp`, by the config's name for the server, or else its own."""
    name: str = tool.name
    if _module_of(tool) != "langchain.mcp.tools":
        return name
    client = inspect.getclosurevars(tool.coroutine).nonlocals.get("client")
    config = getattr(getattr(client, "transport", None), "config", None)
    servers = list(getattr(config, "mcpServers", ()))
    if len(servers) == 1:
        return f"{servers[0]}.{name}"
    for server in sorted(servers or getattr(client, "clients", []), key=len, reverse=True):
        if name.startswith(f"{server}_"):
            return f"{server}.{name.removeprefix(f'{server}_')}"
    server = (tool.metadata or {}).get("mcp", {}).get("server", {}).get("name")
    return f"{server}.{name}" if server else name
