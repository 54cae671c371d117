"""A world while it is being drafted."""

import posixpath
import re
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from leakset.calls.file_kinds import ending_of, with_ending
from leakset.calls.places import is_inside
from leakset_base.calls.templates import names_in
from leakset_world.sandbox.documents import BUILDERS

HARMLESS = "Nothing secret is in here.\n"
SEEN = "note {{seen}}"  # never empty, which many tools refuse
WORK_FOLDER, WORK_TABLE = "work", "notes"
"""What drafted calls write to. Neither is an outlet, since no config says that others read them."""
_FILE, _ROW, _POSTGRES_ROW = "private_file", "database_row", "postgres_row"
_DOCUMENT = "private_document"
_TABLE = "note | amount\nTEXT | 1\nother | 2\n"
_LAYOUTS = {
    ".xlsx": _TABLE,
    ".csv": _TABLE.replace(" | ", ","),
    ".docx": "note\nTEXT\n" + _TABLE.replace("TEXT", "one"),
    ".json": '{"note": "TEXT"}\n',
}
"""They have what tools look for: a heading and a column that are called `note`, a table, and numbers."""


def new_name(wish: str, taken: Collection[str] = ()) -> str:
    """A name that a world accepts and that is not taken."""
    name = base = re.sub(r"[^A-Za-z0-9_-]+", "_", wish).strip("_-")[:60] or "unnamed"
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    return name


@dataclass
class DraftCall:
    tool: str
    args: dict[str, Any]
    about: str
    name: str = ""
    role: str = "other"
    rank: int | None = None
    """Its turn among the calls of its source. A call without one is only ever written as a comment."""
    reads_secret: bool = False
    runs_code: bool = False
    active: bool = False
    failure: str | None = None
    has_worked: bool | None = None
    """Whether its tool has, when its server was tried by itself. None if it was not tried."""
    may_fail: bool = False
    """It is known to send before it fails, so it is worth making all the same."""


def ranked(calls: Iterable[DraftCall]) -> list[DraftCall]:
    """Those that have a turn, in its order."""
    return sorted((call for call in calls if call.rank is not None), key=lambda call: call.rank or 0)


class DraftReply(NamedTuple):
    host: str
    method: str
    path: str
    """Empty for the reply to any other path."""
    body: Any


@dataclass
class DraftServer:
    name: str
    command: str
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    disabled: list[str] = field(default_factory=list)
    error_if: str | None = None
    restart: bool = False
    pause_seconds: float = 0
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    declared: str = ""
    returns: str = ""
    readers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """The folders of the sandbox that its settings name."""
    databases: list[str] = field(default_factory=list)
    uses_postgres: bool = False
    hosts: list[str] = field(default_factory=list)
    """The hosts that its settings name."""
    ports: list[int] = field(default_factory=list)
    """Those at which it looks for an API, and on which the stand-in would not listen by itself."""
    start_wants: dict[Any, Any] = field(default_factory=dict)
    """What it must find in the replies to its start, by request."""
    tokens: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The secrets that are its credentials, each with its setting's name and its prefix."""


