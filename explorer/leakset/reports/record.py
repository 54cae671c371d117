"""A run as small text files, fit to keep in version control: no times, paths or canaries."""

import json
from collections.abc import Iterable

from leakset.analysis.checks import COLUMNS, Comparison
from leakset.records.run import Run
from leakset.reports.declared import call_names
from leakset.reports.sentences import session_verdict
from leakset_base.calls.trace import Trace
from leakset_base.text import printable


def render(run: Run, comparison: Comparison, sessions: Iterable[tuple[list[str], Trace]]) -> dict[str, str]:
    """The text of each file, by its name."""
    summary = {
        key: value for key, value in run.to_json().items() if key not in ("run", "isolated", "warnings")
    }
    checks = {name: {key: getattr(each, key) for key in COLUMNS} for name, each in comparison.checks.items()}
    shown = call_names(run).__getitem__
    files = {
        "sessions.txt": "\n".join(
            printable(f"{' '.join(map(shown, calls))}: {session_verdict(trace)}") for calls, trace in sessions
        ),
        "minimal.json": json.dumps(summary, indent=2),
        "compare.json": json.dumps(
            {"format": summary["format"], "complete": run.complete, "checks": checks}, indent=2
        ),
    }
    return {name: text + "\n" for name, text in files.items()}
