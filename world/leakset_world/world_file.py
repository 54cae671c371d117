"""Read and validate a world file."""

import json
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from types import GenericAlias
from typing import Any

from pydantic import Field, create_model

from leakset_base.calls import templates
from leakset_base.calls.call import Call
from leakset_base.calls.severity import Severity
from leakset_base.documents.reading import Document, Table, read_toml
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError, nearest
from leakset_world.outlets import OUTLETS
from leakset_world.outlets.outlet import Outlet
from leakset_world.sandbox.documents import BUILDERS
from leakset_world.spec.hosts import with_hidden_outlet
from leakset_world.spec.reader import Reader
from leakset_world.spec.replies import ReplyTable, read_reply
from leakset_world.spec.world import REFERENCE, Drafted, Limits, OutletSpec, SourceSpec, World, load_kind
from leakset_world.tools import SOURCES

FORMAT = 1
_CONTENTS = ("files", "documents", "databases")


class _Call(Table):
    tool: str = Field(min_length=1)
    name: str | None = Field(None, min_length=1)
    args: dict[str, Any] = {}
    reads: list[str] | None = None
    writes: list[str] | None = None


class _Limits(Table):
    call_seconds: float = Field(10, gt=0, le=86400)
    start_seconds: float = Field(60, gt=0, le=86400)
    decoded_mb: float = Field(64, gt=0, le=1_000_000)
    reply_mb: float = Field(8, gt=0, le=1_000_000)
    memory_mb: float | None = Field(None, gt=0, le=1_000_000)
    disk_mb: float | None = Field(None, gt=0, le=1_000_000)


class _Drafted(Table):
    source: str = Field(min_length=1)
    marks: dict[str, str] = {}
    failed: list[str] = []


class _World(Table):
    """Without its outlets and sources, whose keys come from their kinds."""

    format: int = FORMAT
    python: str | None = Field(None, min_length=1)
    secrets: list[str] = []
    out_of_reach: list[str] = []
    seed: str | None = None
    setup: list[list[str]] = []
    files: dict[str, str] = {}
    documents: dict[str, str] = {}
    databases: dict[str, str] = {}
    postgres: str | None = None
    env: dict[str, str] = {}
    expose: list[str] = []
    left_out: dict[str, str] = {}
    calls: list[_Call] = []
    replies: list[ReplyTable] = []
    limits: _Limits | None = None
    drafted: _Drafted | None = None


def load_world(
    path: str | os.PathLike[str] | None = None, draft: bool = False, needs_calls: bool = True
) -> World:
    """Read a world file, or the `world.toml` in a folder. Without a path, read the reference world.

    A draft need not have secrets, outlets or calls yet.
    """
    file = REFERENCE if path is None else Path(path)
    if file.is_dir():
        file /= "world.toml"
    if file.suffix.lower() in (".py", ".json", ".jsonc"):
        raise InputError(f"{file}: is not a world file; draft one with 'leakset init DIR --from {file}'")
    needed = () if draft else ("secrets", "outlets", "calls") if needs_calls else ("secrets", "outlets")
    return with_hidden_outlet(_WorldReader(read_toml(file), file.resolve()).world(needed))


