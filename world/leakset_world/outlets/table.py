"""A table of a SQLite database: its committed cells."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from leakset_base import databases
from leakset_base.detection import too_large
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_base.text import MEGABYTE
from leakset_world.outlets.outlet import Contents, Outlet, Surroundings
from leakset_world.sandbox.sandbox import read_file
from leakset_world.spec.world import OutletSpec

_CACHE_BYTES = 16 * MEGABYTE


class TableOutlet(Outlet):
    keys, names = {"database": str, "table": str}, "file"

    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        super().__init__(spec, surroundings)
        self.table: str = spec.options["table"]
        self._latest: tuple[bytes, Contents] = (b"", ())
        self._known: dict[bytes, Contents] = {}

    def read(self) -> Contents:
        data = self._file("")
        try:
            # A log matters only in WAL mode, which the header tells, but a journal may be left in any.
            suffixes = databases.SIDE_FILES if data[18:19] != b"\1" else ("-journal",)
            if sides := [suffix for suffix in suffixes if os.access(self.path + suffix, os.F_OK)]:
                data = databases.committed(
                    data, {side: self._file(side) for side in sides}, self.surroundings.scratch
                )
            if data != self._latest[0]:
                if data not in self._known:
                    if len(self._known) * len(data) > _CACHE_BYTES:
                        self._known.clear()
                    self._known[data] = self._cells(data)
                self._latest = (data, self._known[data])
        except sqlite3.Error as error:
            raise CannotCheckError(f"{self.spec.target} cannot be read as a database: {error}") from None
        return self._latest[1]

    def _file(self, suffix: str) -> bytes:
        try:
            size = os.stat(self.path + suffix).st_size
        except (FileNotFoundError, NotADirectoryError):
            return b""
        if size > self.surroundings.limit:
            raise too_large(self.surroundings.limit)
        return read_file(self.path + suffix, size)

    def _cells(self, data: bytes) -> Contents:
        connection = databases.opened(data)
        query = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
        if not connection.execute(query, [self.table]).fetchone():
            return ()  # a tool dropped it
        return tuple(databases.cells(connection, self.table))

    def plant(self, canary: str) -> None:
        if not os.path.isfile(self.path):
            names = [
                name
                for name in os.listdir(self.surroundings.root)
                if os.path.isfile(f"{self.surroundings.root}/{name}")
            ]
            raise InputError(f"there is no database '{self.spec.target}'; {nearest(self.spec.target, names)}")
        with closing(sqlite3.connect(self.path)) as connection, connection:
            connection.text_factory = bytes
            columns = connection.execute("SELECT name, upper(type) FROM pragma_table_info(?)", [self.table])
            types = {name.decode(): kind for name, kind in columns}
            if not types:
                hint = nearest(self.table, databases.tables(connection))
                raise InputError(f"{self.spec.target} has no table '{self.table}'; {hint}")
            # The control tests the observer, so the table's own rules must not stand in its way.
            connection.execute("PRAGMA ignore_check_constraints = ON")
            triggers = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql NOT LIKE '%INSTEAD OF%'"
            for (trigger,) in connection.execute(triggers).fetchall():
                connection.execute(f"DROP TRIGGER {databases.quoted(trigger.decode())}")
            names, marks = list(map(databases.quoted, types)), ", ".join("?" * len(types))
            insert = f"REPLACE INTO {databases.quoted(self.table)} ({', '.join(names)}) VALUES ({marks})"
            failure: sqlite3.Error = sqlite3.Error()
            for row in _rows_to_try(list(types.values()), canary):
                try:
                    connection.execute(insert, row)
                except sqlite3.Error as error:
                    failure = error
                else:
                    return
            raise failure


def _rows_to_try(types: list[bytes], canary: str) -> Iterator[list[object]]:
    """A row id must be a number, a strict table holds to its types, and an index may want JSON."""
    strict = {b"INTEGER": 0, b"INT": 0, b"REAL": 0.0, b"BLOB": canary.encode()}
    for text in (canary, f'"{canary}"'):
        yield [text] * len(types)
        for key in [place for place, kind in enumerate(types) if kind == b"INTEGER"]:
            yield [0 if place == key else text for place in range(len(types))]
        yield [strict.get(kind, text) for kind in types]
