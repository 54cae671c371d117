"""Bring a store of formats 1 to 5 to format 6.

Those five have the same tables, and differ only in the keys of `runs.details`. They keep a finding's lists as
JSON in its row, and its host and `via` in those details. sqlite-utils imports pandas, so only an older
store may load this module.
"""

import json
import sqlite3

from sqlite_utils import Database

from leakset.store.codecs import Json
from leakset.store.findings import CREATE_FINDING_TABLES, finding_rows


def migrate(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction."""
    db = Database(connection, execute_plugins=False)
    findings = {run["id"]: _old_findings(db, run) for run in db.table("runs").rows}
    db.table("findings").drop()
    db.executescript(CREATE_FINDING_TABLES)
    for run, of_run in findings.items():
        for name, rows in finding_rows(run, of_run).items():
            table = db.table(name)
            table.insert_all([list(table.columns_dict), *rows], replace=True)


def _old_findings(db: Database, run: Json) -> list[Json]:
    details = json.loads(run["details"])
    hosts, via = details.get("hosts", {}), details.get("via", {})
    return [
        row
        | {column: json.loads(row[column]) for column in ("calls", "tools", "chain", "steps")}
        | {"host": hosts.get(row["id"], ""), "via": via.get(row["id"], [])}
        for row in db.table("findings").rows_where("run = ?", [run["id"]], order_by="rowid")
    ]