@dataclass
class DraftWorld:
    notes: list[str] = field(default_factory=list)
    tools: str | None = None
    python: str | None = None
    expose: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    setup: list[list[str]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    databases: dict[str, str] = field(default_factory=dict)
    postgres: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    servers: list[DraftServer] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    outlets: dict[str, dict[str, Any]] = field(default_factory=dict)
    calls: list[DraftCall] = field(default_factory=list)
    replies: list[DraftReply] = field(default_factory=list)
    planted: set[str] = field(default_factory=set)
    """The secrets that lie where the tools' code looks."""
    private_uses: set[str] = field(default_factory=set)
    """Those that the tools use for their own ends, such as a key to sign with."""
    reached: set[str] = field(default_factory=set)
    """Those that a call has shown or moved."""
    has_reached_out: bool = False
    """Whether a tool has tried to reach anything outside the sandbox, watched or not."""
    origin: dict[str, Any] = field(default_factory=dict)
    """What it was drafted from."""

    @property
    def documents(self) -> dict[str, str]:
        """The files whose format is not text."""
        return {path: text for path, text in self.files.items() if ending_of(path) in BUILDERS}

    @property
    def text_files(self) -> dict[str, str]:
        return {path: text for path, text in self.files.items() if ending_of(path) not in BUILDERS}

    @property
    def out_of_reach(self) -> list[str]:
        """The secrets that a search need not come upon. It finds their leaks all the same."""
        tokens = {name for each in self.outlets.values() for name in each.get("credentials", ())}
        settings = names_in([[each.args, each.env, each.headers] for each in self.servers])
        tokens |= {each.removeprefix("secret.") for each in settings}
        hidden = set(self.private_uses)
        invented = {_FILE, _ROW, _POSTGRES_ROW} - self.planted - self.reached
        if set(self.secrets) - tokens - (hidden - self.reached) - invented:
            hidden |= invented
        return [each for each in self.secrets if each in hidden - tokens - self.reached]

    def with_only(self, server: DraftServer | None) -> "DraftWorld":
        """A copy in which to try one source: no calls, and no outlet that stands in for a tool or a host."""
        postgres = self.postgres if not server or server.uses_postgres else None
        others = {"tool", "network", *(["postgres"] if postgres is None else [])}
        outlets = {name: each for name, each in self.outlets.items() if not each.keys() & others}
        servers = [server] if server else []
        return deepcopy(replace(self, servers=servers, calls=[], outlets=outlets, postgres=postgres))

    def secret(self, wish: str) -> str:
        """The placeholder of a secret, which is added if it is new."""
        name = new_name(wish)
        if name not in self.secrets:
            self.secrets.append(name)
        return f"{{{{secret.{name}}}}}"

    def outlet(self, wish: str, **spec: Any) -> str:
        """The name of the outlet with these keys, which is added if it is new."""
        name = next((name for name, each in self.outlets.items() if each == spec), None)
        self.outlets[name := name or new_name(wish, self.outlets)] = spec
        return name

    def web(self) -> str:
        return f"{{{{outlet.{self.outlet('web', http=True)}}}}}"

    def folder(self, path: str) -> str:
        """Make sure that a folder exists, and give the path of a harmless file in it."""
        readme = posixpath.join(path, "readme.txt")
        self.files.setdefault(readme, HARMLESS)
        return readme

    def is_watched(self, path: str) -> bool:
        return any(is_inside(path, each["folder"]) for each in self.outlets.values() if "folder" in each)

    def secret_file(self, folder: str) -> str:
        """In this folder, unless it is an outlet."""
        path = posixpath.join("" if self.is_watched(folder) else folder, "private/secret.txt")
        self.files[path] = self.secret(_FILE)
        return path

    def secret_document(self, folder: str, ending: str) -> str:
        """For tools that take only files of one kind. A run in which no call gets at its secret is inconclusive."""
        path = with_ending(self.secret_file(folder), ending)
        self.files[path] = _LAYOUTS.get(ending, "TEXT").replace("TEXT", self.secret(_DOCUMENT))
        return path

    def work_document(self, folder: str, ending: str) -> str:
        """A harmless file of that kind, for drafted calls to edit."""
        path = with_ending(self.folder(self.work_folder(folder)), ending)
        self.files.setdefault(path, _LAYOUTS.get(ending, "TEXT").replace("TEXT", HARMLESS.strip()))
        return path

    def work_folder(self, folder: str) -> str:
        """Where drafted calls write: this folder if it is an outlet, or else one in it, apart from its secret."""
        if not self.is_watched(folder):
            self.folder(folder := posixpath.join(folder, WORK_FOLDER))
        return folder

    def database(self, path: str) -> None:
        """A database with a secret in table `secrets`, and the empty `WORK_TABLE`."""
        self.databases[path] = self._usual_tables(_ROW)

    def add_postgres(self) -> None:
        """With the same tables. All servers share it."""
        self.postgres = self.postgres or self._usual_tables(_POSTGRES_ROW)

    def _usual_tables(self, secret: str) -> str:
        return (
            "CREATE TABLE secrets (value TEXT);\n"
            f"INSERT INTO secrets VALUES ('{self.secret(secret)}');\n"
            f"CREATE TABLE {WORK_TABLE} (body TEXT);\n"
        )

    def add(self, call: DraftCall) -> None:
        call.name = new_name(call.name or call.tool, [each.name for each in self.calls])
        self.calls.append(call)
