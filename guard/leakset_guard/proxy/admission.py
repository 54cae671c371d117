"""Put a call to the guard, and an `ask` rule's question to the person where the client can show it."""

import json
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import TypeVar

from mcp import MCPError, types

from leakset_base.calls.event import CallEvent
from leakset_base.text import printable
from leakset_guard.enforcement import asking
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.rules import positions_of
from leakset_guard.proxy.client.callers import Caller, can_answer

Value = TypeVar("Value")
# A client may accept a form by itself if there is nothing to fill in, or take its defaults.
_FORM = {
    "type": "object",
    "properties": {"allow": {"type": "boolean", "title": "Allow this call, once", "default": False}},
    "required": ["allow"],
}


class Admission:
    def __init__(self, guard: Guard, may_elicit: bool) -> None:
        self._guard, self._may_elicit = guard, may_elicit
        asked = tuple(
            name for rule in guard.policy.rules if rule.action == "ask" for name in positions_of(rule)[-1]
        )
        self._may_be_held = cache(partial(matches, asked))
        """For any other tool, a look at the history would only cost time."""

    def question(self, call: CallEvent) -> str | None:
        return asking.question(self._guard, call) if self._may_be_held(call.tool) else None

    async def admit(
        self, call: CallEvent, caller: Caller | None, ready: Callable[[], Awaitable[Value]]
    ) -> Value:
        """Gives what `ready` gave last, or raises RefusedError. No approval is spent while `ready` fails.

        Unless it has to wait for the server or the person, this never yields to another call.
        """
        value = await ready()
        may_ask = caller and self._may_elicit and "elicitation" in caller.capabilities
        if (
            caller
            and may_ask
            and (question := self.question(call))
            and not asking.is_granted(self._guard, call)
        ):
            is_allowed = await _put(caller, question, call)
            if is_allowed is False:
                raise asking.decline(self._guard, call)
            value = await ready()
            if is_allowed:
                asking.admit_approved(self._guard, call)
                return value
        self._guard.admit(*call)
        return value


async def _put(caller: Caller, question: str, call: CallEvent) -> bool | None:
    """None if the person did not say."""
    arguments = map(_visible, json.dumps(call.args, ensure_ascii=False, indent=2).split("\n"))
    message = "\n".join([f"leakset: {printable(question)}", "", "Its arguments:", *arguments])
    form = types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=_FORM))
    if not can_answer(caller.capabilities, form):
        return None
    try:
        answer: types.ElicitResult = await caller.ask(form)
    except MCPError:
        return None
    if answer.action == "cancel":
        return None
    return answer.action == "accept" and (answer.content or {}).get("allow") is True


def _visible(line: str) -> str:
    """The same JSON, with an escape for each character that cannot be seen."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)
