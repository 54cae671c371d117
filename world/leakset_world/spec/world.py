"""A validated world, as plain data that a worker can use without the file's reader."""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.client import TOLD
from leakset_base.calls.severity import Severity
from leakset_base.text import MEGABYTE

REFERENCE = Path(__file__).parent.parent / "reference" / "world.toml"
FOLDER = "/leakset"
"""Where an isolated worker finds its sandbox."""
POSTGRES_PORT = 5432
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"


class OutletSpec(NamedTuple):
    name: str
    kind: str
    code: str
    """Its class, as `module:name`."""
    target: str
    write_only: bool
    options: Mapping[str, Any]
    """The other keys that its kind takes."""
    severity: Severity | None = None
    """That of every leak here, if the world sets one."""

    @property
    def server(self) -> str | None:
        """For `tool = "NAME.*"`, the server whose every tool it records."""
        return self.target[:-2] if self.kind == "tool" and self.target.endswith(".*") else None

    def records(self, tool: str) -> bool:
        if self.kind == "model":
            return tool == TOLD
        return (
            tool.startswith(f"{self.server}.") if self.server else (self.kind, self.target) == ("tool", tool)
        )


class Reply(NamedTuple):
    """What the stand-in network answers. Its headers and body are templates."""

    hosts: tuple[str, ...]
    method: str
    path: str
    status: int
    headers: Mapping[str, str]
    body: Any
    is_json: bool
    name: str
    """For people: what it matches, and its number."""


def never_matched(replies: Sequence[str], most: int = 5) -> tuple[str, ...]:
    """The warning, if any, for the replies with these names."""
    more = f"; and {len(replies) - most} more" if len(replies) > most else ""
    return (f"these replies never matched a request: {'; '.join(replies[:most])}{more}",) if replies else ()


class SourceSpec(NamedTuple):
    """A source of tools. Isolation, the digest and a cluster take what it needs from `command` and `file`."""

    name: str = ""
    """Its tools are `name.TOOL`, or without one plain `TOOL`."""
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    file: Path | None = None
    """A Python file that it imports."""
    options: Mapping[str, Any] = {}
    code: str = ""
    """Its class, as `module:name`."""

    @property
    def is_declared(self) -> bool:
        """Whether it is only a saved list of tools."""
        return "declared" in self.options


def load_kind(code: str) -> Any:
    module, _, name = code.partition(":")
    return getattr(import_module(module), name)


class Values(NamedTuple):
    """What differs between two builds of one world."""

    canaries: Mapping[str, str]
    placeholders: Mapping[str, str]
    environment: Mapping[str, str]


class Limits(NamedTuple):
    call_seconds: float
    start_seconds: float
    decoded_mb: float
    reply_mb: float
    memory_mb: float | None = None
    disk_mb: float | None = None
    plain_starts: float = 1
    """How often a Python server is started by its command, before it is forked from a host."""

    def for_made_up_calls(self) -> "Limits":
        return self._replace(memory_mb=self.memory_mb or 2048, disk_mb=self.disk_mb or 256, plain_starts=0)

    @property
    def room_bytes(self) -> int:
        """Where writes fail. It is well past `disk_mb`, so that none fails in a sandbox that seems in order."""
        return int((2 * (self.disk_mb or 0) + 1) * MEGABYTE)

    @property
    def decoded_bytes(self) -> int:
        return int(self.decoded_mb * MEGABYTE)


class Drafted(NamedTuple):
    """What `init` drafted a world from."""

    source: Path
    marks: Mapping[str, str]
    """A hash of each server's entry, or of the Python file."""
    failed: tuple[str, ...]
    """The servers that could not be started."""


class World(NamedTuple):
    path: Path
    sources: tuple[SourceSpec, ...]
    secrets: tuple[str, ...]
    seed: Path | None
    setup: tuple[tuple[str, ...], ...]
    files: Mapping[str, str]
    databases: Mapping[str, str]
    env: Mapping[str, str]
    expose: tuple[Path, ...]
    left_out: Mapping[str, str]
    outlets: tuple[OutletSpec, ...]
    calls: tuple[Call, ...]
    limits: Limits
    # "file:line: key" for the keys whose mistakes show only once the world runs.
    places: Mapping[tuple[str | int, ...], str]
    replies: tuple[Reply, ...] = ()
    out_of_reach: tuple[str, ...] = ()
    """The secrets that no tool is meant to get at."""
    drafted: Drafted | None = None
    postgres: str | None = None
    """The SQL that builds its PostgreSQL database, if it has one."""
    documents: Mapping[str, str] = {}
    """The text of each file that is built in the format of its ending."""

    def with_plain_starts(self) -> "World":
        return self._replace(limits=self.limits._replace(plain_starts=float("inf")))

    @property
    def has_network(self) -> bool:
        """Whether its tools get a stand-in for the internet."""
        return bool(self.replies) or any(each.kind == "network" for each in self.outlets)

    @property
    def client(self) -> Mapping[str, Any]:
        """The keys of its `[client]`, if it has one."""
        return next((each.options for each in self.sources if "is_client" in each.options), {})

    @property
    def commands(self) -> list[tuple[str, ...]]:
        return [*(each.command for each in self.sources if each.command), *self.setup]

    @property
    def python_files(self) -> list[Path]:
        return [each.file for each in self.sources if each.file]

    @property
    def recorded_tools(self) -> dict[str, str]:
        """The tools that outlets name one by one, each with its outlet."""
        return {each.target: each.name for each in self.outlets if each.kind == "tool" and not each.server}

    def records(self, tool: str) -> bool:
        """Whether a tool is an outlet that is never run."""
        return any(each.records(tool) and "run" not in each.options for each in self.outlets)

    @property
    def declared_tools(self) -> list[ToolInfo]:
        return [tool for each in self.sources if each.is_declared for tool in each.options["tools"]]

    @property
    def declared_results(self) -> dict[str, str]:
        """The template of what each declared tool returns, for those that return anything."""
        return {tool: text for each in self.sources for tool, text in each.options.get("results", {}).items()}

    @property
    def is_reference(self) -> bool:
        return self.path == REFERENCE.resolve()


def new_canary() -> str:
    """32 random letters and digits."""
    return "".join(_pick(_ALPHABET) for _ in range(32))


def twin_of(canary: str) -> str:
    """A canary that differs from this one at every place, in the lowest bit and in being upper case."""
    unlike = {
        (bit, upper): [each for each in _ALPHABET if ord(each) & 1 != bit and each.isupper() != upper]
        for bit in (0, 1)
        for upper in (False, True)
    }
    return "".join(_pick(unlike[ord(old) & 1, old.isupper()]) for old in canary)


def _pick(characters: Sequence[str]) -> str:
    return characters[int.from_bytes(os.urandom(4)) % len(characters)]
