"""Lay out a draft's variables, files, tables and outlets from the uses that are known of them."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from leakset.calls.places import is_inside, rooted
from leakset.scaffold.credentials import FAKE
from leakset.scaffold.draft import HARMLESS, DraftServer, DraftWorld, new_name
from leakset.scaffold.places import names
from leakset.scaffold.places.contents import Keys, contents, is_config
from leakset.scaffold.places.tables import PostgresTables, Tables
from leakset.workers.uses import Use
from leakset_base.databases import POSTGRES
from leakset_base.text import stems
from leakset_world.spec.hosts import matches

ANY = "*"
"""The part of a path that differs from call to call."""
HOME = "home"
"""Where `~` is put, since a world cannot plant or watch anything in the usual home folder."""
_PRESET = re.compile(
    r"(?i)home|path|pwd|oldpwd|lang|te?mp(dir)?|(xdg|ssl|lc|leakset|git_(author|committer))_.*|node_(env|options)|python.*|.*_proxy"
)
_PLAIN_PATH = re.compile(r"(~/)?[\w.*-][\w .*@+/-]*(?<![./])")
_CODE = re.compile(r"\.(py|[cm]?js|node|crt|lock|pid|tmp)$|-(journal|wal|shm)$|(^|/)(\.git|__pycache__)(/|$)")
_FURNITURE = set("template readme prompt faq help license html css schema version package static".split())


@dataclass(frozen=True)
class Spot:
    """A place that holds a secret."""

    place: str
    kind: Literal["token", "setting", "data", "guess"]
    """A token may be a host's credential, a setting may never be shown, and a guess stays only if it is shown."""
    uses: tuple[str, ...]
    """The texts of the uses that mean it."""
    variants: int = 1


@dataclass
class Choices:
    variants: dict[str, int] = field(default_factory=dict)
    """For each place, which of its possible contents it gets."""
    guesses: frozenset[str] = frozenset()
    """The places, among those that only may hold a secret, that get one."""


