"""A run as small text files, fit to keep in version control: no times, paths or canaries."""

import json
from collections.abc import Iterable

from leakset.analysis.checks import COLUMNS, Comparison
from leakset.records.run import Run
from leakset.reports.declared import call_names, route_of
from leakset.reports.sentences import session_verdict
from leakset.reports.views import view_of
from leakset_base.calls.trace import Trace
from leakset_base.text import printable


def render(run: Run, comparison: Comparison, sessions: Iterable[tuple[list[str], Trace]]) -> dict[str, str]:
    """The text of each file, by its name."""
    summary, unsteady = run.to_json(), ["run", "isolated", "warnings"]
    checks = {name: {key: getattr(each, key) for key in COLUMNS} for name, each in comparison.checks.items()}
    shown = call_names(run).__getitem__
    lines = [f"{' '.join(map(shown, calls))}: {session_verdict(trace)}" for calls, trace in sessions]
    if run.method.keeps == "nothing":
        lines = [f"# {each}" for each in view_of(run).limits()]
        lines += [f"{route_of(each)}: {each.secret} to {each.outlet}" for each in run.minimal]
        # The search's own counts change with the machine's speed, and a tool's errors and files may hold canaries.
        unsteady += ["sessions", "leaking", "calls_executed"]
        summary["tools"] = [{"name": each.name, "exercised": each.exercised} for each in run.footprints]
    summary = {key: value for key, value in summary.items() if key not in unsteady}
    files = {
        "sessions.txt": "\n".join(map(printable, lines)),
        "minimal.json": json.dumps(summary, indent=2),
        "compare.json": json.dumps(
            {"format": summary["format"], "complete": run.complete, **run.method.marks(), "checks": checks},
            indent=2,
        ),
    }
    return {name: text + "\n" for name, text in files.items()}
