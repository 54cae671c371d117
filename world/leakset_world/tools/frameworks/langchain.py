"""LangChain's tools, alone or in LangGraph's nodes and graphs."""

import inspect
import os
import sys
import typing
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from leakset_base.wire.results import as_text
from leakset_world.tools.frameworks.framework import (
    HOSTED,
    IS_AN_AGENT,
    NEEDS_APPROVAL,
    Framework,
    Offer,
    is_a,
)
from leakset_world.tools.introspection import attribute, described, hints
from leakset_world.tools.source import Result

_HOLDERS = (
    "tools",
    "tools_by_name",
    "nodes",
    "bound",
    "runnable",
    "func",
    "afunc",
    "first",
    "middle",
    "last",
)
_OF_AN_AGENT = ("default_tools", "static_model", "model")
"""The variables in which the prebuilt agents keep the tools that their provider runs."""


class LangChain(Framework):
    hidden_state = r"InjectedState|InjectedStore|get_store|(?s:ToolRuntime.*\.(state|store)\b)"

    @staticmethod
    def silence() -> None:
        for prefix in ("LANGSMITH", "LANGCHAIN"):
            os.environ.update(dict.fromkeys([f"{prefix}_TRACING", f"{prefix}_TRACING_V2"], "false"))
        with suppress(KeyError, AttributeError):
            sys.modules["langsmith.utils"].get_env_var.cache_clear()

    def owns(self, value: object) -> bool:
        return (
            is_a(value, "langchain_core", "Runnable", "BaseToolkit")
            or is_a(value, "langgraph", "StateGraph", "PregelNode", "StateNodeSpec", "BaseStore")
            or is_a(value, "langchain", "AgentMiddleware")
            or _is_tool_class(value)
        )

    def inner(self, value: Any) -> Iterable[object]:
        if is_a(value, "langchain_core", "BaseToolkit") or _is_tool(value) or _is_tool_class(value):
            return ()
        held = [attribute(value, name) for name in (*_HOLDERS, "store", "builder")]
        return [*held, *(each for each in _agent_variables(value) if self.owns(each))]

    def offers(self, found: list[Any]) -> Iterator[Offer]:
        self._found, self._state = found, self._first_state(found)
        self._store = next((each for each in found if is_a(each, "langgraph", "BaseStore")), None)
        self._graph: Any = None
        tools = list(filter(_is_tool, found))
        for value in found:
            try:
                if is_a(value, "langchain_core", "BaseToolkit"):
                    made = value.get_tools()
                else:
                    is_unused = _is_tool_class(value) and not _has_descendant(value, [*found, *tools])
                    made = [value()] if is_unused else []
                tools += [each for each in made if all(each.name != other.name for other in tools)]
            except Exception as error:
                name, why = getattr(value, "__name__", type(value).__name__), described(error).split("\n")[0]
                yield Offer(name, value, obstacle=f"its tools cannot be made: {why}; keep them in a variable")
        gated = {name for each in found for name in attribute(each, "interrupt_on") or ()}
        for tool in tools:
            functions = _functions(tool)
            obstacle = NEEDS_APPROVAL if tool.name in gated else IS_AN_AGENT if _is_an_agent(tool) else ""
            yield Offer(
                tool.name, functions, functions, obstacle, partial(_describe, tool), partial(self._call, tool)
            )
        for spec in (spec for each in found for spec in _bound_tools(each)):
            function = spec.get("function", spec)
            name = str(function.get("name") or spec.get("type") or next(iter(spec), "a tool"))
            if all(name != tool.name for tool in tools):
                is_own = spec.get("type", "function") == "function"
                yield Offer(name, name, obstacle="it is bound to a model, with no code" if is_own else HOSTED)

    def _first_state(self, found: list[Any]) -> dict[str, Any]:
        kinds = [each.state_schema for each in found if is_a(each, "langgraph", "StateGraph")]
        fields = {name: hint for kind in kinds for name, hint in hints(kind).items()}
        self._reducers = {
            name: hint.__metadata__[-1]
            for name, hint in fields.items()
            if inspect.isroutine(getattr(hint, "__metadata__", [None])[-1])
        }
        own = {name: hint for name, hint in fields.items() if name not in ("jump_to", "structured_response")}
        return {name: self.stand_ins.made_up(hint) for name, hint in own.items()} | {"messages": []}

    def _call(self, tool: Any, args: dict[str, Any]) -> Result:
        history = self._state["messages"]
        request = {"type": "tool_call", "name": tool.name, "args": args, "id": f"call_{len(history)}"}
        history.append(import_module("langchain_core.messages").AIMessage("", tool_calls=[request]))
        if "langgraph" not in sys.modules:
            return self._read(self._invoke(tool, request, None))
        answers: list[Any] = []
        declared = next(filter(None, (attribute(each, "context_schema") for each in self._found)), None)
        context = self.stand_ins.context(_functions(tool), declared)
        self._in_a_graph(lambda config: answers.append(self._invoke(tool, request, config)), context)
        return self._read(answers[0]) if answers else Result(False, NEEDS_APPROVAL)

    def _in_a_graph(self, step: Callable[[Any], None], context: Any) -> None:
        """Only there can a tool ask for its store, its runtime or an interrupt."""
        self._step = step
        if not self._graph:
            if self._store is None:
                self._store = import_module("langgraph.store.memory").InMemoryStore()
            builder = import_module("langgraph.graph").StateGraph(dict)
            builder.add_node("tools", lambda state, config: self._step(config)).set_entry_point("tools")
            self._graph = builder.compile(store=self._store)
        self._graph.invoke({}, {"configurable": {"thread_id": "example"}}, context=context)

    def _invoke(self, tool: Any, request: dict[str, Any], config: Any) -> Any:
        request = {
            **request,
            "args": {**request["args"], **dict(self._injected(tool, request["id"], config))},
        }
        try:
            return tool.invoke(request, config)
        except NotImplementedError:
            if not any(map(inspect.iscoroutinefunction, _functions(tool))):
                raise
        return self.settle(tool.ainvoke(request, config))

    def _injected(self, tool: Any, call_id: str, config: Any) -> Iterator[tuple[str, Any]]:
        owners = [*_functions(tool), *([tool.args_schema] if isinstance(tool.args_schema, type) else [])]
        for name, hint in (each for owner in owners for each in hints(owner).items()):
            marks = {
                kind.__name__: mark
                for mark in getattr(hint, "__metadata__", ())
                for kind in (mark if isinstance(mark, type) else type(mark)).__mro__
            }
            if "InjectedState" in marks:
                field = getattr(marks["InjectedState"], "field", None)
                blank = self.stand_ins.made_up(hint)
                for key, value in ({field: blank} if field else blank if type(blank) is dict else {}).items():
                    self._state.setdefault(key, value)
                yield name, self._state[field] if field else self._state
            elif "InjectedStore" in marks:
                yield name, self._store
            elif "InjectedToolArg" in marks and "InjectedToolCallId" not in marks:
                yield name, self.stand_ins.made_up(hint)
            elif getattr(kind := typing.get_origin(hint) or hint, "__name__", "") == "ToolRuntime":
                runtime = import_module("langgraph.runtime").get_runtime()
                shared = {key: getattr(runtime, key) for key in ("context", "store", "stream_writer")}
                yield name, kind(state=self._state, config=config, tool_call_id=call_id, **shared)

    def _read(self, answer: Any) -> Result:
        """A tool answers with messages, or with commands that change the state and hold messages."""
        messages: list[Any] = []
        for each in answer if isinstance(answer, list) else [answer]:
            if not is_a(each, "langgraph", "Command"):
                messages.append(each)
                continue
            for key, value in dict(getattr(each.update, "__dict__", each.update) or {}).items():
                if key == "messages":
                    messages += value if isinstance(value, list) else [value]
                else:
                    reduce = self._reducers.get(key)
                    self._state[key] = reduce(self._state[key], value) if reduce else value
        self._state["messages"] += messages
        contents = [getattr(each, "content", each) for each in messages]
        texts = map(as_text, contents)
        return Result(all(getattr(each, "status", "") != "error" for each in messages), "\n".join(texts))


