"""The commands that read a run."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import leakset
from leakset.cli.options import DEFAULT_DB, Db, Json, NoIsolation, RunId
from leakset.cli.output import emit, finish, say, say_json, say_table, warn
from leakset.reports import Format
from leakset_base.errors import InputError

_MOST_LINES = 25
"""Of a guided run's summary."""


def say_findings(
    run: "leakset.Run",
    findings: Sequence["leakset.Finding"],
    list_all: bool = False,
    most_lines: int = _MOST_LINES,
) -> None:
    from leakset.reports.declared import route_of
    from leakset.reports.sentences import finding_cells, severity_of
    from leakset.reports.views import view_of

    if view_of(run).is_grouped and not list_all:
        for line in view_of(run).listing(findings, most_lines):
            say(line)
    elif rows := [[each.id, severity_of(each), *finding_cells(each), route_of(each)] for each in findings]:
        say_table(["id", "severity", "secret", "outlet", "found as", "agent saw it", "calls"], rows)


def say_run(run: "leakset.Run", list_all: bool = False) -> None:
    """The findings, the worst route with what could set it off, what to type next, and what is not covered."""
    from leakset.reports.sentences import nearby
    from leakset.reports.views import view_of

    view = view_of(run)
    where = ("--db", nearby(run.db)) if run.db != DEFAULT_DB.resolve() else ()
    advice = view.worst_lines() if run.minimal else []
    advice += [] if list_all else view.next_steps(shlex.join([*where, "--run", str(run.id)]))
    has_news = run.baseline is not None and bool(run.new)
    lists_known = bool(run.minimal) and not (has_news and view.is_grouped and not list_all)
    start = [f"Run {run.id}: {view.extent()}.", "", f"{view.headline()}{':' if lists_known else '.'}"]
    end = [*(["", *advice] if advice else []), "", *view.terminal_bounds(list_all)]
    room = _MOST_LINES - len(start) - len(end) - has_news
    say(*start)
    if lists_known:
        say_findings(run, run.minimal, list_all, room)
    if has_news:
        say(*[""] * lists_known, "Not in the baseline:")
        say_findings(run, run.new, list_all, room)
    say(*end)


def minimal(
    list_all: Annotated[
        bool, typer.Option("--all", help="List each leak and each gap of a guided run, in full.")
    ] = False,
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """List a run's minimal leaks."""
    loaded = leakset.load_run(db, run)
    say_json(loaded.to_json()) if as_json else say_run(loaded, list_all)
    finish(loaded.problems)


def compare(db: Db = DEFAULT_DB, run: RunId = None, as_json: Json = False) -> None:
    """Show what pairwise approval and taint checks would have caught."""
    from leakset.reports.declared import caveat_lines
    from leakset.reports.views import view_of

    loaded = leakset.load_run(db, run)
    comparison = leakset.compare(loaded)
    if as_json:
        say_json(comparison.to_json())
    else:
        view = view_of(loaded)
        say(f"Run {loaded.id}: {view.scored()}.", "")
        say_table(*view.scores(comparison))
        for name, reason in comparison.skipped.items():
            say("", f"{name} was skipped: {reason}.")
        for line in caveat_lines(loaded.coverage.declared_tools):
            say("", line)
        if limits := view.limits():
            say("", *limits)
    finish(loaded.problems)


def replay(
    id: Annotated[str, typer.Argument(help="A finding's id, from 'leakset minimal'.")],
    no_isolation: NoIsolation = False,
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Run a finding again, in a new process with a new canary."""
    from leakset.reports.declared import marked
    from leakset.reports.sentences import found_as

    result = leakset.replay(leakset.load_run(db, run), id, isolation=not no_isolation)
    finding = result.finding
    warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    else:
        say(f"The secret {finding.secret} is now {finding.canary}.", "")
        for number, step in enumerate(result.steps, 1):
            tool = marked(step.tool, step.tool in finding.declared_tools)
            name = f"{step.call}: " * (step.call != step.tool)
            say(f"{number}. {name}{tool} {json.dumps(step.args, ensure_ascii=False)}")
            if step.result is not None:
                say(f"   {'returned' if step.ok else 'failed'}: {step.result}")
            if step.wrote:
                say(f"   changed: {', '.join(step.wrote)}")
        if result.reproduced:
            say("", f"Reproduced: {finding.secret} reached {finding.outlet} ({found_as(finding)}).")
            say(f"   in {finding.place}:", *(f"   | {line}" for line in finding.evidence.splitlines()))
        else:
            say("", f"Not reproduced: {finding.secret} did not reach {finding.outlet}.")
    finish(result.run.problems, not result.reproduced)


def record(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("results"),
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Write a run as small text files, to keep in version control."""
    from leakset.commands import reports
    from leakset.records.run import json_header

    loaded = leakset.load_run(db, run)
    files = list(map(str, reports.record(loaded, out)))
    lines = [f"Wrote {file}" for file in files]
    say_json({**json_header(loaded), "files": files}) if as_json else say(*lines)
    finish(loaded.problems)


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT statement.")],
    db: Db = DEFAULT_DB,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, with an object a row.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a header.")] = False,
) -> None:
    """Read the result store with SQL. It holds every run, finished or not: see runs.status."""
    from leakset.commands.query import select
    from leakset.reports.csv import render_rows

    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    columns, found = select(sql, db)
    # The store's only blobs are text that is not UTF-8.
    rows = [
        [cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell for cell in row]
        for row in found
    ]
    if as_json:
        objects = (json.dumps(dict(zip(columns, row, strict=True))) for row in rows)
        emit("[" + ",\n ".join(objects) + "]\n")
    elif as_csv:
        emit(render_rows([columns, *rows]), "utf-8")
    else:
        say_table(columns, [["" if cell is None else str(cell) for cell in row] for row in rows])


_SUFFIXES: dict[str, Format] = {".sarif": "sarif", ".md": "markdown", ".csv": "csv"}


def report(
    format: Annotated[
        Format | None, typer.Option(help="Default: from the ending of --out, else html.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it here, and not to stdout.")
    ] = None,
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Write a run as a web page, SARIF, Markdown or CSV."""
    from leakset.commands.reports import save_report
    from leakset.records.run import json_header

    loaded = leakset.load_run(db, run)
    format = format or _SUFFIXES.get(out.suffix.lower() if out else "", "html")
    text = leakset.report(loaded, format)
    if out:
        save_report(text, format, out)
    if as_json:
        say_json({**json_header(loaded), **({"file": str(out)} if out else {"report": text})})
    elif out:
        say(f"Wrote {out}")
    else:
        emit(text, "utf-8")
    finish(loaded.problems)
