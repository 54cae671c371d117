"""For a caller that can ask a person itself, and so needs no request in the state."""

from contextlib import suppress

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement import requests
from leakset_guard.enforcement.deciding import RefusedError, refusal
from leakset_guard.enforcement.guard import Guard, judge, open_history, watches
from leakset_guard.enforcement.history import Outcome
from leakset_guard.enforcement.methods import approvable


def question(guard: Guard, call: CallEvent) -> str | None:
    """What to ask a person, if an `ask` rule holds the call now. Nothing is admitted or logged."""
    try:
        judged = judge(guard, call)
        with open_history(guard) as history:
            decision = history.decide(judged)
    except InputError:
        return None  # `admit` refuses it, and says why
    is_asked = decision.action == "ask" and not guard._work
    return f"{call.tool} needs an approval under the rule {decision.explained}" if is_asked else None


def is_granted(guard: Guard, call: CallEvent) -> bool:
    """Also true if that cannot be told, since `Guard.admit` then refuses and says why."""
    with suppress(InputError, RecursionError), open_history(guard) as history:
        subject = requests.Subject(guard.conversation, call.tool, approvable(call.args))
        return requests.usable_grant(history.connection, subject) is not None
    return True


def admit_approved(guard: Guard, call: CallEvent) -> None:
    """Like `Guard.admit`, for a call that a person has just allowed. A `deny` rule still refuses it."""
    if watches(guard, [call]):
        return
    try:
        judged = judge(guard, call)
        with open_history(guard) as history:
            decision = history.decide(judged)
            action = decision.action
            outcome: Outcome = "denied" if action == "deny" else "approved" if action == "ask" else "allowed"
            history.log(judged, outcome, decision.rule)
    except InputError as error:
        raise RefusedError(f"{call.tool} was refused, because {error}") from None
    if action == "deny":
        raise refusal(call.tool, decision, None)


def decline(guard: Guard, call: CallEvent) -> RefusedError:
    """Log that a person said no, and give the refusal for the agent."""
    with suppress(InputError):
        judged = judge(guard, call)
        with open_history(guard) as history:
            rule = history.decide(judged).rule
            history.log(judged, "denied", f"{rule}; declined")
        return RefusedError(
            f"{call.tool} was declined by the person who was asked, under the rule '{rule}'", rule
        )
    return RefusedError(f"{call.tool} was declined by the person who was asked")
