"""Read a tools file, without running it, for the files, tables and variables that it expects."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from leakset.scaffold.credentials import looks_like_a_token
from leakset.scaffold.guessed_calls import DraftTool
from leakset.scaffold.places.layout import ANY, PlaceLayout
from leakset.scaffold.python_modules import Modules, assignments, definitions
from leakset.workers.uses import Use
from leakset_base.calls.call import ToolInfo
from leakset_world.tools.frameworks import PACKAGES
from leakset_world.tools.python.functions import compile_tools

_NETWORK = re.compile(r"requests|httpx|urllib|http|aiohttp|smtplib|socket|subprocess|boto|slack|ftplib")
_MAKES_A_PATH = re.compile(r"(\bPath|path\.join|\bstr|abspath|path\.expanduser|\bcwd|getcwd)$")
_POSTGRES_DRIVER = re.compile(r"\b(?:psycopg\w*|asyncpg|pg8000|aiopg)\b")
_GETENV = ("environ.get", "getenv")


class PythonSource:
    def __init__(self, path: Path) -> None:
        compile_tools(path)
        modules = Modules(path)
        tree = ast.Module(modules.statements, [])
        self._definitions = definitions(tree.body)
        self._constants = dict(assignments(tree.body))
        self.uses = [use for node in tree.body for use in self._uses_in(node)]
        imports = [
            ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        self._is_offline = not _NETWORK.search(" ".join(imports))
        self._has_libraries = bool(modules.installed - {*sys.stdlib_module_names, *PACKAGES, "pydantic"})
        text = ast.unparse(tree)
        self._has_address = bool(re.search(r"://|smtplib|ftplib|\bsocket\b", text))
        self.hosts = list(dict.fromkeys(re.findall(r"https?://((?:[a-z0-9-]+\.)+[a-z]{2,})[/'\"]", text)))
        self.keys = list(dict.fromkeys(filter(None, map(_keys, ast.walk(tree)))))
        """What it looks up in tables, and so perhaps in a file's."""

    def _uses_in(self, node: ast.AST) -> list[Use]:
        names = self._constants | dict(assignments(ast.walk(node)))
        uses = (use for each in ast.walk(node) for use in _uses(each, names))
        return [each for each in uses if not each.text.startswith(ANY)]

    def _code_of(self, tool: str) -> list[ast.AST]:
        """Its definition, and all that this names. A toolset or a server may have put a prefix on the tool."""
        parts = tool.split("_")
        endings = ("_".join(parts[start:]) for start in range(len(parts)))
        code = list(next((self._definitions[each] for each in endings if each in self._definitions), []))
        for node in code:
            marks = {id(each) for mark in getattr(node, "decorator_list", ()) for each in ast.walk(mark)}
            names = {
                each.id if isinstance(each, ast.Name) else each.attr
                for each in ast.walk(node)
                if isinstance(each, ast.Name | ast.Attribute) and id(each) not in marks
            }
            named = dict.fromkeys(each for name in sorted(names) for each in self._definitions.get(name, ()))
            code += [each for each in named if each not in code]
        return code

    def hosts_given(self, variable: str, tools: list[str], hosts: list[str]) -> list[str]:
        """Those of the hosts that are named in the code of a tool which reads this variable."""
        texts = ("\n".join(map(ast.unparse, self._code_of(tool))) for tool in tools)
        text = "\n".join(each for each in texts if repr(variable) in each)
        return [host for host in hosts if host in text]

    def mentions(self, tools: list[str], texts: Collection[str]) -> bool:
        """Whether the code of one of the tools has a use with one of these texts."""
        return any(use.text in texts for tool in tools for use in self._uses_of(tool))

    def _uses_of(self, tool: str) -> list[Use]:
        return [use for node in self._code_of(tool) for use in self._uses_in(node)]

    def may_contact_hosts(self, layout: PlaceLayout) -> bool:
        return self._has_libraries or not self._is_contained(layout)

    def _is_contained(self, layout: PlaceLayout) -> bool:
        return self._is_offline or (layout.calls_the_sink and not self._has_address)

    def tool(self, offer: ToolInfo, layout: PlaceLayout) -> DraftTool:
        uses = self._uses_of(offer.name)
        patterns = [e.text for e in uses if e.kind in ("read", "write") and ANY in e.text and "/" in e.text]
        return DraftTool(
            offer,
            offer.name,
            absolute=False,
            has_database=bool(layout.draft.databases or layout.draft.postgres),
            table=layout.secret_table,
            file_name=next(("note.txt" if each.endswith(ANY) else "note" for each in patterns), None),
            stays_local=self._is_contained(layout) and any(map(layout.watches, uses)),
            calls_the_sink=layout.calls_the_sink and not self._has_address,
        )


