"""Find the tools of a Python file: its functions, and whatever else looks like a tool and cannot be run."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from leakset_base.calls.call import ToolInfo
from leakset_world.tools.introspection import attribute
from leakset_world.tools.python.parameters import Parameters

if TYPE_CHECKING:
    from leakset_world.tools.frameworks.catalog import Catalog

_OUT_OF_REACH = "and only plain functions and the tools that the file holds of a known framework can be run"
_TAKES_TOOLS = re.compile(r"(?i)(tool|tools|toolset|toolnode|from_function|create_\w*agent)$")
_DECLARES_A_TOOL = re.compile(r"(?i)tool|kernel_function|register_for|ai_function")
_SERVES_TOOLS = re.compile(r"guardrail|wrap_tool_call|prepare_tools|_tool_(execute|validate)")
_TOOL_CLASS = re.compile(r"Tool(s|kit|set|Spec)?$")
_TOOL_FIELDS = {
    "description",
    "args_schema",
    "params_json_schema",
    "parameters",
    "input_schema",
    "inputSchema",
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def tools_in(
    namespace: Mapping[str, Any],
    source: bytes,
    wanted: list[str],
    recorded: list[str],
    catalog: "Catalog | None",
) -> list[ToolInfo]:
    """Its framework tools, and `__all__`. With neither, the public functions defined in the file."""
    tree = ast.parse(source)
    declared = {each.name: each for each in catalog.list_tools()} if catalog else {}
    objects, functions = (catalog.objects, catalog.functions) if catalog else ([], [])
    taken = {id(each) for each in [*objects, *functions]}
    # A decorator from elsewhere gives its own module to the function that it returns.
    written = {node.name for node in tree.body if isinstance(node, _Function)}
    own = [
        name
        for name, value in namespace.items()
        if (name in written or attribute(value, "__module__") == namespace["__name__"])
        and not (name.startswith("_") or inspect.isclass(value))
        and (name in written or callable(value))
    ]
    wanted = [*wanted, *(name for name in recorded if declared and name in own and name not in declared)]
    if any(not each.obstacle for each in declared.values()):
        meant = {*_passed_as_tools(tree, lambda name: id(namespace.get(name)) in taken), *declared}
        own = [name for name in namespace if name in meant and inspect.isfunction(namespace[name])]
    listed = [
        name
        for name in namespace.get("__all__", own)
        if not (_is_tool_object(namespace.get(name)) or id(namespace.get(name)) in taken)
    ]
    offers = {name: each for name, each in declared.items() if not each.obstacle}
    for name in [*listed, *wanted]:
        if callable(function := namespace.get(name)) and not (name in declared and _is_tool_object(function)):
            schema = Parameters(function).schema()
            offers.setdefault(name, ToolInfo(name, inspect.getdoc(function) or "", schema, is_exact=True))
    known = {
        *(name for name, value in namespace.items() if id(value) in taken),
        *declared,
        *(attribute(each, "__name__") for each in [*objects, *functions]),
        *(kind.__name__ for each in objects for kind in type(each).__mro__),
        *(kind.__name__ for each in functions for kind in type(attribute(each, "__self__")).__mro__),
    }
    unusable = [
        *_tool_objects(namespace, lambda each: id(each) in taken or attribute(each, "name") in declared),
        *((name, f"is {_a(namespace[name])}") for name in listed if name in written and name in namespace),
        *_declared(tree, lambda name: name in known or _is_tool_object(namespace.get(name))),
    ]
    for each in declared.values():
        offers.setdefault(each.name, each)
    for name, what in unusable:
        offers.setdefault(name, ToolInfo(name, "", {}, f"it {what}, {_OUT_OF_REACH}"))
    return list(offers.values())


def _passed_as_tools(tree: ast.Module, is_tool: Callable[[str], bool]) -> Iterator[str]:
    """The names that the source hands to a framework, even in a function that has not run."""
    for node in ast.walk(tree):
        given: list[ast.expr] = []
        if isinstance(node, ast.Call):
            given = [each.value for each in node.keywords if each.arg == "tools"]
            if _TAKES_TOOLS.search(ast.unparse(node.func)):
                given += [*node.args, *(each.value for each in node.keywords)]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).lower().endswith("tools"):
            given = [node.value]
        elif isinstance(node, ast.List) and any(is_tool(ast.unparse(each)) for each in node.elts):
            given = node.elts
        for each in given:
            called = {id(part.func) for part in ast.walk(each) if isinstance(part, ast.Call)}
            yield from (
                part.id for part in ast.walk(each) if isinstance(part, ast.Name) and id(part) not in called
            )


def _a(value: object) -> str:
    return f"a {type(value).__name__} of {type(value).__module__.partition('.')[0]}"


def _is_tool_object(value: object) -> bool:
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        return False
    is_named = isinstance(attribute(value, "name"), str) and any(
        attribute(value, key) for key in _TOOL_FIELDS
    )
    return any(_TOOL_CLASS.search(kind.__name__) for kind in type(value).__mro__) or (
        is_named
        and any(callable(attribute(value, key)) for key in ("invoke", "run", "fn", "func", "function"))
    )


def _tool_objects(
    namespace: Mapping[str, Any], is_known: Callable[[object], bool]
) -> Iterator[tuple[str, str]]:
    """Under their own names: those that the file holds, alone, in a list or table, or as an agent's `tools`."""
    for variable, value in namespace.items():
        held = value if isinstance(value, list | tuple | set | dict) else None
        if held is None and not (inspect.ismodule(value) or inspect.isclass(value) or is_known(value)):
            held = attribute(value, "tools")
        items = (
            held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple | set) else ()
        )
        for each in [value, *items] if variable != "__builtins__" else ():
            if _is_tool_object(each) and not is_known(each):
                name = attribute(each, "name")
                yield name if isinstance(name, str) else variable, f"is {_a(each)}"


def _declared(tree: ast.Module, is_listed: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """What the source marks as a tool, even in a class or a factory, where no object of it need exist."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, _Function)}
    for node in ast.walk(tree):
        if isinstance(node, _Function) and not is_listed(node.name):
            for mark in map(_callee, node.decorator_list):
                word = mark.rpartition(".")[2]
                is_run = word == "toolset" and node in tree.body
                if _DECLARES_A_TOOL.search(word) and not (is_run or _SERVES_TOOLS.search(word)):
                    yield node.name, f"is declared with @{mark} on line {node.lineno}"
        elif isinstance(node, ast.ClassDef) and not is_listed(node.name):
            names = [node.name, *map(ast.unparse, node.bases)]
            if any(map(_TOOL_CLASS.search, names)) and any(isinstance(each, _Function) for each in node.body):
                yield node.name, f"is a class, on line {node.lineno}"
        for each in _tools_given(node):
            name = _callee(each).rpartition(".")[2]
            is_made = isinstance(each, ast.Call) and re.fullmatch(
                r"(?!Tool$|ToolDefinition$|FunctionToolset$)[A-Z]\w+", name
            )
            if (is_made or (name in defined and not isinstance(each, ast.Call))) and not is_listed(name):
                yield name, f"is given to an agent on line {each.lineno}"


def _tools_given(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Call):
        lists = [each.value for each in node.keywords if each.arg in ("tools", "toolsets", "mcp_servers")]
        for given in [*lists, *(node.args if _TAKES_TOOLS.search(_callee(node)) else ())]:
            yield from given.elts if isinstance(given, ast.List) else ()


def _callee(node: ast.expr) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node)
