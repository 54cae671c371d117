"""The `explore` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leakset.cli.options import (
    DEFAULT_DB,
    Baseline,
    Db,
    FailOnLeak,
    Json,
    MinSeverity,
    NoIsolation,
    Seconds,
    Seed,
    Workers,
    WorldFile,
    least_failing,
)
from leakset.cli.output import announce, leave, progress_bar, say, say_json
from leakset.cli.output.log import Log
from leakset_base.text import counted

if TYPE_CHECKING:
    from leakset.records.finding import Finding

_MOST_LEAKS, _MOST_WARNINGS = 4, 3


def explore(
    world: WorldFile = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Draft WORLD from this config or Python file, or bring it up to date. "
            "WORLD is then leakset-world by default.",
        ),
    ] = None,
    seconds: Seconds = 120,
    depth: Annotated[int, typer.Option(metavar="N", help="The most calls in a route.")] = 5,
    seed: Seed = 0,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Look for routes that this policy lets through.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a world with the calls that matter, for sweep.")
    ] = None,
    workers: Workers = None,
    fail_on_leak: FailOnLeak = False,
    min_severity: MinSeverity = None,
    baseline: Baseline = None,
    no_isolation: NoIsolation = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Search all tools for leaks, with arguments that leakset makes up."""
    from leakset.cli.results import say_run
    from leakset.commands import explore as search
    from leakset.commands.export.saving import check_out, write_world
    from leakset.commands.lifecycle import Interrupted
    from leakset_world.world_file import load_world

    least = least_failing(fail_on_leak, min_severity)
    log, unmet, warnings = Log(db.with_name("explore.log")), list[str](), list[str]()
    if source:
        from leakset.commands.world_from import with_problems, world_from

        search.check_options(seconds, depth, workers)
        with log.catching(warnings):
            world, unmet = world_from(world, source, not no_isolation, announce, warnings.extend)
    elif not world:
        _point_to_configs()
    if out:
        check_out(out, load_world(world, needs_calls=False))
    with log.catching(warnings), progress_bar("Exploring", seconds) as bar:
        try:
            run = search.explore(
                world,
                seconds=seconds,
                depth=depth,
                seed=seed,
                policy=policy,
                baseline=baseline,
                min_severity=least,
                workers=workers,
                db=db,
                isolation=not no_isolation,
                progress=bar and partial(_tell, bar),
                on_leak=partial(_show, log, []) if world else None,
            )
        except Interrupted as interrupted:
            run = interrupted.run
    if unmet:
        run = with_problems(run, unmet)
    warnings = [*(each for each in warnings if each not in unmet), *run.warnings]
    # A secret in a place that is no outlet may be a leak of which there is no other sign.
    log.warn(sorted(warnings, key=lambda each: "which is no outlet" not in each), most=_MOST_WARNINGS)
    if as_json:
        say_json(run.to_json() | ({"out": write_world(run, out)._asdict()} if out else {}))
    else:
        say_run(run)
        if out:
            say("", *write_world(run, out).notes)
    log.warn(run.problems, "inconclusive")
    log.close()
    leave(bool(run.problems), fail_on_leak and bool(run.failing))


def _show(log: Log, shown: "list[Finding]", finding: "Finding") -> None:
    """The first few leaks, and any that is worse than those. Another route of the same leak goes to the log."""
    from leakset.reports.sentences import finding_line

    is_new = all((each.secret, each.outlet) != (finding.secret, finding.outlet) for each in shown)
    is_worst = all(finding.rank < each.rank for each in shown)
    shown += [finding] * (is_shown := is_worst or (is_new and len(shown) < _MOST_LEAKS))
    log.note(f"found: {finding_line(finding)}", is_shown)


def _point_to_configs() -> None:
    from leakset_guard.clients.config import configs_in

    for file in configs_in(Path()):
        announce(
            f"This explores the reference world, not your {file}. For that: leakset explore --from {file}"
        )


def _tell(bar: Callable[..., None], exercised: int, tools: int, leaks: int) -> None:
    bar(exercised, tools, f" tools exercised, {counted(leaks, 'leak')} so far")
