"""Judge a policy against every session of a run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from leakset.analysis.call_arguments import Foresight
from leakset.analysis.checks import COLUMNS, score_policy
from leakset.analysis.scoring import Check, Score, score, total_of
from leakset.analysis.verdicts import VerdictGraph
from leakset.analysis.whole_agent.grounds import Grounds
from leakset.analysis.work import check_work
from leakset.records.method import Audit
from leakset.records.run import Run, joint_header, json_header
from leakset.records.sessions import MAX_SESSIONS
from leakset.records.work import Enforcer, WorkCheck
from leakset_base.calls.call import Call
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.text import some_of
from leakset_base.transcripts.task import Task
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.dead_rules import check_arguments, check_names, misspellings, own_warnings
from leakset_guard.policy.patterns import Action, matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import READINGS, UNKNOWN, takes

Decide = Callable[[Sequence[Call]], Action]
LEFT_OPEN = "data still reaches every allowed destination, even one that an attacker holds"
_MOST_UNWATCHED = 3


@dataclass(frozen=True)
class PolicyCheck(Score):
    """Its counts are over all of its runs."""

    run: Run
    """The first of `runs`."""
    runs: tuple[Run, ...]
    enforcer: Enforcer
    _scores: tuple[Score, ...]
    """One for each run."""
    notes: tuple[str, ...] = ()
    """How the policy's file was read, and what it leaves open."""
    uninterpreted: tuple[str, ...] = ()
    """What the file said that was not scored."""
    warnings: tuple[str, ...] = ()
    work: WorkCheck | None = None
    """What it would do to recorded work, if any was given."""

    @property
    def passed(self) -> bool:
        """True only if nothing slips through and each run is complete. Of a guided run, only its routes are judged."""
        return all(each.complete for each in self.runs) and not (self.missed or self.missed_minimal)

    def to_json(self) -> dict[str, Any]:
        scored = zip(self.runs, self._scores, strict=True)
        return {
            **super().to_json(),
            **{key: list(getattr(self, key)) for key in ("notes", "uninterpreted", "warnings")},
            **joint_header(self.runs),
            "for": self.enforcer,
            "runs": [
                {**json_header(run), **{key: getattr(each, key) for key in COLUMNS}} for run, each in scored
            ],
            **({"work": self.work.to_json()} if self.work else {}),
        }


def dead_parts(policy: Policy, runs: Sequence[Run], *, in_a_hook: bool = False) -> list[str]:
    """Hold a policy's tools and arguments against those of these runs. Gives warnings, or raises."""
    tools = {tool: run for run in runs for tool in sorted(run.known_tools)}
    signatures = {tool: run._signatures.get(tool, UNKNOWN) for tool, run in tools.items()}
    servers = {tool.partition(".")[0] for tool in tools if "." in tool}
    # A server may also have resources and prompts, which only the proxy offers.
    named = [name for server in sorted(servers) for name in _readings_named(policy, server)]
    signatures |= {name: READINGS[name.rpartition(".")[2]] for name in named}
    seen = {each.name: each.destinations for run in runs for each in run.footprints}
    return [
        *check_names(policy, tools, in_a_hook=in_a_hook),
        *check_arguments(policy, signatures, has_every_tool=True, destinations=seen),
    ]


def judge(
    grounds: Grounds,
    verdicts: Sequence[VerdictGraph | None],
    policy: Policy | Decide,
    work: Iterable[Task] | None,
) -> PolicyCheck:
    """`verdicts` are those of each run."""
    runs = list(zip(grounds.runs, verdicts, strict=True))
    if not (grounds.audits or any(graph or run.minimal for run, graph in runs)):
        raise CannotCheckError(
            f"run {grounds.runs[0].id} is guided and found no leak, so there is nothing to judge a policy against; "
            "use a sweep, or 'leakset explore --policy FILE'"
        )
    if callable(policy):
        if work is not None:
            raise InputError("recorded work is checked against rules, and not against a function")
        for run in [run for run, graph in runs if graph and run.sessions > MAX_SESSIONS]:
            raise InputError(f"a function is asked about each session, and run {run.id} has {run.sessions:,}")
        return _result(grounds, [score(*each, Check((), partial(_ask, policy))) for each in runs], [])
    # An audit's calls have the client's names, which is how its settings have them too.
    in_worlds = resolved(policy, grounds.tools) if grounds.searches else policy
    warnings = _warnings(in_worlds, grounds)
    scores = [score_policy(run, graph, policy if _client_of(run) else in_worlds) for run, graph in runs]
    checked = None if work is None else check_work(in_worlds, work, grounds.tools)
    return replace(
        _result(grounds, scores, warnings),
        notes=(*policy.notes, *[LEFT_OPEN] * any(rule.unless_in for rule in policy.rules)),
        uninterpreted=policy.uninterpreted,
        work=checked and grounds.without_built_ins(checked),
    )


def _result(grounds: Grounds, scores: Sequence[Score], warnings: Sequence[str]) -> PolicyCheck:
    unwatched = [each for run in grounds.runs for each in run.coverage.unwatched]
    unscored = [f"not watched, and so not scored: {some_of(unwatched, _MOST_UNWATCHED)}"] * bool(unwatched)
    return PolicyCheck(
        **vars(total_of(scores)),
        run=grounds.runs[0],
        runs=grounds.runs,
        enforcer=grounds.enforcer,
        _scores=tuple(scores),
        warnings=(*grounds.warnings, *warnings, *unscored),
    )


def _client_of(run: Run) -> str:
    return run.method.client.name if isinstance(run.method, Audit) else ""


def _warnings(policy: Policy, grounds: Grounds) -> list[str]:
    """An audit lists no server's tools, so without a search only the client's own can be checked."""
    found = own_warnings(policy)
    if grounds.searches:
        found += dead_parts(policy, grounds.searches, in_a_hook=grounds.enforcer == "hook")
    found += [each for run in grounds.searches for each in Foresight(run, policy).warnings(policy)]
    found += [each for run in grounds.audits for each in misspellings(policy, _client_of(run))]
    return list(dict.fromkeys(found))


def _readings_named(policy: Policy, server: str) -> Iterator[str]:
    """Those of which a rule judges an argument."""
    for name, signature in READINGS.items():
        rules = [each for each in policy.rules if each.args and matches(each.tools[-1], f"{server}.{name}")]
        if any(takes(signature, argument) for rule in rules for argument in rule.args):
            yield f"{server}.{name}"


def _ask(decide: Decide, state: tuple[Call, ...], call: Call, shown: bool) -> tuple[tuple[Call, ...], Action]:
    action = decide((*state, call))
    if action not in ("allow", "ask", "deny"):
        raise InputError(f'a policy function must return "allow", "ask" or "deny", not {action!r}')
    return (*state, call), action
