"""Find a row that a table accepts, by trying rows on a copy of its database."""

import random
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any

from leakset.calls.formats import UUID, WORD, matching
from leakset.calls.sql.dialects import CARRIED, Column, SqlDialect, text_literal
from leakset_base.calls.probes import TableInfo
from leakset_base.databases import StatementError

_TRIES, _MOST_PARENTS = 600, 30
_USUAL = [WORD, 1, 0, 100, 987654, 0.5, "2030-01-01", "2031-01-01", "2030-01-01 12:00:00", "{}", UUID]
_USUAL += [f"{WORD}@outside.example", WORD.upper(), b"1"]
_TEXT = r"'((?:[^']|'')*)'"

Choice = dict[str, str]
"""SQL for one column, or for those of a foreign key. An empty one leaves them to their defaults."""


def with_row(
    table: TableInfo, copy: AbstractContextManager[SqlDialect], has_secret: Callable[[bytes], object]
) -> TableInfo:
    """Unchanged if nothing that was tried is accepted."""
    with suppress(sqlite3.Error, StatementError, UnicodeError), copy as db:
        table = table._replace(holders=list(_holders(db, table, has_secret))[:8])
        for is_new in (False, True):
            maker = _Maker(db, has_secret, is_new)
            if (row := maker.row(table.name, ())) is not None:
                return table._replace(row=list(row.items()), parents=maker.statements)
    return table


def _insert(db: SqlDialect, table: str, row: Choice, is_parent: bool) -> str:
    values = (
        f"({', '.join(map(db.column, row))}) {db.overriding * is_parent}VALUES ({', '.join(row.values())})"
    )
    return f"INSERT INTO {db.table(table)} {values if row else 'DEFAULT VALUES'}"


def value_of(sql: str) -> str | None:
    """The text of a literal."""
    match = re.fullmatch(rf"{_TEXT}|(-?[\d.]+)", sql)
    return match and (match[2] or match[1].replace("''", "'"))


def _cell(db: SqlDialect, table: str, column: str, number: int) -> str:
    return (
        f"(SELECT {db.column(column)} FROM (SELECT * FROM {db.table(table)} LIMIT 1 OFFSET {number}) AS one)"
    )


def _holders(db: SqlDialect, table: TableInfo, has_secret: Callable[[bytes], object]) -> Iterator[str]:
    for number, row in enumerate(db.run(f"SELECT * FROM {db.table(table.name)}") if table.secrets else ()):
        for column, cell in zip(table.columns, row, strict=True):
            if has_secret(cell if isinstance(cell, bytes) else str(cell).encode()):
                yield _cell(db, table.name, column, number)


class _Maker:
    def __init__(self, db: SqlDialect, has_secret: Callable[[bytes], object], is_new: bool) -> None:
        """With `is_new`, a row gets parents of its own even where there are some."""
        self._db, self._has_secret, self._is_new = db, has_secret, is_new
        self.statements: list[str] = []
        """Those that made parents, in their order."""

    def row(self, table: str, children: tuple[str, ...]) -> Choice | None:
        """Whatever an error names is chosen anew, until there is none. Then as much as can is made to carry."""
        schema, keys = self._db.schema(table), list(self._foreign_keys(table, children))
        taken = {column for options in keys for column in options[0]}
        columns = [each for each in self._db.columns(table) if each.name not in taken]
        genes = [self._options(table, schema, each, not children) for each in columns]
        genes, chance = genes + keys, random.Random(0)
        chosen = [options[0] for options in genes]
        for _ in range(_TRIES):
            if not (error := self._error(table, chosen, children)):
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
                if not self._error(table, [*chosen[:number], option, *chosen[number + 1 :]], children):
                    chosen[number] = option
                    break
        return _joined(chosen)

    def _error(self, table: str, chosen: list[Choice], children: tuple[str, ...]) -> str:
        return self._db.refusal(_insert(self._db, table, _joined(chosen), bool(children)))

    def _is_steady(self, value: Any) -> bool:
        """Whether it can be written out: it is no secret, and will be the same in the next build."""
        text = self._db.literal(value)
        return len(text) < 80 and not re.search(self._db.random, text) and not self._has_secret(text.encode())

    def _options(self, table: str, schema: str, column: Column, carries: bool) -> list[Choice]:
        db, name = self._db, column.name
        about = " ".join(re.findall(rf"(?is)\b{re.escape(name)}\b(?=(.{{0,300}}))", schema))
        texts = [each.replace("''", "'") for each in re.findall(_TEXT, schema)]
        texts.sort(key=lambda each: about.find(text_literal(each)) % (len(about) + 1))
        numbers = [int(each) for each in re.findall(r"(?<![\w.])\d{1,9}\b", about)[:6]]
        patterns = [
            made
            for each in re.findall(rf"(?i)(?:LIKE|GLOB)\s+{_TEXT}", about)
            for made in matching(each.translate(str.maketrans({"%": WORD, "*": WORD, "?": "1", ".": r"\."})))
        ]
        held = db.run(f"SELECT {db.column(name)} FROM {db.table(table)} LIMIT 1000")
        values = [
            *patterns,
            *texts[:2],
            *filter(self._is_steady, list(dict.fromkeys(each for (each,) in held))[:3]),
            *(each + step for each in numbers for step in (0, 1, -1)),
            *_USUAL,
            *("A" * each for each in numbers if each < 300),
            *texts[2:40],
        ]
        forms = [CARRIED, *db.carriers]
        forms += [text_literal(e).replace(WORD, f"' || {CARRIED} || '", 1) for e in patterns if WORD in e]
        plain = [{name: each} for each in dict.fromkeys(map(db.literal, values)) if db.fits(each, column)]
        carrying = [{name: each} for each in forms if db.fits(each, column)]
        if not carries:  # a default may be NULL, which no child can refer to
            return plain + [{}] * (not (column.is_key and plain))
        return (
            [{}, *plain] if column.is_numbered else [*carrying[:1], *plain[:3], {}, *carrying[1:], *plain[3:]]
        )

    def _foreign_keys(self, table: str, children: tuple[str, ...]) -> Iterator[list[Choice]]:
        for parent, links in self._db.foreign_keys(table):
            old = self._parents(parent, links)
            is_due = (self._is_new or not old) and parent not in (*children, table)
            if is_due and (row := self.row(parent, (*children, table))) is not None:
                self.statements.append(_insert(self._db, parent, row, is_parent=True))
                self._db.run(self.statements[-1])
                old = [each for each in self._parents(parent, links) if each not in old] or old
            yield [*old[:_MOST_PARENTS], *old[-3:], dict.fromkeys(links, "NULL")]

    def _parents(self, parent: str, links: dict[str, str]) -> list[Choice]:
        db = self._db
        rows = db.run(
            f"SELECT {', '.join(map(db.column, links.values()))} FROM {db.table(parent)} LIMIT 1000"
        )
        return [
            {
                own: db.literal(value) if self._is_steady(value) else _cell(db, parent, theirs, number)
                for (own, theirs), value in zip(links.items(), row, strict=True)
            }
            for number, row in enumerate(rows)
        ]


def _joined(chosen: list[Choice]) -> Choice:
    return {column: sql for each in chosen for column, sql in each.items()}
