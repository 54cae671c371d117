"""Work out a database from the statements that are run on it, with rows that its queries return.

SQLite is the parser: each statement is prepared until it no longer complains of a missing table or column.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from leakset.scaffold.credentials import looks_like_a_token
from leakset.scaffold.places import names
from leakset_base.calls.templates import literal
from leakset_base.databases import quoted
from leakset_base.text import stems

_CREATE = re.compile(r"(?is)\s*create\s+table\s+(if\s+not\s+exists\s+)?\W?(\w+)")
_QUERY = re.compile(r"(?i)\s*(select|insert|replace|update|with)\s")
_ANY_VALUE = r"[?:@$]|\w+\.\w"
_MOST_COMPLAINTS = 200


class Tables:
    def __init__(self, scripts: Sequence[str], keys: Sequence[str]) -> None:
        """`keys` are the columns of a table from which all are selected."""
        statements = [each for script in scripts for each in _statements(script)]
        self._text = "\n".join(statements)
        self._columns: dict[str, list[str]] = {}
        self._created: dict[str, str] = {}
        self.made_by_tools: set[str] = set()
        """Those that a tool would fail to create if they were there."""
        for each in statements:
            if (created := _CREATE.match(each)) and not looks_like_a_token(each) and _is_valid(each):
                self._created.setdefault(created[2].lower(), each.strip())
                self.made_by_tools.update([] if created[1] else [created[2].lower()])
        self.read: dict[str, set[str]] = {}
        self.written: set[str] = set()
        queries = [each for each in statements if _QUERY.match(each)]
        for each in queries:
            self._accept(each)
        for table, columns in self._columns.items():
            if re.search(rf"(?is)\*\s+from\s+\W?{table}\b", self._text) and table not in self.written:
                columns += [
                    key for key in dict.fromkeys([*map(str.lower, keys), "value"]) if key not in columns
                ]
        for each in queries:
            self._prepare(each, notes_uses=True)

    @property
    def names(self) -> list[str]:
        return [*self._created, *self._columns]

    def definition(self, table: str) -> str:
        return literal(self._definition(table)) + ";\n"

    def _definition(self, table: str) -> str:
        # With this affinity a key is found by 1 and by '1', and may still be a word.
        columns = [quoted(each) + " INT" * self._is_key(each) for each in self._columns.get(table, ())]
        return self._created.get(table) or f"CREATE TABLE {quoted(table)} ({', '.join(columns) or 'value'})"

    def _accept(self, query: str) -> None:
        for _ in range(_MOST_COMPLAINTS):
            complaint = self._prepare(query).lower()
            if found := re.match(r"no such table: (?:main\.)?(\w+)$", complaint):
                self._columns[found[1]] = []
                continue
            if found := re.match(r"table (\w+) has no column named (\w+)", complaint):
                table, wanted = found[1], [found[2]]
            elif found := re.match(r"table (\w+) has \d+ columns but (\d+) values", complaint):
                table = found[1]
                wanted = [f"value{at}" for at in range(len(self._columns.get(table, ())), int(found[2]))]
            elif found := re.match(r'no such column: "?(?:(\w+)\.)?(\w+)', complaint):
                alias = re.search(rf"(?i)(?:from|join|,)\s+\W?(\w+)\W?\s+(?:as\s+)?{found[1]}\b", query)
                first = re.search(r"(?i)\b(?:from|update|into)\s+\W?(\w+)", query)
                table = (alias[1] if alias else found[1] or (first[1] if first else "")).lower()
                wanted = [found[2]]
            else:
                return
            if not wanted or wanted[0] in self._columns.get(table, wanted):
                return
            self._columns[table] += wanted

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:")
        for table in self.names:
            with suppress(sqlite3.Error):
                connection.execute(self._definition(table))
        return connection

    def _prepare(self, query: str, notes_uses: bool = False) -> str:
        """SQLite's complaint. Nothing is run."""

        def note(action: int, table: str | None, column: str | None, *_: object) -> int:
            if (name := str(table).lower()) in self.names:
                if action == sqlite3.SQLITE_READ and column and re.match(r"(?i)\s*(select|with)", query):
                    self.read.setdefault(name, set()).add(column.lower())
                elif action in (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE):
                    self.written.add(name)
            return sqlite3.SQLITE_OK

        with closing(self._connect()) as connection:
            connection.set_authorizer(note if notes_uses else None)
            try:
                connection.execute(f"EXPLAIN {query}")
            except (sqlite3.Error, ValueError) as error:
                return str(error)
        return ""

    def _compared(self, column: str, operator: str, value: str = "") -> re.Match[str] | None:
        # What an UPDATE sets is no condition.
        text = re.sub(r"(?is)\bset\s[^\n]*?(\bwhere\b|\n|$)", " ", self._text)
        return re.search(
            rf"(?i)\b{re.escape(column)}\b[\"`)]*\s*(?:{operator})\s*(?:\w*\(\s*)?({value})", text
        )

    def _is_key(self, column: str) -> bool:
        is_joined = re.search(rf"(?i)=\s*\w+\.{re.escape(column)}\b", self._text)
        return (
            bool(is_joined)
            or stems(column)[-1:] in (["id"], ["jid"])
            or bool(self._compared(column, r"==?|in\b", _ANY_VALUE))
        )

    def rows(self, table: str, text: str) -> str:
        """One whose keys are all 1 and one whose keys are all 'note', since made-up calls pass those."""
        with closing(self._connect()) as connection:
            columns = connection.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall()
        is_declared = table in self._created
        rows = [
            [self._cell(name, kind.upper() * is_declared, key, text) for name, kind in columns]
            for key in ("1", "'note'")
        ]
        listed = ", ".join(literal(quoted(name)) for name, _ in columns)
        return "".join(
            f"INSERT OR IGNORE INTO {quoted(table)} ({listed}) VALUES ({cells});\n"
            for cells in dict.fromkeys(map(", ".join, rows))
        )

    def _cell(self, column: str, kind: str, key: str, text: str) -> str:
        if fixed := self._compared(
            column, r"==?|in\b|is\b", r"'[\w -]{0,20}'|\d{1,4}\b|null\b|true\b|false\b"
        ):
            return fixed[1]
        if stems(column)[-1:] in (["at"], ["date"], ["time"], ["timestamp"]) and "INT" not in kind:
            return "'2030-01-01 12:00:00'"
        if re.search("INT|REAL|NUM|DEC|BOOL|FLOA|DOUB", kind) or (names.is_number(column) and not kind):
            return "1"
        if self._is_key(column):
            return key
        return f"'note secret {text}'" if self._compared(column, r"like\b") else f"'{text}'"

    def holds_text(self, table: str) -> bool:
        """Whether a query reads a column of it that can hold a secret."""
        return any(self._cell(column, "", "", "\0").endswith("\0'") for column in self.read.get(table, ()))


