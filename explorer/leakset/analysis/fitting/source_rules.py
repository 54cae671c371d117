"""Rules that keep what was read to the destinations where the work took it.

A destination is trusted with what the work sends there, and not with all that the agent can read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from leakset.analysis.checks import action_on, patterns_for
from leakset.analysis.fitting.arguments import takes_content
from leakset.analysis.fitting.drafts import DraftRule, Scales, sources_of
from leakset.analysis.fitting.sources import WHOLE, Selector, selectors_of
from leakset.analysis.fitting.trust import Sending, Taboo, is_covered, trusted
from leakset.analysis.fitting.work_index import Honest, destinations
from leakset.analysis.work import check_work
from leakset.records.run import Run
from leakset_base.calls.event import CallEvent
from leakset_guard.policy.destinations.allowed import Allowed
from leakset_guard.policy.narrowing import Narrowing
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_WIDELY = 3
"""What the work takes to this many places may go to any that it trusts."""

Place = frozenset[tuple[str, str]]
"""Where one call sends: each destination after its pool."""


class Read(NamedTuple):
    values: set[str]
    """Those by which calls named the source."""
    places: set[Place]
    """Where the work sent afterwards."""


def confining_rules(
    runs: Sequence[Run], scales: Scales, drafts: Sequence[DraftRule], work: Honest, held: Collection[int]
) -> list[Rule]:
    """They go after the drafts' rules, and interrupt no further task."""
    rules = _Confiner(runs, scales, drafts).rules()
    spared = {*held, *(task for each in drafts for task in scales.cost(each))}
    while rules:
        met = check_work(Policy(tuple(rules)), work.tasks, ()).interrupted
        if not (costly := {each.rule for each in met if each.task not in spared}):
            break
        rules = [each for each in rules if str(each) not in costly]
    return rules


class _Confiner:
    def __init__(self, runs: Sequence[Run], scales: Scales, drafts: Sequence[DraftRule]) -> None:
        self._scales, self._policy = scales, Policy(tuple(map(scales.rule, drafts)))
        arguments = {tool: scales.arguments(tool) for tool in sorted(runs[0].known_tools)}
        sources, writers = (
            sources_of(runs, scales.routes),
            {e for e in arguments if takes_content(arguments[e])},
        )
        # What an API's reader is asked for goes to that API. That makes it a way out, but to no audience.
        ruled = [each.positions[-1] - (sources - writers) for each in drafts if each.is_judged]
        self._ways = [each for each in dict.fromkeys(ruled) if each]
        senders = set().union(*self._ways)
        self._readers: dict[Selector, list[str]] = defaultdict(list)
        for tool in sorted(sources | (arguments.keys() - senders - writers)):
            for each in selectors_of(arguments[tool]) + [WHOLE] * (tool in sources):
                self._readers[each].append(tool)
        self._sends: dict[int, dict[Place, int]] = defaultdict(dict)
        """For each conversation, the last turn at which it sent to each place."""
        for made in sorted((each for tool in senders for each in scales.made(tool)), key=lambda e: e.turn):
            judged = scales.judged[made.call.tool].items()
            place = frozenset((pool, each) for name, pool in judged for each in destinations(made.call, name))
            self._sends[made.conversation][place] = made.turn
        self._used = {each for sends in self._sends.values() for place in sends for each in place}

    def rules(self) -> list[Rule]:
        senders: dict[Rule, set[str]] = defaultdict(set)
        for selector in self._readers:
            reads = self._reads(selector)
            for way in self._ways:
                for rule in self._rules_on(selector, reads, way):
                    senders[rule] |= way
        return [replace(each, tools=(each.tools[0], patterns_for(sorted(senders[each])))) for each in senders]

    def _reads(self, selector: Selector) -> dict[str, Read]:
        """Each source that the work or a leak read."""
        reads, tools = defaultdict[str, Read](lambda: Read(set(), set())), self._readers[selector]
        for made in (each for tool in tools for each in self._scales.made(tool)):
            later = [place for place, turn in self._sends[made.conversation].items() if turn > made.turn]
            for source, value in selector.sources(made.call):
                reads[source].values.add(value)
                reads[source].places.update(later)
        calls = [(each.calls[each.source], each.root) for each in self._scales.routes]
        for call, root in [*calls, *((CallEvent(each), "") for each in tools)]:
            for source, value in selector.sources(call, root) if call.tool in tools else ():
                reads[source].values.add(value)
        return dict(sorted(reads.items()))

    def _rules_on(self, selector: Selector, reads: dict[str, Read], way: frozenset[str]) -> Iterator[Rule]:
        """Each has `*` in place of the senders. A pair that a rule on order stops needs none."""
        usual = self._scales.rule(DraftRule((way,), True))
        tools = [
            each
            for each in self._readers[selector]
            if any(action_on(self._policy, [CallEvent(each), CallEvent(e)]) == "allow" for e in way)
        ]
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list, {(): []})
        for source, read in reads.items():
            is_shared_file = selector.kind == "path" and read.places and not source.endswith("/*")
            if not is_shared_file and (entries := self._entries(read, way)) is not None:
                groups[entries].append(source)
        for entries, group in groups.items() if tools and usual.unless_in else ():
            rule = Rule((patterns_for(tools), "*"), "ask", args=usual.args * bool(entries), unless_in=entries)
            if selector != WHOLE:
                yield from (
                    replace(rule, only=(e,)) for e in _narrowings(selector, reads, group, not entries)
                )
            elif group := [each for each in group if each in tools]:
                yield replace(rule, tools=(patterns_for(group), "*"))

    def _entries(self, read: Read, way: frozenset[str]) -> tuple[str, ...] | None:
        """Where these senders may take what was read. None if that is wherever they may send."""
        pools = {pool for tool in way for pool in self._scales.judged[tool].values()}
        went = {each for place in read.places for each in place if each[0] in pools}
        if len(read.places) >= _WIDELY or (read.places and went == {e for e in self._used if e[0] in pools}):
            return None
        usual = {entry: Allowed([(1, entry)]) for entry in self._scales.entries(min(way))}
        covering = {each: [entry for entry in usual if is_covered(each[1], usual[entry])] for each in went}
        rest = trusted([Sending(0, *each, False) for each in went if not covering[each]], Taboo())
        return tuple(sorted({entry for each in [*covering.values(), *rest.values()] for entry in each}))


def _narrowings(
    selector: Selector, reads: dict[str, Read], group: list[str], takes_the_rest: bool
) -> Iterator[Narrowing]:
    """To the sources of the group, and perhaps to all that the work never read."""
    own = {value for each in group for value in reads[each].values}
    others = [(source, value) for source, read in reads.items() for value in read.values - own]
    if takes_the_rest and (reads or selector.kind != "sql"):  # a query need not be SQL
        yield (rest := selector.narrowing((), others))
        group = [e for e in group if not all(rest.is_met({selector.argument: v}) for v in reads[e].values)]
    if group:
        yield selector.narrowing(group, others)
