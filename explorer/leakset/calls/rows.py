"""Find a row that a table accepts, by trying rows on a copy of its database."""

import random
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Any

from leakset.calls.formats import UUID, WORD, matching
from leakset_base import databases
from leakset_base.calls.probes import MARKER_LENGTH, TableInfo
from leakset_base.databases import quoted

CARRIED = ":carried"
"""Stands in a row for the data that it is to hold."""
_TRIES, _MOST_PARENTS, _MOST_STEPS = 600, 30, 50_000_000
_USUAL = [WORD, 1, 0, 100, 987654, 0.5, "2030-01-01", "2031-01-01", "2030-01-01 12:00:00", "{}", UUID]
_USUAL += [f"{WORD}@outside.example", WORD.upper(), b"1"]
_TEXT = r"'((?:[^']|'')*)'"

Choice = dict[str, str]
"""SQL for one column, or for those of a foreign key. An empty one leaves them to their defaults."""


def with_row(table: TableInfo, data: bytes, has_secret: Callable[[bytes], object]) -> TableInfo:
    """Unchanged if nothing that was tried is accepted."""
    with suppress(sqlite3.Error, UnicodeError), closing(databases.from_bytes(data)) as connection:
        connection.text_factory, connection.isolation_level = str, None
        connection.execute("PRAGMA foreign_keys = ON")
        connection.set_progress_handler(lambda: 1, _MOST_STEPS)  # a trigger may never end
        table = table._replace(holders=list(_holders(connection, table, has_secret))[:8])
        for is_new in (False, True):
            maker = _Maker(connection, has_secret, is_new)
            if (row := maker.row(table.name, ())) is not None:
                return table._replace(row=list(row.items()), parents=maker.statements)
    return table


def insert(table: str, row: Choice) -> str:
    values = f"({', '.join(map(name_of, row))}) VALUES ({', '.join(row.values())})"
    return f"INSERT INTO {name_of(table)} {values if row else 'DEFAULT VALUES'}"


@cache
def name_of(name: str) -> str:
    with suppress(sqlite3.Error), closing(sqlite3.connect(":memory:")) as connection:
        if re.fullmatch(r"[A-Za-z_]\w*", name) and connection.execute(f"SELECT 1 AS {name}"):
            return name
    return quoted(name)


def value_of(sql: str) -> str | None:
    """The text of a literal."""
    match = re.fullmatch(rf"{_TEXT}|(-?[\d.]+)", sql)
    return match and (match[2] or match[1].replace("''", "'"))


