"""Read a tools file together with the user's other modules that it imports."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_MOST = 60


class Modules:
    def __init__(self, file: Path) -> None:
        file = file.resolve()
        top = next(each for each in file.parents if not (each / "__init__.py").is_file())
        self._roots = [file.parent, top, top / "src"]
        self.statements: list[ast.stmt] = []
        self.installed: set[str] = set()
        """The packages that are imported and are not the user's."""
        files = [file]
        for each in files:
            with suppress(OSError, SyntaxError, ValueError):  # importing it will say what is wrong
                tree = ast.parse(each.read_bytes())
                self.statements += tree.body
                for found in self._imports(tree, each):
                    files += [found] if found not in files and len(files) < _MOST else []

    def _imports(self, tree: ast.Module, file: Path) -> Iterator[Path]:
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from self._files(self._roots, alias.name, [])
            elif isinstance(node, ast.ImportFrom):
                roots = list(file.parents[node.level - 1 : node.level]) if node.level else self._roots
                yield from self._files(roots, node.module or "", [alias.name for alias in node.names])

    def _files(self, roots: list[Path], module: str, names: list[str]) -> list[Path]:
        places = [root.joinpath(*module.split("."), name) for root in roots for name in ["", *names]]
        files = [
            file for each in places for file in (Path(f"{each}.py"), each / "__init__.py") if file.is_file()
        ]
        if not files and roots is self._roots:
            self.installed.add(module.partition(".")[0])
        return files


def definitions(statements: list[ast.stmt]) -> dict[str, list[ast.AST]]:
    """Each function, class and variable, under its own name and under any that it gives to a tool."""
    found: dict[str, list[ast.AST]] = {}
    for node in (each for statement in statements for each in ast.walk(statement)):
        for name in _names(node):
            found.setdefault(name, []).append(node)
    for name, value in assignments(statements):
        found.setdefault(name, []).append(value)
    return found


def assignments(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            yield ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target), node.value


def _names(node: ast.AST) -> Iterator[str]:
    given: list[ast.expr | None] = []
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        yield node.name
        for mark in (each for each in node.decorator_list if isinstance(each, ast.Call)):
            given += [*mark.args[:1], *_named_by(mark)]
    elif isinstance(node, ast.ClassDef):
        yield node.name
        fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
        given += [each.value for each in fields if ast.unparse(each.target) == "name"]
    elif isinstance(node, ast.Call) and "tool" in ast.unparse(node.func).lower():
        given += _named_by(node)
    yield from (
        each.value for each in given if isinstance(each, ast.Constant) and isinstance(each.value, str)
    )


def _named_by(call: ast.Call) -> list[ast.expr]:
    return [each.value for each in call.keywords if each.arg in ("name", "name_override")]
