"""Score the usual checks and policies against a run, and suggest a policy."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.analysis.checks import Comparison, compare_checks
from leakset.analysis.fitting.fitted_policy import fit_policy
from leakset.analysis.policy_check import Decide, PolicyCheck, judge
from leakset.analysis.suggest import Suggestion, cheapest_policy
from leakset.analysis.work import with_known_names
from leakset.commands.runs import load_verdicts
from leakset.records.run import Run
from leakset.reports.analyses import policy_text
from leakset.store.work import read_work
from leakset_base.documents.saving import check_output, seal, write_output
from leakset_base.errors import InputError
from leakset_base.transcripts.task import Task
from leakset_guard.policy.files import OTHER_FORMATS, as_policy
from leakset_guard.policy.policy import Policy

_SUGGEST = "leakset policy suggest"
Work = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def compare(run: Run) -> Comparison:
    """Score single-tool approval, pairwise approval and taint tracking against a run."""
    return compare_checks(run, load_verdicts(run))


def check_policy(
    run: Run, policy: Policy | str | os.PathLike[str] | Decide, *, work: Work | None = None
) -> PolicyCheck:
    """Score a policy, the policy in a file, or a function. `work` is one or more files or folders of recorded work.

    A function is given a session's calls so far, of which the last is the one to decide, and
    returns "allow", "ask" or "deny".
    """
    warnings: list[str] = []
    rules = policy if callable(policy) else as_policy(policy)
    result = judge(run, load_verdicts(run), rules, None if work is None else _tasks(work, run, warnings))
    return replace(result, warnings=(*result.warnings, *warnings))


def suggest_policy(
    run: Run,
    *,
    max_length: int = 3,
    seconds: float = 60,
    work: Work | None = None,
    until_closed: bool = False,
    explore_seconds: float = 120,
    isolation: bool = True,
    progress: Callable[[Run], None] | None = None,
) -> Suggestion:
    """The rules that stop every leak with the fewest false alarms, or with `work` the fewest tasks interrupted.

    With `until_closed`, it explores the run's world under them and suggests again, until no route is
    found. `progress` is given each of those runs.
    """
    if max_length < 1:
        raise InputError(f"a rule has at least one tool, so --max-length cannot be {max_length}")
    if not seconds > 0:
        raise InputError(f"the solver needs a positive number of seconds, not {seconds}")
    verdicts, warnings = load_verdicts(run), list[str]()
    tasks = None if work is None else _tasks(work, run, warnings)
    if tasks and until_closed:
        tasks = list(tasks)  # a later run may show that more of the arguments matter

    def suggest(runs: list[Run]) -> Suggestion:
        fitted = None if tasks is None else fit_policy(runs, tasks, max_length, seconds)
        return replace(cheapest_policy(runs, verdicts, max_length, seconds, fitted), warnings=tuple(warnings))

    if not until_closed:
        return suggest([run])
    from leakset.commands.until_closed import close

    return close(run, suggest, explore_seconds, isolation, progress)


def doubts_of_empty(suggestion: Suggestion) -> tuple[str, ...]:
    """Why a suggestion with no rules is no policy: its runs found no leak, and the last is inconclusive."""
    runs = [suggestion.run, *suggestion._proofs]
    return () if any(each.minimal for each in runs) else runs[-1].problems


def _tasks(work: Work, run: Run, warnings: list[str]) -> Iterable[Task]:
    return with_known_names(read_tasks(work, warnings.append), run.known_tools)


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
    body = policy_text(suggestion)
    write_output(out, f"# {seal(_SUGGEST, body)}\n{body}", _SUGGEST)
