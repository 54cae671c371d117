"""Put a call to the guard, and an `ask` rule's question to the person where the client can show it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from mcp import MCPError, types

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.text import printable
from leakset_guard.enforcement.decider import UNDECIDABLE, Asker, Case, Decider, undecided
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.matcher import Decision
from leakset_guard.proxy.client.callers import Caller, can_answer
from leakset_guard.proxy.conversations import Conversations
from leakset_guard.proxy.offers.catalogue import Catalogue
from leakset_guard.proxy.offers.names import Origin
from leakset_guard.proxy.protection import Protection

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
        catalogue: Catalogue,
        conversations: Conversations,
        protection: Protection | None,
        may_elicit: bool,
    ) -> None:
        self._catalogue, self._conversations = catalogue, conversations
        self._protection, self._may_elicit = protection, may_elicit
        self._thread = ThreadPoolExecutor(1)

    async def would_ask(self, origin: Origin, args: dict[str, Any], caller: Caller) -> bool:
        return bool(await self._decide(origin, args, caller, Decider.question))

    async def admit(
        self, origin: Origin, args: dict[str, Any], caller: Caller, ready: Callable[[], Awaitable[Value]]
    ) -> Value:
        """Gives what `ready` gave last, or raises RefusedError. No approval is spent while `ready` fails."""
        decide = partial(self._decide, origin, args, caller)
        value = await ready()
        asker: Asker = "caller" if self._may_elicit and "elicitation" in caller.capabilities else "nobody"
        if question := await decide(partial(Decider.admit, asker=asker)):
            answer = await _put(caller, question, args)
            value = value if answer is False else await ready()
            await decide(partial(Decider.admit, answer=answer))
        return value

    async def see(self, origin: Origin, args: dict[str, Any], caller: Caller, result: Any) -> None:
        """Before the client gets the result. Raises RefusedError if a credential in it could not be noted."""

        def see() -> None:
            decider = self._conversations.decider(caller.meta)
            with suppress(*[InputError] if decider.work else []):
                decider.see(CallEvent(str(origin), args), result, self._scene(origin))

        try:
            await asyncio.wrap_future(self._thread.submit(see))
        except UNDECIDABLE as error:
            raise undecided(f"The result of {origin}", error) from None

    def _scene(self, origin: Origin) -> Scene:
        return self._protection.scene(origin.server) if self._protection else Scene()

    def _decide(
        self, origin: Origin, args: dict[str, Any], caller: Caller, how: Callable[[Decider, Case], str | None]
    ) -> Awaitable[str | None]:
        def decide() -> str | None:
            try:
                decider, case = self._conversations.decider(caller.meta), self._case(origin, args)
            except UNDECIDABLE as error:
                raise undecided(str(origin), error) from None
            return how(decider, case)

        return asyncio.wrap_future(self._thread.submit(decide))

    def _case(self, origin: Origin, args: dict[str, Any]) -> Case:
        """With the strictest of the built-in rules and the client's."""
        call, server = CallEvent(str(origin), args), self._catalogue.upstreams[origin.server].config
        scene = self._scene(origin)
        found = list(self._protection.restraints(call, scene)) if self._protection else []
        found += self._conversations.host.restraints(self._catalogue.use(origin, args), server)
        own = [Decision(each.action, f"{each.action} {origin} (from {each.place})") for each in found]
        return Case(call, max(own, key=lambda each: each.action == "deny", default=None), scene=scene)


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
