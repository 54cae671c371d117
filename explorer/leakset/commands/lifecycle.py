"""Any run from start to end: the controls, the search, its doubts, and the stored result however it ends."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.commands.gaps.uncovered import uncovered, with_left_out
from leakset.records.run import Coverage, Run, with_noticed
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset.workers.model import WorldModel
from leakset.workers.pool import Pool
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.calls.severity import SEVERITIES, Severity
from leakset_base.calls.trace import HIDDEN
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import UNKNOWN, Signature, signature_of_schema
from leakset_world.isolation.bubblewrap import choose_isolation
from leakset_world.spec.files import digest
from leakset_world.spec.world import World

MAX_DEPTH = 64


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run, after what was done has been stored."""

    def __init__(self, run: Run) -> None:
        self.run = run


def check_size(depth: int | None, workers: int | None) -> None:
    if depth is not None and not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 1 to {MAX_DEPTH}, not {depth}")
    if workers is not None and workers < 1:
        raise InputError(f"a run needs at least one worker, not {workers}")


def require_isolation(world: World) -> None:
    """For calls that leakset makes up."""
    if not (world.is_reference or choose_isolation(world, True)[0]):
        problem = "made-up arguments may do anything, and bubblewrap cannot isolate them here"
        raise InputError(f"{world.path}: {problem}; install it, or pass --no-isolation")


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


class Lifecycle(ABC):
    """A way of searching fills in the abstract methods."""

    stopped: str
    """The problem of a run that has not reached its end."""
    most_starts = 1

    def __init__(self, run: Run, baseline: str | os.PathLike[str] | None, min_severity: Severity) -> None:
        if min_severity not in SEVERITIES:
            raise InputError(f"unknown severity '{min_severity}'; {nearest(str(min_severity), SEVERITIES)}")
        self.run, self.started = replace(run, min_severity=min_severity), time.monotonic()
        self._known: Collection[str] = ()
        """What the baseline did not cover."""
        if baseline is not None:
            from leakset.store.baseline import read_baseline, read_uncovered

            self.run = replace(
                self.run, baseline=read_baseline(Path(baseline), by_tools=not run.method.is_exhaustive)
            )
            self._known = read_uncovered(Path(baseline))

    @abstractmethod
    def search(self) -> Run:
        """Search, once the controls have passed. Gives the run with its findings and its problems."""

    @abstractmethod
    def so_far(self) -> Run:
        """The run with the counts and findings that it has by now."""

    def tools(self) -> list[ToolInfo]:
        return list(self.model.tools.values())

    def prepare(self) -> list[str]:
        """Learn the tools, and give the controls that failed."""
        failed = self.model.prepare(self.run.twin)
        run = replace(self.run, _placeholders=self.model.placeholders)
        self.run = _with_tools(run, self.tools(), self.model.pool.settings.policy)
        return failed

    def carry_out(self, pool: Pool) -> Run:
        self.world = pool.settings.world
        with pool, connect(self.run.db, create=True) as connection:
            self.writer = RunWriter(connection, replace(self.run, problems=(self.stopped,)))
            self.model = WorldModel(pool, self.writer.note, self.most_starts)
            self.run = replace(self.run, id=self.writer.id, problems=())
            try:
                if failed := self.prepare():
                    return self.store(self.run, failed)
                self.store(self.run, [self.stopped])
                return self.store(self.search())
            except InputError:
                self.writer.discard()
                raise
            except CannotCheckError as error:
                return self.store(self.so_far(), [str(error)])
            except KeyboardInterrupt:
                raise Interrupted(self.store(self.so_far(), [self.stopped])) from None

    def doubted(self, run: Run, doubts: Iterable[str], unreached: Iterable[str]) -> list[str]:
        """Why a run that found nothing that fails its gate has not shown that there is nothing.

        `unreached` is asked only if there is no other doubt, since any of those is the likelier cause.
        """
        doubts = [*doubts, *run.coverage.unwatched] or list(unreached)
        doubts += uncovered(run, self.world, self._known)
        new = "new " * (len(run.new) < len(run.minimal))
        least = {"high": "high ", "medium": "high or medium ", "low": ""}[run.min_severity]
        return [f"no {new}{least}leak was found, but {each}" for each in doubts]

    def with_noticed(self, run: Run) -> Run:
        return with_noticed(run, self.model.pool.noticed)

    def store(self, run: Run, problems: Sequence[str] = ()) -> Run:
        pool, faults = self.model.pool, [text for _, text in sorted(self.model.faults.items())]
        return self.writer.save(
            replace(
                self.with_noticed(run),
                problems=(*faults, *problems, *run.problems),
                isolated=pool.is_isolated,
                warnings=tuple(dict.fromkeys([*run.warnings, *pool.notices.warnings])),
                seconds=run.seconds + time.monotonic() - self.started,
                tool_seconds=run.tool_seconds + pool.tool_seconds,
            )
        )


def _signature(tool: ToolInfo) -> Signature:
    takes_any = tool.is_exact and tool.schema.get("additionalProperties") is not False
    return (*signature_of_schema(tool.schema), *UNKNOWN * takes_any)


def _with_tools(run: Run, offers: list[ToolInfo], policy: Policy | None) -> Run:
    coverage = replace(run.coverage, unusable_tools=unusable(offers, {call.tool for call in run.calls}))
    signatures = {each.name: _signature(each) for each in offers if not each.obstacle}
    run = replace(run, tools=tuple(each.name for each in offers), coverage=coverage, _signatures=signatures)
    if policy is None:
        return run
    from leakset.analysis.policy_check import dead_parts
    from leakset_guard.policy.dead_rules import policy_warnings

    try:
        return replace(run, warnings=(*run.warnings, *dead_parts(policy, [run]), *policy_warnings(policy)))
    except InputError as error:
        hint = "" if run.world else ". No world was named, so this is the reference world"
        raise InputError(f"{error}{hint}") from None
