"""Read runs back from the store."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from leakset.records.graph import Edge, StateGraph
from leakset.records.method import Kept
from leakset.records.run import Run
from leakset.records.sessions import MAX_SESSIONS, DistinctTraces, SessionTable, all_sessions, session_count
from leakset.store.codecs import decode_run, from_cell
from leakset.store.findings import read_findings
from leakset.store.schema import connect
from leakset_base.calls.trace import Trace
from leakset_base.errors import InputError


def read_run(path: Path, run: int | None) -> Run:
    """The run with this number, or the latest one made without a policy, as it was last saved."""
    with connect(path) as connection:
        guarded = dict(connection.execute("SELECT id, policy IS NOT NULL FROM runs ORDER BY id"))
        plain = [id for id in guarded if not guarded[id]]
        if not guarded or (run is None and not plain):
            raise InputError(f"{path}: holds no run made without --policy; run 'leakset sweep' first")
        if run is not None and run not in guarded:
            latest = ", ".join(map(str, list(guarded)[-10:]))
            raise InputError(f"{path}: has no run {run}; its latest runs are {latest}")
        return _read_run(connection, path.resolve(), plain[-1] if run is None else run)


def latest_of_each_kind(path: Path) -> list[int]:
    """Of the runs made without a policy: the latest search of a world, and the latest audit of each client."""
    query = (
        "SELECT max(id) FROM runs WHERE policy IS NULL GROUP BY json_extract(details, '$.audit.client.name')"
    )
    with connect(path) as connection:
        return sorted(id for (id,) in connection.execute(query))


def unfinished_runs(db: Path) -> list[Run]:
    with connect(db) as connection:
        ids = connection.execute("SELECT id FROM runs WHERE status = 'incomplete' ORDER BY id").fetchall()
        return [_read_run(connection, db.resolve(), id) for (id,) in ids]


def _read_run(connection: sqlite3.Connection, db: Path, id: int) -> Run:
    query = "SELECT world, depth, policy, sessions, leaking, calls_executed, details FROM runs WHERE id = ?"
    world, depth, policy, sessions, leaking, calls_executed, text = connection.execute(query, [id]).fetchone()
    entrances = connection.execute("SELECT tool FROM entrances WHERE run = ? ORDER BY rowid", [id])
    return decode_run(
        json.loads(text),
        read_findings(connection, id),
        db=db,
        id=id,
        world=Path(from_cell(world)) if world else None,
        depth=depth,
        policy=policy,
        sessions=int(sessions),
        leaking=int(leaking),
        calls_executed=calls_executed,
        entrances=[from_cell(tool) for (tool,) in entrances],
    )


def _read_with_traces(
    run: Run, traces: DistinctTraces, columns: str, table: str
) -> Iterator[tuple[int, ...]]:
    """A table's rows for a run, each ending in the id of its trace in `traces`."""
    with connect(run.db) as connection:
        stored = connection.execute("SELECT id, steps FROM traces WHERE run = ? ORDER BY id", [run.id])
        ids = {id: traces.add_trace(steps) for id, steps in stored}
        for *row, trace in connection.execute(
            f"SELECT {columns}, trace FROM {table} WHERE run = ?", [run.id]
        ):
            yield *row, ids[trace]


def load_table(run: Run) -> SessionTable:
    table = SessionTable(len(run.calls), run.depth)
    for number, trace_id in _read_with_traces(run, table, "id", "sessions"):
        table.trace_ids[number] = trace_id
    return table


def load_graph(run: Run) -> StateGraph:
    graph = StateGraph()
    rows: dict[int, list[Edge | None]] = defaultdict(lambda: [None] * len(run.calls))
    for source, call, target, trace_id in _read_with_traces(run, graph, "source, call, target", "edges"):
        rows[source][call] = Edge(target, trace_id)
    graph.rows = {state: tuple(row) for state, row in rows.items()}
    return graph


_LOADERS: dict[Kept, Callable[[Run], SessionTable | StateGraph | None]] = {
    "sessions": load_table,
    "edges": load_graph,
    "nothing": lambda _: None,
}


def load_traces(run: Run) -> SessionTable | StateGraph | None:
    """What the run keeps of its sessions. Either gives a session's trace."""
    return _LOADERS[run.method.keeps](run)


def load_sessions(run: Run) -> Iterator[tuple[list[str], Trace]]:
    """The names of each session's calls, with its trace. That is empty if the session did not run.

    A guided run keeps none.
    """
    if (traces := load_traces(run)) is None:
        return
    is_graph = isinstance(traces, StateGraph)
    if is_graph and (total := session_count(len(run.calls), run.depth)) > MAX_SESSIONS:
        raise InputError(
            f"run {run.id} covers {total:,} sessions by merging, too many to list; use a lower depth"
        )
    for session in all_sessions(len(run.calls), run.depth):
        names, trace = [run.calls[index].name for index in session], traces[session]
        end = next((n for n, step in enumerate(trace, 1) if step.status == "refused"), len(session))
        yield names, () if is_graph and len(trace) < len(session) else trace[:end]
