"""What a tool's own code sets on a connection, such as a pool's `SET search_path`, and counts on from then on.

It is carried from one backend to the next. What a call's arguments have set is not.
"""

import re
from contextlib import suppress

from leakset_base.errors import CannotCheckError
from leakset_world.postgres.wire import Backend

_SETS = r"(?is)(?:^|;|\*/|\n|\bbegin\s)\s*(?:set|reset|discard|listen|unlisten)\s|set_config"
_LEAVES_STATE = re.compile(rf"{_SETS}|\b(?:prepare|declare)\s|advisory")
_CUSTOM_NAME = re.compile(r"(?i)(?:set\s+(?:session\s+)?|set_config\s*\(\s*')(\w+\.[\w.]+)", re.ASCII)
_AS_STATEMENTS = """ROLLBACK;
SELECT format('SELECT set_config(%L, %L, false)', name, current_setting(name, true))
FROM (SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT unnest('{{{}}}'::text[])) AS names
WHERE name NOT LIKE 'transaction%' AND current_setting(name, true) <> ''
UNION ALL SELECT format('LISTEN %I', pg_listening_channels())
"""
_SHORTEST_TELLING = 4
"""A shorter argument, such as 1, may be part of a setting by chance."""


class SessionState:
    def __init__(self) -> None:
        self._statements: list[str] = []
        self._unlisted = {"role"}
        """The settings that pg_settings does not have."""
        self.changes = 0
        """How many statements may have left something on the present backend."""

    @property
    def is_listening(self) -> bool:
        return any(each.startswith("LISTEN") for each in self._statements)

    def note(self, sql: bytes) -> None:
        if _LEAVES_STATE.search(text := sql.decode(errors="replace")):
            self.changes += 1
            self._unlisted.update(_CUSTOM_NAME.findall(text))

    def take_from(self, backend: Backend, arguments: list[str]) -> None:
        if self.changes and not any(re.search(_SETS, each) for each in arguments):
            given = [each for each in arguments if len(each) >= _SHORTEST_TELLING]
            with suppress(OSError, CannotCheckError):
                rows = backend.query(_AS_STATEMENTS.format(",".join(self._unlisted)))[1:]
                found = [(sql or b"").decode(errors="surrogateescape") for (sql,) in rows]
                self._statements = [
                    sql
                    for sql in found
                    if sql in self._statements or not any(each in sql.partition(",")[2] for each in given)
                ]
        self.changes = 0

    def give_to(self, backend: Backend) -> None:
        for sql in self._statements:
            with suppress(OSError, CannotCheckError):  # it may name a role that only an earlier session had
                backend.query(sql)
