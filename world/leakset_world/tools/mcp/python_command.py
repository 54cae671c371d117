"""Recognise a command that only runs a Python script or module."""

import ast
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_PYTHON = re.compile(r"python(3(\.\d+)?)?")
_PLAIN_FLAGS = re.compile(r"-[uBsO]+")


class PythonCommand(NamedTuple):
    interpreter: list[str]
    """With its flags."""
    script: str
    module: str
    args: list[str]
    own: list[str]
    """The installed packages that are the server itself."""

    @property
    def words(self) -> list[str]:
        """All that follows the interpreter's name."""
        return [*self.interpreter[1:], *(["-m", self.module] if self.module else [self.script]), *self.args]


def python_command(argv: Sequence[str], env: Mapping[str, str], cwd: str) -> PythonCommand | None:
    # Forks share their seed for hashes, and a safe path has no first entry to replace.
    if not env.get("PYTHONHASHSEED", "").isdigit() or env.get("PYTHONSAFEPATH") or env.get("PYTHONINSPECT"):
        return None
    try:
        words = _with_interpreter(argv, env)
        if not (words and _PYTHON.fullmatch(os.path.basename(words[0]))):
            return None
        end = next(n for n, word in enumerate(words) if n and not _PLAIN_FLAGS.fullmatch(word))
        interpreter, (first, *rest) = words[:end], words[end:]
        if first == "-m":
            return PythonCommand(interpreter, "", rest[0], rest[1:], [rest[0].partition(".")[0]])
        if first.startswith("-"):
            return None
        return PythonCommand(interpreter, first, "", rest, _entry_packages(os.path.join(cwd, first)))
    except (OSError, ValueError, SyntaxError, IndexError, StopIteration):
        return None


def _with_interpreter(argv: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The command as the kernel would run it, if that takes one program and no wrapper."""
    if not os.path.isabs(argv[0]) or not os.access(argv[0], os.X_OK):
        return []
    if not (line := _first_line(argv[0])):
        return list(argv)
    if line[0] == "/usr/bin/env" and len(line) == 2:
        line = [shutil.which(line[1], path=env.get("PATH")) or ""]
    return [] if len(line) > 2 or _first_line(line[0]) else [*line, *argv]


def _first_line(program: str) -> list[str]:
    with open(program, "rb") as file:
        line = file.readline(256)
    return os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []


def _entry_packages(script: str) -> list[str]:
    """What a console script imports is the server. What any other script imports are libraries."""
    with open(script, "rb") as file:
        tree = ast.parse(file.read())
    if os.path.basename(os.path.dirname(os.path.realpath(script))) != "bin":
        return []
    names = [each.name for node in ast.walk(tree) if isinstance(node, ast.Import) for each in node.names]
    names += [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    return sorted({name.partition(".")[0] for name in names} - sys.stdlib_module_names)