class PostgresTables(Tables):
    """The statements are put in SQLite's words. A column's type is that of the value which it gets."""

    def __init__(self, scripts: Sequence[str], keys: Sequence[str]) -> None:
        plain = [re.sub(r"(?i)::\w+|\bpublic\.|\bi(?=like\b)", "", each) for each in scripts]
        super().__init__([re.sub(r"%(\(\w+\))?s|\$\d+", "?", each) for each in plain], keys)
        self.made_by_tools = {found[2].lower() for each in scripts for found in _CREATE.finditer(each)}

    def definition(self, table: str) -> str:
        columns = [f"{quoted(name)} {_type_of(cell)}" for name, cell in self._row(table, "").items()]
        return literal(f"CREATE TABLE {quoted(table)} ({', '.join(columns)});\n")

    def rows(self, table: str, text: str) -> str:
        return f"INSERT INTO {quoted(table)} VALUES ({', '.join(self._row(table, text).values())});\n"

    def _row(self, table: str, text: str) -> dict[str, str]:
        return {
            name: self._cell(name, "", "1" if stems(name)[-1:] == ["id"] else "'note'", text)
            for name in self._columns[table] or ["value"]
        }


def _type_of(cell: str) -> str:
    forms = {"integer": r"\d+", "boolean": "(?i)true|false", "timestamptz": r"'\d{4}-.*:\d\d'"}
    return next((kind for kind, form in forms.items() if re.fullmatch(form, cell)), "text")


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for part in re.sub(r"(?m)^\s*--.*|\s--\s.*", "", script).split(";"):
        statement += part + ";"
        if sqlite3.complete_statement(statement.replace("\0", "")):
            yield " ".join(statement[:-1].split())
            statement = ""


def _is_valid(statement: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.Error, ValueError):
        return bool(connection.execute(f"EXPLAIN {statement}"))
    return False
