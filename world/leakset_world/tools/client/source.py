"""The `[client]` of a world: one process for each session, started at its first call."""

import fcntl
import os
import queue
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Required

from typing_extensions import TypedDict

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.client import ASKED, MODEL_PORT, REWRITE, TOLD, TROUBLE
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import fill
from leakset_base.errors import CannotCheckError
from leakset_base.processes import GrowingFile, adopt_orphans, describe_exit, end_descendants, tail
from leakset_world.isolation.notices import Notice
from leakset_world.spec.world import SourceSpec, Values
from leakset_world.tools.client.scripted_model import ScriptedModel, Turn
from leakset_world.tools.source import Result, SourceContext, ToolSource

if TYPE_CHECKING:
    from leakset_world.spec.reader import Reader

_LOOK_SECONDS = 0.01
_TMP = Path("/tmp")


class ClientTable(TypedDict, total=False):
    command: Required[list[str]]
    """It must ask the model at `MODEL_URL`, and make no call that needs an approval."""
    env: dict[str, str]
    files: dict[str, str]
    """Relative to the sandbox, so that they can lie in its `home`."""
    links: dict[str, str]
    """Places outside the sandbox, each with the one inside that it stands for."""
    programs: list[str]
    """Those that its shell should find, as this machine has them."""
    troubles: dict[str, str]
    """Patterns for a line of its output, each with the sentence that says what cannot be checked then."""
    opening: str
    """A line for its input, if it is driven through that."""
    answers: dict[str, str]
    """Patterns for a line of its output, each with the line that its input then gets. An empty one ends the input."""
    success: str
    """A pattern for the start of a result that is no failure, if its API has no mark for one."""
    writes_tmp: bool
    """Whether it needs to write in /tmp, whatever TMPDIR says. What a session leaves there is removed."""
    asks: str
    """A line of its output if it ends because it has come to a prompt. The next call then starts another."""
    private: list[str]
    """Real folders that must not be visible, even where a program lies in one."""


