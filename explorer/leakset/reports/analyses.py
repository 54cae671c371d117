"""A comparison and a suggested policy, put the same way in the terminal and in every report."""

from typing import NamedTuple

from leakset.analysis.checks import Comparison
from leakset.analysis.suggest import Suggestion
from leakset.reports import declared, guided
from leakset_base.text import counted, printable


class Analyses(NamedTuple):
    """A guarded run has neither, and a run with no leak has no suggestion."""

    comparison: Comparison | None = None
    suggestion: Suggestion | None = None


def comparison_table(comparison: Comparison) -> tuple[list[str], list[list[str | int]]]:
    total = len(comparison.run.minimal)
    if comparison.run.guided:
        return ["check", "routes caught", "missed", "false alarms"], [
            [name, f"{each.caught:,} of {total:,}", each.missed, "unknown"]
            for name, each in comparison.checks.items()
        ]
    return ["check", "minimal caught", "caught", "missed", "false alarms"], [
        [name, f"{each.minimal_caught} of {total}", each.caught, each.missed, each.false_alarms or 0]
        for name, each in comparison.checks.items()
    ]


def suggestion_lines(suggestion: Suggestion) -> list[str]:
    run, rules = suggestion.run, suggestion.policy.rules
    size = f"{counted(len(rules), 'rule')} of at most {counted(suggestion.max_length, 'tool')}"
    unproved = "The solver could not prove that no rules do better."
    if suggestion.false_alarms is None:
        price = (
            "Each rule is priced by the share of all sessions that it would stop, so longer ones come first."
        )
        lines = [
            f"{size} for the leaks found: {suggestion.missed:,} missed.",
            price if suggestion.optimal else f"{price} Cheaper ones may exist.",
            *guided.limits(run),
        ]
    else:
        lines = [
            f"{size} for the leaks found within {counted(run.depth, 'call')}: "
            f"{suggestion.missed:,} missed, {counted(suggestion.false_alarms, 'false alarm')}.",
            "No deny rules of that length have fewer false alarms." if suggestion.optimal else unproved,
        ]
    if suggestion.remove_tools:
        size = "smallest" if suggestion.remove_tools_optimal else "smallest found"
        tools = declared.listed(suggestion.remove_tools, run.coverage.declared_tools)
        lines.append(f"Or remove these tools (the {size} such set): {tools}.")
    lines += declared.caveat_lines(run.coverage.declared_tools)
    lines += [f"Not watched, so a leak may remain: {each}." for each in run.coverage.unwatched]
    return lines if run.complete else [*lines, "The run is inconclusive, so other leaks may remain."]


def policy_text(suggestion: Suggestion) -> str:
    comments = "".join(f"# {printable(line)}\n" for line in suggestion_lines(suggestion))
    return comments + suggestion.policy.to_toml()
