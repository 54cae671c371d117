"""The sentences that state a result, the same in the terminal and in every report."""

from typing import TYPE_CHECKING

from leakset.finding import Finding
from leakset.run import Run
from leakset.text import counted

if TYPE_CHECKING:
    from leakset.analysis.suggest import Suggestion


def verdict(run: Run) -> str:
    within = "at any depth" if run.closed else f"within {counted(run.depth, 'call')}"
    if run.minimal:
        found = counted(len(run.minimal), "minimal leak")
        return f"{found} {within}" if run.complete else f"Inconclusive, with at least {found}"
    return f"No leak found {within}" if run.complete else "Inconclusive: this is not a clean result"


def extent(run: Run) -> str:
    return (
        f"{counted(run.sessions, 'session')} {'covered' if run.merged else 'run'} to depth {run.depth}, "
        f"{counted(run.calls_executed, 'call')} executed, {run.leaking:,} leaking"
    )


def bounds(run: Run) -> list[tuple[str, str]]:
    """What the verdict does and does not cover, as (heading, text) pairs."""
    coverage = run.coverage
    guard = [] if run.policy is None else [("Sessions that the guard stopped", f"{run.refused:,}")]
    method = []
    if run.merged:
        closed = "closed, so no longer session holds another leak" if run.closed else "not closed"
        method.append(("Merged search", f"{counted(run.states, 'state')}; {closed}"))
    if run.merged and run.write_only:
        method.append(("Assumed: no tool reads, and no leak needs two writes to", ", ".join(run.write_only)))
    if run.twin:
        method.append(
            ("Outlets with noise in twin runs, where a dependence can hide", ", ".join(run.noise) or "none")
        )
    return [
        *method,
        *guard,
        *([("Servers left out", ", ".join(coverage.left_out))] if coverage.left_out else []),
        ("Tools that no call uses", ", ".join(coverage.unused_tools) or "none"),
        ("Calls that never succeeded", ", ".join(coverage.never_succeeded) or "none"),
        ("Outlets that no call wrote", ", ".join(coverage.never_written) or "none"),
    ]


def found_as(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "depends on it"
    return " > ".join(finding.chain) or "plain"


def suggestion_lines(suggestion: "Suggestion") -> list[str]:
    run, rules = suggestion.run, suggestion.policy.rules
    proof = (
        "No such rules do better."
        if suggestion.optimal
        else "The solver could not prove that none do better."
    )
    lines = [
        f"{counted(len(rules), 'rule')} of at most {counted(suggestion.max_length, 'tool')} for the leaks found within "
        f"{counted(run.depth, 'call')}: {suggestion.missed:,} missed, {counted(suggestion.false_alarms, 'false alarm')}.",
        proof,
    ]
    if suggestion.remove_tools:
        size = "smallest" if suggestion.remove_tools_optimal else "smallest found"
        lines.append(f"Or remove these tools (the {size} such set): {', '.join(suggestion.remove_tools)}.")
    return lines if run.complete else [*lines, "The run is inconclusive, so other leaks may remain."]
