"""The commands that run a world."""

from pathlib import Path
from typing import Annotated

import typer

import leakset
from leakset.cli.options import (
    DEFAULT_DB,
    Baseline,
    Db,
    FailOnLeak,
    Json,
    MinSeverity,
    NoIsolation,
    Workers,
    WorldFile,
    least_failing,
)
from leakset.cli.output import finish, progress_bar, say, say_json, say_table, warn
from leakset_base.text import counted, route


def sweep(
    world: WorldFile = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="The most calls in a session. Default: 3.")
    ] = None,
    workers: Workers = None,
    fail_on_leak: FailOnLeak = False,
    min_severity: MinSeverity = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Make each call once from each distinct state.")
    ] = False,
    twin: Annotated[
        bool | None,
        typer.Option(
            "--twin/--no-twin",
            help="Also find outlets that depend on a secret. Default: only before a clean result.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the latest unfinished plain sweep.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this dask cluster.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run the sessions through the guard.")
    ] = None,
    baseline: Baseline = None,
    max_sessions: Annotated[int, typer.Option(metavar="N", help="Refuse a larger sweep.")] = 1_000_000,
    no_isolation: NoIsolation = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Run every sequence of calls, and list the minimal leaks."""
    from leakset.cli.results import say_run
    from leakset.commands.lifecycle import Interrupted

    try:
        with progress_bar("Sweeping") as progress:
            run = leakset.sweep(
                world,
                depth=depth,
                workers=workers,
                db=db,
                merge=merge,
                twin=twin,
                resume=resume,
                scheduler=scheduler,
                policy=policy,
                baseline=baseline,
                min_severity=least_failing(fail_on_leak, min_severity),
                isolation=not no_isolation,
                max_sessions=max_sessions,
                progress=progress,
            )
    except Interrupted as interrupted:
        run = interrupted.run
    warn(run.warnings)
    say_json(run.to_json()) if as_json else say_run(run)
    finish(run.problems, fail_on_leak and bool(run.failing))


def doctor(
    world: WorldFile = None,
    depth: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="The depth to estimate for.")] = 3,
    no_isolation: NoIsolation = False,
    as_json: Json = False,
) -> None:
    """Try a world out: its controls, each call and a sweep's time."""
    from leakset.reports import declared

    result = leakset.doctor(world, depth=depth, isolation=not no_isolation)
    warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    elif result.estimated_seconds is not None:
        how = "with" if result.isolated else "without"
        started = counted(len(result.tools) - len(result.declared_tools), "tool")
        say(f"Started {started}, {how} isolation.", *declared.caveat_lines(result.declared_tools), "")
        rows: list[list[str | int]] = [
            [
                each.name,
                declared.MARK if each.declared and each.ok else _outcome(each),
                round(each.seconds * 1000),
                each.message[:60],
            ]
            for each in result.calls
        ]
        say_table(["call", "outcome", "ms", "result"], rows)
        say("", f"Tools that no call uses: {declared.listed(result.unused_tools, result.declared_tools)}")
        seconds = max(1, round(result.estimated_seconds))
        say(f"Depth {depth} is {counted(result.sessions, 'session')}: about {seconds:,} s.")
        if not result.problems:
            say(
                "The controls passed, and every call "
                + ("that is run " * bool(result.declared_tools))
                + "can succeed."
            )
    finish(result.problems)


def _outcome(trial: "leakset.CallTrial") -> str:
    return "failed" if not trial.ok else f"ok after {route(trial.after)}" if trial.after else "ok"
