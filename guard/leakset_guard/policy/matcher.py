"""The one piece of code that both scores a policy and enforces it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial

from leakset_base.calls.event import CallEvent
from leakset_base.hints import TYPE_CHECKING, NamedTuple
from leakset_guard.policy.deeds.hits import has_secret_code, is_read, is_written, loses_track
from leakset_guard.policy.deeds.record import CREDENTIAL, PROJECT
from leakset_guard.policy.deeds.scene import Scene, recorded
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.destinations.arguments import Unreadable, values_of
from leakset_guard.policy.narrowing import READ, WRITTEN, Narrowing
from leakset_guard.policy.patterns import OR, Action, Position, matches

if TYPE_CHECKING:  # a hook imports this module, and pays for each import with each call
    from leakset_guard.policy.destinations.allowed import Allowed
    from leakset_guard.policy.destinations.prompts import Prompts


_MOST_QUOTED = 200
_SENDS = "\0sends"
"""Stands for the argument in a decision whose destination is a whole sentence."""


class PlainRule(NamedTuple):
    """All that a matcher needs of a `Rule`. What a call reads, writes or sends has a position that any tool fits."""

    tools: tuple[Position, ...]
    action: Action
    adjacent: bool
    args: tuple[str, ...]
    unless_in: tuple[str, ...]
    only: tuple[Narrowing, ...]
    sends: tuple[str, ...]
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
        if self.argument == _SENDS:
            return self.destination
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


class Judged(NamedTuple):
    """All that a call's arguments settle. Finding it takes as long as they are large, and needs no history."""

    tool: str
    positions: int
    """Those for which the call counts."""
    strays: Mapping[int, Decision]
    """For each set of rules that some destination makes fire, the first such destination."""
    unmet: Sequence[str] = ()
    """The narrowings that the arguments do not meet, which is what a history keeps of them."""
    only_fetches: bool = False
    """Whether it cannot send what it reads."""


