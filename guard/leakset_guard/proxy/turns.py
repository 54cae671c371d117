"""Keep calls that run side by side from taking effect in an order that a rule is about."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from itertools import combinations

from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy


class Turns:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._matters = policy, cache(self._order_matters)
        self._running: dict[asyncio.Event, str] = {}

    @asynccontextmanager
    async def turn(self, tool: str) -> AsyncIterator[None]:
        """Enter this in the order of the decisions. It waits for each call that this one must not overtake."""
        ahead = [over for over, earlier in self._running.items() if self._matters(tool, earlier)]
        self._running[done := asyncio.Event()] = tool
        try:
            for each in ahead:
                await each.wait()
            yield
        finally:
            del self._running[done]
            done.set()

    def _order_matters(self, first: str, second: str) -> bool:
        """Whether the policy could object to these two in this order."""
        naming = {
            rule.action
            for rule in self._policy.rules
            for one, other in combinations(rule.tools, 2)
            if matches(one, first) and matches(other, second)
        }
        return bool(naming - {"allow"}) or (self._policy.unlisted_pairs == "deny" and not naming)
