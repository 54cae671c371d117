"""Loaded by each Python of a trial: notes the variables, files, SQL and ports that its code uses.

It runs on a server's own interpreter, so it needs only the standard library. A line of its notes is a `Use`.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import Any, Callable  # noqa: UP035

_NOTES = os.open(os.environ["LEAKSET_USES"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_STANDARD = (os.path.dirname(os.__file__), "<", __file__)
_INSTALLED = ("-packages/", "/leakset_world/", "/leakset_base/")


def _callers() -> list[tuple[str, str]]:
    frame: Any = sys._getframe()
    found = []
    while frame:
        found.append((frame.f_code.co_filename, frame.f_code.co_name))
        frame = frame.f_back
    return [each for each in found if each[0] != __file__]


def _is_installed(file: str) -> bool:
    return any(part in file for part in _INSTALLED)


def _is_own(file: str) -> bool:
    return not (file.startswith(_STANDARD) or _is_installed(file))


def _note(kind: str, text: str, detail: str, is_own: bool) -> None:
    os.write(_NOTES, json.dumps([kind, text[:5000], detail, is_own]).encode() + b"\n")


def _note_path(kind: str, path: Any) -> None:
    with suppress(TypeError, ValueError, OSError):
        name = os.path.abspath(os.fsdecode(path))
        if name.endswith((".py", ".pyc")) or _is_installed(name) or name.startswith(_STANDARD):
            return
        callers = [file for file, _ in _callers()]
        files = [each for each in callers if _is_installed(each) or _is_own(each)]
        is_inside = name.startswith("/leakset/sandbox/")
        # A library opens what it is told to, but also looks for hidden files of its own.
        is_own = any(map(_is_own, files if is_inside and "/." not in name else files[:1]))
        if (is_inside or is_own) and "importlib" not in "".join(callers[:1]):
            _note(kind, name, "", is_own)


def _note_variable(kind: str, name: str = "") -> None:
    callers = _callers()
    plumbing = ("os.py", "os>", "_collections_abc.py", "_collections_abc>", "posixpath.py", "posixpath>")
    if all(function != "__contains__" for _, function in callers[:1]):
        _note(kind, name, "", _is_own(next((e for e, _ in callers if not e.endswith(plumbing)), "<")))


def _hear(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        _note_path("write" if args[2] & (os.O_WRONLY | os.O_RDWR) else "read", args[0])
    elif event == "os.rename":
        _note_path("write", args[1])
    elif event in ("os.listdir", "os.scandir") and isinstance(args[0], (str, os.PathLike)):
        _note_path("list", args[0])
    elif event == "glob.glob":
        _note_path("read", args[0])
    elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
        _note_path("read", args[0] / args[1])
    elif event == "socket.connect" and str(args[1]).startswith(("('127.", "('localhost")):
        _note("port", str(args[1][1]), "", True)


def _before(owner: Any, name: str, note: Callable[..., None]) -> None:
    real = getattr(owner, name)

    def noted(*args: Any, **options: Any) -> Any:
        if args:
            note(*args)
        return real(*args, **options)

    setattr(owner, name, noted)


def _watch_sqlite() -> None:
    """A trace callback would miss the statements that matter most: those that fail for want of a table."""
    import sqlite3

    real = sqlite3.connect

    def connect(database: Any, *args: Any, **options: Any) -> Any:
        name = os.fsdecode(database)
        path = os.path.abspath(name[5:].partition("?")[0] if name.startswith("file:") else name)
        if "factory" in options or not name or ":memory:" in name:
            return real(database, *args, **options)
        _note_path("connect", path)

        class Cursor(sqlite3.Cursor):
            pass

        class Connection(sqlite3.Connection):
            def cursor(self, factory: Any = Cursor) -> Any:
                return super().cursor(factory)

        for owner in (Cursor, Connection):
            for method in ("execute", "executemany", "executescript"):
                _before(owner, method, lambda _, sql="", *rest: _note("sql", str(sql), path, True))
        return real(database, *args, factory=Connection, **options)

    for module in (sqlite3, sqlite3.dbapi2):
        vars(module)["connect"] = connect


with suppress(ImportError):
    _watch_sqlite()
_before(type(os.environ), "__getitem__", lambda _, name: _note_variable("optional", str(name)))
_before(type(os.environ), "__iter__", lambda _: _note_variable("environment"))
_before(os, "stat", lambda path, *rest: _note_path("stat", path))
for _supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
    _supported.add(os.stat)
sys.addaudithook(_hear)
