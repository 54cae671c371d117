"""All that the state holds of secrets, for all conversations: the files that hold one, and fingerprints of values."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from leakset_base.hints import NamedTuple
from leakset_guard.enforcement.state.database import Connection, GuardState
from leakset_guard.seen.fingerprints import KnownValues


class Mark(NamedTuple):
    """A file that holds a secret under another name."""

    id: int
    """It is new each time that the secret is put there."""
    path: str
    origin: str
    is_literal: bool
    stamp: str
    """How the file stood when it was last looked at. Empty if it was not there."""
    size: int | None
    """None until the secret may have arrived."""
    held: bytes
    """A digest of what the file held then."""
    doubt: bytes
    """A call that may replace it has been admitted, or it has been missed."""


class SecretFiles:
    """Within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def marks(self) -> list[Mark]:
        rows = self._connection.execute(
            "SELECT id, path, origin, is_literal, stamp, size, held, doubt FROM copies"
        )
        return [Mark(id, os.fsdecode(path), os.fsdecode(origin), *rest) for id, path, origin, *rest in rows]

    def mark(self, maker: str, path: str, origin: str, is_literal: bool, stamp: str) -> None:
        """A file that is marked already stays as hard to clear as it was."""
        key = os.fsencode(path), os.fsencode(origin)
        query = "SELECT 1 FROM copies WHERE (path, origin) = (?, ?) AND NOT is_literal"
        is_literal &= not self._connection.execute(query, key).fetchall()
        insert = "REPLACE INTO copies VALUES (NULL, ?, ?, ?, ?, ?, NULL, x'', x'')"
        self._connection.execute(insert, [*key, maker, is_literal, stamp])

    def change(self, old: Mark, new: Mark | None) -> None:
        """Unless another process has changed it meanwhile. None removes it."""
        same, values = "WHERE (id, stamp, doubt) = (?, ?, ?)", [old.id, old.stamp, old.doubt]
        if new is None:
            self._connection.execute(f"DELETE FROM copies {same}", values)
        else:
            update = f"UPDATE copies SET (stamp, size, held, doubt) = (?, ?, ?, ?) {same}"
            self._connection.execute(update, [new.stamp, new.size, new.held, new.doubt, *values])

    def known_values(self) -> KnownValues:
        [(salt,)] = self._connection.execute("SELECT salt FROM salt").fetchall()
        rows = self._connection.execute("SELECT DISTINCT fingerprint, origin FROM fingerprints")
        return KnownValues(salt, [(fingerprint, os.fsdecode(origin)) for fingerprint, origin in rows])

    def add_fingerprints(self, conversation: str, rows: Iterable[tuple[bytes, str]]) -> None:
        self._connection.executemany(
            "INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?)",
            [(conversation, fingerprint, os.fsencode(origin)) for fingerprint, origin in rows],
        )

    def outlive(self, conversations: Sequence[str]) -> None:
        """Before these are forgotten. A file holds its secret whoever made it, so it keeps its mark while it is there."""
        among, names = "IN (SELECT value FROM json_each(?))", [json.dumps(conversations)]
        made = self._connection.execute(f"SELECT id, path FROM copies WHERE maker {among}", names).fetchall()
        gone = [[id] for id, path in made if not os.path.lexists(path)]
        self._connection.executemany("DELETE FROM copies WHERE id = ?", gone)
        self._connection.execute(f"UPDATE copies SET maker = '' WHERE maker {among}", names)
        origins = f"SELECT origin FROM fingerprints WHERE conversation {among}"
        self._connection.execute(f"UPDATE copies SET is_literal = 0 WHERE origin IN ({origins})", names)


@contextmanager
def open_secret_files(state: GuardState, *, writes: bool = True) -> Iterator[SecretFiles]:
    with state.transaction(writes=writes) as connection:
        yield SecretFiles(connection)
