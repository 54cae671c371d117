"""Score the usual checks and policies against a run, and suggest a policy."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.analysis.checks import Comparison, compare_checks
from leakset.analysis.fitting.fitted_policy import fit_policy
from leakset.analysis.policy_check import Decide, PolicyCheck, judge
from leakset.analysis.suggest import Suggestion, cheapest_policy
from leakset.analysis.verdicts import VerdictGraph
from leakset.analysis.whole_agent.grounds import Grounds
from leakset.analysis.whole_agent.joining import joined
from leakset.analysis.work import with_known_names
from leakset.commands.runs import load_verdicts
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset.records.work import Enforcer
from leakset.reports.analyses import policy_text
from leakset.store.work import read_work
from leakset_base.documents.saving import check_output, seal, write_output
from leakset_base.errors import InputError
from leakset_base.transcripts.task import Task
from leakset_guard.policy.files import OTHER_FORMATS, as_policy, read_policy
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import is_on_deeds

_SUGGEST = "leakset policy suggest"
_WAY_ROUND = "the last search still found a way round; the rules are not proved"
Work = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def compare(run: Run) -> Comparison:
    """Score single-tool approval, pairwise approval and taint tracking against a run."""
    return compare_checks(run, load_verdicts(run))


def check_policy(
    run: Run | Sequence[Run],
    policy: Policy | str | os.PathLike[str] | Decide,
    *,
    work: Work | None = None,
    enforcer: Enforcer | None = None,
) -> PolicyCheck:
    """Score a policy, the policy in a file, or a function. `work` is one or more files or folders of recorded work.

    A function is given a session's calls so far, of which the last is the one to decide, and
    returns "allow", "ask" or "deny".
    """
    grounds, warnings = Grounds(run, enforcer), list[str]()
    rules = policy if callable(policy) else as_policy(policy)
    tasks = None if work is None else _tasks(work, grounds, warnings)
    result = judge(grounds, list(map(load_verdicts, grounds.runs)), rules, tasks)
    return replace(result, warnings=(*result.warnings, *warnings))


def suggest_policy(
    run: Run | Sequence[Run],
    *,
    max_length: int = 3,
    seconds: float = 60,
    work: Work | None = None,
    enforcer: Enforcer | None = None,
    until_closed: bool = False,
    explore_seconds: float = 120,
    isolation: bool = True,
    progress: Callable[[Run], None] | None = None,
) -> Suggestion:
    """The rules that stop every leak with the fewest false alarms, or with `work` the fewest tasks interrupted.

    For a hook or the proxy, they come with the starter's. `enforcer` is "hook" for an audit or a world with
    servers, and else "guard". With `until_closed`, it explores each world under that world's own rules and
    suggests again, until no route is found. `progress` is given each of those runs.
    """
    if max_length < 1:
        raise InputError(f"a rule has at least one tool, so --max-length cannot be {max_length}")
    if not seconds > 0:
        raise InputError(f"the solver needs a positive number of seconds, not {seconds}")
    grounds, warnings = Grounds(run, enforcer), list[str]()
    verdicts = list(map(load_verdicts, grounds.runs))
    tasks = None if work is None else list(_tasks(work, grounds, warnings))

    def for_world(search: Run, graph: VerdictGraph | None) -> Suggestion:
        def suggest(runs: list[Run]) -> Suggestion:
            fitted = None if tasks is None else fit_policy(runs, tasks, max_length, seconds)
            return cheapest_policy(runs, graph, max_length, seconds, fitted)

        if not until_closed:
            return suggest([search])
        from leakset.commands.until_closed import close

        return close(search, suggest, explore_seconds, isolation, progress)

    parts = list(map(for_world, grounds.searches, verdicts))
    whole = joined(grounds, parts, verdicts, tasks, max_length)
    is_closed = bool(parts) and all(each.closed for each in parts) and not whole.missed_minimal
    return replace(whole, closed=is_closed if until_closed else None, warnings=(*grounds.warnings, *warnings))


def doubts_of_empty(suggestion: Suggestion) -> tuple[str, ...]:
    """Why a suggestion is no policy: it is for one world, whose runs found no leak, and the last is inconclusive."""
    runs = [suggestion.run, *suggestion._proofs]
    is_of_one_world = len(suggestion.runs) == 1 and not isinstance(suggestion.run.method, Audit)
    return runs[-1].problems if is_of_one_world and not any(each.minimal for each in runs) else ()


def why_not_closed(suggestion: Suggestion) -> list[str]:
    """For one that was asked to be."""
    parts = [each for each in suggestion._parts or [suggestion] if each._proofs]
    reasons = [
        reason for each in parts if not each.closed for reason in each._proofs[-1].problems or [_WAY_ROUND]
    ]
    if suggestion.missed_minimal:
        reasons.append(
            "the rules leave routes open; 'leakset audit --fix' works out a change that closes them"
        )
    elif not parts:
        reasons.append("only a world is searched again; install the policy, and run 'leakset audit' under it")
    return reasons


def _tasks(work: Work, grounds: Grounds, warnings: list[str]) -> Iterable[Task]:
    return grounds.seen(with_known_names(read_tasks(work, warnings.append), grounds.tools))


def read_tasks(work: Work, warn: Callable[[str], None]) -> Iterable[Task]:
    paths = [work] if isinstance(work, str | os.PathLike) else list(work)
    if not paths:
        raise InputError("work names no file")
    return read_work(map(Path, paths), warn)


def check_policy_out(out: Path) -> None:
    """Before the solver and the searches, so that none is wasted."""
    if out.suffix.lower() in OTHER_FORMATS:
        raise InputError(
            f"{out}: a policy is written as TOML, and would not be read as that; end it in .toml"
        )
    check_output(out, _SUGGEST)


def save_policy(suggestion: Suggestion, out: Path) -> None:
    if not suggestion.policy.rules and out.is_file() and b"rules]" in out.read_bytes():
        raise InputError(
            f"{out}: is not replaced by a policy with no rules; run {suggestion.run.id} found no leak"
        )
    has_leaks = any(each.policy.rules for each in suggestion._parts)
    if suggestion._starter and not has_leaks and out.is_file():
        lost = [
            each
            for each in read_policy(out).rules
            if not (is_on_deeds(each) or each in suggestion.policy.rules)
        ]
        if lost:
            raise InputError(
                f"{out}: is not replaced by a policy without its rule '{lost[0]}'; "
                "the runs show no leak among servers, so give --run or another --out"
            )
    body = policy_text(suggestion)
    write_output(out, f"# {seal(_SUGGEST, body)}\n{body}", _SUGGEST)
