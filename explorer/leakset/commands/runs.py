"""Load a stored run, and what the other commands work out from its sessions."""

import os
from dataclasses import replace
from pathlib import Path

from leakset.analysis.paths import summarise_graph, verdicts_of_graph
from leakset.analysis.summary import summarise
from leakset.analysis.verdicts import VerdictGraph, verdicts_of_table
from leakset.records.run import DEFAULT_DB, Run
from leakset.store.runs import load_graph, load_table, read_run
from leakset_base.errors import InputError


def load_run(db: str | os.PathLike[str] = DEFAULT_DB, run: int | None = None) -> Run:
    """The run with this number, or the latest one made without a policy."""
    saved = read_run(Path(db), run)
    if saved.guided or not saved.stopped_early:
        return saved
    # A sweep that was killed, or is still running, has stored its sessions but no summary.
    fresh = summarise_graph(saved, load_graph(saved)) if saved.merged else summarise(saved, load_table(saved))
    return saved if fresh.calls_executed == saved.calls_executed else replace(fresh, closed=False)


def load_verdicts(run: Run) -> VerdictGraph | None:
    """None for a guided run, which keeps no sessions."""
    if run.policy is not None:
        raise InputError(
            f"run {run.id} was made with --policy, and the leaks that its guard stopped would pass any policy; "
            "use a run made without it"
        )
    if run.guided:
        return None
    return verdicts_of_graph(load_graph(run), run.depth) if run.merged else verdicts_of_table(load_table(run))
