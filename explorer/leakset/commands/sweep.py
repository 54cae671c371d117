"""A sweep: every session of a world's own calls, plainly or with equal states merged.

What is not needed to start the workers is imported after that, while they start.
"""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from leakset.commands.gaps.unreached import unreached_by_sweep
from leakset.commands.lifecycle import Lifecycle, check_size, new_run
from leakset.records.method import EverySequence, Merged
from leakset.records.run import DEFAULT_DB, Run, with_noticed
from leakset.records.sessions import MAX_SESSIONS, SessionTable, session_count
from leakset.search.search import Progress, Search
from leakset.workers.pool import LocalPool, Pool
from leakset.workers.settings import Settings, new_settings
from leakset_base.calls.severity import Severity
from leakset_base.errors import InputError
from leakset_base.machine import usable_cores
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.policy import Policy
from leakset_world.spec.world import never_matched
from leakset_world.world_file import load_world

DEFAULT_DEPTH = 3


def sweep(
    world: str | os.PathLike[str] | None = None,
    *,
    depth: int | None = None,
    workers: int | None = None,
    db: str | os.PathLike[str] = DEFAULT_DB,
    merge: bool = False,
    twin: bool | None = None,
    resume: bool = False,
    policy: Policy | str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    min_severity: Severity = "low",
    scheduler: str | None = None,
    isolation: bool = True,
    max_sessions: int = MAX_SESSIONS,
    progress: Progress | None = None,
) -> Run:
    """Run every session of a world up to `depth` calls, 3 by default, and store the run in `db`.

    The arguments are those of `leakset sweep`. `twin=False` is `--no-twin`. `progress` is told how much
    is done, and of how much.
    """
    for option, given in {"twin": twin, "resume": resume, "scheduler": scheduler}.items():
        if merge and given:
            raise InputError(f"--{option} works on a plain sweep, so it cannot be used with --merge")
    check_size(depth, workers)
    if policy is not None:
        from leakset_guard.policy.files import as_policy

        policy = as_policy(policy)
    if resume:
        from leakset.commands.resume import to_resume

        run, loaded, policy = to_resume(
            Path(db), None if world is None else load_world(world), depth, bool(twin), policy
        )
    else:
        loaded = load_world(world)
        if merge and loaded.postgres is not None:
            problem = "the states of a PostgreSQL database cannot be merged"
            raise InputError(f"{loaded.places['postgres',]}: {problem}; leave out --merge")
        policy = policy and resolved(policy, {call.tool for call in loaded.calls})
        run = new_run(loaded, Path(db), depth or DEFAULT_DEPTH, policy)
        run = replace(run, method=Merged() if merge else EverySequence(), twin=bool(twin))
    planned = session_count(len(run.calls), run.depth)
    if planned > max_sessions and not (merge or resume):
        raise InputError(
            f"{len(run.calls)} calls to depth {run.depth} make {planned:,} sessions, past the limit of "
            f"{max_sessions:,}; nothing was run. Lower --depth, use --merge or raise --max-sessions"
        )
    lifecycle = _Sweep(
        run, baseline, min_severity, twin is not False, max_sessions, progress or (lambda *_: None)
    )
    size = min(workers or usable_cores(), planned)
    return lifecycle.carry_out(_open_pool(new_settings(loaded, policy), size, isolation, scheduler))


def _open_pool(settings: Settings, size: int, isolation: bool, scheduler: str | None) -> Pool:
    if scheduler is None:
        return LocalPool(settings, size, isolation)
    try:
        from leakset.workers.cluster import ClusterPool
    except ModuleNotFoundError as error:
        raise InputError(
            f"--scheduler needs {error.name}; install leakset with its 'cluster' extra"
        ) from None
    return ClusterPool(settings, scheduler, isolation)


class _Sweep(Lifecycle):
    stopped = "the sweep stopped before it was done"

    def __init__(
        self,
        run: Run,
        baseline: str | os.PathLike[str] | None,
        min_severity: Severity,
        may_twin: bool,
        max_sessions: int,
        progress: Progress,
    ) -> None:
        super().__init__(run, baseline, min_severity)
        self._may_twin, self._max_sessions, self._progress = may_twin, max_sessions, progress
        self._is_resumed = bool(run.id)

    @cached_property
    def _search(self) -> Search:
        run = self.run
        if run.merged:
            from leakset.search.merged import MergedSearch

            return MergedSearch(self.model, self.writer, run.depth, self._max_sessions)
        from leakset.search.plain import PlainSearch
        from leakset.store.runs import load_table

        table = load_table(run) if self._is_resumed else SessionTable(len(run.calls), run.depth)
        return PlainSearch(self.model, self.writer, table, run.twin)

    def so_far(self) -> Run:
        return self._search.summarise(self.run)

    def search(self) -> Run:
        model = self.model
        self._search.explore(self._progress)
        run = self.so_far()
        if not (run.twin or model.faults) and self._needs_twins(run):
            run = self._search.check_twins(run, self._progress)
        run, mismatches = self._search.verify(run)
        run, problems = (
            with_noticed(run, model.pool.noticed),
            [text for _, text in sorted(mismatches.items())],
        )
        if not (run.failing or model.faults):
            failing = ", ".join(run.coverage.never_succeeded)
            doubts = [f"these calls never once succeeded: {failing}"] if failing else []
            problems += self.doubted(run, doubts, unreached_by_sweep(run, model))
        if not model.faults:
            run = replace(run, warnings=(*run.warnings, *never_matched(run.coverage.unmatched_replies)))
        return replace(run, problems=(*problems, *run.problems), stopped_early=bool(model.faults))

    def _needs_twins(self, run: Run) -> bool:
        if any(each.kind == "dependent" for each in run.minimal):
            return True  # it was resumed in the middle of its twin check
        may_pass = not run.new or run.min_severity != "low"  # no leak has a severity until it is confirmed
        # A leak that looks new may only be a longer form of one that the baseline knows from twin runs.
        return self._may_twin and (may_pass or any(each.needs_twin for each in run.baseline or ()))
