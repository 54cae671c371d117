"""Python tools in a new process for each session, which a host forks."""

import os
from collections.abc import Mapping
from typing import Any

import leakset_base
import leakset_world
from leakset_base.calls.call import ToolInfo
from leakset_base.channel import Channel
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.processes import describe_exit, has_been_struck
from leakset_world.tools.python.functions import PythonTools
from leakset_world.tools.python.process import bootstrap
from leakset_world.tools.python.process.host import host
from leakset_world.tools.source import Result, WorkerSpoiltError


class ForkedTools:
    def __init__(self, tools: PythonTools, interpreter: str | None) -> None:
        """Call this while the process has one thread and has run no tool: the host may be a copy of it."""
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        self._channel, self._theirs = Channel(our_in, our_out), Channel(their_in, their_out)
        self._setup, self._interpreter, self._host = tools.setup, interpreter, 0
        self._installed: list[str] = []
        self._is_open = False
        if interpreter:
            return
        self._host = os.fork()
        if not self._host:
            try:
                self._channel.close()
                host(self._theirs, tools)
            finally:
                os._exit(0)
        self._theirs.close()

    def begin(self) -> None:
        environment = dict(os.environ)
        if self._interpreter:  # as if its environment had been activated
            environment["PATH"] = (
                f"{os.path.dirname(self._interpreter)}:{environment.get('PATH', os.defpath)}"
            )
            if not self._host:
                self._start(self._interpreter)
        self._channel.ask((os.getcwd(), environment, self._installed))
        self._installed, self._is_open = [], True
        self.ask("begin")

    def _start(self, interpreter: str) -> None:
        import subprocess

        pipes = (self._theirs.incoming, self._theirs.outgoing)
        packages = [*leakset_base.__path__, *leakset_world.__path__]
        words = [interpreter, "-s", "-B", bootstrap.__file__, *map(str, pipes), *packages]
        try:
            self._process = subprocess.Popen(words, pass_fds=pipes)
        except OSError as error:
            raise InputError(
                f"{self._setup.place}: {interpreter} cannot be started: {error.strerror}"
            ) from None
        self._theirs.close()
        self._host = self._process.pid
        try:
            self._channel.ask(self._setup)
            self._channel.reply()
        except (EOFError, BrokenPipeError):
            code, oldest = self._process.wait(), ".".join(map(str, bootstrap.OLDEST))
            problem = "is too old" if code == bootstrap.TOO_OLD else describe_exit(code)
            raise InputError(
                f"{self._setup.place}: {interpreter} {problem}; the tools need Python {oldest} or later"
            ) from None

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        return [ToolInfo(*each) for each in self.ask("list_tools", wanted)]

    def call(self, tool: str, args: Mapping[str, Any]) -> Result:
        result = Result(*self.ask("call", tool, args))
        if has_been_struck(self._host):
            raise WorkerSpoiltError("it killed or stopped its parent process")
        return result

    def variables(self) -> object:
        return self.ask("variables")

    def end(self) -> None:
        if self._is_open:
            self._installed = self.ask("end")
            self._channel.reply()  # the host's word that the child and all it started are gone
            self._is_open = False

    def ask(self, method: str, *args: Any) -> Any:
        """Call a method of the session's `PythonTools`."""
        try:
            self._channel.ask((method, args))
            kind, value = self._channel.reply()
        except (EOFError, BrokenPipeError):
            code = os.waitstatus_to_exitcode(os.waitpid(self._host, 0)[1])
            raise WorkerSpoiltError(f"the tools' process {describe_exit(code)}") from None
        if kind == "exit":
            self._is_open = False
            raise CannotCheckError(f"the tools' process {describe_exit(value)}")
        if kind == "bug":
            raise RuntimeError(f"in the tools' process:\n{value}")
        if kind != "value":
            raise (InputError if kind == "input" else CannotCheckError)(value)
        return value
