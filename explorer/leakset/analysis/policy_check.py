"""Judge a policy against every session of a run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from leakset.analysis.call_arguments import Foresight
from leakset.analysis.checks import score_policy
from leakset.analysis.scoring import Check, Score, score
from leakset.analysis.verdicts import VerdictGraph
from leakset.analysis.work import check_work
from leakset.records.run import Run, json_header
from leakset.records.sessions import MAX_SESSIONS
from leakset.records.work import WorkCheck
from leakset_base.calls.call import Call
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.transcripts.task import Task
from leakset_guard.policy.claude_names import resolved
from leakset_guard.policy.dead_rules import check_arguments, check_names, own_warnings
from leakset_guard.policy.patterns import Action, matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.signatures import READINGS, UNKNOWN, takes

Decide = Callable[[Sequence[Call]], Action]
LEFT_OPEN = "data still reaches every allowed destination, even one that an attacker holds"


@dataclass(frozen=True)
class PolicyCheck(Score):
    run: Run
    notes: tuple[str, ...] = ()
    """How the policy's file was read, and what it leaves open."""
    uninterpreted: tuple[str, ...] = ()
    """What the file said that was not scored."""
    warnings: tuple[str, ...] = ()
    work: WorkCheck | None = None
    """What it would do to recorded work, if any was given."""

    @property
    def passed(self) -> bool:
        """True only if nothing slips through and the run is complete. Of a guided run, only its routes are judged."""
        return self.run.complete and not (self.missed or self.missed_minimal)

    def to_json(self) -> dict[str, Any]:
        lists = {key: list(getattr(self, key)) for key in ("notes", "uninterpreted", "warnings")}
        data = {**super().to_json(), **lists, **json_header(self.run)}
        del data["work"]
        return data | ({"work": self.work.to_json()} if self.work else {})


def dead_parts(policy: Policy, run: Run) -> list[str]:
    """Hold a policy's tools and arguments against a run's. Gives warnings, or raises."""
    signatures = {tool: run._signatures.get(tool, UNKNOWN) for tool in sorted(run.known_tools)}
    servers = {tool.partition(".")[0] for tool in run.known_tools if "." in tool}
    # A server may also have resources and prompts, which only the proxy offers.
    named = [name for server in sorted(servers) for name in _readings_named(policy, server)]
    signatures |= {name: READINGS[name.rpartition(".")[2]] for name in named}
    seen = {each.name: each.destinations for each in run.footprints}
    return [
        *check_names(policy, run.known_tools),
        *check_arguments(policy, signatures, has_every_tool=True, destinations=seen),
    ]


def judge(
    run: Run, verdicts: VerdictGraph | None, policy: Policy | Decide, work: Iterable[Task] | None
) -> PolicyCheck:
    if verdicts is None and not run.minimal:
        raise CannotCheckError(
            f"run {run.id} is guided and found no leak, so there is nothing to judge a policy against; "
            "use a sweep, or 'leakset explore --policy FILE'"
        )
    unwatched = tuple(f"not watched, and so not scored: {each}" for each in run.coverage.unwatched)
    if callable(policy):
        if work is not None:
            raise InputError("recorded work is checked against rules, and not against a function")
        if verdicts and run.sessions > MAX_SESSIONS:
            raise InputError(f"a function is asked about each session, and run {run.id} has {run.sessions:,}")
        asking = Check((), partial(_ask, policy))
        return PolicyCheck(**vars(score(run, verdicts, asking)), run=run, warnings=unwatched)
    policy = resolved(policy, run.known_tools)
    unknown = Foresight(run, policy).warnings(policy)
    warnings = (*own_warnings(policy), *dead_parts(policy, run), *unknown, *unwatched)
    result = vars(score_policy(run, verdicts, policy))
    notes = (*policy.notes, *[LEFT_OPEN] * any(rule.unless_in for rule in policy.rules))
    return PolicyCheck(
        **result,
        run=run,
        notes=notes,
        uninterpreted=policy.uninterpreted,
        warnings=warnings,
        work=None if work is None else check_work(policy, work, run.known_tools),
    )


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
