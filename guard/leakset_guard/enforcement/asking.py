"""For a caller that can ask a person itself, and so needs no request in the state."""

from contextlib import suppress

from leakset_base.calls.call import CallEvent
from leakset_base.errors import InputError
from leakset_guard.enforcement.guard import Guard, RefusedError, open_history, refusal, watches
from leakset_guard.enforcement.history import Outcome


def question(guard: Guard, call: CallEvent) -> str | None:
    """What to ask a person, if an `ask` rule holds the call now. Nothing is admitted or logged."""
    try:
        with open_history(guard) as history:
            decision = guard.policy.matcher.decide(history.progress(), call, history.prompts)
    except InputError:
        return None  # `admit` refuses it, and says why
    is_asked = decision.action == "ask" and not guard._work
    return f"{call.tool} needs an approval under the rule {decision.explained}" if is_asked else None


def admit_approved(guard: Guard, call: CallEvent) -> None:
    """Like `Guard.admit`, for a call that a person has just allowed. A `deny` rule still refuses it."""
    if watches(guard, [call]):
        return
    try:
        with open_history(guard) as history:
            decision = guard.policy.matcher.decide(history.progress(), call, history.prompts)
            action = decision.action
            outcome: Outcome = "denied" if action == "deny" else "approved" if action == "ask" else "allowed"
            history.log(call.tool, outcome, decision.rule, None)
    except InputError as error:
        raise RefusedError(f"{call.tool} was refused, because {error}") from None
    if action == "deny":
        raise refusal(call.tool, decision, None)


def decline(guard: Guard, call: CallEvent) -> RefusedError:
    """Log that a person said no, and give the refusal for the agent."""
    with suppress(InputError), open_history(guard) as history:
        rule = guard.policy.matcher.decide(history.progress(), call, history.prompts).rule
        history.log(call.tool, "denied", f"{rule}; declined", None)
        return RefusedError(
            f"{call.tool} was declined by the person who was asked, under the rule '{rule}'", rule
        )
    return RefusedError(f"{call.tool} was declined by the person who was asked")
