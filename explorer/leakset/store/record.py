"""A run as small text files, fit to keep in version control: no times, paths or canaries."""

import json
from pathlib import Path

from leakset.analysis.compare import COLUMNS, compare
from leakset.run import Run
from leakset.store.runs import load_ledger
from leakset_world.saving import write_text
from leakset_world.trace import leaks_of


def write_record(run: Run, folder: Path) -> list[Path]:
    ledger = load_ledger(run)
    verdicts = [
        ", ".join(f"{secret} to {outlet}" for secret, outlet in sorted(leaks_of(trace))) or "no leak"
        for trace in ledger.traces
    ]
    verdicts[0] = "not run"
    summary = {
        key: value for key, value in run.to_json().items() if key not in ("run", "isolated", "warnings")
    }
    checks = {
        name: {key: getattr(each, key) for key in COLUMNS} for name, each in compare(run).checks.items()
    }
    files = {
        "sessions.txt": "\n".join(
            f"{' '.join(run.calls[index].name for index in session)}: {verdicts[place]}"
            for session, place in ledger.places()
        ),
        "minimal.json": json.dumps(summary, indent=2),
        "compare.json": json.dumps(
            {"format": summary["format"], "complete": run.complete, "checks": checks}, indent=2
        ),
    }
    for name, text in files.items():
        write_text(folder / name, text + "\n")
    return [folder / name for name in files]
