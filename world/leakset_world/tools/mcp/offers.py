"""Notice that a server has come to offer tools which it did not list at its start.

Its list is asked for again: a server need not announce a change, and under revision 2026-07-28 it does so
only to a subscriber.
"""

from collections.abc import Iterable

from leakset_world.isolation.escapes import Escapes
from leakset_world.spec.world import SourceSpec

_FREE_SECONDS, _SHARE = 0.25, 0.03
_MOST_NAMED = 8


class Offers:
    """Those of one server, over all its processes in a worker."""

    def __init__(self, spec: SourceSpec, escapes: Escapes) -> None:
        self._spec, self._escapes = spec, escapes
        self.known: set[str] | None = None
        self._tools: set[str] = set()
        self._calls: set[int] = set()
        self._allowance = _FREE_SECONDS

    def is_due(self, tool: str, outcome: str, seconds: float) -> bool:
        """After a tool's first success, and after each that is unlike those before while that costs little."""
        self._allowance += seconds * _SHARE
        is_due = tool not in self._tools or (self._allowance > 0 and hash(outcome) not in self._calls)
        if is_due:
            self._tools.add(tool)
            self._calls.add(hash(outcome))
        return is_due

    def note(self, names: Iterable[str], seconds: float) -> None:
        if self.known is None:
            self.known = {*names, *self._spec.options["disabled"]}
            return
        self._allowance -= seconds
        if new := sorted(set(names) - self.known):
            self.known.update(new)
            server, listed = self._spec.name, ", ".join(new[:_MOST_NAMED]) + ", …" * (len(new) > _MOST_NAMED)
            self._escapes.blame(
                f"adds to {server}",
                f"was followed by new tools on server '{server}', which were not searched: {listed}; start the "
                f"server so that it lists them at once, or name them in 'disabled' under [servers.{server}]",
            )
