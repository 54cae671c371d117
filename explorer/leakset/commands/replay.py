"""Run one finding again, in a new process with new canaries."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from leakset.commands.lifecycle import require_isolation
from leakset.records.answers import Confirmation
from leakset.records.finding import Finding, FindingStep, finding_of, steps_of, with_declared
from leakset.records.run import Run, json_header
from leakset.search.confirm import with_evidence
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.trace import leaks_of, load_trace
from leakset_base.errors import CannotCheckError, InputError
from leakset_world.spec.files import digest
from leakset_world.spec.world import World
from leakset_world.world_file import load_world

# An outlet that holds a single bit of the secret looks the same for half of all pairs of canaries.
_TWIN_TRIES = 6


@dataclass(frozen=True)
class Replay:
    run: Run
    finding: Finding
    """The finding as this replay saw it. It has no evidence unless it was reproduced."""
    reproduced: bool
    warnings: tuple[str, ...]

    @property
    def steps(self) -> tuple[FindingStep, ...]:
        return self.finding.steps

    def to_json(self) -> dict[str, Any]:
        return {
            **json_header(self.run),
            **self.finding.to_json(),
            "reproduced": self.reproduced,
            "canary": self.finding.canary,
            "steps": [asdict(step) for step in self.steps],
            "place": self.finding.place,
            "evidence": self.finding.evidence,
            "warnings": list(self.warnings),
        }


def replay(run: Run, finding: Finding | str, *, isolation: bool = True) -> Replay:
    """Replay a finding, or the one with this id, against the world's files as they are now."""
    if isinstance(finding, str) or finding.is_guided:  # made-up calls have their names from one run
        finding = run.finding(finding if isinstance(finding, str) else finding.id)
    world = load_world(run.world, needs_calls=not finding.is_guided)
    by_name = {call.name: call for call in (run.calls if finding.is_guided else world.calls)}
    _require(world, finding, "call", finding.calls, by_name)
    _require(world, finding, "secret", [finding.secret], world.secrets)
    _require(world, finding, "outlet", [finding.outlet], [outlet.name for outlet in world.outlets])
    if finding.is_guided and isolation:
        require_isolation(world)
    calls, twin = [by_name[name] for name in finding.calls], finding.kind == "dependent"
    for _ in range(_TWIN_TRIES if twin else 1):
        with LocalPool(new_settings(world.with_plain_starts()), 1, isolation) as pool:
            model = WorldModel(pool)
            if failed := model.prepare(twin):
                raise CannotCheckError("; ".join(failed))
            _require(
                world,
                finding,
                "tool",
                [e.tool for e in calls if not (world.records(e.tool) or world.client)],
                model.tools,
            )
            [answer] = model.confirm([calls], twin)
        if not isinstance(answer, Confirmation):
            raise CannotCheckError(f"finding {finding.id} could not be replayed: {answer}")
        confirmed, trace = answer, load_trace(answer.trace)
        if reproduced := (finding.secret, finding.outlet) in leaks_of(trace):
            break
    if reproduced:
        seen = finding_of(calls, trace, finding.secret, finding.outlet)
        finding = replace(
            seen,
            is_guided=finding.is_guided,
            via=finding.via,
            rules=finding.rules,
            runs_file=finding.runs_file,
        )
    else:
        finding = replace(finding, steps=steps_of(calls, trace), place="", evidence="", host="")
    finding = with_declared(finding, [each.name for each in world.declared_tools])
    warnings = pool.notices.warnings
    if digest(world) != run.digest:
        warnings += (f"the world has changed since run {run.id}",)
    return Replay(run, with_evidence(finding, confirmed), reproduced, warnings)


def _require(
    world: World, finding: Finding, kind: str, needed: Iterable[str], known: Collection[str]
) -> None:
    for gone in [name for name in needed if name not in known]:
        problem = f"no longer has the {kind} '{gone}', so finding {finding.id} cannot be replayed"
        raise InputError(f"{world.path}: {problem}; {'explore' if finding.is_guided else 'sweep'} it again")
