"""One call, from its decision to its line in the log. A guard and a hook both come here."""

from collections.abc import Mapping
from typing import Any

from leakset_base.errors import LeaksetError
from leakset_guard.enforcement.history import History
from leakset_guard.policy.matcher import Decision, Judged
from leakset_guard.policy.patterns import OR


class RefusedError(LeaksetError):
    """The tool did not run. The message is fit to show to the agent."""

    def __init__(self, message: str, rule: str = "", request: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule
        """Empty if the guard refused because it could not decide."""
        self.request = request
        """The id that a person can grant, if the rule asks for an approval."""


def refusal(subject: str, decision: Decision, request: str | None) -> RefusedError:
    rule, why = decision.rule, decision.explained
    if request is None:
        return RefusedError(f"{subject} was refused by the rule {why}", rule)
    advice = f"Once a person has granted request {request}, repeat it exactly"
    return RefusedError(f"{subject} needs an approval under the rule {why}. {advice}", rule, request)


def settle(
    history: History, call: Judged, decision: Decision, given: Mapping[str, Any]
) -> RefusedError | None:
    """Log the call, and give its refusal if it has one. An `ask` spends a grant for `given`, or files a request."""
    tool = call.tool.partition(OR)[0]
    if decision.action != "ask":
        history.log(call, "allowed" if decision.action == "allow" else "denied", decision.rule)
        return None if decision.action == "allow" else refusal(tool, decision, None)
    from leakset_guard.enforcement import requests
    from leakset_guard.enforcement.methods import approvable

    try:
        subject = requests.Subject(history.conversation, tool, approvable(given))
    except (TypeError, RecursionError) as error:
        return settle(
            history, call, decision._replace(action="deny", rule=f"{decision.rule}; {error}"), given
        )
    if grant := requests.usable_grant(history.connection, subject):
        requests.spend(history.connection, grant)
        history.log(call, "approved", decision.rule, grant)
        return None
    request = requests.file_request(history.connection, subject, decision.rule)
    history.log(call, "held", decision.rule, request)
    return refusal(tool, decision, request)
