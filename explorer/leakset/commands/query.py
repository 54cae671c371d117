"""The store's tables as DataFrames."""

import json

import pandas

from leakset.records.run import Run
from leakset.store.codecs import from_cell
from leakset.store.findings import FINDING_TABLES, read_findings
from leakset.store.schema import connect
from leakset_base.errors import InputError, nearest

_SESSION_TABLES = ("sessions", "leaks", "traces", "edges")
_TABLES = ("runs", *_SESSION_TABLES, *FINDING_TABLES)
_JSON_COLUMNS = {"calls", "chain", "steps", "details", "args"}
_FINDING_COLUMNS = (
    "run id calls tools secret outlet kind chain agent_saw_secret place evidence canary steps host via"
)


def read_table(run: Run, table: str) -> pandas.DataFrame:
    """A run's rows of one table of the store, with its JSON columns parsed. A finding comes with its lists."""
    if table not in _TABLES:
        raise InputError(f"unknown table '{table}'; {nearest(table, _TABLES)}")
    if run.guided and table in _SESSION_TABLES:  # an empty table would read as no leak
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