class Matcher:
    """Matches all rules at once, as one shift-and automaton with a bit for each position."""

    def __init__(
        self,
        rules: Sequence[PlainRule],
        lists_pairs: bool,
        may_name: Callable[[str, str, bool], bool] | None = None,
    ) -> None:
        """`may_name` is for a client that changes tools' names. It is given a pattern, a tool and its answer in doubt."""
        self._may_name = may_name
        self._pairs = [rule.tools for rule in rules if rule.action == "allow"]
        self._lists_pairs = lists_pairs
        self._patterns: list[Position] = []
        self._ends: dict[int, PlainRule] = {}
        self._firsts = self._lasts = self._sticky = self._by_destination = self._sending = 0
        self._reading = self._seeing = 0
        """The first bits of the rules that go on after a read, and of those for which a credential is one."""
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
                if each.args == READ and first != last:
                    self._reading |= first
                    self._seeing |= first * (CREDENTIAL in each.like)
            self._sending |= last * bool(rule.sends)
            self._by_destination |= self._sending
            for argument in rule.args:
                self._judging[argument] |= last
                self._by_destination |= last
        self._positions: dict[str, int] = {}
        self._listings: dict[tuple[str, str], tuple[bool, int]] = {}

    @cached_property
    def _allowed(self) -> "Allowed":
        from leakset_guard.policy.destinations.allowed import Allowed

        return Allowed((end, entry) for end, rule in self._ends.items() for entry in rule.unless_in)

    def _matches(self, position: Position, tool: str, in_doubt: bool = True) -> bool:
        if not self._may_name:
            return any(matches(position, each) for each in (tool.split(OR) if in_doubt else [tool]))
        patterns = (position,) if isinstance(position, str) else position
        return any(self._may_name(each, tool, in_doubt) for each in patterns)

    def _positions_of(self, tool: str) -> int:
        if tool not in self._positions:
            self._positions[tool] = sum(
                1 << n for n, each in enumerate(self._patterns) if self._matches(each, tool)
            )
        return self._positions[tool]

    def _next(self, progress: Progress) -> int:
        """The positions that a call may reach."""
        return progress.matched << 1 | self._firsts

    def _reached(self, progress: Progress, positions: int, only_fetches: bool = False) -> int:
        """The call that reads may be the next in the rule as well."""
        reached = self._next(progress) & positions
        return reached | (reached & self._reading) << 1 & positions & ~(self._sending * only_fetches)

    @cached_property
    def _names(self) -> dict[Narrowing, Sought]:
        """Those under each `reads` and `writes`."""
        tables = [each for tables in self._narrowings.values() for each in tables]
        return {each: Sought(each.like, each.unlike) for each in tables if each.args in (READ, WRITTEN)}

    @cached_property
    def sought(self) -> list[Sought]:
        """What its rules watch for being read."""
        return [self._names[e] for tables in self._narrowings.values() for e in tables if e.args == READ]

    def _is_met(self, narrowing: Narrowing, call: CallEvent, scene: Scene) -> bool:
        if narrowing.args == READ:
            return is_read(self._names[narrowing], deeds_of(call, scene).reads, scene)
        if narrowing.args == WRITTEN:
            return is_written(self._names[narrowing], deeds_of(call, scene), scene)
        return narrowing.is_met(call.args)

    @property
    def sees_credentials(self) -> bool:
        """Whether a credential in a result starts a rule."""
        return bool(self._seeing)

    def reads_secret(self, unmet: Collection[str]) -> bool:
        """Whether a call that left these narrowings unmet reads what a rule watches."""
        return any(
            e.args == READ and e.key not in unmet for tables in self._narrowings.values() for e in tables
        )

    def _counting(
        self, call: CallEvent, among: int, scene: Scene, unmet: Collection[str] | None = None
    ) -> int:
        counting = self._positions_of(call.tool) & among
        for bit, narrowings in self._narrowings.items():
            met = (
                self._is_met(each, call, scene) if unmet is None else each.key not in unmet
                for each in narrowings
            )
            counting &= ~bit if counting & bit and not all(met) else -1
        return counting

    def unmet(self, call: CallEvent, scene: Scene) -> list[str]:
        bits = self._positions_of(call.tool)
        asked = {each.key: each for bit in self._narrowings if bit & bits for each in self._narrowings[bit]}
        return [key for key, each in asked.items() if not self._is_met(each, call, scene)]

    def _is_listed(self, pair: tuple[str, str], fired: int) -> bool:
        """A deny or ask rule lists its pair only on a call that it stops, so it never opens a way."""

        def fits(patterns: tuple[Position, ...]) -> bool:
            return len(patterns) == 2 and all(map(self._matches, patterns, pair, (False, False)))

        if pair not in self._listings:
            ends = sum(end for end, rule in self._ends.items() if fits(rule.tools) and not _is_on_deeds(rule))
            self._listings[pair] = any(map(fits, self._pairs)), ends
        is_allowed, ends = self._listings[pair]
        return is_allowed or bool(ends & fired)

    def _strays(self, call: CallEvent, rules: int, prompts: "Prompts", scene: Scene) -> dict[int, Decision]:
        found: dict[int, Decision] = {}
        for end, rule in self._ends.items() if rules & self._sending else ():
            if end & rules & self._sending and (why := self._objection(call, end, rule, prompts, scene)):
                found[end] = Decision("deny", "", _SENDS, why)
        for argument, judging in self._judging.items() if rules & self._by_destination else ():
            for value in values_of(call.args, argument) if judging & rules else ():
                if isinstance(value, Unreadable):
                    found.setdefault(judging & rules, Decision("deny", "", argument, value))
                    continue
                for piece, firing in self._allowed.stray(value, argument, judging & rules, prompts):
                    found.setdefault(firing, Decision("deny", "", argument, piece))
        return found

    def _objection(self, call: CallEvent, end: int, rule: PlainRule, prompts: "Prompts", scene: Scene) -> str:
        from leakset_guard.policy.deeds.sends import objection_to

        def is_covered(to: str) -> bool:
            return not self._allowed.stray(to, "url", end, prompts)

        is_tool = partial(self._matches, in_doubt=False)
        sends = (deeds := deeds_of(call, scene)).sends
        if any(loses_track(self._names[each], deeds, scene) for each in rule.only if each.args == READ):
            return "it puts what it reads in a file whose name is not known"
        trusted = [each for each in rule.unless_in if each != PROJECT or not has_secret_code(scene)]
        objections = (objection_to(e, rule.sends, trusted, is_tool, is_covered) for e in sends)
        return next(filter(None, objections), "")

    def _judged(
        self, call: CallEvent, positions: int, prompts: "Prompts", scene: Scene, unmet: Sequence[str] = ()
    ) -> Judged:
        only_fetches = False
        if positions & self._reading and (deeds := deeds_of(call, scene)).fetches:
            only_fetches = not any(is_read(each, deeds.sendable, scene) for each in self.sought)
        return Judged(
            call.tool, positions, self._strays(call, positions, prompts, scene), unmet, only_fetches
        )

    def judge(self, call: CallEvent, prompts: "Prompts", scene: Scene) -> Judged:
        """For any history. A guard does this before it takes the state's lock, and then calls `conclude`."""
        unmet = self.unmet(call, scene)
        return self._judged(call, self._counting(call, -1, scene, unmet), prompts, scene, unmet)

    def decide(
        self, progress: Progress, call: CallEvent, prompts: "Prompts" = tuple, scene: Scene | None = None
    ) -> Decision:
        """It looks at the arguments only for the rules that this history lets fire.

        With no scene, the call is taken to have been made elsewhere.
        """
        scene = scene or recorded()
        among = self._reached(progress, -1) & (self._lasts | self._reading)
        return self.conclude(progress, self._judged(call, self._counting(call, among, scene), prompts, scene))

    def conclude(self, progress: Progress, call: Judged) -> Decision:
        reached = self._reached(progress, call.positions, call.only_fetches) & self._lasts
        fired, cause = reached & ~self._by_destination, Decision("allow")
        for rules, stray in call.strays.items():
            if firing := rules & reached:
                cause = stray if not fired or firing & -firing < fired & -fired else cause
                fired |= firing
        rule = self._ends.get(fired & -fired)
        if rule is None or rule.action != "deny":
            for earlier in sorted(progress.tools):
                if not self._is_listed((earlier, call.tool), fired):
                    pair = " → ".join(each.partition(OR)[0] for each in (earlier, call.tool))
                    return Decision("deny", f"deny {pair} (not an approved pair)")
        return cause._replace(action=rule.action, rule=str(rule)) if rule else cause

    def advance(
        self,
        progress: Progress,
        call: CallEvent,
        unmet: Collection[str] | None = None,
        scene: Scene | None = None,
    ) -> Progress:
        """The progress once the call has been admitted. `unmet` may stand for its arguments.

        The tool `CREDENTIAL` is no call. It says that a result held one.
        """
        if call.tool == CREDENTIAL:
            return progress._replace(matched=progress.matched | self._seeing)
        positions = self._counting(
            call, self._reached(progress, -1) & ~self._lasts, scene or recorded(), unmet
        )
        matched = progress.matched & self._sticky | self._reached(progress, positions)
        return Progress(matched, progress.tools | {call.tool} if self._lists_pairs else progress.tools)

    def conclude_all(self, progress: Progress, calls: Iterable[Judged]) -> Decision:
        """The strictest decision on a row of calls, each made after the one before."""
        decisions = [Decision("allow")]
        for call in calls:
            decisions.append(self.conclude(progress, call))
            progress = self.advance(progress, CallEvent(call.tool), call.unmet)
        return max(decisions, key=lambda each: ("allow", "ask", "deny").index(each.action))


def _is_on_deeds(rule: PlainRule) -> bool:
    return bool(rule.sends) or any(each.args in (READ, WRITTEN) for each in rule.only)
