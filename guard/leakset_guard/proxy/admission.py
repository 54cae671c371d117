"""Put a call to the guard, and an `ask` rule's question to the person where the client can show it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from mcp import MCPError, types

from leakset_base.calls.event import CallEvent
from leakset_base.text import printable
from leakset_guard.clients.permissions.reading import Restraint
from leakset_guard.enforcement import asking
from leakset_guard.enforcement.guard import Guard
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.rules import positions_of
from leakset_guard.proxy.client.callers import Caller, can_answer
from leakset_guard.proxy.guards import Guards
from leakset_guard.proxy.offers.names import Origin

Value = TypeVar("Value")
# A client may accept a form by itself if there is nothing to fill in, or take its defaults.
_FORM = {
    "type": "object",
    "properties": {"allow": {"type": "boolean", "title": "Allow this call, once", "default": False}},
    "required": ["allow"],
}


class Admission:
    """Decides in one thread of its own: in the order of arrival, and while the proxy goes on serving."""

    def __init__(
        self,
        guards: Guards,
        restraints: Callable[[Origin, dict[str, Any]], list[Restraint]],
        may_elicit: bool,
    ) -> None:
        self._guards, self._restraints, self._may_elicit = guards, restraints, may_elicit
        self._thread = ThreadPoolExecutor(1)
        asked = tuple(
            name for rule in guards.policy.rules if rule.action == "ask" for name in positions_of(rule)[-1]
        )
        self._may_be_held = cache(partial(matches, asked))
        """For any other tool, a look at the history would only cost time."""

    async def would_ask(self, origin: Origin, args: dict[str, Any], caller: Caller) -> bool:
        return bool(await self._with_guard(origin, args, caller, self._question))

    async def admit(
        self, origin: Origin, args: dict[str, Any], caller: Caller, ready: Callable[[], Awaitable[Value]]
    ) -> Value:
        """Gives what `ready` gave last, or raises RefusedError. No approval is spent while `ready` fails."""
        decide = partial(self._with_guard, origin, args, caller)
        value = await ready()
        may_ask = self._may_elicit and "elicitation" in caller.capabilities
        if question := await decide(self._admit_or_ask if may_ask else _admit):
            is_allowed = await _put(caller, question, args)
            if is_allowed is False:
                raise await decide(asking.decline)
            value = await ready()
            await decide(asking.admit_approved if is_allowed else _admit)
        return value

    def _with_guard(
        self, origin: Origin, args: dict[str, Any], caller: Caller, work: Callable[[Guard, CallEvent], Any]
    ) -> Awaitable[Any]:
        call, meta = CallEvent(str(origin), args), caller.meta
        restraints = partial(self._restraints, origin, args)
        return asyncio.wrap_future(
            self._thread.submit(lambda: work(self._guards.of(call.tool, meta, restraints), call))
        )

    def _question(self, guard: Guard, call: CallEvent) -> str | None:
        may_be_held = guard.policy is not self._guards.policy or self._may_be_held(call.tool)
        return asking.question(guard, call) if may_be_held else None

    def _admit_or_ask(self, guard: Guard, call: CallEvent) -> str | None:
        """In one turn of the thread, so that no later call gets in between."""
        if (question := self._question(guard, call)) and not asking.is_granted(guard, call):
            return question
        _admit(guard, call)
        return None


def _admit(guard: Guard, call: CallEvent) -> None:
    guard.admit(*call)


async def _put(caller: Caller, question: str, args: dict[str, Any]) -> bool | None:
    """None if the person did not say."""
    arguments = map(_visible, json.dumps(args, ensure_ascii=False, indent=2).split("\n"))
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
