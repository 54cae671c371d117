"""A sweep from start to end: the controls, the search, the confirmation and the stored run."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from leakset.analysis.summary import summarise
from leakset.ledger import MAX_SESSIONS, Ledger, session_count
from leakset.run import DEFAULT_DB, Coverage, Run
from leakset.search.confirm import clean_sample, confirm, inconsistencies, residue, session_of
from leakset.search.plain import never_succeed, run_sessions
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset.workers import jobs
from leakset.workers.pool import LocalPool, Pool, new_orders, usable_cores
from leakset_guard.policy import Policy
from leakset_guard.policy_file import as_policy, check_names
from leakset_world.digest import digest
from leakset_world.errors import CannotCheckError, InputError
from leakset_world.world import World
from leakset_world.world_file import load_world

MAX_DEPTH = 64
STOPPED_EARLY = "the sweep stopped before it was done"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep, after what was done has been stored."""

    def __init__(self, run: Run) -> None:
        self.run = run


def sweep(
    world: str | os.PathLike[str] | None = None,
    *,
    depth: int = 3,
    workers: int | None = None,
    db: str | os.PathLike[str] = DEFAULT_DB,
    policy: Policy | str | os.PathLike[str] | None = None,
    isolation: bool = True,
    max_sessions: int = MAX_SESSIONS,
    progress: Callable[[int, int], None] | None = None,
) -> Run:
    """Run every session of a world up to `depth` calls, and store the run in `db`.

    With `policy`, each call goes through the guard first. `progress` is told how much is done, and of how much.
    """
    loaded = load_world(world)
    if not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 1 to {MAX_DEPTH}, not {depth}")
    if workers is not None and workers < 1:
        raise InputError(f"a sweep needs at least one worker, not {workers}")
    planned = session_count(len(loaded.calls), depth)
    if planned > max_sessions:
        raise InputError(
            f"{len(loaded.calls)} calls to depth {depth} make {planned:,} sessions, past the limit of "
            f"{max_sessions:,}; nothing was run. Lower --depth or raise --max-sessions"
        )
    rules = None if policy is None else as_policy(policy)
    size = min(workers or usable_cores(), planned)
    with (
        LocalPool(new_orders(loaded, rules), size, isolation) as pool,
        connect(Path(db), create=True) as connection,
    ):
        run = replace(
            _new_run(loaded, Path(db), depth),
            isolated=pool.is_isolated,
            warnings=pool.warnings,
            policy=rules.to_toml() if rules else None,
        )
        return _Sweep(pool, RunWriter(connection, run), run, progress).carry_out()


def _new_run(world: World, db: Path, depth: int) -> Run:
    return Run(
        db=db.resolve(),
        id=0,
        world=None if world.is_reference else world.path,
        digest=digest(world),
        depth=depth,
        calls=world.calls,
        secrets=world.secrets,
        outlets=tuple(outlet.name for outlet in world.outlets),
        coverage=Coverage(left_out=tuple(f"{name} ({why})" for name, why in world.left_out.items())),
        problems=(STOPPED_EARLY,),
        stopped_early=True,
    )


class _Sweep:
    def __init__(
        self, pool: Pool, writer: RunWriter, run: Run, progress: Callable[[int, int], None] | None
    ) -> None:
        self.pool, self.writer, self.run, self.progress = pool, writer, run, progress
        self.ledger = Ledger(len(run.calls), run.depth)
        self.faults: dict[int, str] = {}
        self.started = time.perf_counter()

    def carry_out(self) -> Run:
        try:
            prepared = self.pool.one(jobs.prepare)
            run = replace(self.run, tools=tuple(name for name, *_ in prepared["offers"]))
            if policy := self.pool.orders.policy:
                skipped = [f"not enforced: {each}" for each in policy.uninterpreted]
                run = replace(run, warnings=(*run.warnings, *check_names(policy, run.known_tools), *skipped))
            self.run = self.writer.save(run)
            if prepared["failed"]:
                return self._store(self.run, prepared["failed"])
            self._search()
            return self._conclude()
        except InputError:
            self.writer.discard()
            raise
        except CannotCheckError as error:
            return self._store(summarise(self.run, self.ledger), [str(error)])
        except KeyboardInterrupt:
            raise Interrupted(self._store(summarise(self.run, self.ledger), [STOPPED_EARLY])) from None

    def _search(self) -> None:
        total, done = len(self.ledger.slots) - 1, 0
        sessions = (session for session, place in self.ledger.places() if not place)
        for results in run_sessions(self.pool, jobs.run, sessions, self.faults):
            self.writer.add_sessions(self.ledger, results)
            done += len(results)
            if self.progress:
                self.progress(done, total)

    def _conclude(self) -> Run:
        ledger, world = self.ledger, self.pool.orders.world
        run = replace(summarise(self.run, ledger), tool_seconds=self.pool.tool_seconds)
        expected = {session: ledger[session] for session in (session_of(run, each) for each in run.minimal)}
        expected |= clean_sample(ledger, run.digest)
        expected = {each: trace for each, trace in expected.items() if self.faults.keys().isdisjoint(each)}
        left_over = residue(
            self.pool, ledger, [call for call in range(ledger.width) if call not in self.faults]
        )
        run, mismatches = confirm(self.pool, run, expected)
        problems = list((left_over | mismatches | inconsistencies(world, ledger)).values())
        if run.policy is not None:
            # The guard may rightly refuse a call, or what it depends on.
            idle = [
                index for index, call in enumerate(run.calls) if call.name in run.coverage.never_succeeded
            ]
            failing = sorted(never_succeed(self.pool, idle, run.depth, self.faults))
            run = replace(
                run, coverage=replace(run.coverage, never_succeeded=tuple(run.calls[n].name for n in failing))
            )
        if run.coverage.never_succeeded and not (run.minimal or self.faults):
            names = ", ".join(run.coverage.never_succeeded)
            problems.append(f"no leak was found, but these calls never once succeeded: {names}")
        return self._store(replace(run, stopped_early=bool(self.faults)), problems)

    def _store(self, run: Run, problems: list[str]) -> Run:
        faults = [self.faults[call] for call in sorted(self.faults)]
        seconds = time.perf_counter() - self.started
        return self.writer.save(replace(run, problems=(*faults, *problems), seconds=seconds))
