"""Load a stored run, and what the other commands work out from its sessions."""

import os
from collections.abc import Sequence
from pathlib import Path

from leakset.analysis.graph_summary import summarise_graph, verdicts_of_graph
from leakset.analysis.summary import summarise
from leakset.analysis.verdicts import VerdictGraph, verdicts_of_table
from leakset.records.graph import StateGraph
from leakset.records.run import DEFAULT_DB, Run
from leakset.store.runs import latest_of_each_kind, load_traces, read_run
from leakset_base.errors import InputError


def load_run(db: str | os.PathLike[str] = DEFAULT_DB, run: int | None = None) -> Run:
    """The run with this number, or the latest one made without a policy."""
    saved = read_run(Path(db), run)
    if not saved.stopped_early or (traces := load_traces(saved)) is None:
        return saved
    # A sweep that was killed, or is still running, has stored its sessions but no summary.
    fresh = summarise_graph(saved, traces) if isinstance(traces, StateGraph) else summarise(saved, traces)
    return saved if fresh.calls_executed == saved.calls_executed else fresh


def load_runs(db: str | os.PathLike[str] = DEFAULT_DB, runs: Sequence[int] = ()) -> list[Run]:
    """The runs with these numbers, or the latest exploration or sweep with the latest audit of each client."""
    return [load_run(db, each) for each in runs or latest_of_each_kind(Path(db))] or [load_run(db)]


def load_verdicts(run: Run) -> VerdictGraph | None:
    """None for a guided run, which keeps no sessions."""
    if run.policy is not None:
        raise InputError(
            f"run {run.id} was made with --policy, and the leaks that its guard stopped would pass any policy; "
            "use a run made without it"
        )
    if isinstance(traces := load_traces(run), StateGraph):
        return verdicts_of_graph(traces, run.depth)
    return None if traces is None else verdicts_of_table(traces)
