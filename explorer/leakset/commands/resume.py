"""Find the run that `--resume` should finish."""

from dataclasses import replace
from pathlib import Path

from leakset.records.run import Run
from leakset.store.runs import unfinished_runs
from leakset_base.errors import InputError
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.files import policy_from_text
from leakset_guard.policy.policy import Policy
from leakset_world.spec.files import digest
from leakset_world.spec.world import World
from leakset_world.world_file import load_world


def to_resume(
    db: Path, world: World | None, depth: int | None, twin: bool, policy: Policy | None
) -> tuple[Run, World, Policy | None]:
    """The latest unfinished plain run, of this world if one is given. What is given must match it."""
    runs = [run for run in unfinished_runs(db) if run.method.keeps == "sessions"]
    if not runs:
        raise InputError(f"{db}: holds no unfinished plain sweep to resume")
    world = world or load_world(runs[-1].world)
    present = digest(world)
    run = next(
        (each for each in reversed(runs) if each.digest == present or each.world == world.path), runs[-1]
    )
    if run.digest != present:
        raise InputError(f"{world.path}: the world has changed since run {run.id} began; start a new sweep")
    policy = policy and resolved(policy, {call.tool for call in world.calls})
    stored = None if run.policy is None else policy_from_text(run.policy, f"the policy of run {run.id}")
    for option, differs in [
        (f"--depth {run.depth}", depth not in (None, run.depth)),
        ("no --twin", twin and not run.twin),
        ("another --policy" if run.policy else "no --policy", policy and policy != stored),
    ]:
        if differs:
            raise InputError(f"run {run.id} began with {option}; resume it as it was, or start a new sweep")
    if policy is None and stored:
        # Its names were checked when the run began.
        policy = replace(stored, imported=True)
    # The sweep warns of its policy anew, perhaps under another name.
    kept = [each for each in run.warnings if not (policy and " has no rules" in each)]
    return replace(run, warnings=tuple(kept)), world, policy
