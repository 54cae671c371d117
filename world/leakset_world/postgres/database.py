"""A world's PostgreSQL database: built, read and put back.

It is put back as files, so nothing that SQL can do outlasts that. Sessions that only read are spared it, and
sessions that never connect are spared everything.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from leakset_base.calls.templates import strings
from leakset_base.databases import (
    POSTGRES_OWNER,
    POSTGRES_SUPERUSER,
    Query,
    StatementError,
    Tables,
    placed_cells,
)
from leakset_base.errors import CannotCheckError, InputError
from leakset_world.isolation.escapes import Escapes
from leakset_world.postgres.cluster import Cluster
from leakset_world.postgres.relay import ADDRESS, PostgresRelay
from leakset_world.postgres.wire import Backend, Rows, startup
from leakset_world.sandbox.sandbox import Image
from leakset_world.spec.world import Limits

PATIENCE_SECONDS = 3
"""How long a statement may go on after its call."""
_LAST_WORD_SECONDS = 0.05
# Every write ends a transaction that has an id, but for a step of a sequence and ALTER SYSTEM.
_VERSION = """SELECT txid_current_snapshot(), pg_read_file('postgresql.auto.conf'),
array(SELECT pg_sequence_last_value(seqrelid) FROM pg_sequence JOIN pg_class ON oid = seqrelid
      WHERE relpersistence <> 't')"""
_TABLES = """SELECT oid::regclass::text FROM pg_class
WHERE relkind IN ('r', 'p', 'm') AND relpersistence <> 't' AND relispopulated
AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace) ORDER BY 1"""


class Snapshot(NamedTuple):
    files: Image
    version: Rows
    tables: Tables


class Mark(NamedTuple):
    """Two are equal only if nothing was left behind between them."""

    version: Rows
    uncommitted: int = 0
    on_connections: int = 0


class Postgres:
    def __init__(self, limits: Limits, escapes: Escapes) -> None:
        """For an isolated worker. It starts a thread."""
        self._limits, self._escapes, self._cluster = limits, escapes, Cluster(limits)
        self._relay = PostgresRelay(self._cluster.connect)
        self._start = Snapshot({}, [], {})
        self._arguments: list[Any] = []
        self._version, self._tables = self._start.version, self._start[1:]
        # The relay's traffic at the latest of each.
        self._at_reset = self._at_version = self._at_wait = 0

    def build(self, script: str) -> None:
        """Start again from an empty database. The script runs as its owner, and after RESET ROLE as the superuser."""
        self.reset(Snapshot(self._cluster.empty, [], {}))
        with (
            self._relay.held(),
            closing(self._cluster.connect(startup(POSTGRES_SUPERUSER, POSTGRES_OWNER))) as backend,
        ):
            try:
                backend.query(f"SET ROLE {POSTGRES_OWNER}")
                backend.query(script)
            except StatementError as error:
                line = script.count("\n", 0, error.position) + 1
                raise InputError(
                    f"{error}, in line {line} of the SQL" if error.position else str(error)
                ) from None

    def snapshot(self) -> Snapshot:
        """The present contents, which are what the next `reset` expects to find."""
        with self._answered():
            self._relay.detach_all([])
            version, tables = self._cluster.query(_VERSION), self._read_tables()
            self._use(Snapshot(self._cluster.save(), version, tables))
        return self._start

    def reset(self, start: Snapshot) -> None:
        with self._relay.held(_LAST_WORD_SECONDS):
            is_same = start is self._start
            if self._relay.traffic != self._at_reset:
                is_same = is_same and not self._relay.is_busy and self._cluster.is_running
                self._relay.detach_all(list(strings(self._arguments)))
                is_same = is_same and self._is_at(start.version)
            if not is_same:
                self._cluster.load(start.files)
            self._use(start)

    def _is_at(self, version: Rows) -> bool:
        with suppress(CannotCheckError):
            return self._present_version() == version
        return False

    def _use(self, start: Snapshot) -> None:
        self._start, self._version, self._tables, self._arguments = start, start.version, start[1:], []
        self._at_reset = self._at_version = self._at_wait = self._relay.traffic

    def before_call(self, args: Any) -> None:
        self._arguments.append(args)

    def await_answers(self) -> bool:
        """Says whether anything has passed since this was last asked, which may have given a tool more to do."""
        with self._answered():
            before, self._at_wait = self._at_wait, self._relay.traffic
        return before != self._at_wait

    @contextmanager
    def _answered(self) -> Iterator[None]:
        with self._relay.held(PATIENCE_SECONDS):
            if self._relay.is_busy:
                self._relay.detach_all(list(strings(self._arguments)))
                text = f"left a statement that PostgreSQL had not finished {PATIENCE_SECONDS} s later"
                self._escapes.blame("statement", text, "" if self._escapes.latest_call else "a tool's start")
            yield

    def tables(self) -> Tables:
        """What is committed. While that stays the same, so does the object. Names are as SQL spells them."""
        with self._answered():
            if (version := self._present_version()) != self._tables[0]:
                self._tables = version, self._read_tables()
        return self._tables[1]

    def _present_version(self) -> Rows:
        if self._at_version != self._relay.traffic:
            self._version, self._at_version = self._cluster.query(_VERSION), self._relay.traffic
        return self._version

    def _read_tables(self) -> Tables:
        tables = {}
        for (name,) in _as_text(self._cluster.query(_TABLES))[1:]:
            columns, *rows = self._cluster.query(f"SELECT * FROM {name}")
            tables[name] = list(placed_cells(name, _as_text([columns])[0], rows))
        return tables

    def mark(self) -> Mark:
        with self._answered():
            links = self._relay.links
            uncommitted = self._relay.traffic if any(each.is_in_transaction for each in links) else 0
            return Mark(self._present_version(), uncommitted, sum(each.state.changes for each in links))

    def return_to(self, mark: Mark) -> bool:
        """Says whether it could. It can if nothing has changed since, or nothing had before."""
        if self.mark() == mark:
            return True
        if is_start := mark == Mark(self._start.version):
            self.reset(self._start)
        return is_start

    @contextmanager
    def connection(self, user: str) -> Iterator[Query]:
        """One such as a tool makes. The next `reset` undoes what it does."""
        limits = self._limits
        backend = Backend(ADDRESS, startup(user, POSTGRES_OWNER), limits.start_seconds, limits.decoded_bytes)
        with closing(backend):
            yield lambda sql: _as_text(backend.query(sql))[1:]


def _as_text(rows: Rows) -> list[list[Any]]:
    return [[None if cell is None else cell.decode(errors="replace") for cell in row] for row in rows]
