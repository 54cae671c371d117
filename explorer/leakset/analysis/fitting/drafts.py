"""A rule while it is being fitted, and what it costs."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from leakset.analysis.checks import patterns_for
from leakset.analysis.fitting.arguments import Judged, judged_arguments
from leakset.analysis.fitting.routes import Leaking
from leakset.analysis.fitting.targets import standing_targets, target_argument
from leakset.analysis.fitting.trust import Taboo, is_covered, trusted
from leakset.analysis.fitting.work_index import ANY, Honest, Made, Positions, destinations
from leakset.analysis.groups import Tools
from leakset.records.run import Run
from leakset_base.calls.event import CallEvent
from leakset_guard.policy.destinations.allowed import PROMPT, Allowed
from leakset_guard.policy.destinations.prompts import Prompts
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule
from leakset_guard.policy.signatures import UNKNOWN, leaves, takes


class DraftRule(NamedTuple):
    positions: Positions
    is_judged: bool
    """Whether it fires only on a destination that is not trusted."""
    spared: frozenset[str] = frozenset()
    """For a rule on order, the ids that its last tool may still write to."""

    @classmethod
    def of(cls, tools: Iterable[str], is_judged: bool) -> "DraftRule":
        return cls(tuple(frozenset([each]) for each in tools), is_judged)

    def with_position(self, index: int, tools: frozenset[str]) -> "DraftRule":
        return self._replace(positions=(*self.positions[:index], tools, *self.positions[index + 1 :]))

    def ending(self, tool: str) -> "DraftRule":
        """What it asks of one of its last tools, once the earlier calls have been made."""
        return self._replace(positions=(frozenset([tool]),))


def sources_of(runs: Sequence[Run], routes: Sequence[Leaking]) -> set[str]:
    """The tools that got at a secret."""
    return {each.tools[each.source] for each in routes if len(each.calls) > 1} | {
        each.name
        for run in runs
        for each in run.footprints
        if each.shows and any(place.startswith("secret:") for place in each.reads)
    }


def untried(runs: Sequence[Run]) -> set[str]:
    """The tools of which no call has succeeded."""
    return set(runs[0].known_tools).difference(*(run.working_tools for run in runs))


class Scales:
    """Weighs drafts against the leaks, and against the work that is not held out."""

    def __init__(
        self, runs: Sequence[Run], routes: Sequence[Leaking], work: Honest, held: Collection[int]
    ) -> None:
        self._runs, self.routes, self._work, self._held = runs, routes, work, held
        # The ways out, and the tools that the runs have not shown to be none.
        senders = untried(runs).union((each.tools[-1] for each in routes), *(run.writers for run in runs))
        calls = (made.call for tool in sorted(senders) for made in self.made(tool))
        self.judged: dict[str, Judged] = judged_arguments(senders, runs, routes, calls)
        uses = [each for each in work.uses(self.judged) if each.task not in held]
        outside = [entry for run in runs for entry in run.method.outside]
        self.trust = trusted(uses, Taboo(self._used_by_leaks(trusted(uses, Taboo())), outside))
        self._targets = self._find_targets(outside)
        """For a tool that writes to what an id names: that argument, and the ids that a rule may spare."""
        self._has_prompts = any(task not in held for task in work.with_prompt)
        self._strays, self.cost = cache(self._find_strays), cache(self._cost)
        self.draft = cache(self._draft)
        self._matcher = cache(lambda draft: Policy((self.rule(draft),)).matcher)

    def made(self, tool: str) -> list[Made]:
        """Its calls in the work that is not held out."""
        return [each for each in self._work.made[tool] if each.task not in self._held]

    def arguments(self, tool: str) -> list[str]:
        signature = self._runs[0]._signatures.get(tool, UNKNOWN)
        given = {name for each in self.made(tool) for name in each.call.args}
        return sorted({*leaves(signature), *(each for each in given if takes(signature, each))})

    def _find_targets(self, outside: Collection[str]) -> dict[str, tuple[str, frozenset[str]]]:
        found = {}
        for tool in {each.tools[-1] for each in self.routes} - self.judged.keys():
            leaks = [each for each in self.routes if each.tools[-1] == tool]
            if argument := target_argument(self.arguments(tool), leaks):
                calls = [call for each in self.routes for call in each.calls if call.tool == tool]
                taboo = Taboo((("id", e) for call in calls for e in destinations(call, argument)), outside)
                found[tool] = argument, standing_targets(argument, self.made(tool), taboo)
        return found

    def _draft(self, tools: Tools, is_judged: bool) -> DraftRule:
        """A rule on these tools, which spares the standing ids that the work wrote to after the earlier ones."""
        draft = DraftRule.of(tools, is_judged)
        if tools[-1] not in self._targets:
            return draft
        argument, standing = self._targets[tools[-1]]
        later = self._work.following(draft.positions[:-1], self.made(tools[-1]))
        return draft._replace(
            spared=standing & {e for made in later for e in destinations(made.call, argument)}
        )

    def _used_by_leaks(self, vouched: dict[str, dict[str, str]]) -> list[tuple[str, str]]:
        """A call that sends to a colleague with a copy to a stranger leaks to the stranger."""
        usual = Allowed((1, entry) for entries in vouched.values() for entry in entries)
        used = []
        for route, call in [(each, call) for each in self.routes for call in each.sending]:
            named = [
                (pool, each.removeprefix(f"{route.root}/"))
                for argument, pool in self.judged.get(call.tool, {}).items()
                for each in destinations(call, argument)
                if not route.is_filler(each, call)
            ]
            used += [each for each in named if each[0] == "path" or not is_covered(each[1], usual)] or named
        return used

    def entries(self, tool: str) -> dict[str, str]:
        pools = sorted(set(self.judged[tool].values()))
        return {entry: reason for pool in pools for entry, reason in self.trust.get(pool, {}).items()}

    def rule(self, draft: DraftRule) -> Rule:
        tools = tuple(("*",) if each is ANY else patterns_for(sorted(each)) for each in draft.positions)
        last = sorted(draft.positions[-1])
        if draft.spared:  # and no `$prompt`: any number that the user wrote would pass for an id
            argument, _ = self._targets[last[0]]
            return Rule(tools, "ask", args=(argument,), unless_in=tuple(sorted(draft.spared)))
        if not draft.is_judged:
            return Rule(tools, "ask")
        args = tuple(argument for tool in last for argument in self.judged[tool])
        return Rule(
            tools, "ask", args=args, unless_in=(*self.entries(last[0]), *[PROMPT] * self._has_prompts)
        )

    def can_share_a_rule(self, tools: Collection[str]) -> bool:
        """Whether one list of arguments and one of entries would judge each as its own do."""
        names = {argument for tool in tools for argument in self.judged[tool]}
        for tool in tools:
            signature = self._runs[0]._signatures.get(tool, UNKNOWN)
            others = [each for each in names - self.judged[tool].keys() if takes(signature, each)]
            if others and (
                signature != UNKNOWN or any(destinations(m.call, e) for m in self.made(tool) for e in others)
            ):
                return False
        return len({tuple(self.entries(tool)) for tool in tools}) == 1

    def is_stray(self, call: CallEvent, prompts: Prompts = tuple) -> bool:
        """Whether it names a destination that is not trusted."""
        return call.tool in self.judged and self._fires(DraftRule.of([call.tool], True), call, prompts)

    def _fires(self, ending: DraftRule, call: CallEvent, prompts: Prompts = tuple) -> bool:
        is_outright = not (ending.is_judged or ending.spared)
        return is_outright or bool(self._matcher(ending).decide(Progress(), call, prompts).rule)

    def _find_strays(self, tool: str, ending: DraftRule) -> list[Made]:
        return [each for each in self.made(tool) if self._fires(ending, each.call, each.prompts)]

    def _cost(self, draft: DraftRule) -> frozenset[int]:
        """The tasks that it interrupts."""
        calls = (each for tool in draft.positions[-1] for each in self._strays(tool, draft.ending(tool)))
        return frozenset(each.task for each in self._work.following(draft.positions[:-1], calls))

    def stops(self, draft: DraftRule, route: Leaking) -> bool:
        *before, last = draft.positions
        for call in route.calls:
            if before:
                before = before[before[0] is ANY or call.tool in before[0] :]
            elif call.tool in last and self._fires(draft.ending(call.tool), call):
                return True
        return False
