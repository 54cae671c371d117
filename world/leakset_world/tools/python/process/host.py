"""The process that forks a child for each session of Python tools, and never runs a tool itself.

It imports the installed packages that earlier children needed, so that a heavy import is paid once.
"""

import gc
import importlib
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from leakset_base.channel import Channel
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.processes import adopt_orphans, end_descendants, set_environment
from leakset_world.tools.frameworks import PACKAGES
from leakset_world.tools.python.functions import PythonTools, is_local
from leakset_world.tools.python.side_effects import SideEffects


def main(incoming: int, outgoing: int) -> NoReturn:
    """For a host that is no copy of the worker."""
    channel = Channel(incoming, outgoing)
    try:
        setup = channel.request()
        channel.answer("ready")
        host(channel, PythonTools(setup, SideEffects(setup.effects), has_own_process=True))
    except EOFError:
        os._exit(0)


def host(channel: Channel, tools: PythonTools) -> NoReturn:
    root, environment, installed = channel.request()
    importlib.import_module("leakset_world.tools.python.late_work.background").CLOCK.install()
    sys.path[:0] = tools.setup.roots
    roots = tools.own_folders
    installed += _frameworks_imported(Path(tools.setup.file), roots)
    adopt_orphans()
    while True:
        os.chdir(root)
        set_environment(environment)
        _warm_up(installed, roots)
        if not (child := os.fork()):
            _serve(channel, tools, roots)
        status = os.waitpid(child, 0)[1]
        end_descendants(child)
        channel.answer(["exit", os.waitstatus_to_exitcode(status)])
        root, environment, installed = channel.request()


def _frameworks_imported(file: Path, roots: list[Path]) -> list[str]:
    """The modules of frameworks that a file is sure to import, unless it has its own of that name."""
    names = re.findall(r"(?m)^(?:from|import) ((\w+)[\w.]*)", file.read_text(errors="replace"))
    return [
        name
        for name, top in names
        if top in PACKAGES
        and not any((root / each).exists() for root in roots for each in (top, f"{top}.py"))
    ]


def _warm_up(modules: list[str], roots: list[Path]) -> None:
    for name in modules:
        with suppress(Exception):  # the child imports it again, and reports what goes wrong
            importlib.import_module(name)
    if modules:
        for name in [name for name in sys.modules if is_local(name, roots)]:
            del sys.modules[name]
    gc.freeze()


def _serve(channel: Channel, tools: PythonTools, roots: list[Path]) -> NoReturn:
    os.setpgid(0, 0)
    adopt_orphans()
    before, me = len(sys.modules), os.getpid()
    try:
        method = ""
        while method != "end":
            method, args = channel.request()
            try:
                reply = ["value", getattr(tools, method)(*args)]
            except (InputError, CannotCheckError) as error:
                reply = ["input" if isinstance(error, InputError) else "fault", str(error)]
            except Exception:
                import traceback

                reply = ["bug", traceback.format_exc()]
            if method == "variables":
                reply[1] = hash(repr(reply[1]))
            if os.getpid() != me:
                break  # a tool forked, and its child came back here
            if method == "end":
                reply[1] = [name for name in list(sys.modules)[before:] if not is_local(name, roots)]
            channel.answer(reply)
    finally:
        os._exit(0)
