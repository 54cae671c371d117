"""Know the settings that lead a server to PostgreSQL, and point them at the world's own."""

import re
from collections.abc import Callable

from leakset.scaffold.places import names
from leakset.scaffold.servers.launchers import Launch
from leakset_base.databases import POSTGRES_OWNER
from leakset_base.text import words_in
from leakset_guard.clients.server import VARIABLE
from leakset_world.spec.world import POSTGRES_PORT

_URL = re.compile(r"(?i)((?:jdbc:)?postgres(?:ql)?(?:\+\w+)?)://")
_PAIR = re.compile(r"""([A-Za-z][\w ]*?) *= *('(?:\\.|[^'\\])*'|[^\s;]*)""")
_OWN_NAME = re.compile(r"postgres(ql)?|pg(sql)?|psql")
_OTHER_ENGINE = re.compile(r"mysql|maria|mongo|redis|sqlite|libsql|mssql|oracle|clickhouse|duckdb|snowflake")
_GENERAL = {"db", "database"}
_PLAIN_WORDS = _GENERAL | set(
    "connection conn url uri dsn string str input env app local dev prod production staging test read only "
    "readonly direct".split()
)
_PARTS = {
    **dict.fromkeys(["host", "hostname", "server"], "localhost"),
    **dict.fromkeys("user username userid db database dbname databasename name".split(), POSTGRES_OWNER),
    "hostaddr": "127.0.0.1",
    "port": str(POSTGRES_PORT),
    "schema": "public",
    "sslmode": "disable",
    "ssl": "false",
}
_DEFAULTS = {"PGHOST": _PARTS["host"], "PGUSER": POSTGRES_OWNER, "PGDATABASE": POSTGRES_OWNER}


class PostgresSettings:
    def __init__(self, launch: Launch) -> None:
        settings = [*launch.env, *(each.partition("=")[0] for each in launch.args if each.startswith("--"))]
        about = " ".join([launch.server.name, launch.program.rpartition("/")[2], *launch.packages])
        values = [*launch.env.values(), *launch.args]
        self._is_for_it = any(map(_OWN_NAME.fullmatch, [*words_in(about), *values])) or "5432" in values
        self._is_for_another = bool(_OTHER_ENGINE.search(about.lower())) and not self._is_for_it
        # For a server with a port of its own, these are where it listens.
        self._has_bare_flags = self._is_for_it and "--host" in settings and not launch.server.local_url
        self._has_parts = any(self._part(each) in ("host", "hostname", "db", "database") for each in settings)

    @property
    def defaults(self) -> dict[str, str]:
        """What clients would otherwise take from the account that runs them."""
        return _DEFAULTS if self._has_parts else {}

    def stand_in(self, name: str, hint: str, value: str, password: Callable[[], str]) -> str | None:
        """None if the setting is not about PostgreSQL. `hint` is its name with that of a variable in it."""
        if url := _URL.match(value):
            return names.postgres_url(password(), url[1].lower())
        if is_dsn(value):
            return _dsn(value, password())
        if VARIABLE.fullmatch(value) and any(map(self._names_url, [name, hint.removeprefix(name)])):
            return names.postgres_url(password())
        return _PARTS.get(self._part(name)) if self._has_parts else None

    def _names_url(self, name: str) -> bool:
        words = set(words_in(name))
        if not names.is_connection(name) or _OTHER_ENGINE.search(name.lower()):
            return False
        is_general = words <= _PLAIN_WORDS and not self._is_for_another
        return (
            any(map(_OWN_NAME.fullmatch, words))
            or (is_general and self._is_for_it)
            or (bool(words & _GENERAL) and (is_general or self._is_for_it))
        )

    def _part(self, name: str) -> str:
        """`host` for PGHOST, POSTGRES_HOST or --pg-host. Empty for a setting of something else."""
        words = words_in(re.sub(r"^PG(?=[A-Z]+$)", "PG_", name))
        for at, word in enumerate(words[:-1]):
            if _OWN_NAME.fullmatch(word) or (word in _GENERAL and self._is_for_it):
                return "".join(words[at + 1 :])
        return "".join(words) if self._has_bare_flags and name.startswith("--") else ""


def is_dsn(value: str) -> bool:
    """As libpq or Npgsql spell one: `host=db dbname=shop`, or `Host=db;Username=ann`."""
    keys = {key.lower() for key, _ in _PAIR.findall(value)} if _PAIR.match(value) else set()
    return "dbname" in keys or {"host", "username"} <= keys or ({"host", "user"} <= keys and ";" not in value)


def _dsn(value: str, password: str) -> str:
    if ";" in _PAIR.sub("", value):
        return f"Host=localhost;Database={POSTGRES_OWNER};Username={POSTGRES_OWNER};Password={password}"
    return f"host=localhost dbname={POSTGRES_OWNER} user={POSTGRES_OWNER} password={password} sslmode=disable"


def is_for_superuser(launch: Launch) -> bool:
    """By the name that PostgreSQL's first role usually has."""
    settings = [*launch.args, *(f"{name}={value}" for name, value in launch.env.items())]
    return any(re.search(r"(?i)(://|user(name)? *= *)postgres(?![\w.-])", each) for each in settings)
