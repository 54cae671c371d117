"""The cheapest rules that stop every leak of a run.

No rule is adjacent: such rules score better at one depth, and miss leaks at the next.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import comb
from typing import Any

from leakset.analysis.checks import patterns_for, score_policy
from leakset.analysis.cover import Cover, cheapest_cover, priced_cover
from leakset.analysis.fitting.fitted_policy import Fitted
from leakset.analysis.fitting.routes import routes_of
from leakset.analysis.groups import Tools, holds_another
from leakset.analysis.minimal import subsequences
from leakset.analysis.scoring import Check, Score, walk
from leakset.analysis.verdicts import VerdictGraph
from leakset.records.finding import Finding
from leakset.records.run import Run, joint_header, json_header
from leakset.records.work import Enforcer, WorkCheck
from leakset_guard.policy.policy import Policy, table_of
from leakset_guard.policy.rules import Rule

_DEAREST = 10**6


@dataclass(frozen=True)
class Suggestion:
    run: Run
    """The first of `runs`."""
    policy: Policy
    max_length: int
    false_alarms: int | None
    """None for a guided run, where they are unknown."""
    missed: int
    """0, unless a run's sessions contradict each other, or an audit has routes that no rule stops."""
    optimal: bool
    """Whether it is proved that no other rules of this length, over exact names, do better."""
    remove_tools: tuple[str, ...]
    """The other remedy: a smallest set of tools without which none of the leaks is left."""
    remove_tools_optimal: bool
    work: WorkCheck | None = None
    """What the rules do to the recorded work, if they were fitted to any."""
    closed: bool | None = None
    """With `until_closed`, whether a search that ran to its end found no way round the rules."""
    warnings: tuple[str, ...] = ()
    enforcer: Enforcer = "guard"
    runs: tuple[Run, ...] = ()
    missed_minimal: tuple[Finding, ...] = ()
    uncovered: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The tools that no rule names and that may not be harmless, each with the reason."""
    trusted_hosts: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What the work has added to the starter's hosts, each with the reason."""
    _proofs: tuple[Run, ...] = ()
    """The guided runs that looked for a way round."""
    _reasons: tuple[tuple[str, ...], ...] = ()
    """A comment's lines for each rule that is not the starter's."""
    _starter: str = ""
    """The text of the starter's rules, which come first."""
    _parts: tuple["Suggestion", ...] = ()
    """Where several were joined: that for each search."""
    _scores: tuple[Score, ...] = ()
    """Where several were joined: the policy's on each run."""
    _held_out_failures: frozenset[int] = frozenset()

    def to_json(self) -> dict[str, Any]:
        keys = ("max_length", "false_alarms", "missed", "optimal", "remove_tools_optimal")
        proof = {"closed": self.closed, "proof_runs": [each.id for each in self._proofs]}
        return {
            **joint_header(self.runs),
            "for": self.enforcer,
            "runs": list(map(json_header, self.runs)),
            "rules": json.loads(json.dumps(list(map(table_of, self.policy.rules)))),
            **{key: getattr(self, key) for key in keys},
            "remove_tools": list(self.remove_tools),
            "missed_minimal": [each.to_json() for each in self.missed_minimal],
            "uncovered": [{"tool": tool, "reason": reason} for tool, reason in self.uncovered.items()],
            "trusted_hosts": list(self.trusted_hosts),
            **({"work": self.work.to_json()} if self.work else {}),
            **({"warnings": list(self.warnings)} if self.work or self.warnings else {}),
            **({} if self.closed is None else proof),
        }


def cheapest_policy(
    runs: Sequence[Run],
    verdicts: VerdictGraph | None,
    max_length: int,
    seconds: float,
    fitted: Fitted | None = None,
) -> Suggestion:
    """The deny rules with the fewest false alarms, and then the fewest rules. For a guided run, the cheapest.

    Every leaking session holds a minimal leak by the time it first leaks, so a policy stops them all
    exactly when each minimal leak has one of its subsequences for a rule. The runs after the first
    have the ways round earlier suggestions. Rules that were `fitted` to work are only scored.
    """
    run, leaks = runs[0], routes_of(runs)
    routes = [each.tools for each in leaks]
    needs = {frozenset(each.finding.tools) for each in leaks}
    if verdicts is None:
        removal = priced_cover(needs, dict.fromkeys(frozenset().union(*needs), 1), seconds)
    else:
        removal = cheapest_cover(needs, {}, seconds)
    if fitted:
        policy, is_optimal = fitted.policy, fitted.is_optimal
    else:
        rules, is_optimal = (
            cheapest_rules(routes, max_length, run.depth, len(run.known_tools), seconds)
            if verdicts is None
            else _fewest_alarms(run, verdicts, routes, max_length, seconds)
        )
        policy = Policy(
            tuple(Rule(patterns_for(each)) for each in sorted(rules, key=lambda each: (len(each), each)))
        )
    scored = score_policy(run, verdicts, policy)
    return Suggestion(
        run=run,
        policy=policy,
        max_length=max_length,
        false_alarms=scored.false_alarms,
        missed=scored.missed,
        optimal=is_optimal,
        remove_tools=tuple(sorted(removal.chosen)),
        remove_tools_optimal=removal.is_optimal,
        work=fitted.work if fitted else None,
        runs=(run,),
        missed_minimal=scored.missed_minimal,
        _reasons=fitted.reasons if fitted else (),
        _held_out_failures=fitted.held_out_failures if fitted else frozenset(),
    )


def _fewest_alarms(
    run: Run, verdicts: VerdictGraph, routes: list[Tools], max_length: int, seconds: float
) -> Cover[Tools]:
    options = {frozenset(subsequences(each, 1, max_length)) for each in routes}
    candidates = frozenset().union(*options)

    @cache
    def after(held: frozenset[Tools], tool: str) -> frozenset[Tools]:
        return held | candidates.intersection((*each, tool) for each in [(), *held])

    # It stops nothing. Its state is the set of candidates that the session holds so far.
    matching = Check(frozenset(), lambda held, call, shown: (after(held, call.tool), "allow"))
    alarms: Counter[Any] = Counter()
    for verdict, outcome, count, _ in walk(verdicts, run.calls, matching):
        if not verdict.first_leak:
            alarms[outcome.state] += count
    return cheapest_cover(options, alarms, seconds)


def cheapest_rules(
    routes: list[Tools], max_length: int, depth: int, tools: int, seconds: float
) -> Cover[Tools]:
    """A guided run has no harmless sessions to count false alarms in, so this takes the least sum of shares.

    A tool is denied outright only where no longer rule can stop a route.
    """
    distinct = set(routes)
    options = {
        frozenset(subsequences(each, 2, max_length))
        for each in distinct
        if not holds_another(each, distinct)  # what stops the shorter route stops this one
    }
    candidates = frozenset().union(*options)
    shares = {size: share_stopped(size, depth, max(tools, 2)) for size in set(map(len, candidates))}
    prices = {
        each: min(round(10 * shares[len(each)] / min(shares.values())), _DEAREST) for each in candidates
    }
    return priced_cover(options, prices, seconds)


def share_stopped(length: int, depth: int, tools: int) -> float:
    """Of all sessions of `depth` calls, the share that holds a given sequence of this length.

    Each call is the next one needed with a chance of one in `tools`, whichever that is.
    """
    return sum(comb(depth, hits) * (tools - 1) ** (depth - hits) for hits in range(length, depth + 1)) / int(
        tools**depth
    )
