"""The project's own interpreter: where it is, and what it needs to see. Nothing here runs it."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from leakset_world.spec.programs import find_program
from leakset_world.spec.world import SourceSpec

if TYPE_CHECKING:
    from leakset_world.spec.reader import Reader


def on_interpreter(spec: SourceSpec, written: str, reader: "Reader") -> SourceSpec:
    program = find_program(written, reader.path.parent)
    if not (program and os.access(program, os.X_OK)):
        fix = 'name an interpreter, such as ".venv/bin/python", by its path from the world file'
        raise reader.error(("python",), f"there is no program {written}; {fix}")
    prefix = Path(program).parent.parent
    projects = list(dict.fromkeys(map(str, _editable_installs(prefix))))
    # The interpreter finds these by itself. They are named here so that isolation shows them.
    shown = ":".join([*projects, *map(str, _base_installation(prefix))])
    return spec._replace(command=(program,), env={"PYTHONPATH": shown}, options={"projects": projects})


def _base_installation(prefix: Path) -> Iterator[Path]:
    """No link leads there from an environment that holds a copy of its interpreter."""
    with suppress(OSError):
        if home := re.search(r"(?m)^home\s*=\s*(/.*\S)", (prefix / "pyvenv.cfg").read_text(errors="replace")):
            yield from (each for each in Path(home[1]).parent.glob("lib*") if each.name in ("lib", "lib64"))


def _editable_installs(prefix: Path) -> Iterator[Path]:
    """The folders outside an environment that it imports from."""
    for site in prefix.glob("lib/python*/site-packages"):
        folders: list[Path] = []
        for file in sorted(site.glob("*.pth")):
            with suppress(OSError):
                lines = map(str.strip, file.read_text(errors="replace").splitlines())
                folders += [site / each for each in lines if each and not each.startswith(("#", "import "))]
        for file in sorted([*site.glob("__editable__*.py"), *site.glob("_editable_impl_*.py")]):
            with suppress(OSError, SyntaxError, ValueError):
                folders += map(_holder, _paths_in(file))
        for folder in (Path(os.path.normpath(each)) for each in folders):
            if os.path.isdir(folder) and prefix not in folder.parents:
                yield folder


def _paths_in(finder: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(finder.read_bytes())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and re.match(r"/\w", node.value):
            yield Path(node.value)


def _holder(module: Path) -> Path:
    return module.parent.parent if module.name == "__init__.py" else module.parent