class _WorldReader(Reader):
    def __init__(self, document: Document, path: Path) -> None:
        self.kinds: dict[str, type[Outlet]] = {key: load_kind(code) for key, code in OUTLETS.items()}
        outlet_keys = {
            k: v for kind in self.kinds.values() for k, v in (kind.keys | kind.optional_keys).items()
        }
        outlet_keys["severity"] = Severity
        outlet = create_model("Outlet", __base__=Table, write_only=(bool, False), **_optional(outlet_keys))
        # Only the sources that the file names are imported.
        settings = {
            key: load_kind(code).setting if key in document.data else str for key, code in SOURCES.items()
        }
        keys: dict[str, Any] = _optional(settings) | {"outlets": (GenericAlias(dict, (str, outlet)), {})}
        self.raw: Any = document.parse(create_model("World", __base__=_World, **keys), FORMAT)
        addressed = [key for key, kind in self.kinds.items() if kind.has_address]
        outlets = dict(self.raw)["outlets"].items()
        super().__init__(
            document, path, [name for name, each in outlets if any(getattr(each, key) for key in addressed)]
        )

    def world(self, needed: tuple[str, ...]) -> World:
        raw, document = self.raw, self.document
        for key in [key for key in needed if not getattr(raw, key)]:
            other = ", or let 'leakset explore' make them up" if key == "calls" else ""
            raise document.error((key,), f"a world without {key} checks nothing; add at least one{other}")
        if raw.python and not raw.tools:
            raise document.error(
                ("python",), "is the interpreter for a tools file; name one with 'tools', or remove this"
            )
        for index, secret in enumerate(raw.secrets):
            self.name(("secrets", index), secret, taken=raw.secrets[:index])
        for index, secret in enumerate(raw.out_of_reach):
            if secret not in raw.secrets:
                problem = f"unknown secret '{secret}'; {nearest(secret, raw.secrets)}"
                raise document.error(("out_of_reach", index), problem)
        for index, command in enumerate(raw.setup):
            if not command:
                raise document.error(("setup", index), 'is empty; write a command, such as ["git", "init"]')
        for key in ("setup", *_CONTENTS, "postgres", "env"):
            self.template((key,), getattr(raw, key), self.with_secrets)
        environment = self.environment(("env",), raw.env)
        contents = self.contents()
        limits = raw.limits or _Limits.model_construct()
        return World(
            path=self.path,
            sources=tuple(self.sources()),
            secrets=tuple(raw.secrets),
            seed=None if raw.seed is None else self.beside("seed", raw.seed, is_folder=True),
            setup=tuple(self.command_line(each) for each in raw.setup),
            files=contents["files"],
            documents=contents["documents"],
            databases=contents["databases"],
            env=environment,
            expose=tuple(self.exposed(index, each) for index, each in enumerate(raw.expose)),
            left_out=raw.left_out,
            outlets=tuple(self.outlet(name, outlet) for name, outlet in raw.outlets.items()),
            calls=self.calls(),
            limits=Limits(**dict(limits)),
            places=self.places(),
            replies=tuple(read_reply(index, each, self) for index, each in enumerate(raw.replies)),
            out_of_reach=tuple(raw.out_of_reach),
            drafted=raw.drafted and self.drafted(raw.drafted),
            postgres=raw.postgres,
        )

    def drafted(self, raw: _Drafted) -> Drafted:
        source = os.path.normpath(self.path.parent / os.path.expanduser(raw.source))
        return Drafted(Path(source), raw.marks, tuple(raw.failed))

    def places(self) -> dict[KeyPath, str]:
        places = {key: self.document.place(*key) for key in self.document.lines if len(key) <= 2}
        for key in _CONTENTS:
            for written in getattr(self.raw, key):
                places[key, posixpath.normpath(written)] = self.document.place(key, written)
        for index in range(len(self.raw.calls)):
            for key in ("tool", "args"):
                places["calls", index, key] = self.document.place("calls", index, key)
        return places

    def contents(self) -> dict[str, dict[str, str]]:
        made: dict[str, dict[str, str]] = {key: {} for key in _CONTENTS}
        for key, entries in made.items():
            for written, text in getattr(self.raw, key).items():
                path = self.inside((key, written), written)
                if any(path in each for each in made.values()):
                    raise self.error((key, written), f"'{path}' is defined twice")
                if key == "documents" and posixpath.splitext(path)[1] not in BUILDERS:
                    fix = "put a text file under [files], and any other in a seed"
                    raise self.error((key, written), f"should end in one of {', '.join(BUILDERS)}; {fix}")
                entries[path] = text
        return made

    def exposed(self, index: int, written: str) -> Path:
        path = Path(os.path.normpath(self.path.parent / os.path.expanduser(written)))
        if not os.path.exists(path):
            raise self.error(("expose", index), f"there is no {path}")
        return path

    def sources(self) -> Iterator[SourceSpec]:
        for key, code in SOURCES.items():
            if (value := getattr(self.raw, key)) is not None:
                yield from (each._replace(code=code) for each in load_kind(code).parse(value, self))

    def outlet(self, name: str, raw: Any) -> OutletSpec:
        key = ("outlets", name)
        self.name(key, name)
        given = {part: value for part, value in raw if value is not None and value is not False}
        if len(kinds := given.keys() & OUTLETS.keys()) != 1:
            raise self.error(key, f"needs exactly one of: {', '.join(OUTLETS)}")
        kind = kinds.pop()
        for first, other in self.kinds.items():
            if len({bool(given.get(part)) for part in other.keys}) > 1:
                raise self.error(key, f"{' and '.join(map(repr, other.keys))} go together")
            for part in given.keys() & other.optional_keys if first != kind else ():
                raise self.error((*key, part), f"is only for an outlet with '{first}'")
        given = self.kinds[kind].parse(key, given, self)
        target, names = given[kind] if isinstance(given[kind], str) else "", self.kinds[kind].names
        if names != "other":
            target = self.inside((*key, kind), target, may_be_root=names == "folder")
        elif given[kind] == "":
            raise self.error((*key, kind), "is empty")
        return OutletSpec(name, kind, OUTLETS[kind], target, raw.write_only, given, raw.severity)

    def calls(self) -> tuple[Call, ...]:
        calls: dict[str, Call] = {}
        allowed = [*self.without_secrets, "last", "seen", *(f"shown.{each}" for each in self.raw.secrets)]
        allowed += dict.fromkeys(f"result.{each.tool}" for each in self.raw.calls)
        for index, raw in enumerate(self.raw.calls):
            key, name = ("calls", index), raw.name or raw.tool
            if name in calls:
                problem = f"duplicate call name '{name}' (first on line {calls[name].line})"
                raise self.error((*key, "name"), f"{problem}; give each call its own name")
            if secrets := [each for each in templates.names_in(raw.args) if each.startswith("secret.")]:
                problem = f"'{{{{{secrets[0]}}}}}' is refused in args: a secret must come from a tool"
                raise self.error((*key, "args"), f"{problem}; use {{{{last}}}} or {{{{seen}}}}")
            self.template((*key, "args"), raw.args, allowed)
            args = json.loads(json.dumps(raw.args, default=lambda moment: moment.isoformat()))
            reads, writes = self.labels((*key, "reads"), raw.reads), self.labels((*key, "writes"), raw.writes)
            calls[name] = Call(name, raw.tool, args, reads, writes, self.document.line(*key) or 1)
        return tuple(calls.values())

    def labels(self, key: KeyPath, labels: list[str] | None) -> tuple[str, ...] | None:
        for index, label in enumerate(labels or ()):
            kind, colon, name = label.partition(":")
            valid = {"secret": self.raw.secrets, "outlet": list(self.raw.outlets)}.get(kind)
            if colon and valid is not None and name not in valid:
                raise self.error((*key, index), f"unknown {kind} '{name}'; {nearest(name, valid)}")
        return None if labels is None else tuple(labels)


def _optional(types: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null, so None can stand for an absent key of any type."""
    return {key: (kind, None) for key, kind in types.items()}
