"""Score the usual checks and policies against a run, and suggest a policy."""

import os
from pathlib import Path

from leakset.analysis.checks import Comparison, compare_checks
from leakset.analysis.policy_check import Decide, PolicyCheck, judge
from leakset.analysis.suggest import Suggestion, cheapest_policy
from leakset.commands.runs import load_verdicts
from leakset.records.run import Run
from leakset.reports.analyses import policy_text
from leakset_base.documents.saving import write_text
from leakset_base.errors import InputError
from leakset_guard.policy.files import OTHER_FORMATS, as_policy
from leakset_guard.policy.policy import Policy


def compare(run: Run) -> Comparison:
    """Score single-tool approval, pairwise approval and taint tracking against a run."""
    return compare_checks(run, load_verdicts(run))


def check_policy(run: Run, policy: Policy | str | os.PathLike[str] | Decide) -> PolicyCheck:
    """Score a policy, the policy in a file, or a function.

    A function is given a session's calls so far, of which the last is the one to decide, and
    returns "allow", "ask" or "deny".
    """
    return judge(run, load_verdicts(run), policy if callable(policy) else as_policy(policy), None)


def suggest_policy(run: Run, *, max_length: int = 3, seconds: float = 60) -> Suggestion:
    """The deny rules that stop every leak with the fewest false alarms, and then the fewest rules."""
    if max_length < 1:
        raise InputError(f"a rule has at least one tool, so --max-length cannot be {max_length}")
    if not seconds > 0:
        raise InputError(f"the solver needs a positive number of seconds, not {seconds}")
    return cheapest_policy(run, load_verdicts(run), max_length, seconds)


def check_policy_file_name(out: Path) -> None:
    if out.suffix.lower() in OTHER_FORMATS:
        raise InputError(
            f"{out}: a policy is written as TOML, and would not be read as that; end it in .toml"
        )


def save_policy(suggestion: Suggestion, out: Path) -> None:
    if not suggestion.policy.rules and out.is_file() and b"rules]" in out.read_bytes():
        raise InputError(
            f"{out}: is not replaced by a policy with no rules; run {suggestion.run.id} found no leak"
        )
    write_text(out, policy_text(suggestion))
