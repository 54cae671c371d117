"""Read the store's tables: with a user's SQL, or one run's rows as a DataFrame."""

import json
import os
import sqlite3
from pathlib import Path
from typing import Any

import pandas
from sqlite_utils.utils import dedupe_keys

from leakset.records.run import DEFAULT_DB, Run
from leakset.store.codecs import from_cell
from leakset.store.findings import FINDING_TABLES, read_findings
from leakset.store.schema import connect
from leakset_base.errors import InputError, nearest

_SESSION_TABLES = ("sessions", "leaks", "traces", "edges")
_TABLES = ("runs", *_SESSION_TABLES, *FINDING_TABLES, "entrances")
_JSON_COLUMNS = {"calls", "chain", "steps", "details", "args"}
_FINDING_COLUMNS = (
    "run id calls tools secret outlet kind chain agent_saw_secret place evidence canary steps host via "
    "severity why runs_file"
)
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_DESCRIBING = {"table_info", "table_list", "foreign_key_list"}
_ONLY_READS = "a query can only read the store; give one SELECT statement"


def query(sql: str, db: str | os.PathLike[str] = DEFAULT_DB) -> list[dict[str, Any]]:
    """The rows of one statement that only reads. A second column named `id` is `id_2`."""
    columns, rows = select(sql, Path(db))
    return [dict(zip(columns, row, strict=True)) for row in rows]


def select(sql: str, db: Path) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns, all different, and the rows."""
    with connect(db) as connection:
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(lambda: None, 100_000)  # Ctrl-C is seen only while Python runs
        try:
            cursor = connection.execute(sql)
            rows = cursor.fetchall()
        except (sqlite3.Error, ValueError) as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            failed = f"the query failed: {str(error).rstrip('.')}; give one SELECT on {', '.join(_TABLES)}"
            raise InputError(_ONLY_READS if code == sqlite3.SQLITE_AUTH else failed) from None
    if not cursor.description:
        raise InputError(_ONLY_READS)
    return dedupe_keys(column[0] for column in cursor.description), rows


def _authorize(action: int, name: str | None, *_: str | None) -> int:
    """The connection cannot write as it is, but a PRAGMA could undo that, and ATTACH makes files."""
    is_allowed = (
        action in _READING
        or (action == sqlite3.SQLITE_PRAGMA and str(name).lower() in _DESCRIBING)
        or (action, name) == (sqlite3.SQLITE_UPDATE, "sqlite_master")  # asked, and not done, for `json_each`
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def read_table(run: Run, table: str) -> pandas.DataFrame:
    """A run's rows of one table of the store, with its JSON columns parsed. A finding comes with its lists."""
    if table not in _TABLES:
        raise InputError(f"unknown table '{table}'; {nearest(table, _TABLES)}")
    if run.method.keeps == "nothing" and table in _SESSION_TABLES:  # an empty table would read as no leak
        raise InputError(f"run {run.id} is guided, and keeps no '{table}'; read 'findings' or 'runs'")
    key = "id" if table == "runs" else "run"
    # Columns of objects, since pandas' own strings may be Arrow's, which cannot hold a lone surrogate.
    with connect(run.db) as connection:
        if table == "findings":
            frame = pandas.DataFrame(
                read_findings(connection, run.id), columns=_FINDING_COLUMNS.split(), dtype=object
            )
            return frame.astype({"run": int, "agent_saw_secret": int})
        frame = pandas.read_sql(f"SELECT * FROM {table} WHERE {key} = ?", connection, params=[run.id])
    for column in frame.columns:
        if column in _JSON_COLUMNS:
            frame[column] = frame[column].map(json.loads, na_action="ignore")
        elif frame[column].dtype == object:
            frame[column] = pandas.Series(map(from_cell, frame[column]), dtype=object)
    return frame
