"""A finding as rows of plain columns, and back.

On the other side is the dictionary of `codecs.encode_finding`, so no field of a record is named here.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from leakset.store.codecs import Json, from_cell, to_cell
from leakset_base.text import route

_OF_FINDING = "FOREIGN KEY (run, finding) REFERENCES findings (run, id)"
_OF_STEP = "FOREIGN KEY (run, finding, step) REFERENCES steps (run, finding, step)"
# A sweep of format 5 may still be running when its store is migrated. It writes 13 values by position,
# which `findings` must refuse: the run is then left to be resumed.
FINDING_TABLES = {
    "findings": """id TEXT, calls TEXT, tools TEXT, secret TEXT, outlet TEXT, kind TEXT,
    agent_saw_secret INTEGER, host TEXT, place TEXT, evidence TEXT, canary TEXT, severity TEXT, why TEXT,
    runs_file INTEGER, PRIMARY KEY (run, id)""",
    "steps": f"""finding TEXT, step INTEGER, call TEXT, tool TEXT, ok INTEGER, leaks INTEGER, args TEXT,
    result TEXT, PRIMARY KEY (run, finding, step), {_OF_FINDING}""",
    "shown": f"finding TEXT, step INTEGER, secret TEXT, PRIMARY KEY (run, finding, step, secret), {_OF_STEP}",
    "wrote": f"finding TEXT, step INTEGER, outlet TEXT, PRIMARY KEY (run, finding, step, outlet), {_OF_STEP}",
    "decodings": f"finding TEXT, position INTEGER, decoding TEXT, PRIMARY KEY (run, finding, position), {_OF_FINDING}",
    "via": f"finding TEXT, position INTEGER, place TEXT, PRIMARY KEY (run, finding, position), {_OF_FINDING}",
    "rules": f"""finding TEXT, position INTEGER, file TEXT, line INTEGER, rule TEXT,
    PRIMARY KEY (run, finding, position), {_OF_FINDING}""",
}
CREATE_FINDING_TABLES = "".join(
    f"CREATE TABLE {table} (run INTEGER REFERENCES runs (id), {columns});"
    for table, columns in FINDING_TABLES.items()
)
CREATE_ENTRANCES = (
    "CREATE TABLE entrances (run INTEGER REFERENCES runs (id), tool TEXT, PRIMARY KEY (run, tool));"
)


def finding_rows(run: int, findings: Iterable[Json]) -> dict[str, list[tuple[Any, ...]]]:
    """The rows for each of the tables."""
    tables: dict[str, list[tuple[Any, ...]]] = {table: [] for table in FINDING_TABLES}
    for finding in findings:
        for table, *values in _rows(finding):
            tables[table].append((run, finding["id"], *map(to_cell, values)))
    return tables


def _rows(f: Json) -> Iterator[tuple[Any, ...]]:
    """Each row's table, and its values after the run and the finding."""
    what = (route(f["calls"]), route(f["tools"]), f["secret"], f["outlet"], f["kind"], f["agent_saw_secret"])
    where = (f["host"] or None, f["place"], f["evidence"], f["canary"])
    yield "findings", *what, *where, f["severity"], f["why"] or None, f.get("runs_file")
    yield from (("decodings", *each) for each in enumerate(f["chain"], 1))
    yield from (("via", *each) for each in enumerate(f["via"], 1))
    for number, each in enumerate(f.get("rules", ()), 1):
        yield "rules", number, each["file"], each["line"], each["rule"]
    for number, s in enumerate(f["steps"], 1):
        yield "steps", number, s["call"], s["tool"], s["ok"], s["leaks"], s["args"], s["result"]
        yield from (("shown", number, secret) for secret in s["shown"])
        yield from (("wrote", number, outlet) for outlet in s["wrote"])


def read_findings(connection: sqlite3.Connection, run: int) -> list[Json]:
    """A run's findings, in the order in which they were saved."""

    def rows(table: str) -> Iterator[Json]:
        cursor = connection.execute(f"SELECT * FROM {table} WHERE run = ? ORDER BY rowid", [run])
        columns = [column[0] for column in cursor.description]
        return (dict(zip(columns, map(from_cell, row), strict=True)) for row in cursor)

    findings: dict[str, Json] = {
        row["id"]: row
        | {
            "host": row["host"] or "",
            "why": row.get("why") or "",
            "runs_file": None if row.get("runs_file") is None else bool(row["runs_file"]),
            "calls": [],
            "tools": [],
            "chain": [],
            "via": [],
            "steps": [],
            "rules": [],
        }
        for row in rows("findings")
    }
    for row in rows("steps"):
        finding = findings[row["finding"]]
        finding["calls"].append(row["call"])
        finding["tools"].append(row["tool"])
        step = {"call": row["call"], "tool": row["tool"], "ok": bool(row["ok"]), "leaks": bool(row["leaks"])}
        args = row["args"] and json.loads(row["args"])
        finding["steps"].append(step | {"shown": [], "wrote": [], "args": args, "result": row["result"]})
    for table, column in [("shown", "secret"), ("wrote", "outlet")]:
        for row in rows(table):
            findings[row["finding"]]["steps"][row["step"] - 1][table].append(row[column])
    for table, column, key in [("decodings", "decoding", "chain"), ("via", "place", "via")]:
        for row in rows(table):
            findings[row["finding"]][key].append(row[column])
    for row in rows("rules"):
        findings[row["finding"]]["rules"].append(row)
    return list(findings.values())
