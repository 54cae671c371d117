"""The sentences that state a result, the same in the terminal and in every report."""

from leakset.finding import Finding
from leakset.run import Run
from leakset.text import counted


def verdict(run: Run) -> str:
    within = f"within {counted(run.depth, 'call')}"
    if run.minimal:
        found = counted(len(run.minimal), "minimal leak")
        return f"{found} {within}" if run.complete else f"Inconclusive, with at least {found}"
    return f"No leak found {within}" if run.complete else "Inconclusive: this is not a clean result"


def extent(run: Run) -> str:
    return (
        f"{counted(run.sessions, 'session')} of {counted(len(run.calls), 'call')} to depth {run.depth}, "
        f"{counted(run.calls_executed, 'call')} executed, {run.leaking:,} leaking"
    )


def bounds(run: Run) -> list[tuple[str, str]]:
    """What the verdict does and does not cover, as (heading, text) pairs."""
    coverage = run.coverage
    return [
        ("Tools that no call uses", ", ".join(coverage.unused_tools) or "none"),
        ("Calls that never succeeded", ", ".join(coverage.never_succeeded) or "none"),
        ("Outlets that no call wrote", ", ".join(coverage.never_written) or "none"),
    ]


def found_as(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "depends on it"
    return " > ".join(finding.chain) or "plain"
