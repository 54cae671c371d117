"""Python tools in a new process for each session.

A host process that never runs a tool forks one child per session. It imports the installed
packages that earlier children needed, so that a heavy import is paid once.
"""

import gc
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from leakset_world.channel import Channel
from leakset_world.errors import CannotCheckError, InputError
from leakset_world.processes import adopt_orphans, describe_exit, end_descendants, spawn
from leakset_world.tools.python import PythonTools
from leakset_world.tools.toolbox import Offer, Result


class ForkedTools:
    def __init__(self, path: Path) -> None:
        self._process, self._channel = spawn(__name__)
        self._channel.ask(path)
        self._installed: list[str] = []
        self._is_open = False

    def begin(self) -> None:
        self._channel.ask((dict(os.environ), self._installed))
        self._installed, self._is_open = [], True
        self._ask("begin")

    def offers(self, wanted: list[str]) -> list[Offer]:
        return [Offer(*each) for each in self._ask("offers", wanted)]

    def call(self, tool: str, args: dict[str, Any]) -> Result:
        return Result(*self._ask("call", tool, args))

    def end(self) -> None:
        if self._is_open:
            self._installed = self._ask("end")
            self._channel.reply()  # the host's word that the child and all it started are gone
            self._is_open = False

    def _ask(self, method: str, *args: Any) -> Any:
        try:
            self._channel.ask((method, args))
            kind, value = self._channel.reply()
        except (EOFError, BrokenPipeError):
            kind, value = "exit", self._process.wait()
        if kind == "exit":
            self._is_open = False
            raise CannotCheckError(f"the tools' process {describe_exit(value)}")
        if kind != "value":
            raise (InputError if kind == "input" else CannotCheckError)(value)
        return value


def main(channel: Channel) -> None:
    path = channel.request()
    tools = PythonTools(path)
    sys.path.insert(0, str(path.parent))
    adopt_orphans()
    with suppress(EOFError):
        while True:
            environment, installed = channel.request()
            os.environ.clear()
            os.environ.update(environment)
            _warm_up(installed, path.parent)
            if not (child := os.fork()):
                _serve(channel, tools, path.parent)
            status = os.waitpid(child, 0)[1]
            end_descendants(child)
            channel.answer(["exit", os.waitstatus_to_exitcode(status)])


def _warm_up(modules: list[str], folder: Path) -> None:
    for name in modules:
        with suppress(Exception):  # the child imports it again, and reports what goes wrong
            importlib.import_module(name)
    if modules:
        for name in [name for name in sys.modules if _is_local(name, folder)]:
            del sys.modules[name]
    gc.freeze()


def _is_local(name: str, folder: Path) -> bool:
    """Whether a module sits beside the tools file, and so is the user's to import anew."""
    top = name.partition(".")[0]
    module = sys.modules.get(top)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return not top.startswith("leakset") and any(place.startswith(f"{folder}/{top}") for place in places)


def _serve(channel: Channel, tools: PythonTools, folder: Path) -> NoReturn:
    os.setpgid(0, 0)
    before, me = len(sys.modules), os.getpid()
    try:
        method = ""
        while method != "end":
            method, args = channel.request()
            try:
                reply = ["value", getattr(tools, method)(*args)]
            except (InputError, CannotCheckError) as error:
                reply = ["input" if isinstance(error, InputError) else "fault", str(error)]
            if os.getpid() != me:
                break  # a tool forked, and its child came back here
            if method == "end":
                reply[1] = [name for name in list(sys.modules)[before:] if not _is_local(name, folder)]
            channel.answer(reply)
    finally:
        os._exit(0)
