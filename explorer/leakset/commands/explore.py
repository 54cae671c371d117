"""A guided run: a search with calls that leakset makes up.

The search, with networkx, is imported while the workers start.
"""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from leakset.commands.export.saving import check_out, write_world
from leakset.commands.gaps.unreached import unreached
from leakset.commands.lifecycle import Interrupted, Lifecycle, check_size, new_run, require_isolation
from leakset.records.finding import Finding
from leakset.records.method import Guided
from leakset.records.run import DEFAULT_DB, Run, reached_secrets, with_noticed
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.severity import Severity
from leakset_base.errors import InputError
from leakset_base.machine import usable_cores
from leakset_base.text import counted
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.files import as_policy
from leakset_guard.policy.policy import Policy
from leakset_world.spec.world import World
from leakset_world.world_file import load_world

if TYPE_CHECKING:
    from leakset.search.guided.routes.policy_gaps import PolicyGaps
    from leakset.search.guided.search import GuidedSearch

DEFAULT_DEPTH = 5
_SAVING_SECONDS, _FEW_SERVERS, _HEAD_START_SECONDS = 3, 3, 10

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
    min_severity: Severity = "low",
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    db: str | os.PathLike[str] = DEFAULT_DB,
    isolation: bool = True,
    progress: Told | None = None,
    on_leak: Callable[[Finding], None] | None = None,
) -> Run:
    """Search every tool of a world for leaks, with made-up arguments, and store the run in `db`.

    The arguments are those of `leakset explore`. `on_leak` is given each route as soon as it is confirmed.
    """
    check_options(seconds, depth, workers)
    loaded, rules = load_world(world, needs_calls=False), None if policy is None else as_policy(policy)
    run = replace(new_run(loaded, Path(db), depth, rules), method=Guided(seed), calls=())
    lifecycle = _Exploration(run, baseline, min_severity, seconds, progress, on_leak or (lambda _: None))
    if target := None if out is None else Path(out):
        check_out(target, loaded)
    loaded = _impatient(loaded, seconds)
    if isolation:
        require_isolation(loaded)
    if rules and rules.imported:  # its names are spelt in another client's way, and only the tools tell ours
        from leakset.workers.diagnosis import list_tools

        rules = resolved(rules, {each.name for each in _callable(list_tools(loaded, isolation)[0], loaded)})
        lifecycle.run = replace(lifecycle.run, policy=rules.to_toml())
    # One worker keeps the cores busy while it starts many servers, so the others wait for the first results.
    lifecycle.workers = workers or usable_cores()
    size = 1 if len(loaded.sources) > _FEW_SERVERS else lifecycle.workers
    pool = LocalPool(new_settings(loaded, rules), size, isolation)
    try:
        run = lifecycle.carry_out(pool)
    except Interrupted as interrupted:
        if target:
            write_world(interrupted.run, target)
        raise
    if target and not (export := write_world(run, target)).file:
        return replace(run, warnings=(*run.warnings, *export.notes))
    return run


def check_options(seconds: float, depth: int, workers: int | None) -> None:
    check_size(depth, workers)
    if not 0 < seconds < math.inf:
        raise InputError(f"the budget must be a positive number of seconds, not {seconds:g}")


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


class _Exploration(Lifecycle):
    stopped = "the search was stopped before it was done"
    most_starts, workers = 3, 1

    def __init__(
        self,
        run: Run,
        baseline: str | os.PathLike[str] | None,
        min_severity: Severity,
        seconds: float,
        progress: Told | None,
        on_leak: Callable[[Finding], None],
    ) -> None:
        super().__init__(run, baseline, min_severity)
        self._seconds, self._progress = seconds, progress
        self._on_leak, self._told = on_leak, 0
        self._search: GuidedSearch | None = None
        self._saved = (self.started, 0)

    def prepare(self) -> list[str]:
        import_module("leakset.search.guided.search")  # while the workers start
        return super().prepare()

    def tools(self) -> list[ToolInfo]:
        return _callable(super().tools(), self.world)

    def so_far(self) -> Run:
        from leakset.search.guided.results import summarise

        run = with_noticed(self.run, self.model.pool.noticed)
        return summarise(run, self._search, self.world.records) if self._search else run

    def search(self) -> Run:
        from leakset.search.guided.results import loose_ends
        from leakset.search.guided.search import GuidedSearch

        world, policy, tools = self.world, self.model.pool.settings.policy, self.tools()
        if not tools:
            raise InputError(f"{world.path}: offers no tool; name a file with 'tools', or add [servers]")
        gaps = _gaps(policy, self.run, world) if policy else None
        search = self._search = GuidedSearch(
            self.model,
            self.model.survey(tools),
            world.calls,
            depth=self.run.depth,
            seed=self.run.seed,
            started=self.started,
            seconds=self._seconds,
            gaps=gaps,
            fails_gate=lambda findings: bool(replace(self.run, minimal=findings).failing),
        )
        search.run(lambda: self._tell(search))
        run = replace(self.so_far(), stopped_early=False)
        if gaps:
            method = Guided(run.seed, run.out_of_time, tuple(gaps.outside))
            run = replace(run, warnings=(*run.warnings, *gaps.warnings()), method=method)
        # Any run must own up to a leak that it cannot show. One that passes its gate must have looked everywhere.
        ends = loose_ends(search, run.depth, run.policy is not None)
        if run.failing:
            return replace(run, warnings=(*run.warnings, *ends))
        return replace(run, problems=(*ends, *self._doubts(run, search)))

    def _tell(self, search: "GuidedSearch") -> None:
        """New findings are stored as they come, so that even a kill keeps most."""
        found, (saved_at, saved) = len(search.prover.news), self._saved
        if found or time.monotonic() > self.started + _HEAD_START_SECONDS:
            self.model.pool.size = self.workers
        if found > self._told:
            new = tuple(search.prover.news[self._told :])
            self._told = found
            for finding in replace(self.run, minimal=new).minimal:  # the worst first, and marked if declared
                self._on_leak(finding)
        if found > saved and time.monotonic() > saved_at + _SAVING_SECONDS:
            self.store(self.so_far(), [self.stopped])
            self._saved = (time.monotonic(), found)
        if self._progress:
            tools = search.lab.tools
            self._progress(sum(search.lab.records[each].has_worked for each in tools), len(tools), found)

    def _doubts(self, run: Run, search: "GuidedSearch") -> list[str]:
        from leakset.search.guided.results import blind_spots

        doubts = (
            [f"its budget of {self._seconds:g} s ended first; raise --seconds"] if run.out_of_time else []
        )
        # A tool that the world makes an outlet is checked by its arguments, as its author chose.
        recorded = {e for e in run.tools if self.world.records(e) and search.lab.records[e].has_worked}
        recorded -= set(run.coverage.declared_tools)
        if idle := [each.name for each in run.footprints if not (each.exercised or each.name in recorded)]:
            doubts.append(f"{counted(len(idle), 'tool')} could not be exercised: {', '.join(idle)}")
        advice = "give the world a call that does"
        missed = unreached(self.world, reached_secrets(run), bool(run.writers), advice)
        return self.doubted(run, [*doubts, *blind_spots(search)], missed)
