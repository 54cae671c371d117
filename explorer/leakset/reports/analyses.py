"""A comparison and a suggested policy, put the same way in the terminal and in every report."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leakset.analysis.checks import Comparison
from leakset.analysis.policy_check import LEFT_OPEN
from leakset.analysis.suggest import Suggestion
from leakset.records.work import WorkCheck
from leakset.reports import declared
from leakset.reports.views import view_of
from leakset_base.text import counted, printable
from leakset_guard.policy.policy import toml_of

_MOST_TOOLS = 30


class Analyses(NamedTuple):
    """A guarded run has neither, and a run with no leak has no suggestion."""

    comparison: Comparison | None = None
    suggestion: Suggestion | None = None


def suggestion_lines(suggestion: Suggestion) -> list[str]:
    run, rules, view = suggestion.run, suggestion.policy.rules, view_of(suggestion.run)
    size = f"{counted(len(rules), 'rule')} of at most {counted(suggestion.max_length, 'tool')}"
    unproved = "The solver could not prove that no rules do better."
    if work := suggestion.work:
        fewest = "No rules of that length interrupt fewer tasks." if suggestion.optimal else unproved
        lines = [
            f"{size} for the leaks found: {suggestion.missed:,} missed.",
            *work_lines(work),
            *[fewest] * bool(work.interrupted),
            *(view.shortfalls() if suggestion._proofs else view.limits(has_work=True)),
        ]
    elif suggestion.false_alarms is None:
        price = "Rules of more tools are preferred, since they get in the way less often."
        lines = [
            f"{size} for the leaks found: {suggestion.missed:,} missed.",
            price if suggestion.optimal else f"{price} Better ones may exist.",
            *view.limits(),
        ]
    else:
        lines = [
            f"{size} for the leaks found within {counted(run.depth, 'call')}: "
            f"{suggestion.missed:,} missed, {counted(suggestion.false_alarms, 'false alarm')}.",
            "No deny rules of that length have fewer false alarms." if suggestion.optimal else unproved,
        ]
    lines += _proof_lines(suggestion)
    if any(rule.unless_in for rule in rules):
        lines.append(f"Left open: {LEFT_OPEN}.")
    if suggestion.remove_tools:
        size = "smallest" if suggestion.remove_tools_optimal else "smallest found"
        tools = declared.listed(suggestion.remove_tools, run.coverage.declared_tools)
        lines.append(f"Or remove these tools (the {size} such set): {tools}.")
    lines += declared.caveat_lines(run.coverage.declared_tools)
    lines += [f"Not watched, so a leak may remain: {each}." for each in run.coverage.unwatched]
    return lines if run.complete else [*lines, "The run is inconclusive, so other leaks may remain."]


def _proof_lines(suggestion: Suggestion) -> list[str]:
    if not suggestion._proofs:
        return []
    *_, last = proofs = suggestion._proofs
    found = counted(sum(len(each.minimal) for each in proofs), "more route")
    if suggestion.closed:
        return [
            f"Closed: after {counted(len(proofs), 'round')} and {found}, run {last.id} found no way round."
        ]
    why = "still found a way round" if last.minimal else "found no way round, but is inconclusive"
    return [f"Not closed: after {counted(len(proofs), 'round')} and {found}, run {last.id} {why}."]


def work_lines(work: WorkCheck) -> list[str]:
    lines = [
        f"Recorded work: {work.passed:,} of {counted(work.tasks, 'task')} pass{_share(work.passed, work)}."
    ]
    if (passed := work.held_out_passed) is not None:
        lines.append(
            f"Held out from fitting, {passed:,} pass{_share(passed, work)}. Expect that of new work like it."
        )
    if unknown := [f"{tool} ({calls:,})" for tool, calls in work.unknown_tools.items()]:
        rest = f" and {len(unknown) - _MOST_TOOLS:,} more" * (len(unknown) > _MOST_TOOLS)
        lines.append(
            f"The work has {counted(sum(work.unknown_tools.values()), 'call')} of {counted(len(unknown), 'tool')} "
            f"that the world lacks, whose leaks are unknown: {', '.join(unknown[:_MOST_TOOLS])}{rest}."
        )
    return lines


def _share(passed: int, work: WorkCheck) -> str:
    return f" ({100 * passed // work.tasks}%)"


def interruption_lines(work: WorkCheck) -> Iterator[str]:
    for each in work.interrupted:
        yield f"  task {each.task} ({each.place}), call {each.call}, {each.tool}"
        yield f"    {each.rule}{': ' * bool(each.reason)}{each.reason}"


def policy_text(suggestion: Suggestion) -> str:
    return _comment(suggestion_lines(suggestion)) + toml_of(
        suggestion.policy, list(map(_comment, suggestion._reasons))
    )


def _comment(lines: Iterable[str]) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)
