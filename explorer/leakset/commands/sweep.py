"""A sweep from start to end: the controls, the search, its verification and the stored run.

What is not needed to start the workers is imported after that, while they start.
"""

import os
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from leakset.commands.gate import uncovered, with_left_out
from leakset.commands.reach import unreached_by_sweep
from leakset.records.run import DEFAULT_DB, Coverage, Run, with_noticed
from leakset.records.sessions import MAX_SESSIONS, SessionTable, session_count
from leakset.search.search import Progress, Search
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool, Pool
from leakset.workers.settings import Settings, new_settings
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.calls.trace import HIDDEN
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.machine import usable_cores
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import UNKNOWN, Signature, signature_of_schema
from leakset_world.spec.files import digest
from leakset_world.spec.world import World, never_matched
from leakset_world.world_file import load_world

DEFAULT_DEPTH, MAX_DEPTH = 3, 64
STOPPED_EARLY = "the sweep stopped before it was done"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep, after what was done has been stored."""

    def __init__(self, run: Run) -> None:
        self.run = run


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
    if depth is not None and not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 1 to {MAX_DEPTH}, not {depth}")
    if workers is not None and workers < 1:
        raise InputError(f"a sweep needs at least one worker, not {workers}")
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
        policy = policy and resolved(policy, {call.tool for call in loaded.calls})
        run = new_run(loaded, Path(db), depth or DEFAULT_DEPTH, policy)
        run = replace(run, merged=merge, twin=bool(twin))
    known: Collection[str] = ()
    if baseline is not None:
        from leakset.store.baseline import read_baseline, read_uncovered

        run, known = replace(run, baseline=read_baseline(Path(baseline))), read_uncovered(Path(baseline))
    planned = session_count(len(run.calls), run.depth)
    if planned > max_sessions and not (merge or resume):
        raise InputError(
            f"{len(run.calls)} calls to depth {run.depth} make {planned:,} sessions, past the limit of "
            f"{max_sessions:,}; nothing was run. Lower --depth, use --merge or raise --max-sessions"
        )
    settings = new_settings(loaded, policy)
    size = min(workers or usable_cores(), planned)
    with (
        _open_pool(settings, size, isolation, scheduler) as pool,
        connect(Path(db), create=True) as connection,
    ):
        writer = RunWriter(connection, replace(run, problems=(STOPPED_EARLY,)))
        run = replace(run, id=writer.id, problems=())
        model = WorldModel(pool, writer.note)
        search = _new_search(model, writer, run, resume, max_sessions)
        return _carry_out(search, model, writer, run, known, twin is not False, progress or (lambda *_: None))


def new_run(world: World, db: Path, depth: int, policy: Policy | None) -> Run:
    run = Run(
        db=db.resolve(),
        id=0,
        world=None if world.is_reference else world.path,
        digest=digest(world),
        depth=depth,
        calls=world.calls,
        secrets=world.secrets,
        outlets=tuple(outlet.name for outlet in world.outlets if outlet.name != HIDDEN),
        write_only=tuple(outlet.name for outlet in world.outlets if outlet.write_only),
        policy=policy.to_toml() if policy else None,
        coverage=Coverage(
            declared_tools=tuple(each.name for each in world.declared_tools),
            unmatched_replies=tuple(each.name for each in world.replies),
        ),
        stopped_early=True,
    )
    return with_left_out(run, world)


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


def _new_search(model: WorldModel, writer: RunWriter, run: Run, resume: bool, max_sessions: int) -> Search:
    if run.merged:
        from leakset.search.merged import MergedSearch

        return MergedSearch(model, writer, run.depth, max_sessions)
    from leakset.search.plain import PlainSearch
    from leakset.store.runs import load_table

    return PlainSearch(
        model, writer, load_table(run) if resume else SessionTable(len(run.calls), run.depth), run.twin
    )


def _carry_out(
    search: Search,
    model: WorldModel,
    writer: RunWriter,
    run: Run,
    known: Collection[str],
    may_twin: bool,
    progress: Progress,
) -> Run:
    pool, started = model.pool, time.perf_counter()

    def store(run: Run, problems: list[str]) -> Run:
        faults = [model.faults[call] for call in sorted(model.faults)]
        return writer.save(
            replace(
                with_noticed(run, pool.noticed),
                problems=(*faults, *problems, *run.problems),
                closed=run.closed and not (faults or problems),
                isolated=pool.is_isolated,
                warnings=tuple(dict.fromkeys([*run.warnings, *pool.notices.warnings])),
                seconds=run.seconds + time.perf_counter() - started,
                tool_seconds=run.tool_seconds + pool.tool_seconds,
            )
        )

    try:
        failed = model.prepare(run.twin)
        run = with_tools(
            replace(run, _placeholders=model.placeholders), list(model.tools.values()), pool.settings.policy
        )
        if failed:
            return store(run, failed)
        store(run, [STOPPED_EARLY])
        search.explore(progress)
        found = search.summarise(run)
        if not (run.twin or model.faults) and _needs_twins(found, may_twin):
            found = search.check_twins(found, progress)
        verified, mismatches = search.verify(found)
        problems = [mismatches[call] for call in sorted(mismatches)]
        verified = with_noticed(verified, pool.noticed)
        if not (verified.new or model.faults):
            problems += _doubts(verified, model, known)
        if not model.faults:
            verified = replace(
                verified, warnings=(*verified.warnings, *never_matched(verified.coverage.unmatched_replies))
            )
        return store(replace(verified, stopped_early=bool(model.faults)), problems)
    except InputError:
        writer.discard()
        raise
    except CannotCheckError as error:
        return store(search.summarise(run), [str(error)])
    except KeyboardInterrupt:
        raise Interrupted(store(search.summarise(run), [STOPPED_EARLY])) from None


def _needs_twins(run: Run, may_twin: bool) -> bool:
    if any(each.kind == "dependent" for each in run.minimal):
        return True  # it was resumed in the middle of its twin check
    # A leak that looks new may only be a longer form of one that the baseline knows from twin runs.
    return may_twin and (not run.new or any(each.needs_twin for each in run.baseline or ()))


def _doubts(run: Run, model: WorldModel, known: Collection[str]) -> list[str]:
    """Why a run that found nothing new has not shown that there is nothing."""
    doubts = list(run.coverage.unwatched)
    if names := ", ".join(run.coverage.never_succeeded):
        doubts.insert(0, f"these calls never once succeeded: {names}")
    if not doubts:  # any of those is the likelier cause
        doubts += unreached_by_sweep(run, model)
    doubts += uncovered(run, model.pool.settings.world, known)
    return [f"no {'new ' * bool(run.minimal)}leak was found, but {each}" for each in doubts]


def _signature(tool: ToolInfo) -> Signature:
    takes_any = tool.is_exact and tool.schema.get("additionalProperties") is not False
    return (*signature_of_schema(tool.schema), *UNKNOWN * takes_any)


def with_tools(run: Run, offers: list[ToolInfo], policy: Policy | None) -> Run:
    coverage = replace(run.coverage, unusable_tools=unusable(offers, {call.tool for call in run.calls}))
    signatures = {each.name: _signature(each) for each in offers if not each.obstacle}
    run = replace(run, tools=tuple(each.name for each in offers), coverage=coverage, _signatures=signatures)
    if policy is None:
        return run
    from leakset.analysis.policy_check import dead_parts
    from leakset_guard.policy.dead_rules import policy_warnings

    try:
        return replace(run, warnings=(*run.warnings, *dead_parts(policy, run), *policy_warnings(policy)))
    except InputError as error:
        hint = "" if run.world else ". No world was named, so this is the reference world"
        raise InputError(f"{error}{hint}") from None
