"""Read runs back from the store."""

import json
import os
import sqlite3
from pathlib import Path
from typing import Any

from leakset.analysis.diagram import Diagram, diagram_of
from leakset.analysis.summary import summarise
from leakset.finding import Finding, FindingStep
from leakset.ledger import Ledger
from leakset.run import DEFAULT_DB, Coverage, Run
from leakset.store.schema import connect
from leakset_world.errors import InputError
from leakset_world.world import Call


def load_run(db: str | os.PathLike[str] = DEFAULT_DB, run: int | None = None) -> Run:
    """The run with this number, or the latest one made without a policy."""
    path = Path(db)
    with connect(path) as connection:
        guarded = dict(connection.execute("SELECT id, policy IS NOT NULL FROM runs ORDER BY id"))
        known, plain = list(guarded), [id for id in guarded if not guarded[id]]
        if not known or (run is None and not plain):
            raise InputError(f"{path}: holds no run made without --policy; run 'leakset sweep' first")
        if run is not None and run not in known:
            raise InputError(
                f"{path}: has no run {run}; its latest runs are {', '.join(map(str, known[-10:]))}"
            )
        loaded = _read_run(connection, path.resolve(), plain[-1] if run is None else run)
    # A sweep that was killed, or is still running, has stored its sessions but no summary.
    return summarise(loaded, load_ledger(loaded)) if loaded.stopped_early else loaded


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def _read_run(connection: sqlite3.Connection, db: Path, id: int) -> Run:
    query = "SELECT world, depth, policy, sessions, leaking, calls_executed, details FROM runs WHERE id = ?"
    world, depth, policy, sessions, leaking, calls_executed, text = connection.execute(query, [id]).fetchone()
    details = _frozen(json.loads(text))
    details["calls"] = tuple(Call(**_frozen(each)) for each in details["calls"])
    details["coverage"] = Coverage(**_frozen(details["coverage"]))
    columns = "secret, outlet, kind, chain, steps, place, evidence"
    query = f"SELECT {columns} FROM findings WHERE run = ? ORDER BY rowid"
    minimal = tuple(
        Finding(
            secret,
            outlet,
            kind,
            tuple(json.loads(chain)),
            tuple(FindingStep(**_frozen(step)) for step in json.loads(steps)),
            place,
            evidence,
        )
        for secret, outlet, kind, chain, steps, place, evidence in connection.execute(query, [id])
    )
    return Run(
        db=db,
        id=id,
        world=Path(world) if world else None,
        depth=depth,
        policy=policy,
        sessions=int(sessions),
        leaking=int(leaking),
        calls_executed=calls_executed,
        minimal=minimal,
        **details,
    )


def load_ledger(run: Run) -> Ledger:
    ledger = Ledger(len(run.calls), run.depth)
    with connect(run.db) as connection:
        connection.execute("BEGIN")
        traces = connection.execute("SELECT id, steps FROM traces WHERE run = ? ORDER BY id", [run.id])
        places = {id: ledger.intern(steps) for id, steps in traces}
        for number, trace in connection.execute("SELECT id, trace FROM sessions WHERE run = ?", [run.id]):
            ledger.slots[number] = places[trace]
    return ledger


def load_diagram(run: Run) -> Diagram:
    if run.policy is not None:
        raise InputError(
            f"run {run.id} was made with --policy, and the leaks that its guard stopped would pass any policy; "
            "use a run made without it"
        )
    return diagram_of(load_ledger(run))