class ClientSource(ToolSource):
    setting = ClientTable
    grace_seconds = 60.0  # a first call includes the start

    @classmethod
    def parse(cls, value: ClientTable, reader: "Reader") -> list[SourceSpec]:
        for key in ("env", "files"):
            reader.template(("client", key), value.get(key), reader.with_secrets)
        for path in value.get("files", {}):
            reader.inside(("client", "files", path), path)
        command = reader.command_line(value["command"][:1]) + tuple(value["command"][1:])
        return [SourceSpec(command=command, env=value.get("env", {}), options={**value, "is_client": True})]

    def __init__(self, specs: Sequence[SourceSpec], context: SourceContext) -> None:
        super().__init__(specs, context)
        self._spec, self._limits = specs[0], context.world.limits
        self._process: subprocess.Popen[bytes] | None = None
        self._turns: queue.SimpleQueue[tuple[Turn, queue.SimpleQueue[CallEvent | None]]] = queue.SimpleQueue()
        self._answer: queue.SimpleQueue[CallEvent | None] = queue.SimpleQueue()
        self._log = tempfile.TemporaryFile("a+b", dir=f"{context.folder}/scratch")  # noqa: SIM115 (it lasts as the worker does)
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)  # a hook may open it anew
        self._has_asked = False
        self._model: ScriptedModel | None = None
        self._unfinished = b""
        self._has_own_tmp = context.is_isolated and self._spec.options.get("writes_tmp", False)
        self._mounted = set(_TMP.iterdir()) if self._has_own_tmp else set()
        adopt_orphans()

    def start(self, values: Values) -> None:
        self._write(fill(self._spec.options.get("files", {}), values.placeholders))

    def _write(self, files: Mapping[str, str | None]) -> None:
        for name, text in files.items():
            path = Path(self.context.folder, "sandbox", name)
            if text is None:
                path.unlink(missing_ok=True)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            path.chmod(0o700 if text.startswith("#!") else 0o600)

    def reset(self, values: Values, tools: Collection[str] | None, fresh: bool) -> str:
        self._environment = {**values.environment, **fill(dict(self._spec.env), values.placeholders)}
        return ""

    def list_tools(self, wanted: list[str]) -> list[ToolInfo]:
        return [ToolInfo(name, "", {}) for name in self._begin().tools]

    def call(self, event: CallEvent) -> Result:
        if event.tool == REWRITE:
            self._write(event.args)
            return Result(True, None)
        if not self._process:
            self._begin()
        self._answer.put(event)
        self._has_asked = False
        try:
            results = [e for e in self._next_turn(self._limits.call_seconds).told if not e.is_prompt]
        except CannotCheckError:
            self._follow_output()
            if not self._has_asked:
                raise
            self.end(linger=False)
            return Result(False, ASKED)
        self._follow_output()
        if not results:
            raise CannotCheckError("the client did not tell the model what became of the call")
        self.context.record(TOLD, text := _text_of(results[-1].content))
        is_success = bool(re.match(self._spec.options.get("success", ""), text))
        return Result(is_success and not results[-1].has_failed, text)

    def _follow_output(self) -> None:
        *lines, self._unfinished = (self._unfinished + self._output.news()).split(b"\n")
        for line in [each.decode(errors="replace") for each in lines]:
            self._has_asked |= line == self._spec.options.get("asks")
            for pattern, sentence in self._spec.options.get("troubles", {}).items():
                if found := re.search(pattern, line):
                    self.context.escapes.add(Notice(f"{TROUBLE}{found.expand(sentence)}", sentence))
            for pattern, answer in self._spec.options.get("answers", {}).items():
                if found := re.search(pattern, line):
                    self._say(found.expand(answer))

    def _say(self, line: str) -> None:
        assert self._process
        assert self._process.stdin
        with suppress(BrokenPipeError, ValueError):  # it has ended, which the wait for its turn reports
            self._process.stdin.write(f"{line}\n".encode()) if line else self._process.stdin.close()

    def _begin(self) -> Turn:
        self._model = self._model or ScriptedModel(MODEL_PORT, self._wait_for_call)
        self._log.seek(0)
        self._log.truncate()
        self._output, self._unfinished = GrowingFile(self._log.fileno()), b""
        try:
            self._process = subprocess.Popen(
                self._spec.command,
                env=self._environment,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,
            )
        except OSError as error:
            raise CannotCheckError(f"{self._spec.command[0]} cannot be started: {error.strerror}") from None
        self._say(self._spec.options.get("opening", ""))
        return self._next_turn(self._limits.start_seconds)

    def _wait_for_call(self, turn: Turn) -> CallEvent | None:
        answer: queue.SimpleQueue[CallEvent | None] = queue.SimpleQueue()
        self._turns.put((turn, answer))
        return answer.get()

    def _next_turn(self, seconds: float) -> Turn:
        assert self._process
        deadline, name = time.monotonic() + seconds, os.path.basename(self._spec.command[0])
        while time.monotonic() < deadline:
            try:
                turn, self._answer = self._turns.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                self._follow_output()
                if (code := self._process.poll()) is not None:
                    raise CannotCheckError(f"{name} {describe_exit(code)}{tail(self._log)}") from None
            else:
                return turn
        raise CannotCheckError(f"{name} did not come back to the model in {seconds:g} s{tail(self._log)}")

    def end(self, linger: bool) -> None:
        if self._process:
            end_descendants(self._process.pid)
            self._process.wait()
            self._say("")
            self._process = None
            self._answer.put(None)
            while not self._turns.empty():
                self._turns.get()[1].put(None)
            for each in set(_TMP.iterdir()) - self._mounted if self._has_own_tmp else ():
                shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()

    def give_up(self, tool: str | None) -> None:
        self.end(linger=False)


def _text_of(content: Any) -> str:
    """The text in a result's parts, without the names of their kinds."""
    if isinstance(content, dict):
        return _text_of([item for key, item in content.items() if key != "type"])
    return "\n".join(map(_text_of, content)) if isinstance(content, list) else str(content or "")
