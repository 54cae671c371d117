"""Run a plan's SQL inside the layer's transaction, which it may neither end nor see into."""

import sqlite3
import time

from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.plans import points
from leakset_guard.plans.plan import Step
from leakset_guard.plans.validation import params_of

MOST_SECONDS = 60

_ENDS = "it would end or split the plan's transaction"
_OTHER_DATABASE = "a plan changes one database, and cannot attach another"
_OWN_TABLES = "names that start with _leakset belong to the plan layer"
_FORBIDDEN = {
    sqlite3.SQLITE_TRANSACTION: _ENDS,
    sqlite3.SQLITE_SAVEPOINT: _ENDS,
    sqlite3.SQLITE_ATTACH: _OTHER_DATABASE,
    sqlite3.SQLITE_DETACH: _OTHER_DATABASE,
}
_PRAGMAS_THAT_SQLITE_RUNS = ("data_version", "page_size", "quick_check")


def _objection(action: int, first: str | None, second: str | None, database: str | None) -> str | None:
    if action == sqlite3.SQLITE_PRAGMA:
        is_harmless = first == "quick_check" or (first in _PRAGMAS_THAT_SQLITE_RUNS and second is None)
        return None if is_harmless else "a PRAGMA could change how the plan commits"
    if database == "temp" and action == sqlite3.SQLITE_INSERT:
        return "a temporary object would outlast the plan"
    if any(name and name.lower().startswith("_leakset") for name in (first, second)):
        return _OWN_TABLES
    return _FORBIDDEN.get(action)


def run_statements(connection: sqlite3.Connection, steps: list[Step]) -> None:
    statements = [(number, step) for number, step in enumerate(steps, 1) if "sql" in step]
    if not statements:
        return
    objections: list[str] = []
    deadline = time.monotonic() + MOST_SECONDS

    def authorize(
        action: int, first: str | None, second: str | None, database: str | None, _: str | None
    ) -> int:
        if objection := _objection(action, first, second, database):
            objections.append(objection)
        return sqlite3.SQLITE_DENY if objection else sqlite3.SQLITE_OK

    own_names = "SELECT name FROM sqlite_master WHERE name LIKE '\\_leakset%' ESCAPE '\\'"
    before = connection.execute(own_names).fetchall()
    connection.set_authorizer(authorize)
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    try:
        for number, step in statements:
            points.reached("sql.before")
            try:
                for _ in connection.execute(step["sql"], params_of(step)):
                    pass
            except (sqlite3.Error, OverflowError, ValueError) as error:
                if time.monotonic() > deadline:
                    objections.append(f"a plan's SQL may take at most {MOST_SECONDS} s")
                raise RefusedError(f"step {number}: {objections[0] if objections else error}") from None
            points.reached("sql.after")
    finally:
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
    if connection.execute(own_names).fetchall() != before:  # the authorizer is not told a table's new name
        raise RefusedError(_OWN_TABLES)
