"""The cheapest rules that stop every leak of a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

from leakset.analysis.checks import FollowsPolicy, patterns_for
from leakset.analysis.cover import cheapest_cover
from leakset.analysis.groups import Tools
from leakset.analysis.pricing import cheapest_rules, priced_cover
from leakset.analysis.scoring import score, walk
from leakset.analysis.verdicts import VerdictGraph
from leakset.records.finding import Finding
from leakset.records.run import Run, json_header
from leakset_base.calls.call import Call
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Action, Rule


@dataclass(frozen=True)
class Suggestion:
    run: Run
    policy: Policy
    max_length: int
    false_alarms: int | None
    """None for a guided run, where they are unknown."""
    missed: int
    """0, unless the run's sessions contradict each other."""
    optimal: bool
    """Whether it is proved that no other deny rules of this length, over exact names, do better."""
    remove_tools: tuple[str, ...]
    """The other remedy: a smallest set of tools without which none of the leaks is left."""
    remove_tools_optimal: bool

    def to_json(self) -> dict[str, Any]:
        fields = {key: value for key, value in vars(self).items() if key not in ("run", "policy")}
        rules = [{"tools": list(rule.tools), "action": rule.action} for rule in self.policy.rules]
        return {**json_header(self.run), "rules": rules, **fields, "remove_tools": list(self.remove_tools)}


def cheapest_policy(run: Run, verdicts: VerdictGraph | None, max_length: int, seconds: float) -> Suggestion:
    """The deny rules with the fewest false alarms, and then the fewest rules. For a guided run, the cheapest.

    Every leaking session holds a minimal leak by the time it first leaks, so a policy stops them all
    exactly when each minimal leak has one of its subsequences for a rule.
    """
    routes = [_until_it_leaks(finding) for finding in run.minimal]
    tools = sorted({tool for finding in run.minimal for tool in finding.tools})
    needs = {frozenset(map(tools.index, each.tools)) for each in run.minimal}
    if verdicts is None:
        rules, is_optimal = cheapest_rules(routes, max_length, run.depth, len(run.known_tools), seconds)
        removal = priced_cover(needs, dict.fromkeys(range(len(tools)), 1), seconds)
    else:
        rules, is_optimal = _fewest_alarms(run, verdicts, routes, max_length, seconds)
        removal = cheapest_cover(needs, {}, seconds)
    policy = Policy(tuple(Rule(patterns_for(each)) for each in rules))
    scored = score(run, verdicts, FollowsPolicy(policy))
    return Suggestion(
        run=run,
        policy=policy,
        max_length=max_length,
        false_alarms=scored.false_alarms,
        missed=scored.missed,
        optimal=is_optimal,
        remove_tools=tuple(tools[number] for number in sorted(removal.chosen)),
        remove_tools_optimal=removal.is_optimal,
    )


def _fewest_alarms(
    run: Run, verdicts: VerdictGraph, routes: list[Tools], max_length: int, seconds: float
) -> tuple[list[Tools], bool]:
    options = [_subsequences(each, max_length) for each in routes]
    candidates = sorted(set().union(*options), key=lambda tools: (len(tools), tools))
    numbers = {tools: number for number, tools in enumerate(candidates)}
    alarms: Counter[Any] = Counter()
    for verdict, outcome, count, _ in walk(verdicts, run.calls, _Matches(candidates)):
        if not verdict.first_leak:
            alarms[outcome.state] += count
    cover = cheapest_cover({frozenset(numbers[tools] for tools in each) for each in options}, alarms, seconds)
    return [candidates[number] for number in sorted(cover.chosen)], cover.is_optimal


def _until_it_leaks(finding: Finding) -> Tools:
    """A minimal leak may pass another leak on its way, and must be stopped by then."""
    return finding.tools[: next(number for number, step in enumerate(finding.steps, 1) if step.leaks)]


def _subsequences(tools: Tools, longest: int) -> set[Tools]:
    return {each for length in range(1, min(longest, len(tools)) + 1) for each in combinations(tools, length)}


class _Matches:
    """A check that stops nothing. Its state is the set of candidates that the session holds so far."""

    start: frozenset[int] = frozenset()

    def __init__(self, candidates: Sequence[Tools]) -> None:
        self._candidates = candidates
        self._numbers = {tools: number for number, tools in enumerate(candidates)}
        self._after = cache(self._extend)

    def _extend(self, held: frozenset[int], tool: str) -> frozenset[int]:
        longer = [(tool,), *((*self._candidates[number], tool) for number in held)]
        return held.union(self._numbers[tools] for tools in longer if tools in self._numbers)

    def step(self, state: frozenset[int], call: Call, shown: bool) -> tuple[frozenset[int], Action]:
        return self._after(state, call.tool), "allow"
