"""The store's tables as DataFrames."""

import json

import pandas

from leakset.records.run import Run
from leakset.store.schema import connect
from leakset_base.errors import InputError, nearest

_TABLES = ("runs", "sessions", "leaks", "findings", "traces", "edges")
_JSON_COLUMNS = {"calls", "tools", "chain", "steps", "details"}


def read_table(run: Run, table: str) -> pandas.DataFrame:
    """A run's rows of one table of the store, with its JSON columns parsed."""
    if table not in _TABLES:
        raise InputError(f"unknown table '{table}'; {nearest(table, _TABLES)}")
    if run.guided and table not in ("runs", "findings"):  # an empty table would read as no leak
        raise InputError(f"run {run.id} is guided, and keeps no '{table}'; read 'findings' or 'runs'")
    key = "id" if table == "runs" else "run"
    with connect(run.db) as connection:
        frame = pandas.read_sql(f"SELECT * FROM {table} WHERE {key} = ?", connection, params=[run.id])
    for column in _JSON_COLUMNS & set(frame.columns):
        frame[column] = frame[column].map(json.loads)
    return frame
