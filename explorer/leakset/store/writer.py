"""Write one run into the store as it goes."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from leakset.records.graph import StateGraph
from leakset.records.run import Noticed, Run, with_noticed
from leakset.records.sessions import Session, SessionTable, session_number
from leakset.store.codecs import encode_details, encode_finding, to_cell
from leakset.store.findings import finding_rows
from leakset_base.calls.trace import dump_trace, leaks_of
from leakset_base.errors import CannotCheckError


class RunWriter:
    def __init__(self, connection: sqlite3.Connection, run: Run) -> None:
        """A run without an id is added. It reads as incomplete until it is saved as anything else."""
        self._connection, self.id = connection, run.id
        self._noted = Noticed()
        self._names = [json.dumps(call.name) for call in run.calls]
        if not run.id:
            started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            world = to_cell(str(run.world)) if run.world else None
            insert = "INSERT INTO runs (started, world, depth, policy) VALUES (?, ?, ?, ?)"
            self.id = connection.execute(insert, [started, world, run.depth, run.policy]).lastrowid or 0
        # Resuming takes a run over. If the sweep that began it is still alive, its next write fails.
        self._token = os.urandom(8).hex()
        connection.execute("UPDATE runs SET writer = ? WHERE id = ?", [self._token, self.id])
        self.save(run)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection as connection:
            claim = "UPDATE runs SET writer = writer WHERE id = ? AND writer = ?"
            if not connection.execute(claim, [self.id, self._token]).rowcount:
                raise CannotCheckError(f"another sweep has resumed run {self.id}")
            yield connection

    def note(self, noticed: Noticed) -> None:
        """Store these before the sessions that showed them, which a resumed run does not repeat."""
        if noticed != self._noted:
            self._noted = noticed
            self.save(with_noticed(self._saved, noticed))

    def save(self, run: Run) -> Run:
        self._saved = run
        status = "incomplete" if run.stopped_early else "complete" if run.complete else "inconclusive"
        row = [status, run.sessions, run.leaking, run.calls_executed, encode_details(run), self.id]
        with self._writing() as connection:
            columns = "status, sessions, leaking, calls_executed, details"
            connection.execute(
                f"UPDATE runs SET ({columns}) = (?, ?, ?, ?, ?) WHERE id = ?", list(map(to_cell, row))
            )
            tables = finding_rows(self.id, map(encode_finding, run.minimal))
            tables["entrances"] = [(self.id, to_cell(each)) for each in run.entrances]
            for table, rows in tables.items():
                connection.execute(f"DELETE FROM {table} WHERE run = ?", [self.id])
                self._insert(table, rows)
        return replace(run, id=self.id)

    def discard(self) -> None:
        """Drop a run that never began, so that it does not hide the one before it."""
        with self._writing() as connection:
            unused = "NOT EXISTS (SELECT 1 FROM traces WHERE run = runs.id)"
            if connection.execute(f"DELETE FROM runs WHERE id = ? AND {unused}", [self.id]).rowcount:
                connection.execute("DELETE FROM entrances WHERE run = ?", [self.id])

    def add_sessions(self, table: SessionTable, results: Iterable[tuple[Session, str]]) -> None:
        """Record sessions and their traces in the store, then in the table."""
        sessions: list[tuple[Any, ...]] = []
        leaks: list[tuple[Any, ...]] = []
        traces: dict[str, tuple[int, int | None, list[tuple[Any, ...]]]] = {}
        name_of = self._names.__getitem__
        for session, text in results:
            if text not in traces:
                trace_id = table.add_trace(text)
                found = leaks_of(table.traces[trace_id]).values()
                rows = [(*leak[:3], step, json.dumps(leak.chain)) for step, leak in found]
                traces[text] = (trace_id, min((step for step, _ in found), default=None), rows)
            trace_id, first_leak, rows = traces[text]
            number = session_number(table.width, session)
            names = f"[{', '.join(map(name_of, session))}]"
            sessions.append((self.id, number, names, len(session), 1 if rows else 0, first_leak, trace_id))
            for row in rows:
                leaks.append((self.id, number, *row))
        with self._writing():
            self._insert("traces", [(self.id, trace_id, text) for text, (trace_id, _, _) in traces.items()])
            self._insert("sessions", sessions)
            self._insert("leaks", leaks)
        for stored in sessions:
            table.trace_ids[stored[1]] = stored[-1]

    def add_rows(self, graph: StateGraph, states: Iterable[int]) -> None:
        """Record the edges that leave these states."""
        edges = [(self.id, state, call, *edge) for state in states for call, edge in graph.edges(state)]
        with self._writing():
            self._insert(
                "traces", [(self.id, n, dump_trace(each)) for n, each in enumerate(graph.traces) if n]
            )
            self._insert("edges", edges)

    def _insert(self, table: str, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)
