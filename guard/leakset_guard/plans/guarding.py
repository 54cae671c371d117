"""Put a whole plan to a guard. Its steps enter the history together, under one approval."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement import requests
from leakset_guard.enforcement.arguments import canonical
from leakset_guard.enforcement.deciding import RefusedError, refusal
from leakset_guard.enforcement.guard import Guard, open_history, watches
from leakset_guard.enforcement.history import History
from leakset_guard.policy.matcher import Decision

PLAN = "plan.apply"
"""The tool under which a whole plan is requested, granted and logged."""


def admit_plan(
    guard: Guard,
    name: str,
    calls: Sequence[CallEvent],
    args: Mapping[str, Any],
    is_spent: Callable[[str], bool],
) -> str | None:
    """Admit all of a plan's steps or none. Gives the grant that it needs, which its commit must spend."""
    if watches(guard, calls):
        return None
    try:
        subject = requests.Subject(guard.conversation, PLAN, canonical(args))
    except RecursionError:
        raise RefusedError(f"{name} was refused, because it is nested too deeply") from None
    try:
        with open_history(guard) as history:
            # A plan that crashed before its commit is in the history already, and must not stand in its own way.
            connection, earlier = history.connection, _earlier_decision(history, subject)
            decision = earlier or guard.policy.matcher.decide_all(history.progress(), calls, history.prompts)
            action, rule, grant = decision.action, decision.rule, None
            while (
                action == "ask" and (grant := requests.usable_grant(connection, subject)) and is_spent(grant)
            ):
                requests.spend(connection, grant)
            if action == "allow" or grant:
                for call in () if earlier else calls:
                    history.log(call, "approved" if grant else "allowed", rule, grant)
                _note_admission(history, subject, rule)
                return grant
            request = requests.file_request(connection, subject, rule) if action == "ask" else None
            history.log(CallEvent(PLAN), "held" if request else "denied", rule, request)
    except InputError as error:
        raise RefusedError(f"{name} was refused, because {error}") from None
    raise refusal(name, decision, request)


def mirror_spending(guard: Guard, grant: str) -> None:
    """Tell the guard of a grant that a plan's commit has spent."""
    with open_history(guard) as history:
        if requests.spend(history.connection, grant):
            history.log(CallEvent(PLAN), "spent", "", grant)


def _note_admission(history: History, subject: requests.Subject, rule: str) -> None:
    """Remember that the calls just logged are one plan, and the ask rule that it met, if any."""
    insert = "REPLACE INTO admissions (conversation, policy, binding, through, rule) VALUES (?, ?, ?, ?, ?)"
    history.connection.execute(insert, [*_admission_key(history, subject), rule])


def _earlier_decision(history: History, subject: requests.Subject) -> Decision | None:
    """How this same plan was decided, if the history still ends with it."""
    query = "SELECT rule FROM admissions WHERE (conversation, policy, binding, through) = (?, ?, ?, ?)"
    row = history.connection.execute(query, _admission_key(history, subject)).fetchone()
    return Decision("ask" if row[0] else "allow", row[0]) if row else None


def _admission_key(history: History, subject: requests.Subject) -> list[object]:
    query = "SELECT max(id) FROM decisions WHERE conversation = ? AND outcome IN ('allowed', 'approved')"
    [(latest,)] = history.connection.execute(query, [history.conversation])
    return [history.conversation, history.policy_digest, subject.binding, latest or 0]
