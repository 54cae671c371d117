"""Put the rules for each world together with those for a client's own tools, and score them as one policy."""

from collections.abc import Sequence
from dataclasses import replace

from leakset.analysis.checks import score_policy
from leakset.analysis.scoring import total_of
from leakset.analysis.suggest import Suggestion
from leakset.analysis.verdicts import VerdictGraph
from leakset.analysis.whole_agent.grounds import Grounds
from leakset.analysis.whole_agent.hosts import FetchedHosts
from leakset.analysis.whole_agent.rules import AgentRules, Explained, Searched
from leakset.analysis.whole_agent.servers import SearchedTools
from leakset.analysis.work import check_work
from leakset_base.transcripts.task import Task
from leakset_guard.policy.policy import Policy


def joined(
    grounds: Grounds,
    parts: Sequence[Suggestion],
    verdicts: Sequence[VerdictGraph | None],
    tasks: Sequence[Task] | None,
    max_length: int,
) -> Suggestion:
    """`parts` has a suggestion for each search, and `verdicts` are those of each run."""
    worlds = [
        Searched(SearchedTools([part.run, *part._proofs], graph), part.policy)
        for part, graph in zip(parts, verdicts, strict=False)
    ]
    is_alone = grounds.enforcer == "guard" and len(parts) == 1
    whole = parts[0] if is_alone else _together(grounds, parts, worlds, verdicts, tasks, max_length)
    uncovered = {tool: why for each in worlds for tool, why in each.tools.uncovered(whole.policy).items()}
    return replace(whole, enforcer=grounds.enforcer, runs=grounds.runs, uncovered=uncovered)


def _together(
    grounds: Grounds,
    parts: Sequence[Suggestion],
    worlds: Sequence[Searched],
    verdicts: Sequence[VerdictGraph | None],
    tasks: Sequence[Task] | None,
    max_length: int,
) -> Suggestion:
    own = dict(each for part in parts for each in _explained(part))
    failed = {task for part in parts for task in part._held_out_failures}
    rules, comments, starter, hosts = tuple(own), tuple(own.values()), "", dict[str, str]()
    if grounds.enforcer != "guard":
        agent = AgentRules(grounds, worlds)
        if tasks is not None:
            fetched = FetchedHosts(agent.policy, tasks, grounds.runs)
            hosts = fetched.entries()
            failed |= fetched.held_out_failures()
        starter, rules = agent.starter_text(list(hosts)), (*agent.policy(list(hosts)).rules, *rules)
        comments = (*(lines for _, lines in agent.further(list(hosts))), *comments)
    policy, work = Policy(rules), None
    if tasks is not None:
        work = grounds.without_built_ins(check_work(policy, tasks, grounds.tools))
        failed |= {each.task for each in work.interrupted}
        work = replace(work, held_out_passed=work.tasks - len(failed))
    scores = [score_policy(run, graph, policy) for run, graph in zip(grounds.runs, verdicts, strict=True)]
    total = total_of(scores)
    whole = Suggestion(
        run=grounds.runs[0],
        policy=policy,
        max_length=max_length,
        false_alarms=total.false_alarms,
        missed=total.missed,
        optimal=False,
        remove_tools=tuple(sorted({tool for part in parts for tool in part.remove_tools})),
        remove_tools_optimal=len(parts) == 1 and parts[0].remove_tools_optimal,
        work=work,
        missed_minimal=total.missed_minimal,
        trusted_hosts=hosts,
        _proofs=tuple(proof for part in parts for proof in part._proofs),
        _reasons=comments,
        _starter=starter,
        _parts=tuple(parts),
        _scores=tuple(scores),
    )
    # The further rules can only add to a price, so where they add nothing it is still the least.
    return replace(whole, optimal=len(parts) == 1 and parts[0].optimal and _price(whole) == _price(parts[0]))


def _explained(part: Suggestion) -> list[Explained]:
    usual = (f"Stops leaks that run {part.run.id} found.",)
    return list(zip(part.policy.rules, part._reasons or [usual] * len(part.policy.rules), strict=True))


def _price(suggestion: Suggestion) -> int | None:
    return len(suggestion.work.interrupted) if suggestion.work else suggestion.false_alarms
