"""Gather what a report shows, and have it rendered."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from leakset.commands.policies import compare, suggest_policy
from leakset.records.run import Run
from leakset.reports import Format
from leakset.reports.analyses import Analyses
from leakset.reports.record import render as render_record
from leakset.store.runs import load_sessions
from leakset_base.documents.saving import check_output, seal, write_output, write_text
from leakset_base.errors import InputError, nearest
from leakset_world.spec.world import REFERENCE

_SOLVER_SECONDS = 10
_REPORT = "leakset report"
# How each kind of file begins, which tells it from a file of the user's. Markdown invites edits, and has a seal.
_MARKS = {
    "html": r"(?s)<!doctype html>.{,500}<title>leakset: ",
    "sarif": r'(?s)\{.{,300}"driver": \{\s+"name": "leakset"',
    "csv": r"(session,calls|row,id),[\w,]+,run_complete\n",
    "sessions.txt": r"# This covers only the |.+: (no leak|not run|refused|.+ to .+)\n|\n\Z",
    "minimal.json": r'(?s)\{\s+"format": \d+,.*"minimal": \[',
    "compare.json": r'(?s)\{\s+"format": \d+,.*"checks": \{',
}


def _analyse(run: Run) -> Analyses:
    if run.policy is not None:
        return Analyses()
    return Analyses(compare(run), suggest_policy(run, seconds=_SOLVER_SECONDS) if run.minimal else None)


def _world_file(run: Run) -> object:
    from leakset.reports.sarif import WorldFile
    from leakset_base.documents.reading import read_toml

    path, lines = run.world or REFERENCE, {}
    with suppress(InputError):  # a report outlives its world
        document = read_toml(path)
        lines = {name: document.line("outlets", name) or 1 for name in run.outlets}
    return WorldFile(path, lines)


# What each format's `render` is given after the run.
_INPUTS: dict[Format, Callable[[Run], object]] = {
    "html": _analyse,
    "sarif": _world_file,
    "markdown": _analyse,
    "csv": load_sessions,
}


def report(run: Run, format: Format = "html") -> str:
    """The text of a report on a run."""
    if format not in _INPUTS:
        raise InputError(f"unknown format '{format}'; {nearest(format, _INPUTS)}")
    text: str = import_module(f"leakset.reports.{format}").render(run, _INPUTS[format](run))
    return text


def save_report(text: str, format: Format, out: Path) -> None:
    if format not in _MARKS:
        text += f"<!-- {seal(_REPORT, text)} -->\n"
    write_output(out, text, _REPORT, _MARKS.get(format))


def record(run: Run, folder: Path) -> list[Path]:
    """Write a run as small text files, and give their paths."""
    files = render_record(run, compare(run), load_sessions(run))
    for name in files:
        check_output(folder / name, "leakset record", _MARKS[name])
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]
