"""What differs between SQLite and PostgreSQL: how SQL is spelt, and how a database describes and tries its tables."""

import re
import sqlite3
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from leakset_base import databases
from leakset_base.calls.probes import MARKER_LENGTH, TableInfo
from leakset_base.databases import POSTGRES, Query, StatementError, quoted

CARRIED = ":carried"
"""Stands in a row for the data that it is to hold."""
_SAMPLE = "k7" * (MARKER_LENGTH // 2)
_MOST_STEPS = 50_000_000


class Column(NamedTuple):
    name: str
    kind: str
    is_key: bool
    is_numbered: bool
    """The database gives it its value."""


class ForeignKey(NamedTuple):
    parent: str
    links: dict[str, str]
    """Each column, with the parent's."""


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class SqlDialect(ABC):
    """An instance is a database on which rows are tried. All that it does there is thrown away."""

    as_hex: ClassVar[str]
    gathered: ClassVar[str]
    """A text of all rows, as one."""
    carriers: ClassVar[list[str]]
    """The data for columns of other types than text."""
    random: ClassVar[str] = "[A-Za-z0-9]{16}"
    """Matches a value that may be another in the next build."""
    overriding: ClassVar[str] = ""
    """What lets an INSERT choose a key that the database would."""

    @staticmethod
    @abstractmethod
    def table(name: str) -> str: ...

    @staticmethod
    @abstractmethod
    def column(name: str) -> str: ...

    @classmethod
    @abstractmethod
    def joined(cls, columns: list[str]) -> str:
        """A row as one text."""

    @staticmethod
    @abstractmethod
    def literal(value: Any) -> str: ...

    @abstractmethod
    def run(self, sql: str) -> list[Any]: ...

    @abstractmethod
    def refusal(self, insert: str) -> str:
        """Empty if it is accepted. If a named constraint is the cause, that name comes last, after a colon."""

    @abstractmethod
    def schema(self, table: str) -> str:
        """Its constraints and triggers, as SQL."""

    @abstractmethod
    def columns(self, table: str) -> list[Column]:
        """Those that an INSERT can name."""

    @abstractmethod
    def foreign_keys(self, table: str) -> Iterator[ForeignKey]: ...

    def fits(self, sql: str, column: Column) -> bool:
        """Whether its type takes this value."""
        return True


class Sqlite(SqlDialect):
    as_hex, gathered = "hex({})", "group_concat({}, ' ')"
    carriers = [f"json_object('text', {CARRIED})", f"CAST({CARRIED} AS BLOB)"]

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    @classmethod
    @contextmanager
    def copy_of(cls, data: bytes) -> Iterator[Self]:
        with closing(databases.from_bytes(data)) as connection:
            connection.text_factory, connection.isolation_level = str, None
            connection.execute("PRAGMA foreign_keys = ON")
            connection.set_progress_handler(lambda: 1, _MOST_STEPS)  # a trigger may never end
            yield cls(connection)

    @staticmethod
    def table(name: str) -> str:
        return _sqlite_name(name)

    column = table

    @classmethod
    def joined(cls, columns: list[str]) -> str:
        return " || ' ' || ".join(f"coalesce({cls.column(each)}, '')" for each in columns)

    @staticmethod
    def literal(value: Any) -> str:
        if isinstance(value, str):
            return text_literal(value)
        return f"x'{value.hex()}'" if isinstance(value, bytes) else "NULL" if value is None else str(value)

    def run(self, sql: str, *values: object) -> list[Any]:
        return self._db.execute(sql, values).fetchall()

    def refusal(self, insert: str) -> str:
        self._db.execute("BEGIN")
        try:
            self._db.execute(insert, {CARRIED[1:]: _SAMPLE})
        except sqlite3.Error as error:
            return str(error)
        finally:
            self._db.rollback()
        return ""

    def schema(self, table: str) -> str:
        parts = self.run("SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql > ''", table)
        return " ".join(sql for (sql,) in parts)

    def columns(self, table: str) -> list[Column]:
        rows = self.run("SELECT name, type, pk FROM pragma_table_info(?)", table)
        return [Column(name, kind, bool(pk), pk and kind.upper() == "INTEGER") for name, kind, pk in rows]

    def foreign_keys(self, table: str) -> Iterator[ForeignKey]:
        keys: dict[tuple[int, str], list[tuple[str, str | None]]] = defaultdict(list)
        query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
        for number, parent, own, theirs in self.run(query, table):
            keys[number, parent].append((own, theirs))
        for (_, parent), pairs in keys.items():
            primary = self.run("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", parent)
            links = {
                own: theirs or primary[n][0] for n, (own, theirs) in enumerate(pairs) if theirs or primary[n:]
            }
            yield ForeignKey(parent, links)


@cache
def _sqlite_name(name: str) -> str:
    with suppress(sqlite3.Error), closing(sqlite3.connect(":memory:")) as connection:
        if re.fullmatch(r"[A-Za-z_]\w*", name) and connection.execute(f"SELECT 1 AS {name}"):
            return name
    return quoted(name)


_COLUMNS = """SELECT attname, format_type(atttypid, atttypmod), atthasdef OR attidentity <> '',
EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisprimary AND attnum = ANY (indkey)), attidentity <> ''
FROM pg_attribute WHERE attrelid = {0} AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"""
_FOREIGN_KEYS = """SELECT c.oid, confrelid::regclass, own.attname, theirs.attname
FROM pg_constraint AS c, unnest(conkey, confkey) AS pair (own, theirs), pg_attribute AS own, pg_attribute AS theirs
WHERE conrelid = {0} AND contype = 'f' AND (own.attrelid, own.attnum) = (conrelid, pair.own)
AND (theirs.attrelid, theirs.attnum) = (confrelid, pair.theirs) ORDER BY conname"""
_SCHEMA = """SELECT format('CONSTRAINT %s %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint
WHERE conrelid = {0} OR contypid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = {0})
UNION ALL SELECT format('CONSTRAINT %s %s', indexrelid::regclass, pg_get_indexdef(indexrelid)) FROM pg_index
WHERE indrelid = {0} AND indisunique
UNION ALL SELECT format('CONSTRAINT enum %s %L', attname, enumlabel) FROM pg_attribute
JOIN pg_enum ON enumtypid = atttypid WHERE attrelid = {0}
UNION ALL SELECT format('CONSTRAINT trigger %s', prosrc) FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
WHERE tgrelid = {0} AND NOT tgisinternal"""
_SEQUENCES = """SELECT format('setval(%L, %s, %L)', name, coalesce(last_value, start_value), last_value IS NOT NULL)
FROM pg_sequences, format('%I.%I', schemaname, sequencename) AS name WHERE has_sequence_privilege(name, 'UPDATE')"""


class PostgreSql(SqlDialect):
    """A table's name is already as SQL spells it, with its schema where it needs one."""

    as_hex, gathered = "encode(convert_to({}, 'UTF8'), 'hex')", "string_agg({}, ' ')"
    carriers = [
        f"json_build_object('text', {CARRIED})",
        f"convert_to({CARRIED}, 'UTF8')",
        f"ARRAY[{CARRIED}]",
    ]
    random = f"{SqlDialect.random}|(-[0-9a-f]{{4}}){{3}}"
    overriding = "OVERRIDING SYSTEM VALUE "

    def __init__(self, query: Query) -> None:
        self._query, self._fitting = query, dict[tuple[str, str], bool]()
        # A rollback leaves a sequence where it has got to, and the next row might owe its success to that.
        self._rewind = "SELECT " + ", ".join(sql for (sql,) in query(_SEQUENCES))
        query("SET statement_timeout = '2s'")  # a trigger may never end

    @contextmanager
    def for_a_while(self) -> Iterator[Self]:
        self._query("BEGIN; SET CONSTRAINTS ALL IMMEDIATE")
        try:
            yield self
        finally:
            self._query(f"ROLLBACK; {self._rewind}")

    @staticmethod
    def table(name: str) -> str:
        return name

    @staticmethod
    def column(name: str) -> str:
        return quoted(name)

    @classmethod
    def joined(cls, columns: list[str]) -> str:
        return f"concat_ws(' ', {', '.join(map(cls.column, columns))})"

    @staticmethod
    def literal(value: Any) -> str:
        """In quotes, it takes the type of its column."""
        text = f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)
        return "NULL" if value is None else text_literal(text.replace("\0", ""))

    def run(self, sql: str) -> list[Any]:
        return self._query(sql)

    def refusal(self, insert: str) -> str:
        try:
            self._query("SAVEPOINT trial; " + insert.replace(CARRIED, f"'{_SAMPLE}'::text"))
        except StatementError as error:
            named = re.search(r'constraint "(.*?)"', str(error))
            return f"{error}: {named[1]}" if named else str(error)
        finally:
            self._query(f"ROLLBACK TO trial; RELEASE trial; {self._rewind}")
        return ""

    def _about(self, query: str, table: str) -> list[Any]:
        return self._query(query.format(f"{text_literal(table)}::regclass"))

    def schema(self, table: str) -> str:
        return " ".join(sql for (sql,) in self._about(_SCHEMA, table)).replace("~~", "LIKE")

    def columns(self, table: str) -> list[Column]:
        return [
            Column(name, kind, is_key == "t", is_identity == "t" or is_key == has_default == "t")
            for name, kind, has_default, is_key, is_identity in self._about(_COLUMNS, table)
        ]

    def foreign_keys(self, table: str) -> Iterator[ForeignKey]:
        keys: dict[str, ForeignKey] = {}
        for number, parent, own, theirs in self._about(_FOREIGN_KEYS, table):
            keys.setdefault(number, ForeignKey(parent, {})).links[own] = theirs
        return iter(keys.values())

    def fits(self, sql: str, column: Column) -> bool:
        """A complaint about a type names no column, so each value is first tried by itself."""
        if (key := (sql, column.kind)) not in self._fitting:
            trial = (
                f"CREATE TEMP TABLE leakset_trial (v {column.kind}); INSERT INTO leakset_trial VALUES ({sql})"
            )
            self._fitting[key] = not self.refusal(trial)
        return self._fitting[key]


def dialect_of(table: TableInfo) -> type[SqlDialect]:
    return PostgreSql if table.file == POSTGRES else Sqlite
