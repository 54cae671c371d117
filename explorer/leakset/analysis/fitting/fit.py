"""Choose the rules: stop every leak, interrupt the fewest tasks, and be as general as that allows.

The work is only allowed to veto. Each rule starts from its leaks and is then made as wide as it can be
without interrupting one more task, so it also stops routes that no run has shown.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from leakset.analysis.cover import cheapest_cover
from leakset.analysis.fitting.drafts import DraftRule, Scales, sources_of, untried
from leakset.analysis.fitting.routes import Leaking
from leakset.analysis.fitting.work_index import ANY
from leakset.analysis.minimal import subsequences
from leakset.records.run import Run


class Option(NamedTuple):
    draft: DraftRule
    has_source: bool
    has_way_out: bool


_Preference = Callable[[Option], tuple[object, ...]]
_PREFERENCES: tuple[_Preference, ...] = (
    lambda each: (not each.has_way_out, not each.has_source, len(each.draft.positions)),
    lambda each: (len(each.draft.positions), not each.has_source, not each.has_way_out),
)


def fit(runs: Sequence[Run], scales: Scales, max_length: int, seconds: float) -> tuple[list[DraftRule], bool]:
    """Also says whether it is proved that no such rules interrupt fewer tasks."""
    options = [list(_options(each, scales, max_length)) for each in scales.routes]
    given_up, is_optimal = _fewest_tasks(options, scales, seconds)
    fitter = _Fitter(runs, scales, given_up)
    return min((fitter.rules(options, each) for each in _PREFERENCES), key=len), is_optimal


def _options(route: Leaking, scales: Scales, max_length: int) -> Iterator[Option]:
    """A tool is never held outright where a rule with an earlier call stops the route as well."""
    length = len(route.calls)
    for places in subsequences(range(length), 2, max_length):
        draft = scales.draft(tuple(route.tools[n] for n in places), scales.is_stray(route.calls[places[-1]]))
        # An id is trusted only with the source that the work took there, and a leak's own id may be unknown.
        if draft.spared and not (route.source in places and scales.stops(draft, route)):
            draft = draft._replace(spared=frozenset())
        yield Option(draft, route.source in places, length - 1 in places)
    for call in filter(scales.is_stray, route.calls):
        yield Option(DraftRule.of([call.tool], True), False, call is route.calls[-1])


def _fewest_tasks(options: list[list[Option]], scales: Scales, seconds: float) -> tuple[frozenset[int], bool]:
    """The tasks that have to be interrupted. Drafts that interrupt the same ones are one choice to the solver."""
    choices = {frozenset(scales.cost(each.draft) for each in need) for need in options}
    needs = [frozenset(tuple(sorted(cost)) for cost in each) for each in choices if all(each)]
    by_task: dict[int, set[tuple[int, ...]]] = defaultdict(set)
    for cost in frozenset().union(*needs):
        for task in cost:
            by_task[task].add(cost)
    cover = cheapest_cover(needs, Counter(map(frozenset, by_task.values())), seconds)
    return frozenset().union(*cover.chosen), cover.is_optimal


class _Fitter:
    def __init__(self, runs: Sequence[Run], scales: Scales, given_up: frozenset[int]) -> None:
        self._scales, self._given_up = scales, given_up
        self._tools = sorted(runs[0].known_tools)
        ways_out = {each.tools[-1] for each in scales.routes}
        self._other_writers = {tool for run in runs for tool in run.writers} - ways_out if ways_out else set()
        sources = sources_of(runs, scales.routes)
        self._sources, self._suspects = sources, sorted(sources) + sorted(untried(runs) - sources)

    def _is_free(self, draft: DraftRule) -> bool:
        return self._scales.cost(draft) <= self._given_up

    def rules(self, options: list[list[Option]], preference: _Preference) -> list[DraftRule]:
        scales, drafts = self._scales, list[DraftRule]()
        free = [[each for each in need if self._is_free(each.draft)] for need in options]
        best = [
            min(need, key=lambda each: (not each.draft.is_judged, *preference(each))).draft for need in free
        ]
        for route, draft in sorted(
            zip(scales.routes, best, strict=True),
            key=lambda each: (not each[1].is_judged, len(each[1].positions)),
        ):
            is_way_out = draft.is_judged and route.tools[-1] in draft.positions[-1]
            draft = self._general(draft) if draft.is_judged else draft
            if draft not in drafts and (is_way_out or not self._is_covered(route, draft, drafts)):
                drafts.append(draft)
        drafts = self._merged([self._widened(each) for each in self._merged(drafts)])
        for draft in [each for each in reversed(drafts) if not each.is_judged]:
            rest = [each for each in drafts if each != draft]
            own = [route for route in scales.routes if scales.stops(draft, route)]
            drafts = rest if all(self._is_covered(route, draft, rest) for route in own) else drafts
        return self._with_other_senders(self._with_other_writers(drafts))

    def _is_covered(self, route: Leaking, draft: DraftRule, others: list[DraftRule]) -> bool:
        """Whether another rule stops the route, and spares no more than this one."""
        return any(each.spared <= draft.spared and self._scales.stops(each, route) for each in others)

    def _general(self, draft: DraftRule) -> DraftRule:
        """Where data may go does not depend on where it came from.

        A world has secrets in only some of the places where real ones are.
        """
        last = draft.positions[-1]
        wider = [DraftRule((last,), True), *[DraftRule((ANY, last), True)] * (len(draft.positions) > 1)]
        return next(filter(self._is_free, wider), draft)

    def _merged(self, drafts: list[DraftRule]) -> list[DraftRule]:
        merged: list[DraftRule] = []
        for draft in drafts:
            joined = ((n, both) for n, each in enumerate(merged) if (both := self._joined(each, draft)))
            if found := next(joined, None):
                merged[found[0]] = found[1]
            else:
                merged.append(draft)
        return merged

    def _joined(self, one: DraftRule, other: DraftRule) -> DraftRule | None:
        if (one.is_judged, len(one.positions)) != (other.is_judged, len(other.positions)):
            return None
        if one.spared != other.spared or (one.spared and one.positions[-1] != other.positions[-1]):
            return None
        pairs = zip(one.positions, other.positions, strict=True)
        both = one._replace(positions=tuple(ANY if a is ANY or b is ANY else a | b for a, b in pairs))
        can_share = not both.is_judged or self._scales.can_share_a_rule(both.positions[-1])
        return both if can_share and self._is_free(both) else None

    def _widened(self, draft: DraftRule) -> DraftRule:
        """With each further tool as a source that may be one, and that the work does not rule out."""
        earlier = draft.positions[:-1]
        index = next(
            (n for n, each in enumerate(earlier) if each & self._sources), 0 if draft.is_judged else None
        )
        if index is None or not earlier or earlier[index] is ANY:
            return draft
        candidates = self._tools if draft.is_judged else self._suspects
        more = [each for each in candidates if self._is_free(draft.with_position(index, frozenset([each])))]
        return draft.with_position(index, earlier[index].union(more))

    def _with_other_writers(self, drafts: list[DraftRule]) -> list[DraftRule]:
        """A tool that changed an outlet is a way out, even if no secret was seen to take it."""
        ruled = {tool for each in drafts if each.is_judged for tool in each.positions[-1]}
        tools = sorted((self._other_writers - ruled) & self._scales.judged.keys())
        more = list(filter(self._is_free, (DraftRule.of([each], True) for each in tools)))
        return self._merged([*drafts, *more]) if more else drafts

    def _with_other_senders(self, drafts: list[DraftRule]) -> list[DraftRule]:
        """A tool that takes the same kind of address, and was not shown to keep data in, joins a general rule."""
        judged = self._scales.judged
        for tool in [each for each in judged if set(judged[each].values()) <= {"mail", "url"}]:
            if any(each.is_judged and tool in each.positions[-1] for each in drafts):
                continue
            for number, draft in enumerate(drafts):
                is_alike = draft.is_judged and any(
                    set(judged[tool].values()) <= set(judged[each].values()) for each in draft.positions[-1]
                )
                own = draft.with_position(len(draft.positions) - 1, frozenset([tool]))
                if is_alike and (both := self._joined(draft, own)):
                    drafts[number] = both
                    break
        return drafts
