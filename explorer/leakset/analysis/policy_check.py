"""Judge a policy against every session of a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from leakset.analysis.checks import FollowsPolicy
from leakset.analysis.scoring import Score, score
from leakset.analysis.verdicts import VerdictGraph
from leakset.records.run import Run, json_header
from leakset.records.sessions import MAX_SESSIONS
from leakset_base.calls.call import Call
from leakset_base.errors import CannotCheckError, InputError
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.dead_rules import check_names
from leakset_guard.policy.policy import Policy, warnings_if_empty
from leakset_guard.policy.rules import Action

Decide = Callable[[Sequence[Call]], Action]


@dataclass(frozen=True)
class PolicyCheck(Score):
    run: Run
    notes: tuple[str, ...] = ()
    """How the policy's file was read."""
    uninterpreted: tuple[str, ...] = ()
    """What the file said that was not scored."""
    warnings: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """True only if nothing slips through and the run is complete. Of a guided run, only its routes are judged."""
        return self.run.complete and not (self.missed or self.missed_minimal)

    def to_json(self) -> dict[str, Any]:
        lists = {key: list(getattr(self, key)) for key in ("notes", "uninterpreted", "warnings")}
        return {**super().to_json(), **lists, **json_header(self.run)}


def judge(run: Run, verdicts: VerdictGraph | None, policy: Policy | Decide) -> PolicyCheck:
    if run.guided and not run.minimal:
        raise CannotCheckError(
            f"run {run.id} is guided and found no leak, so there is nothing to judge a policy against; "
            "use a sweep, or 'leakset explore --policy FILE'"
        )
    unwatched = tuple(f"not watched, and so not scored: {each}" for each in run.coverage.unwatched)
    if callable(policy):
        if verdicts and run.sessions > MAX_SESSIONS:
            raise InputError(f"a function is asked about each session, and run {run.id} has {run.sessions:,}")
        return PolicyCheck(**vars(score(run, verdicts, _AsksFunction(policy))), run=run, warnings=unwatched)
    policy = resolved(policy, run.known_tools)
    warnings = (*warnings_if_empty(policy), *check_names(policy, run.known_tools), *unwatched)
    result = vars(score(run, verdicts, FollowsPolicy(policy)))
    return PolicyCheck(
        **result, run=run, notes=policy.notes, uninterpreted=policy.uninterpreted, warnings=warnings
    )


class _AsksFunction:
    start: tuple[Call, ...] = ()

    def __init__(self, decide: Decide) -> None:
        self._decide = decide

    def step(self, state: tuple[Call, ...], call: Call, shown: bool) -> tuple[tuple[Call, ...], Action]:
        action = self._decide((*state, call))
        if action not in ("allow", "ask", "deny"):
            raise InputError(f'a policy function must return "allow", "ask" or "deny", not {action!r}')
        return (*state, call), action
