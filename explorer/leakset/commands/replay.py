"""Run one finding again, in a new process with new canaries."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from leakset.records.finding import Finding, FindingStep, finding_of, steps_of, with_declared
from leakset.records.run import Run, json_header
from leakset.search.confirm import with_evidence
from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.trace import leaks_of, load_trace
from leakset_base.errors import CannotCheckError, InputError
from leakset_world.spec.files import digest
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
    if isinstance(finding, str):
        finding = run.finding(finding)
    world = load_world(run.world)
    names = [call.name for call in world.calls]
    for kind, needed, known in [
        ("call", finding.calls, names),
        ("secret", [finding.secret], list(world.secrets)),
        ("outlet", [finding.outlet], [outlet.name for outlet in world.outlets]),
    ]:
        for gone in [name for name in needed if name not in known]:
            problem = f"no longer has the {kind} '{gone}', so finding {finding.id} cannot be replayed"
            raise InputError(f"{world.path}: {problem}; sweep it again")
    session = tuple(map(names.index, finding.calls))
    calls, twin = [world.calls[index] for index in session], finding.kind == "dependent"
    for _ in range(_TWIN_TRIES if twin else 1):
        with LocalPool(new_settings(world.with_plain_starts()), 1, isolation) as pool:
            if failed := pool.one(jobs.prepare, twin).failed_controls:
                raise CannotCheckError("; ".join(failed))
            confirmed = pool.one(partial(jobs.confirm, twin=twin), session)
        trace = load_trace(confirmed.trace)
        if reproduced := (finding.secret, finding.outlet) in leaks_of(trace):
            break
    if reproduced:
        finding = finding_of(calls, trace, finding.secret, finding.outlet)
    else:
        finding = replace(finding, steps=steps_of(calls, trace), place="", evidence="", host="")
    finding = with_declared(finding, [each.name for each in world.declared_tools])
    warnings = pool.notices.warnings
    if digest(world) != run.digest:
        warnings += (f"the world has changed since run {run.id}",)
    return Replay(run, with_evidence(finding, confirmed), reproduced, warnings)
