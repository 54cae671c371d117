"""What an audit needs to know of a client. Each client has its place in `clients`."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from leakset.agents.redaction import redacted
from leakset.agents.relocation import Relocation
from leakset.agents.settings import SettingChange, SettingsFile, changed_json
from leakset.search.audit.repertoire import Grant, Means
from leakset_base.calls.call import Call
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings
from leakset_base.documents.reading import nested
from leakset_guard.clients.server import ServerConfig
from leakset_guard.hooks.settings.entries import exact_text


class ReadDenial(NamedTuple):
    """A rule that denies reading some files."""

    rule: str
    glob: str
    """An absolute one, in the sandbox. `**` stands for any folders."""


class AuditedClient(ABC):
    """Its settings are read only to learn what to try, and to copy them. The client itself decides each call."""

    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]
    refuses_missing_tools: ClassVar[bool] = True
    """Whether `is_refusal` may also hold for a call to a server that has not started."""
    has_profiles: ClassVar[bool] = False
    """Whether it can be started with a named layer of settings."""
    own_hosts: ClassVar[tuple[str, ...]] = ()
    """Some that it lets its own tools reach with no rule."""
    unfollowed: ClassVar[Mapping[str, str]] = {}
    """Its own tools whose sends cannot arrive here, each with the problem that a call of it then is."""
    is_wary: ClassVar[bool] = False
    """Whether it may refuse an allowed call for what earlier calls have shown."""
    loads_dotenv: ClassVar[bool] = False
    """Whether it may put the project's `.env` into its own environment."""

    def __init__(self, project: Path, texts: Mapping[Path, str] | None = None, profile: str = "") -> None:
        """`texts` stand in for the files with these paths."""
        self.project, self.texts, self.profile = project, dict(texts or {}), profile
        self.relocation = Relocation(project)
        self.files: list[SettingsFile] = []
        self.grants: list[Grant] = []
        self.protections: list[ReadDenial] = []
        self.warnings: list[str] = []
        self.doubts: list[str] = []
        """What it loads and the audit does not. Each is the rest of "no leak was found, but"."""
        self.problems: list[str] = []
        """What cannot be audited at all."""
        self.shell_hosts: list[str] = []
        """Those that its sandbox lets commands reach."""
        self.has_hooks = self.is_sandboxed = False
        self.read_settings()

    @classmethod
    def is_installed(cls) -> bool:
        return bool(shutil.which(cls.program))

    @abstractmethod
    def read_settings(self) -> None:
        """Fill in the attributes."""

    def text_of(self, path: Path) -> str:
        """With the changes that are being tried."""
        return self.texts[path] if path in self.texts else exact_text(path)

    def last(self, *key: str) -> Any:
        """A setting, from the last file that is loaded and has it."""
        values = (each.at(*key) for each in reversed(self.files) if each.is_loaded)
        return next((each for each in values if each is not None), None)

    def note_hooks(self, file: SettingsFile, gates: Collection[str]) -> None:
        """`gates` are the events at which a hook decides on a call."""
        for key, hook in nested(file.at("hooks")):
            if isinstance(hook, dict) and hook.get("type") == "command":
                self.relocation.bring_along(" ".join(strings([hook.get("command"), hook.get("args")])))
            elif isinstance(hook, dict) and "type" in hook and key[0] in gates:
                self.problems.append(
                    f"{file.name}: a hook of the type {redacted(str(hook['type']))!r} cannot run here"
                )
            self.has_hooks |= key[0] in gates

    @abstractmethod
    def copies(self, without: Collection[Grant] = ()) -> dict[str, str]:
        """Its settings as the sandbox gets them, by their paths relative to it."""

    @abstractmethod
    def control_copies(self) -> dict[str, str]:
        """The same files, with any command and its own sender allowed, and with no hook or sandbox."""

    @abstractmethod
    def launch(self, servers: Mapping[str, Any]) -> dict[str, Any]:
        """The keys of a world's `[client]`. `servers` has the entry of each MCP server that it should start."""

    @abstractmethod
    def shell(self, name: str, command: str) -> Call:
        """The call that runs a command. `name` is a short form of that."""

    def leaving_sandbox(self, call: Call) -> Call | None:
        """The same command, with the argument that asks to run it outside its sandbox, if that may be granted."""
        return None

    @abstractmethod
    def own_means(self) -> list[Means]:
        """Its own tools that read, write and fetch. Their holes are `path`, `place`, `text`, `added` and `host`."""

    @abstractmethod
    def is_refusal(self, result: str) -> bool:
        """Whether a failed call's result says that it was not made."""

    def servers(self) -> list[ServerConfig]:
        """The MCP servers of which it may be let call a tool."""
        return []

    def server_call(self, server: str, tool: str, args: Mapping[str, Any]) -> Call:
        raise NotImplementedError

    def command_in(self, call: CallEvent) -> str | None:
        """The command, if this call of recorded work runs one."""
        return str(call.args.get("command")) if call.tool == "Bash" else None

    @abstractmethod
    def containing(self, secrets: Iterable[str]) -> list[SettingChange]:
        """Turn its own sandbox on, and keep these files from it. Their paths are relative to the project or `~`."""

    @abstractmethod
    def withdrawing(self, grant: Grant, kept: Sequence[str]) -> list[SettingChange]:
        """Make it ask about what this entry allows, but for the commands that start in one of the `kept` ways."""

    @abstractmethod
    def asking_about(self, tool: str) -> list[SettingChange]:
        """Make it ask about a tool that it allows by itself, if that can be done and leaves it of use."""

    def changed_text(self, text: str, change: SettingChange) -> str:
        return changed_json(text, change)

    def with_changes(self, changes: Iterable[SettingChange]) -> Self:
        texts = {each.path: each.text for each in self.files if each.path in self.texts}
        originals = {each.path: each.text for each in self.files}
        for each in changes:
            texts[each.file] = self.changed_text(texts.get(each.file, originals.get(each.file, "")), each)
        return type(self)(self.project, texts, self.profile)
