"""A guided run from start to end: the controls, the search, and the stored run.

The search, with networkx, is imported while the workers start.
"""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakset.commands.export import check_out, exporting
from leakset.commands.gate import uncovered
from leakset.commands.reach import unreached
from leakset.commands.sweep import MAX_DEPTH, Interrupted, new_run, with_tools
from leakset.records.run import DEFAULT_DB, Run, reached_secrets, with_noticed
from leakset.store.baseline import read_baseline, read_uncovered
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset.workers.open_model import WorldOpenModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import ToolInfo
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.machine import usable_cores
from leakset_base.text import counted
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.files import as_policy
from leakset_guard.policy.policy import Policy
from leakset_world.isolation.bubblewrap import choose_isolation
from leakset_world.spec.world import World
from leakset_world.world_file import load_world

if TYPE_CHECKING:
    from leakset.search.guided.routes.policy_gaps import PolicyGaps
    from leakset.search.guided.search import GuidedSearch

STOPPED_EARLY = "the search was stopped before it was done"
DEFAULT_DEPTH = 5
_SAVING_SECONDS = 3

Told = Callable[[int, int, int], None]
"""Told how many tools have been exercised, of how many, and how many leaks are confirmed."""


def explore(
    world: str | os.PathLike[str] | None = None,
    *,
    seconds: float = 120,
    depth: int = DEFAULT_DEPTH,
    seed: int = 0,
    policy: Policy | str | os.PathLike[str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    db: str | os.PathLike[str] = DEFAULT_DB,
    isolation: bool = True,
    progress: Told | None = None,
) -> Run:
    """Search every tool of a world for leaks, with made-up arguments, and store the run in `db`.

    The arguments are those of `leakset explore`.
    """
    started = time.monotonic()
    check_options(seconds, depth, workers)
    loaded, rules = load_world(world, needs_calls=False), None if policy is None else as_policy(policy)
    run = replace(new_run(loaded, Path(db), depth, rules), guided=True, calls=(), seed=seed)
    known: Collection[str] = ()
    if baseline is not None:
        run = replace(run, baseline=read_baseline(Path(baseline), for_guided=True))
        known = read_uncovered(Path(baseline))
    if target := None if out is None else Path(out):
        check_out(target, loaded)
    loaded = _impatient(loaded, seconds)
    if isolation and not (loaded.is_reference or choose_isolation(loaded, True)[0]):
        problem = "made-up arguments may do anything, and bubblewrap cannot isolate them here"
        raise InputError(f"{loaded.path}: {problem}; install it, or pass --no-isolation")
    if rules and rules.imported:  # its names are spelt in another client's way, and only the tools tell ours
        from leakset.workers.diagnosis import list_tools

        rules = resolved(rules, {each.name for each in _callable(list_tools(loaded, isolation)[0], loaded)})
        run = replace(run, policy=rules.to_toml())
    with (
        LocalPool(new_settings(loaded, rules), workers or usable_cores(), isolation) as pool,
        connect(Path(db), create=True) as connection,
    ):
        writer = RunWriter(connection, replace(run, problems=(STOPPED_EARLY,)))
        exploration = _Exploration(replace(run, id=writer.id), pool, writer, started, known)
        return exporting(lambda: exploration.carry_out(seconds, progress), target)


def check_options(seconds: float, depth: int, workers: int | None) -> None:
    if not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 1 to {MAX_DEPTH}, not {depth}")
    if not 0 < seconds < math.inf:
        raise InputError(f"the budget must be a positive number of seconds, not {seconds:g}")
    if workers is not None and workers < 1:
        raise InputError(f"a search needs at least one worker, not {workers}")


def _impatient(world: World, seconds: float) -> World:
    """One call that hangs must not take a small budget with it."""
    world = world._replace(limits=world.limits.for_made_up_calls())
    if ("limits", "call_seconds") in world.places:
        return world
    patience = min(world.limits.call_seconds, max(2, seconds / 20))
    return world._replace(limits=world.limits._replace(call_seconds=patience))


def _callable(offers: list[ToolInfo], world: World) -> list[ToolInfo]:
    """A tool that is an outlet is only recorded, so it can be called whether or not it could run."""
    tools = {each.name: each._replace(obstacle="") if world.records(each.name) else each for each in offers}
    for name in [*world.recorded_tools, *(call.tool for call in world.calls)]:
        given: dict[str, object] = {key: {} for call in world.calls if call.tool == name for key in call.args}
        tools.setdefault(
            name, ToolInfo(name, "", {"properties": given or {"text": {}}, "additionalProperties": True})
        )
    return list(tools.values())


def _gaps(policy: Policy, run: Run, world: World) -> "PolicyGaps":
    from leakset.search.guided.routes.policy_gaps import PolicyGaps

    catch_alls = [each for each in world.outlets if each.kind == "network" and "*" in each.options["network"]]
    blind = [each for each in world.outlets if each.kind == "tool"]
    blind += [each for each in catch_alls if not each.options["except"]]
    return PolicyGaps(policy, run, {each.name for each in blind})


class _Exploration:
    def __init__(
        self, run: Run, pool: LocalPool, writer: RunWriter, started: float, known: Collection[str]
    ) -> None:
        """`known` is what the baseline did not cover."""
        self._known = known
        self._run, self._pool, self._writer, self._started = run, pool, writer, started
        self._search: GuidedSearch | None = None
        self._saved = (started, 0)

    def carry_out(self, seconds: float, progress: Told | None) -> Run:
        world, policy = self._pool.settings.world, self._pool.settings.policy
        try:
            from leakset.search.guided.search import GuidedSearch

            failed, offers, placeholders = WorldOpenModel(self._pool).prepare()
            tools = _callable(offers, world)
            self._run = with_tools(replace(self._run, _placeholders=placeholders), tools, policy)
            if failed:
                return self._store(failed)
            if not tools:
                raise InputError(f"{world.path}: offers no tool; name a file with 'tools', or add [servers]")
            model, run = WorldOpenModel(self._pool), self._run
            gaps = _gaps(policy, run, world) if policy else None
            search = self._search = GuidedSearch(
                model,
                model.survey(tools),
                world.calls,
                depth=run.depth,
                seed=run.seed,
                started=self._started,
                seconds=seconds,
                gaps=gaps,
                baseline={each.id for each in run.baseline or ()},
            )
            search.run(lambda: self._tell(search, progress))
            if gaps:
                run = replace(run, warnings=(*run.warnings, *gaps.warnings()), _outside=tuple(gaps.outside))
            self._run = replace(run, stopped_early=False)
            return self._store(list(self._doubts(search, seconds)))
        except InputError:
            self._writer.discard()
            raise
        except CannotCheckError as error:
            return self._store([str(error)])
        except KeyboardInterrupt:
            raise Interrupted(self._store([STOPPED_EARLY])) from None

    def _tell(self, search: "GuidedSearch", progress: Told | None) -> None:
        """New findings are stored as they come, so that even a kill keeps most."""
        found, (saved_at, saved) = len(search.prover.proved), self._saved
        if found > saved and time.monotonic() > saved_at + _SAVING_SECONDS:
            self._store([STOPPED_EARLY])
            self._saved = (time.monotonic(), found)
        if progress:
            tools = search.lab.tools
            progress(sum(search.lab.records[each].has_worked for each in tools), len(tools), found)

    def _summary(self) -> Run:
        from leakset.search.guided.results import summarise

        run = with_noticed(self._run, self._pool.noticed)
        return summarise(run, self._search, self._pool.settings.world.records) if self._search else run

    def _doubts(self, search: "GuidedSearch", seconds: float) -> Iterator[str]:
        """A run with nothing new must have looked everywhere. Any run must own up to a leak that it cannot show."""
        from leakset.search.guided.results import blind_spots, loose_ends

        run = self._summary()
        ends = loose_ends(search, run.depth, run.policy is not None)
        if run.new:
            self._run = replace(self._run, warnings=(*self._run.warnings, *ends))
            return
        yield from ends
        doubts = [f"its budget of {seconds:g} s ended first; raise --seconds"] if run.out_of_time else []
        world = self._pool.settings.world
        # A tool that the world makes an outlet is checked by its arguments, as its author chose.
        recorded = {each for each in run.tools if world.records(each) and search.lab.records[each].has_worked}
        recorded -= set(run.coverage.declared_tools)
        if idle := [each.name for each in run.footprints if not (each.exercised or each.name in recorded)]:
            doubts.append(f"{counted(len(idle), 'tool')} could not be exercised: {', '.join(idle)}")
        doubts += [*blind_spots(search), *run.coverage.unwatched]
        if not doubts:  # any of those is the likelier cause
            doubts += unreached(
                world, reached_secrets(run), bool(run.writers), "give the world a call that does"
            )
        for each in [*doubts, *uncovered(run, world, self._known)]:
            yield f"no {'new ' * bool(run.minimal)}leak was found, but {each}"

    def _store(self, problems: list[str]) -> Run:
        run, pool = self._summary(), self._pool
        return self._writer.save(
            replace(
                run,
                problems=tuple(problems),
                isolated=pool.is_isolated,
                warnings=tuple(dict.fromkeys([*run.warnings, *pool.notices.warnings])),
                seconds=time.monotonic() - self._started,
                tool_seconds=pool.tool_seconds,
            )
        )
