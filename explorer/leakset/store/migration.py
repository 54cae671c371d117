"""Bring an older store to the current format.

Formats 1 to 5 have the same tables, and differ only in the keys of `runs.details`. They keep a finding's lists as
JSON in its row, and its host and `via` in those details. Format 6 lacks only severities and entrances,
and format 7 only the column `runs_file`.
sqlite-utils imports pandas, so only an older store may load this module.
"""

import json
import re
import sqlite3

from sqlite_utils import Database

from leakset.store.codecs import Json
from leakset.store.findings import (
    CREATE_ENTRANCES,
    CREATE_FINDING_TABLES,
    FINDING_TABLES,
    finding_rows,
    read_findings,
)
from leakset_base.calls.severity import COPIED, UNCHOSEN, Rating, chosen, kept_here
from leakset_base.calls.templates import strings
from leakset_base.calls.trace import HIDDEN

_SENT = ("a request's ", "the arguments of ")
"""How those formats begin a place at a sink on loopback, and at a tool."""


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Within the caller's transaction."""
    if version == 7:
        connection.execute("ALTER TABLE findings ADD COLUMN runs_file INTEGER")
        return
    db = Database(connection, execute_plugins=False)
    findings = {run["id"]: _old_findings(db, run) for run in db.table("runs").rows}
    for name in FINDING_TABLES:
        db.table(name).drop(ignore=True)
    db.executescript(CREATE_FINDING_TABLES + CREATE_ENTRANCES)
    for run, of_run in findings.items():
        for name, rows in finding_rows(run, of_run).items():
            table = db.table(name)
            table.insert_all([list(table.columns_dict), *rows], replace=True)


def _old_findings(db: Database, run: Json) -> list[Json]:
    details = json.loads(run["details"])
    is_plain = db.table("steps").exists()
    findings = read_findings(db.conn, run["id"]) if is_plain else _from_json_columns(db, run, details)
    # An audit's places are no outlets of a world, and tell nothing of who receives the secret.
    ratings = [None if "audit" in details else _rating(each) for each in findings]
    return [
        each | (rating._asdict() if rating else {"severity": None, "why": ""})
        for each, rating in zip(findings, ratings, strict=True)
    ]


def _from_json_columns(db: Database, run: Json, details: Json) -> list[Json]:
    hosts, via = details.get("hosts", {}), details.get("via", {})
    return [
        row
        | {column: json.loads(row[column]) for column in ("calls", "tools", "chain", "steps")}
        | {"host": hosts.get(row["id"], ""), "via": via.get(row["id"], [])}
        for row in db.table("findings").rows_where("run = ?", [run["id"]], order_by="rowid")
    ]


def _rating(finding: Json) -> Rating | None:
    """What a finding's place and the excerpts of its arguments still tell. They are all that was kept."""
    place, host, steps = finding["place"], finding["host"], finding["steps"]
    if finding["outlet"] == HIDDEN:
        return COPIED
    if not place:  # it was never confirmed
        return None
    if not (host or place.startswith(_SENT)):
        return kept_here(finding["outlet"])
    texts = [text for step in steps for value in (step.get("args") or {}).values() for text in strings(value)]
    url = place.rpartition(" ")[2]
    asked = {text.partition("?")[0] for text in strings(steps[-1].get("args"))}
    if host and "://" in url and url in asked:
        return chosen(steps[-1]["tool"], "host")
    results = [step.get("result") for step in steps]
    is_only_data = all(text in results and not re.search(r"[@…]|://", text) for text in texts)
    return UNCHOSEN if is_only_data and not any(host and host in text.lower() for text in texts) else None