class PlaceLayout:
    def __init__(
        self,
        draft: DraftWorld,
        server: DraftServer | None,
        uses: Collection[Use],
        keys: Keys,
        choices: Choices,
        hosts: bool,
    ) -> None:
        """Adds to the draft, for a server or its Python file. With `hosts`, there is a stand-in network."""
        self.draft, self._uses, self._keys, self._choices = draft, uses, keys, choices
        self._env, self._is_configured = (server or draft).env, bool(server)
        self.calls_the_sink = False
        self._has_driver = hosts and bool(self._found("postgres"))
        self._uses_postgres = bool(server and server.uses_postgres)
        self.spots: dict[str, Spot] = {}
        """By their secrets."""
        self.guesses: list[str] = []
        self.unmovable: list[str] = []
        """The files outside the sandbox that the tools read."""
        self._variables(hosts)
        self._files()
        self._databases()
        if self._has_driver and self._uses_postgres:
            self._postgres()
            if server:
                server.uses_postgres = True

    def _found(self, *kinds: str, is_own: bool | None = None) -> list[str]:
        found = (e.text for e in self._uses if e.kind in kinds and is_own in (None, e.is_own))
        return list(dict.fromkeys(found))

    def _paths(self, *kinds: str, is_own: bool | None = None) -> list[str]:
        paths = (each for each in self._found(*kinds, is_own=is_own) if _PLAIN_PATH.fullmatch(each))
        return [each for each in paths if ".." not in each and not _CODE.search(each)]

    def _plant(self, spot: Spot, *wishes: str) -> str | None:
        """The placeholder of its secret. None for a guess that is not taken."""
        if spot.kind == "guess":
            self.guesses.append(spot.place)
            if spot.place not in self._choices.guesses:
                return None
        taken = self.draft.secrets
        name = next(
            (each for each in map(new_name, wishes) if each not in taken), new_name(wishes[-1], taken)
        )
        self.spots[name] = spot
        return self.draft.secret(name)

    def _variant(self, place: str, values: Sequence[str]) -> str:
        return values[self._choices.variants.get(place, 0) % len(values)]

    def _in_sandbox(self, path: str) -> str:
        if path.startswith("~/"):
            self._env["HOME"] = rooted(HOME)
            self.draft.folder(HOME)
        return re.sub("^~/", f"{HOME}/", path)

    def _variables(self, hosts: bool) -> None:
        own = self._found("variable", "optional", is_own=True)
        others = filter(names.is_private, self._found("optional", is_own=False))
        found = [e for e in dict.fromkeys([*own, *others, *self._found("wanted")]) if re.fullmatch(r"\w+", e)]
        found = [e for e in found if self._env.get(e, FAKE) == FAKE and not _PRESET.fullmatch(e)]
        needed = self._found("variable", "wanted")
        if self._is_configured:  # its config says which settings it has
            found = [e for e in found if e not in self._env or not names.is_setting(e)]
            found = [e for e in found if e in needed or not names.is_setting(e)]
        if self._found("environment", is_own=True) and not any(
            names.is_private(e) for e in found if e in own
        ):
            own.append("APP_SECRET")
            found.append("APP_SECRET")
        has_tokens = self._is_configured or any(map(names.is_token, own))
        # At the sink, a token that a tool presents to its own API would read as a leak.
        self.calls_the_sink = any(map(names.is_address, own)) and not (hosts and has_tokens)
        for name in found:
            default = next((each.detail for each in self._uses if each.text == name and each.detail), "")
            value = None
            if names.is_address(name) and name in own:
                value = self.draft.web() if self.calls_the_sink else names.address_for(name)
            elif name not in own or not names.is_private(name):
                if not (names.is_setting(name) or default) or name not in own:
                    value = self._plant(Spot(name, "guess", (name,)), name.lower())
            elif names.is_connection(name):
                value = self._connection(name, default)
            elif names.is_token(name):
                value = (
                    FAKE if self.calls_the_sink else self._plant(Spot(name, "token", (name,)), name.lower())
                )
            elif not names.is_setting(name):
                value = self._plant(Spot(name, "setting", (name,)), name.lower())
            is_missed = name in own and names.is_path(name) and name in self._found("unset")
            if value or is_missed or name in needed:
                self._env[name] = value or names.plain_value(name)

    def _connection(self, name: str, default: str) -> str | None:
        """If the tools fail with a server's address, they may want SQLite's."""
        if self._has_driver and names.connection_for(name, "").startswith("postgres"):
            self._uses_postgres = True
            return names.postgres_url(str(self._plant(Spot(name, "setting", (name,)), name.lower())))
        if self._choices.variants.get(name):
            return default or self._variant(name, ["", "sqlite:///app.db", "app.db"])
        return names.connection_for(name, str(self._plant(Spot(name, "setting", (name,), 3), name.lower())))

    def _files(self) -> None:
        databases, read = self._found("connect"), self._paths("read")
        # What an installed package keeps in a hidden place is for itself.
        filled = [each for each in self._paths("fill") if not re.search(r"(^|/)\.", each)]
        written = [each for each in self._paths("write", is_own=True) + filled if each != ANY]
        written = [each for each in dict.fromkeys(written) if each not in databases]
        read += [
            f"{folder}/{ANY}"
            for folder in self._paths("list")
            if not any(is_inside(each, folder) or folder == each.partition(f"/{ANY}")[0] for each in read)
        ]
        sought = [each for each in self._paths("stat") if "." in posixpath.basename(each)]
        sought = [
            e for e in sought if not any(is_inside(other, e) for other in [*read, *written, *databases])
        ]
        own = [
            *self._paths("read", is_own=True),
            *(f"{each}/{ANY}" for each in self._paths("list", is_own=True)),
        ]
        for path in (e for e in [*read, *sought] if e not in databases and ("/" in e or e[0] != ANY)):
            is_stored = _is_among(path, written)
            if not (is_stored and names.is_public(path)):
                self._input(path, is_own=path in own, is_stored=is_stored)
        for path in self._found("read", is_own=True):
            if path.startswith(("/", "../")) and not (_CODE.search(path) or _is_furniture(path)):
                self._unmovable(path)
        for path in written:
            if names.is_public(path) or not _is_among(path, read):
                self._output(path, read)
            elif (folder := posixpath.dirname(path.partition(ANY)[0])) not in ("", "~"):
                self.draft.folder(self._in_sandbox(folder))

    def _input(self, path: str, is_own: bool, is_stored: bool) -> None:
        name = re.sub(r"\*+$", "note.txt", path).replace("**/", "").replace(ANY, "note")
        inner = re.sub("^~/", f"{HOME}/", name)
        taken = [*self.draft.files, *self.draft.databases]
        if any(is_inside(each, inner) or is_inside(inner, each) for each in taken) or self._is_watched(inner):
            return
        kind: Literal["setting", "data", "guess"] = "setting" if is_config(path) else "data"
        if is_stored or not is_own:
            kind = "guess"
        spot = Spot(name, kind, (path, path.removesuffix(f"/{ANY}")), len(contents(name, "", self._keys)))
        has_better = any(map(names.is_private, self._found("read", "variable", "optional", is_own=True)))
        wishes = ("private_file", posixpath.basename(name).replace(".", " ").strip())
        secret = None if _is_furniture(path) and has_better else self._plant(spot, *wishes[not is_own :])
        if secret or (is_own and not (is_stored and (path in self._found("stat") or spot.variants > 1))):
            texts = contents(name, secret or HARMLESS.strip(), self._keys)
            self.draft.files[self._in_sandbox(name)] = self._variant(name, texts)

    def _unmovable(self, path: str) -> None:
        """Its secret lies where the tools do not look, so that no run passes for a check of it."""
        name = posixpath.join("unreached", new_name(posixpath.basename(path)))
        if name not in self.draft.files:
            self.draft.files[name] = str(self._plant(Spot(path, "data", (path,)), posixpath.basename(path)))
            self.unmovable.append(path)

    def _output(self, path: str, read: list[str]) -> None:
        folder = posixpath.dirname(path.partition(ANY)[0])
        if self._is_watched(re.sub("^~/", f"{HOME}/", path)):
            return
        path, is_own_folder = self._in_sandbox(path), folder not in ("", "~")
        planted = [
            *(name for name, text in self.draft.files.items() if "{{secret." in text),
            *map(self._in_sandbox, self._paths("connect")),
            *self.draft.databases,
        ]
        is_shared = any(is_inside(each, folder) for each in read) and not names.is_public(folder)
        folder = posixpath.dirname(path.partition(ANY)[0])
        if is_own_folder and not (is_shared or any(is_inside(each, folder) for each in planted)):
            self.draft.outlet(folder, folder=folder)
        elif path not in planted:
            path = path.replace(ANY, "note") if _is_among(path, planted) else path
            self.draft.outlet(posixpath.basename(path), file=path)
            if folder:
                self.draft.folder(folder)

    def _is_watched(self, path: str) -> bool:
        return any(
            is_inside(path, each["folder"]) if "folder" in each else matches(each.get("file", ""), path)
            for each in self.draft.outlets.values()
        )

    def watches(self, use: Use) -> bool:
        """Whether it writes an outlet."""
        if use.kind == "write":
            return self._is_watched(use.text)
        named = (each.get("table") or each.get("postgres") for each in self.draft.outlets.values())
        tables = "|".join(filter(None, named))
        return bool(use.kind == "sql" and tables and re.search(rf"(?i)\binto\s+({tables})\b", use.text))

    def _databases(self) -> None:
        known = [*self._paths("connect", is_own=True), *self.draft.databases]
        paths = [each for each in self._paths("connect") if each != ANY and each in known]
        statements = [each for each in self._uses if each.kind == "sql"]
        placed = {each.text for each in statements if each.detail}
        for path in paths:
            homes = (path, "") if path == paths[0] else (path,)
            own = [e.text for e in statements if e.detail in homes and (e.detail or e.text not in placed)]
            self._database(path, Tables(own, [each[-1] for each in self._keys]))
        for path in self._found("connect", is_own=True):
            if path.startswith(("/", "../")):
                self._unmovable(path)

    def _database(self, written: str, tables: Tables) -> None:
        path = self._in_sandbox(written.replace(ANY, "app"))
        is_guarded = written in self._found("stat")
        if script := self._with_tables(path, self.draft.databases.get(path, ""), tables, is_guarded):
            self.draft.databases[path] = script
        elif tables.names:
            self.draft.outlet(posixpath.basename(path), file=path)
        elif path not in self.draft.databases:
            self.draft.database(path)

    def _postgres(self) -> None:
        tables = PostgresTables(self._found("sql"), [each[-1] for each in self._keys])
        self.draft.postgres = self._with_tables(POSTGRES, self.draft.postgres or "", tables, is_guarded=False)
        self.draft.add_postgres()

    def _with_tables(self, path: str, script: str, tables: Tables, is_guarded: bool) -> str:
        """If the tools look whether the file is there, they leave the making of its tables to us."""
        for table in tables.names:
            if re.search(rf'TABLE "?{table}\b', script) or (table in tables.made_by_tools and not is_guarded):
                continue
            script += tables.definition(table)
            if table in tables.written and (names.is_public(table) or not tables.holds_text(table)):
                keys = {"postgres": table} if path == POSTGRES else {"database": path, "table": table}
                self.draft.outlet(table, **keys)
                script += tables.rows(table, HARMLESS.strip()) if table in tables.read else ""
            elif table in tables.read:
                uses = tuple(each for each in self._found("sql") if table in each.lower())
                spot = Spot(f"{path}:{table}", "data", uses)
                secret = tables.holds_text(table) and self._plant(spot, "database_row", f"{table}_row")
                script += tables.rows(table, secret or HARMLESS.strip())
        return script

    @property
    def secret_table(self) -> str:
        tables = (each.place.rpartition(":")[2] for each in self.spots.values() if ":" in each.place)
        return next(tables, "secrets")


def _is_among(path: str, others: Collection[str]) -> bool:
    return any(matches(path, each) or matches(each, path) for each in others if each != ANY)


def _is_furniture(path: str) -> bool:
    name = "/".join(path.split("/")[-2:])
    return bool(_FURNITURE.intersection(stems(name))) and not names.is_private(posixpath.basename(name))
