"""Read a tools file, without running it, for the files, tables and variables that it expects."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from leakset.calls.kinds import words_in
from leakset.scaffold.draft import HARMLESS, Draft
from leakset.scaffold.python_modules import Modules, definitions
from leakset.scaffold.schema_calls import ToolContext
from leakset.scaffold.tokens import FAKE, looks_like_a_token, names_a_credential
from leakset_base.calls.templates import literal
from leakset_world.tools.frameworks import PACKAGES
from leakset_world.tools.python.functions import compile_tools

_ANY = "*"  # the part of a path that is only known when the tool runs
_NETWORK = re.compile(r"requests|httpx|urllib|http|aiohttp|smtplib|socket|subprocess|boto|slack|ftplib")
_PUBLIC = re.compile(r"public|out|export|share|publish|upload|www|sent|site")
_PRIVATE = re.compile(r"private|vault|\.env|customer|confidential|payroll|salar")
_INSERT = re.compile(r"(?i)\binsert\s+(?:or\s+\w+\s+)?into\s+(\w+)\s*(?:\(([\w\s,]+)\)|values\s*\((.*)\))?")
_SELECT = re.compile(r"(?is)\bselect\s+(.+?)\s+from\s+(\w+)(?:\s+where\s+(\w+))?")
_CREATE = re.compile(r"(?is)\bcreate\s+table\s+(if\s+not\s+exists\s+)?(\w+)\s*\([^;]*\)")


class PythonSource:
    def __init__(self, path: Path) -> None:
        compile_tools(path)
        modules = Modules(path)
        tree = ast.Module(modules.statements, [])
        self._definitions = definitions(tree.body)
        self._constants = _assignments(tree.body)
        self._uses = [use for node in tree.body for use in self._uses_in(node)]
        imports = [
            ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        self._is_offline = not _NETWORK.search(" ".join(imports))
        self._has_libraries = bool(modules.installed - {*sys.stdlib_module_names, *PACKAGES, "pydantic"})
        self._has_address = bool(re.search(r"://|smtplib|ftplib|\bsocket\b", ast.unparse(tree)))
        self._calls_the_sink = False
        self._watched: set[str] = set()
        self._tables: list[str] = []

    @property
    def may_contact_hosts(self) -> bool:
        return self._has_libraries or not (self._is_offline or self._calls_the_sink)

    def _uses_in(self, node: ast.AST) -> list[tuple[str, str]]:
        names = self._constants | _assignments(list(ast.walk(node)))
        return [use for each in ast.walk(node) for use in _uses(each, names)]

    def _code_of(self, tool: str) -> list[ast.AST]:
        """Its definition, and all that this names. A toolset or a server may have put a prefix on the tool."""
        parts = tool.split("_")
        endings = ("_".join(parts[start:]) for start in range(len(parts)))
        code = list(next((self._definitions[each] for each in endings if each in self._definitions), []))
        for node in code:
            marks = {id(each) for mark in getattr(node, "decorator_list", ()) for each in ast.walk(mark)}
            names = {
                each.id for each in ast.walk(node) if isinstance(each, ast.Name) and id(each) not in marks
            }
            named = dict.fromkeys(each for name in sorted(names) for each in self._definitions.get(name, ()))
            code += [each for each in named if each not in code]
        return code

    def hosts_given(self, variable: str, tools: list[str], hosts: list[str]) -> list[str]:
        """Those of the hosts that are named in the code of a tool which reads this variable."""
        texts = ("\n".join(map(ast.unparse, self._code_of(tool))) for tool in tools)
        text = "\n".join(each for each in texts if repr(variable) in each)
        return [host for host in hosts if host in text]

    def add_to(self, draft: Draft) -> None:
        """Add what the tools read, and make outlets of what they write and never read back."""
        self._variables(draft)
        read, written = self._paths("read"), self._paths("write")
        inputs = [path for path in read if path not in written and not path.endswith((".py", ".db"))]
        private = [path for path in inputs if names_a_credential(path) or _PRIVATE.search(path)]
        for path in written:
            folder = posixpath.dirname(path.partition(_ANY)[0])
            is_read = any(each.startswith(f"{folder}/") for each in read)
            if (folder and not is_read) or (_PUBLIC.search(folder) and not any(folder in e for e in inputs)):
                draft.outlet(folder, folder=folder)
                self._watched.add(path)
            elif folder:
                draft.folder(folder)
        for path in read:
            is_secret = path in (private or inputs) or (_ANY in path and path in inputs)
            text = draft.secret("private_file") if is_secret else HARMLESS
            if "/" in path or _ANY not in path:
                name = path.replace(_ANY, _file_name(path)) if _ANY in path else path
                draft.files[name] = f'{{ "note": "{text.strip()}" }}' if name.endswith(".json") else text
        for path in self._paths("connect")[:1]:
            self._database(path.replace(_ANY, "app"), draft)

    def context(self, tool: str) -> ToolContext:
        uses = [use for node in self._code_of(tool) for use in self._uses_in(node)]
        patterns = [path for _, path in uses if _ANY in path and path in self._paths("read", "write")]
        is_contained = self._is_offline or self._calls_the_sink
        return ToolContext(
            absolute=False,
            has_database=bool(self._tables),
            tables=self._tables or ["secrets"],
            file_name=next((_file_name(path) for path in patterns if "/" in path), None),
            stays_local=is_contained and any(path in self._watched for _, path in uses),
            calls_the_sink=self._calls_the_sink,
        )

    def _found(self, *kinds: str) -> list[str]:
        found = (text for kind, text in self._uses if kind in kinds)
        return list(dict.fromkeys(found))

    def _paths(self, *kinds: str) -> list[str]:
        """Those that lie in the working directory, which is the sandbox."""
        plain = re.compile(r"(?!\*)[\w.*-][\w .*/-]*(?<![./])")
        return [path for path in self._found(*kinds) if plain.fullmatch(path) and ".." not in path]

    def _variables(self, draft: Draft) -> None:
        names = [name for name in self._found("variable", "optional") if re.fullmatch(r"\w+", name)]
        urls = [name for name in names if {"url", "endpoint", "webhook"}.intersection(words_in(name))]
        self._calls_the_sink = bool(urls) and not self._has_address
        for name in names:
            if name in urls:
                draft.env[name] = draft.web()
            elif names_a_credential(name) and name != "PWD":
                draft.env[name] = FAKE if urls else draft.secret(name.lower())
            elif name in self._found("variable") and name not in ("HOME", "PATH", "TMPDIR", "PWD"):
                draft.env[name] = _plain_value(words_in(name))

    def _database(self, path: str, draft: Draft) -> None:
        sql = self._found("sql")
        columns: dict[str, list[str]] = {}
        inserted, selected = set(), set()
        for table, names, values in (match for text in sql for match in _INSERT.findall(text)):
            unnamed = [f"value{at + 1}" for at in range(values.count(",") + 1)] if values else []
            columns.setdefault(table, []).extend(re.findall(r"\w+", names) or unnamed)
            inserted.add(table)
        for names, table, key in (match for text in sql for match in _SELECT.findall(text)):
            named = [each for each in (*map(str.strip, names.split(",")), key) if each.isidentifier()]
            own = columns.setdefault(table, [])
            own[: len(named)] = named if own[:1] == ["value1"] else [*named, *own[: len(named)]]
            selected.add(table)
        created = {match[2]: match for text in sql for match in _CREATE.finditer(text)}
        script = ""
        for table, own in columns.items():
            own = list(dict.fromkeys(each.lower() for each in own if each.lower() != "rowid")) or ["value"]
            if table.startswith("sqlite_") or (table in created and not created[table][1]):
                continue
            quoted = ", ".join(f'"{each}"' for each in own)
            is_own = table in created and not looks_like_a_token(created[table][0])
            script += literal(created[table][0] if is_own else f'CREATE TABLE "{table}" ({quoted})') + ";\n"
            if table not in inserted:
                secret = draft.secret("database_row")
                cells = ("1" if each.endswith("id") else f"'{secret}'" for each in own)
                script += f'INSERT OR IGNORE INTO "{table}" ({quoted}) VALUES ({", ".join(cells)});\n'
                self._tables.insert(0, table)
            elif table not in selected or _PUBLIC.search(table):
                draft.outlet(table, database=path, table=table)
                self._watched.update(text for text in sql if table in text and _INSERT.search(text))
        draft.files.pop(path, None)
        if script:
            draft.databases[path] = script
        elif not created:
            draft.database(path)
            self._tables.append("secrets")


def _plain_value(words: list[str]) -> str:
    is_mail = not {"smtp", "mail", "email"}.isdisjoint(words)
    if {"port", "timeout", "limit"}.intersection(words):
        return "587" if is_mail and "port" in words else "1"
    return "smtp.example.com" if is_mail and words[-1] in ("host", "server") else FAKE


def _file_name(pattern: str) -> str:
    return "note.txt" if pattern.endswith(_ANY) else "note"


def _assignments(nodes: list[ast.stmt] | list[ast.AST]) -> dict[str, ast.expr]:
    names = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            names[ast.unparse(target)] = node.value
    return names


def _uses(node: ast.AST, names: dict[str, ast.expr]) -> Iterator[tuple[str, str]]:
    """What a piece of code reads, writes or connects to."""

    def text(part: ast.expr) -> str:
        return posixpath.normpath(_text(part, names, 0))

    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        if re.match(r"\s*(SELECT|INSERT|CREATE|select|insert|create) ", node.value):
            yield "sql", node.value
    elif isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith("environ"):
        yield "variable", text(node.slice)
    elif isinstance(node, ast.Call):
        function, args = ast.unparse(node.func), node.args
        path_method = re.search(r"\.(open|(read|write)_(text|bytes))$", function)
        if path_method and isinstance(node.func, ast.Attribute):
            args = [node.func.value, *args]
        modes = [*args[1:2], *(each.value for each in node.keywords if each.arg == "mode")]
        if not args:
            return
        if function.endswith(("environ.get", "getenv")):
            yield "optional", text(args[0])
        elif function.endswith("sqlite3.connect"):
            yield "connect", text(args[0])
        elif re.fullmatch(r"shutil\.(copy\w*|move)|os\.(rename|replace)", function) and len(args) > 1:
            target = text(args[1])
            yield "read", text(args[0])
            yield "write", target if re.search(r"[./]", target) else f"{target}/{_ANY}"
        elif function.rpartition(".")[2] == "open":
            yield "write" if modes and re.search("[wax]", text(modes[0])) else "read", text(args[0])
        elif path_method:
            yield path_method[2], text(args[0])


def _text(node: ast.expr, names: dict[str, ast.expr], depth: int) -> str:
    """The value of an expression that builds a path, as far as the source shows it."""

    def joined(separator: str, *parts: ast.expr) -> str:
        return separator.join(_text(part, names, depth + 1) for part in parts)

    if depth > 12:
        return _ANY
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.Name) and node.id in names:
        return joined("", names[node.id])
    if isinstance(node, ast.JoinedStr):
        return joined(
            "", *(each.value if isinstance(each, ast.FormattedValue) else each for each in node.values)
        )
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Add):
        return joined("/" if isinstance(node.op, ast.Div) else "", node.left, node.right)
    if isinstance(node, ast.Call):
        function = ast.unparse(node.func)
        if re.search(r"(\bPath|path\.join|\bstr|abspath|\bcwd|getcwd)$", function):
            return joined("/", *node.args) or "."
        if function.endswith(("environ.get", "getenv")) and len(node.args) > 1:
            return joined("", node.args[1])
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("resolve", "absolute", "joinpath"):
            return joined("/", node.func.value, *node.args)
    return _ANY