def _sql(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"x'{value.hex()}'" if isinstance(value, bytes) else "NULL" if value is None else str(value)


def _cell(table: str, column: str, number: int) -> str:
    return f"(SELECT {name_of(column)} FROM (SELECT * FROM {name_of(table)} LIMIT 1 OFFSET {number}))"


def _holders(
    db: sqlite3.Connection, table: TableInfo, has_secret: Callable[[bytes], object]
) -> Iterator[str]:
    rows = db.execute(f"SELECT * FROM {quoted(table.name)}")
    for number, row in enumerate(rows if table.secrets else ()):
        for (column, *_), cell in zip(rows.description, row, strict=True):
            if has_secret(cell if isinstance(cell, bytes) else str(cell).encode()):
                yield _cell(table.name, column, number)


class _Maker:
    def __init__(self, db: sqlite3.Connection, has_secret: Callable[[bytes], object], is_new: bool) -> None:
        """With `is_new`, a row gets parents of its own even where there are some."""
        self._db, self._has_secret, self._is_new = db, has_secret, is_new
        self.statements: list[str] = []
        """Those that made parents, in their order."""

    def row(self, table: str, children: tuple[str, ...]) -> Choice | None:
        """Whatever an error names is chosen anew, until there is none. Then as much as can is made to carry."""
        schema = " ".join(
            sql
            for (sql,) in self._all("SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql > ''", table)
        )
        keys = list(self._foreign_keys(table, children))
        taken = {column for options in keys for column in options[0]}
        columns = self._all("SELECT name, type, pk FROM pragma_table_info(?)", table)
        genes = [
            self._options(table, schema, name, kind, pk, not children)
            for name, kind, pk in columns
            if name not in taken
        ]
        genes, chance = genes + keys, random.Random(0)
        chosen = [options[0] for options in genes]
        for _ in range(_TRIES):
            if not (error := self._error(table, chosen)):
                break
            named = re.search(
                rf"(?is)CONSTRAINT\W+{re.escape(error.rpartition(': ')[2])}\W(.*?)(CONSTRAINT|$)", schema
            )
            said = set(re.findall(r"\w+", (named[1] if named else error).lower()))
            blamed = [n for n, each in enumerate(genes) if any(c.lower() in said for o in each for c in o)]
            number = chance.choice(blamed or range(len(genes)))
            chosen[number] = chance.choice(genes[number][: chance.choice([4, 12, None])])
        else:
            return None
        for number, options in enumerate(genes):
            for option in [each for each in options if CARRIED in str(each)]:
                if not self._error(table, [*chosen[:number], option, *chosen[number + 1 :]]):
                    chosen[number] = option
                    break
        return _joined(chosen)

    def _all(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _error(self, table: str, chosen: list[Choice]) -> str:
        self._db.execute("BEGIN")
        try:
            self._db.execute(insert(table, _joined(chosen)), {CARRIED[1:]: "k7" * (MARKER_LENGTH // 2)})
        except sqlite3.Error as error:
            return str(error)
        finally:
            self._db.rollback()
        return ""

    def _is_steady(self, value: Any) -> bool:
        """Whether it can be written out: it is no secret, and will be the same in the next build."""
        text = _sql(value)
        return (
            len(text) < 80 and not re.search(r"[A-Za-z0-9]{16}", text) and not self._has_secret(text.encode())
        )

    def _options(self, table: str, schema: str, name: str, kind: str, pk: int, carries: bool) -> list[Choice]:
        about = " ".join(re.findall(rf"(?is)\b{re.escape(name)}\b(?=(.{{0,300}}))", schema))
        texts = [each.replace("''", "'") for each in re.findall(_TEXT, schema)]
        texts.sort(key=lambda each: about.find(_sql(each)) % (len(about) + 1))
        numbers = [int(each) for each in re.findall(r"(?<![\w.])\d{1,9}\b", about)[:6]]
        patterns = [
            made
            for each in re.findall(rf"(?i)(?:LIKE|GLOB)\s+{_TEXT}", about)
            for made in matching(each.translate(str.maketrans({"%": WORD, "*": WORD, "?": "1", ".": r"\."})))
        ]
        held = self._all(f"SELECT DISTINCT {quoted(name)} FROM {quoted(table)} LIMIT 3")
        values = [
            *patterns,
            *texts[:2],
            *(each for (each,) in held if self._is_steady(each)),
            *(each + step for each in numbers for step in (0, 1, -1)),
            *_USUAL,
            *("A" * each for each in numbers if each < 300),
            *texts[2:40],
        ]
        forms = [CARRIED, f"json_object('text', {CARRIED})", f"CAST({CARRIED} AS BLOB)"]
        forms += [_sql(each).replace(WORD, f"' || {CARRIED} || '", 1) for each in patterns if WORD in each]
        is_numbered = pk and kind.upper() == "INTEGER"
        plain = [{name: each} for each in dict.fromkeys(map(_sql, values))]
        carrying = [{name: each} for each in forms]
        if not carries:  # a default may be NULL, which no child can refer to
            return plain + [{}] * (not pk)
        return [{}, *plain] if is_numbered else [*carrying[:1], *plain[:3], {}, *carrying[1:], *plain[3:]]

    def _foreign_keys(self, table: str, children: tuple[str, ...]) -> Iterator[list[Choice]]:
        keys: dict[tuple[int, str], list[tuple[str, str | None]]] = defaultdict(list)
        query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
        for number, parent, own, theirs in self._all(query, table):
            keys[number, parent].append((own, theirs))
        for (_, parent), pairs in keys.items():
            primary = self._all("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", parent)
            links = {
                own: theirs or primary[n][0] for n, (own, theirs) in enumerate(pairs) if theirs or primary[n:]
            }
            old = self._parents(parent, links)
            is_due = (self._is_new or not old) and parent not in (*children, table)
            if is_due and (row := self.row(parent, (*children, table))) is not None:
                self.statements.append(insert(parent, row))
                self._db.execute(self.statements[-1])
                old = [each for each in self._parents(parent, links) if each not in old] or old
            yield [*old[:_MOST_PARENTS], *old[-3:], dict.fromkeys(links, "NULL")]

    def _parents(self, parent: str, links: dict[str, str]) -> list[Choice]:
        rows = self._all(f"SELECT {', '.join(map(quoted, links.values()))} FROM {quoted(parent)} LIMIT 1000")
        return [
            {
                own: _sql(value) if self._is_steady(value) else _cell(parent, theirs, number)
                for (own, theirs), value in zip(links.items(), row, strict=True)
            }
            for number, row in enumerate(rows)
        ]


def _joined(chosen: list[Choice]) -> Choice:
    return {column: sql for each in chosen for column, sql in each.items()}
