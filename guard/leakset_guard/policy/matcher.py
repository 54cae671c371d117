"""The one piece of code that both scores a policy and enforces it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from leakset_base.calls.event import CallEvent
from leakset_guard.policy.destinations.arguments import Unreadable, values_of
from leakset_guard.policy.narrowing import Narrowing
from leakset_guard.policy.patterns import Action, Position, is_glob, matches

if TYPE_CHECKING:  # a hook imports this module, and pays for each import with each call
    from leakset_guard.policy.destinations.allowed import Allowed
    from leakset_guard.policy.destinations.prompts import Prompts
    from leakset_guard.policy.rules import Rule


_MOST_QUOTED = 200


class PlainRule(NamedTuple):
    """All that a matcher needs of a `Rule`."""

    tools: tuple[Position, ...]
    action: Action
    adjacent: bool
    args: tuple[str, ...]
    unless_in: tuple[str, ...]
    only: tuple[Narrowing, ...]
    text: str

    def __str__(self) -> str:
        return self.text


class Decision(NamedTuple):
    action: Action
    rule: str = ""
    argument: str = ""
    """For a rule on destinations, the argument that made it fire."""
    destination: str | Unreadable = ""

    @property
    def explained(self) -> str:
        return f"'{self.rule}'" + (f": {self.reason}" if self.argument else "")

    @property
    def reason(self) -> str:
        if isinstance(self.destination, Unreadable):
            return f"'{self.argument}' holds {self.destination.kind}"
        shown = self.destination[:_MOST_QUOTED] + "…" * (len(self.destination) > _MOST_QUOTED)
        return (
            f"'{self.argument}' holds {shown!r}, which is not an allowed destination" if self.argument else ""
        )


class Progress(NamedTuple):
    """All that a policy needs to know about a history, however long that is."""

    matched: int = 0
    """One bit for each position of each rule, set if the history matches the rule up to there."""
    tools: frozenset[str] = frozenset()
    """The tools called so far, kept only when unlisted pairs are denied."""


class Matcher:
    """Matches all rules at once, as one shift-and automaton with a bit for each position."""

    def __init__(self, rules: Sequence["Rule | PlainRule"], lists_pairs: bool) -> None:
        self._pairs = [rule.tools for rule in rules if rule.action == "allow"]
        self._lists_pairs = lists_pairs
        self._patterns: list[Position] = []
        self._ends: dict[int, Rule | PlainRule] = {}
        self._firsts = self._lasts = self._sticky = self._by_destination = 0
        self._judging: dict[str, int] = defaultdict(int)
        """For each argument, the last bits of the rules that judge it."""
        self._narrowings: dict[int, list[Narrowing]] = defaultdict(list)
        # Deny rules get the lowest bits, so the lowest bit that fires is the one that decides.
        for rule in [rule for action in ("deny", "ask") for rule in rules if rule.action == action]:
            first = 1 << len(self._patterns)
            self._patterns += rule.tools
            last = 1 << (len(self._patterns) - 1)
            self._firsts |= first
            self._lasts |= last
            self._ends[last] = rule
            if not rule.adjacent:
                self._sticky |= last - first
            for each in rule.only:
                self._narrowings[first << each.position - 1].append(each)
            for argument in rule.args:
                self._judging[argument] |= last
                self._by_destination |= last
        self._positions: dict[str, int] = {}
        self._listings: dict[tuple[str, str], tuple[bool, int]] = {}

    @cached_property
    def _allowed(self) -> "Allowed":
        from leakset_guard.policy.destinations.allowed import Allowed

        return Allowed((end, entry) for end, rule in self._ends.items() for entry in rule.unless_in)

    def _positions_of(self, tool: str) -> int:
        if tool not in self._positions:
            self._positions[tool] = sum(
                1 << n for n, each in enumerate(self._patterns) if matches(each, tool)
            )
        return self._positions[tool]

    def _reached(
        self, progress: Progress, call: CallEvent, among: int, unmet: Collection[str] | None = None
    ) -> int:
        reached = (progress.matched << 1 | self._firsts) & self._positions_of(call.tool) & among
        for bit, narrowings in self._narrowings.items():
            met = (each.is_met(call.args) if unmet is None else each.key not in unmet for each in narrowings)
            reached &= ~bit if reached & bit and not all(met) else -1
        return reached

    def best_named(self, readings: Sequence[str]) -> list[str]:
        """Of the ways to read a tool's name, those for which no other matches the same patterns and more."""
        found = self._told_apart(readings)
        return [found[bits] for bits in found if not any(bits != e and bits & e == bits for e in found)]

    def _told_apart(self, names: Sequence[str]) -> dict[int, str]:
        """The first name for each set of patterns that some match."""
        listed = [pattern for pair in self._pairs for pattern in pair]
        found: dict[int, str] = {}
        for name in names:
            pairs = sum(1 << n for n, each in enumerate(listed) if matches(each, name))
            found.setdefault(self._positions_of(name) << len(listed) | pairs, name)
        return found

    def strictest_name(self, tool: str) -> str | None:
        """For a tool of an unknown server: one that meets every rule that any server's could, if there is one."""
        servers = ["?"]
        for position in (*self._patterns, *(each for pair in self._pairs for each in pair)):
            for pattern in (position,) if isinstance(position, str) else position:
                # A glob matches its own text, so it stands for the servers that it means.
                before_dots = [pattern[:at] for at, mark in enumerate(pattern) if mark == "."]
                servers += before_dots or [pattern] * is_glob(pattern)
        names = [f"{each}.{tool}" for each in servers]
        # Where pairs are listed, to match more patterns is not to be held more strictly.
        best = list(self._told_apart(names).values()) if self._lists_pairs else self.best_named(names)
        return best[0] if len(best) == 1 and not any("[" in each for each in servers) else None

    def unmet(self, call: CallEvent) -> list[str]:
        """What a history must keep of a call's arguments: the narrowings that they do not meet."""
        bits = self._positions_of(call.tool) & ~self._lasts
        asked = {each.key: each for bit in self._narrowings if bit & bits for each in self._narrowings[bit]}
        return [key for key, each in asked.items() if not each.is_met(call.args)]

    def _is_listed(self, pair: tuple[str, str], fired: int) -> bool:
        """A deny or ask rule lists its pair only on a call that it stops, so it never opens a way."""

        def fits(patterns: tuple[Position, ...]) -> bool:
            return len(patterns) == 2 and all(map(matches, patterns, pair))

        if pair not in self._listings:
            ends = sum(end for end, rule in self._ends.items() if fits(rule.tools))
            self._listings[pair] = any(map(fits, self._pairs)), ends
        is_allowed, ends = self._listings[pair]
        return is_allowed or bool(ends & fired)

    def _strays(self, call: CallEvent, rules: int, prompts: "Prompts") -> Iterator[tuple[int, Decision]]:
        """Each destination of a call that some of these rules do not cover, with those rules."""
        for argument, judging in self._judging.items():
            for value in values_of(call.args, argument) if judging & rules else ():
                if isinstance(value, Unreadable):
                    yield judging & rules, Decision("deny", "", argument, value)
                    continue
                for piece, firing in self._allowed.stray(value, argument, judging & rules, prompts):
                    yield firing, Decision("deny", "", argument, piece)

    def decide(self, progress: Progress, call: CallEvent, prompts: "Prompts" = tuple) -> Decision:
        reached = self._reached(progress, call, self._lasts)
        fired, cause = reached & ~self._by_destination, Decision("allow")
        for firing, stray in self._strays(call, reached, prompts) if reached & self._by_destination else ():
            cause = stray if not fired or firing & -firing < fired & -fired else cause
            fired |= firing
        rule = self._ends.get(fired & -fired)
        if rule is None or rule.action != "deny":
            for earlier in sorted(progress.tools):
                if not self._is_listed((earlier, call.tool), fired):
                    return Decision("deny", f"deny {earlier} → {call.tool} (not an approved pair)")
        return cause._replace(action=rule.action, rule=str(rule)) if rule else cause

    def advance(self, progress: Progress, call: CallEvent, unmet: Collection[str] | None = None) -> Progress:
        """The progress once the call has been admitted. `unmet` may stand for its arguments."""
        matched = progress.matched & self._sticky | self._reached(progress, call, ~self._lasts, unmet)
        return Progress(matched, progress.tools | {call.tool} if self._lists_pairs else progress.tools)

    def decide_all(
        self, progress: Progress, calls: Iterable[CallEvent], prompts: "Prompts" = tuple
    ) -> Decision:
        """The strictest decision on a row of calls, each made after the one before."""
        decisions = [Decision("allow")]
        for call in calls:
            decisions.append(self.decide(progress, call, prompts))
            progress = self.advance(progress, call)
        return max(decisions, key=lambda each: ("allow", "ask", "deny").index(each.action))