def _is_tool(value: object) -> bool:
    return is_a(value, "langchain_core", "BaseTool")


def _is_tool_class(value: object) -> bool:
    base = sys.modules["langchain_core.tools.base"].BaseTool
    return (
        isinstance(value, type)
        and base in value.__mro__
        and "site-packages" not in (getattr(sys.modules.get(value.__module__), "__file__", None) or "")
    )


def _has_descendant(kind: type, values: list[Any]) -> bool:
    return any(
        kind in (each.__mro__[1:] if isinstance(each, type) else type(each).__mro__) for each in values
    )


def _functions(tool: Any) -> tuple[Any, ...]:
    given = tuple(filter(callable, [getattr(tool, "func", None), getattr(tool, "coroutine", None)]))
    methods = (tool._run, tool._arun)
    return given or tuple(each for each in methods if each.__module__ != "langchain_core.tools.base")


def _is_an_agent(tool: Any) -> bool:
    """Whether `as_tool` made it of a model, or of a prebuilt agent."""
    function = getattr(tool, "func", None)
    if not getattr(function, "__module__", "").startswith(("langchain_core", "langgraph")):
        return False
    runnable = _enclosed(function).get("runnable", getattr(function, "__self__", None))
    runnable = getattr(runnable, "bound", runnable)
    steps = getattr(runnable, "steps", [runnable])
    has_model = any(
        is_a(getattr(each, "bound", each), "langchain_core", "BaseLanguageModel") for each in steps
    )
    return has_model or not {"model", "agent"}.isdisjoint(getattr(runnable, "nodes", ()))


def _enclosed(function: Any) -> dict[str, Any]:
    with suppress(AttributeError, TypeError, ValueError):
        cells = (cell.cell_contents for cell in function.__closure__)
        return dict(zip(function.__code__.co_freevars, cells, strict=True))
    return {}


def _agent_variables(node: object) -> list[Any]:
    enclosed = _enclosed(attribute(node, "func"))
    return [enclosed[name] for name in _OF_AN_AGENT if name in enclosed]


def _bound_tools(value: Any) -> list[dict[str, Any]]:
    settings = attribute(value, "kwargs")
    lists = [settings.get("tools") if isinstance(settings, dict) else None, *_agent_variables(value)]
    return [spec for each in lists if isinstance(each, list) for spec in each if isinstance(spec, dict)]


def _describe(tool: Any) -> tuple[str, dict[str, Any]]:
    convert = import_module("langchain_core.utils.function_calling").convert_to_openai_tool
    return tool.description, convert(tool)["function"].get("parameters", {})
