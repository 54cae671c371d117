"""The checks that platforms use, and what each would have caught.

All but flow taint judge tools and not calls, as platforms do. In flow taint, a placeholder carries the taint
of results, and taint never clears.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from leakset.analysis.audit_routes import AuditRoutes
from leakset.analysis.call_arguments import Foresight
from leakset.analysis.scoring import Check, Score, action_along, score
from leakset.analysis.verdicts import VerdictGraph
from leakset.records.method import Audit
from leakset.records.run import Run, json_header
from leakset_base.calls.call import Call
from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import passes_results
from leakset_guard.policy.destinations.prompts import Prompts
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.patterns import Action, exactly
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

if TYPE_CHECKING:
    from pandas import DataFrame


def _following(policy: Policy, events: Mapping[str, CallEvent] = {}) -> Check:
    """`events` has each call's arguments, by its name."""

    def step(state: Progress, call: Call, shown: bool) -> tuple[Progress, Action]:
        event = events.get(call.name) or CallEvent(call.tool)
        return policy.matcher.advance(state, event), policy.matcher.decide(state, event).action

    return Check(Progress(), step)


def action_on(policy: Policy, route: Iterable[CallEvent], prompts: Prompts = tuple) -> Action:
    return action_along(policy.matcher, route, prompts)


def score_policy(run: Run, verdicts: VerdictGraph | None, policy: Policy) -> Score:
    foresight = Foresight(run, policy)
    check = _following(policy, {call.name: foresight.event(call) for call in run.calls})
    if isinstance(run.method, Audit):
        return score(run, verdicts, check, AuditRoutes(run).actions(policy))
    return score(run, verdicts, check, [action_on(policy, foresight.route(each)) for each in run.minimal])


def patterns_for(tools: Iterable[str]) -> tuple[str, ...]:
    """A rule may hold no invisible character, but a server may put one in a tool's name."""
    return tuple("".join(each if each.isprintable() else "?" for each in name) for name in exactly(tools))


def _forbid_short_leaks(run: Run, longest: int, adjacent: bool) -> Check:
    short = {finding.tools for finding in run.minimal if len(finding.tools) <= longest}
    return _following(Policy(tuple(Rule(patterns_for(tools), "deny", adjacent) for tools in sorted(short))))


def _session_taint(run: Run) -> Check:
    return Check(
        None, lambda _, call, shown: (None, "deny" if shown and call.tool in run.writers else "allow")
    )


_Taint = frozenset[str | None]
"""The tainted labels. None stands for the agent, which no label can name."""


def _flow_taint(run: Run) -> Check | str:
    if not any(call.reads or call.writes for call in run.calls):
        return "no call carries reads or writes labels"
    inputs = {
        call.name: {*(call.reads or ()), *([None] if passes_results(call.args) else [])} for call in run.calls
    }

    def step(state: _Taint, call: Call, shown: bool) -> tuple[_Taint, Action]:
        if state.isdisjoint(inputs[call.name]):
            return state, "allow"
        writes = call.writes or ()
        reaches_outlet = any(each.startswith("outlet:") for each in writes)
        return state | {None, *writes}, "deny" if reaches_outlet else "allow"

    return Check(frozenset(f"secret:{name}" for name in run.secrets), step)


class UsualCheck(NamedTuple):
    stops: str
    make: Callable[[Run], Check | str]
    """Gives the check for a run, or the reason why it does not apply."""


CHECKS = {
    "single": UsualCheck("a tool that leaks alone", partial(_forbid_short_leaks, longest=1, adjacent=False)),
    "pairwise": UsualCheck(
        "that, and two tools that leak as a pair, any distance apart",
        partial(_forbid_short_leaks, longest=2, adjacent=False),
    ),
    "pairwise_adjacent": UsualCheck(
        "the same, but only back to back", partial(_forbid_short_leaks, longest=2, adjacent=True)
    ),
    "session_taint": UsualCheck(
        "any tool that writes an outlet, once the agent has seen a secret", _session_taint
    ),
    "flow_taint": UsualCheck(
        "a call whose declared reads and writes carry a secret to an outlet", _flow_taint
    ),
}
COLUMNS = ("minimal_caught", "caught", "missed", "false_alarms")


@dataclass(frozen=True)
class Comparison:
    run: Run
    checks: Mapping[str, Score]
    skipped: Mapping[str, str]
    """The checks that do not apply, each with the reason."""

    def to_json(self) -> dict[str, Any]:
        checks = {name: each.to_json() for name, each in self.checks.items()}
        return {**json_header(self.run), "checks": checks, "skipped": dict(self.skipped)}

    def to_frame(self) -> "DataFrame":
        from pandas import DataFrame, Index

        rows = [[getattr(each, column) for column in COLUMNS] for each in self.checks.values()]
        return DataFrame(rows, index=Index(list(self.checks), name="check"), columns=list(COLUMNS))


def compare_checks(run: Run, verdicts: VerdictGraph | None) -> Comparison:
    checks = {name: check.make(run) for name, check in CHECKS.items()}
    return Comparison(
        run,
        {name: score(run, verdicts, check) for name, check in checks.items() if not isinstance(check, str)},
        {name: reason for name, reason in checks.items() if isinstance(reason, str)},
    )
