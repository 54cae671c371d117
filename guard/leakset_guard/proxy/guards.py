"""The guard for a call: that of its conversation, with the client's and the built-in rules that it meets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from leakset_base.errors import InputError
from leakset_guard.clients.permissions.reading import Restraint
from leakset_guard.enforcement.deciding import RefusedError
from leakset_guard.enforcement.guard import Guard, in_conversation
from leakset_guard.policy.patterns import exactly
from leakset_guard.policy.policy import Policy, digest_of
from leakset_guard.policy.rules import Rule
from leakset_guard.proxy.client.host import Host
from leakset_guard.proxy.conversations import Conversations


class _Carried(Rule):
    def __str__(self) -> str:
        return f"{super().__str__()} (from {self.place})"


class Guards:
    def __init__(self, guard: Guard, host: Host, is_named: bool) -> None:
        """`is_named` if the user has chosen the guard's conversation."""
        self.policy, self._guard = guard.policy, guard
        self._conversations = None if is_named else Conversations(guard._state, host, guard.conversation)
        self._in = cache(partial(in_conversation, guard))
        self._restrained = cache(_restrained)

    def of(self, tool: str, meta: Mapping[str, Any], restraints: Callable[[], list[Restraint]]) -> Guard:
        """Raises RefusedError if the state or the client's settings cannot be read."""
        try:
            guard = self._of_chat(meta)
            return self._restrained(guard, tool, *found) if (found := restraints()) else guard
        except (InputError, ValueError, RecursionError) as error:
            raise RefusedError(f"{tool} was refused, because {error}") from None

    def _of_chat(self, meta: Mapping[str, Any]) -> Guard:
        try:
            name = self._conversations.current(meta) if self._conversations else self._guard.conversation
            return self._guard if name == self._guard.conversation else self._in(name)
        except InputError:
            if self._guard._work:  # watching must not get in the agent's way
                return self._guard
            raise


def _restrained(guard: Guard, tool: str, *restraints: Restraint) -> Guard:
    """The client's rules hold even where the policy is only watched."""
    other, policy = in_conversation(guard, guard.conversation), Policy() if guard._work else guard.policy
    carried = [_Carried(exactly([tool]), each.action, place=each.place) for each in restraints]
    other.policy, other._work = replace(policy, rules=(*policy.rules, *carried)), None
    other._policy_digest = digest_of(other.policy)
    return other
