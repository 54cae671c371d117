"""Judge a policy against every session of a run."""

import os
from dataclasses import dataclass
from typing import Any

from leakset.analysis.checks import FollowsPolicy
from leakset.analysis.scoring import Score, score
from leakset.run import Run, json_header
from leakset.store.runs import load_diagram
from leakset_guard.policy import Policy
from leakset_guard.policy_file import check_names, load_policy


@dataclass(frozen=True)
class PolicyCheck(Score):
    run: Run
    notes: tuple[str, ...]
    """How the policy's file was read."""
    warnings: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """True only if nothing slips through and the run is complete."""
        return self.run.complete and not (self.missed or self.missed_minimal)

    def to_json(self) -> dict[str, Any]:
        lists = {"notes": list(self.notes), "warnings": list(self.warnings)}
        return {**super().to_json(), **lists, **json_header(self.run)}


def check_policy(run: Run, policy: Policy | str | os.PathLike[str]) -> PolicyCheck:
    """Score a policy, or the policy in a file."""
    if not isinstance(policy, Policy):
        policy = load_policy(policy)
    warnings = check_names(policy, {*run.tools, *(call.tool for call in run.calls)})
    result = score(run, load_diagram(run), FollowsPolicy(policy))
    return PolicyCheck(**vars(result), run=run, notes=policy.notes, warnings=tuple(warnings))