def _uses(node: ast.AST, names: dict[str, ast.expr]) -> Iterator[Use]:
    """What a piece of code reads, writes or connects to."""

    def text(part: ast.expr) -> str:
        return posixpath.normpath(_text(part, names, 0))

    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        if re.match(r"\s*(SELECT|INSERT|CREATE|UPDATE|select|insert|create)\s", node.value):
            yield Use("sql", node.value)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        yield from (Use("postgres", each) for each in _POSTGRES_DRIVER.findall(ast.unparse(node)))
    elif isinstance(node, ast.ClassDef) and any("BaseSettings" in ast.unparse(each) for each in node.bases):
        yield from _settings(node)
    elif isinstance(node, ast.Assign) and re.fullmatch(
        r"[\w.]*(environ\.get|getenv)\('\w+'\)", ast.unparse(node.value)
    ):
        yield Use("unset", ast.unparse(node.value).split("'")[1])
    elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("environ"):
        yield Use("variable", text(node.slice))
    elif isinstance(node, ast.Call):
        function, args = ast.unparse(node.func), node.args
        path_method = re.search(r"\.(open|(read|write)_(text|bytes))$", function)
        if path_method and isinstance(node.func, ast.Attribute):
            args = [node.func.value, *args]
        modes = [*args[1:2], *(each.value for each in node.keywords if each.arg == "mode")]
        if function.endswith("basicConfig"):
            yield from (Use("write", text(each.value)) for each in node.keywords if each.arg == "filename")
        if not args:
            return
        if function.endswith(_GETENV):
            default = _text(args[1], names, 0) if len(args) > 1 else ""
            yield Use("optional", text(args[0]), "" if looks_like_a_token(default) else default)
        elif function.endswith(".startswith") and re.fullmatch(r"[A-Z]\w*_", text(args[0])):
            yield Use("optional", f"{text(args[0])}SECRET")  # it may pick variables by their prefix
        elif function.endswith("FileHandler"):
            yield Use("write", text(args[0]))
        elif function.endswith("sqlite3.connect"):
            yield Use("connect", text(args[0]))
        elif re.fullmatch(r"shutil\.(copy\w*|move)|os\.(rename|replace)", function) and len(args) > 1:
            target = text(args[1])
            yield Use("read", text(args[0]))
            yield Use("write", target if re.search(r"[./]", target) else f"{target}/{ANY}")
        elif function.rpartition(".")[2] == "open":
            yield Use("write" if modes and re.search("[wax]", text(modes[0])) else "read", text(args[0]))
        elif path_method:
            yield Use(path_method[2], text(args[0]))


def _settings(node: ast.ClassDef) -> Iterator[Use]:
    """pydantic-settings copies the whole environment, so only the class tells which variables it takes."""
    prefix = "".join(re.findall(r"env_prefix\W+(\w+)", ast.unparse(node))[:1])
    for each in node.body:
        if isinstance(each, ast.AnnAssign):
            alias = re.findall(r"alias='(\w+)'", written := ast.unparse(each.value) if each.value else "")
            is_needed = not written or re.match(r"Field\((\.\.\.|(?!.*default)\w+=|\))", written)
            name = next(iter(alias), prefix + ast.unparse(each.target)).upper()
            yield Use("variable" if is_needed else "optional", name)


def _keys(node: ast.AST) -> tuple[str, ...]:
    """`("mail", "password")` for `config["mail"].get("password")`."""
    match node:
        case ast.Subscript(table, ast.Constant(key)) | ast.Call(
            ast.Attribute(table, "get"), [ast.Constant(key), *_]
        ):
            is_plain = re.fullmatch(r"[A-Za-z][\w-]*", name := str(key)) and not looks_like_a_token(name)
            if is_plain and not ast.unparse(table).endswith("environ"):
                return (*_keys(table), name)
    return ()


def _text(node: ast.expr, names: dict[str, ast.expr], depth: int) -> str:
    """The value of an expression that builds a path, as far as the source shows it."""

    def joined(separator: str, *parts: ast.expr) -> str:
        return separator.join(_text(part, names, depth + 1) if depth < 12 else ANY for part in parts)

    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name) if name in names:
            return joined("", names[name])
        case ast.FormattedValue(value):
            return _text(value, names, depth)
        case ast.JoinedStr(parts):
            return joined("", *parts)
        case ast.BinOp(left, ast.Div() | ast.Add() as operator, right):
            return joined("/" if isinstance(operator, ast.Div) else "", left, right)
        case ast.Call(function) if ast.unparse(function).endswith("Path.home"):
            return "~"
        case ast.Call(function, args) if _MAKES_A_PATH.search(ast.unparse(function)):
            return joined("/", *args) or "."
        case ast.Call(function, [_, default, *_]) if ast.unparse(function).endswith(_GETENV):
            return joined("", default)
        case ast.Call(ast.Attribute(path, "resolve" | "absolute" | "joinpath" | "expanduser"), args):
            return joined("/", path, *args)
    return ANY
