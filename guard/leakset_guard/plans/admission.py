"""Put a whole plan to a guard. Its steps enter the history together, under one approval."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.enforcement.decider import Case
from leakset_guard.enforcement.guard import Guard
from leakset_guard.enforcement.state.history import History, Subject
from leakset_guard.policy.matcher import Decision

PLAN = "plan.apply"
"""The tool under which a whole plan is requested, granted and logged."""


class _WholePlan(Case):
    def __init__(self, call: CallEvent, digest: str, is_spent: Callable[[str], bool]) -> None:
        super().__init__(call)
        self._digest, self._is_spent = digest, is_spent
        self.grant: str | None = None

    def take_grant(self, history: History, subject: Subject) -> str | None:
        """The plan's commit spends it, so the journal may know of a use that the state does not."""
        while (grant := subject.usable_grant()) and self._is_spent(grant):
            history.spend(grant)
        self.grant = grant
        return grant

    def earlier_decision(self, history: History) -> Decision | None:
        """A plan that crashed before its commit is in the history already, and must not stand in its own way."""
        self._subject = self.subject(history)
        return self._subject.admission(self._digest)

    def admitted(self, history: History, rule: str) -> None:
        self._subject.note_admission(self._digest, rule)


def admit_plan(
    guard: Guard,
    name: str,
    calls: Sequence[CallEvent],
    args: Mapping[str, Any],
    is_spent: Callable[[str], bool],
) -> str | None:
    """Admit all of a plan's steps or none. Gives the grant that it needs, which its commit must spend."""
    decider = guard._decider
    plan = _WholePlan(CallEvent(PLAN, args), decider.digest, is_spent)
    case = Case(plan.call) if decider.work else plan  # to be watched is no admission that could count later
    case.name, case.steps = name, calls
    decider.admit(case)
    return plan.grant


def mirror_spending(guard: Guard, grant: str) -> None:
    """Tell the guard of a grant that a plan's commit has spent."""
    with guard._decider.history() as history:
        if history.spend(grant):
            history.log(PLAN, "spent", "", grant)
