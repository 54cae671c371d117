"""The `plan` commands."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

import leakset_guard
from leakset.cli.options import Json
from leakset.cli.output import (
    BAD_INPUT,
    INCONCLUSIVE,
    fail,
    finish,
    progress_bar,
    say,
    say_json,
    say_table,
    warn,
)
from leakset_base.documents.saving import check_output, write_output
from leakset_base.errors import CannotCheckError, InputError

if TYPE_CHECKING:
    from leakset.crashtest.campaigns import Report

_FAILURES_SHOWN = 10
_CRASHTEST = "leakset plan crashtest"
_RECORD_MARK = rf'\{{\s+"format": \d+,\s+"command": "{_CRASHTEST}'

Folder = Annotated[Path, typer.Option("--workspace", metavar="DIR", help="The folder that plans change.")]
Database = Annotated[
    Path | None,
    typer.Option(
        "--database", metavar="FILE", help="Its SQLite database, relative to it. Recorded at first use."
    ),
]
Settlement = Literal["keep-files", "use-plan", "drop-send"]


def _say_outcome(outcome: "leakset_guard.Outcome") -> None:
    reason = f": {outcome.reason}" if outcome.reason else ""
    say(f"{outcome.id}: {outcome.status}{' (as before)' * outcome.is_repeat}{reason}")
    for each in outcome.conflicts:
        fate = f"the plan's version is {each.planned}" if each.planned else "the plan deletes it"
        say(f"  {each.path}: {fate}")


def _report_one(outcome: "leakset_guard.Outcome", as_json: bool) -> NoReturn:
    say_json(outcome.to_json()) if as_json else _say_outcome(outcome)
    sys.exit(0 if outcome.status == "done" else INCONCLUSIVE)


def _report_all(outcomes: list["leakset_guard.Outcome"], as_json: bool) -> NoReturn:
    statuses = {each.status for each in outcomes}
    status = "conflict" if "conflict" in statuses else "pending" if "pending" in statuses else "done"
    if as_json:
        say_json({"status": status, "plans": [each.to_json() for each in outcomes]})
    elif not outcomes:
        say("No plan is unfinished.")
    else:
        for outcome in outcomes:
            _say_outcome(outcome)
    sys.exit(0 if status == "done" else INCONCLUSIVE)


def apply(
    file: Annotated[Path, typer.Argument(help="A plan, as JSON.")],
    workspace: Folder = Path(),
    database: Database = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Hold the plan to this policy.")] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The guard's state, with --policy.")
    ] = None,
    conversation: Annotated[str, typer.Option(metavar="NAME", help="The guard's conversation.")] = "default",
    as_json: Json = False,
) -> None:
    """Carry out all of a plan or none of it. Exits with 2 if it is refused, and 3 if it is unfinished."""
    from leakset_guard.plans.validation import plan_policy
    from leakset_guard.policy.dead_rules import policy_warnings

    try:
        if (policy is None) != (state is None):
            raise InputError("--policy and --state go together")
        plan = leakset_guard.load_plan(file)
        with leakset_guard.Workspace(workspace, database) as opened:
            guard = None
            if policy and state:
                warn(policy_warnings(rules := plan_policy(policy)))
                guard = leakset_guard.Guard(rules, state, conversation)
            outcome = opened.apply(plan, guard=guard)
    except (leakset_guard.RefusedError, InputError) as error:
        rule, request = getattr(error, "rule", ""), getattr(error, "request", None)
        fail(str(error), BAD_INPUT, as_json, status="refused", reason=str(error), rule=rule, request=request)
    _report_one(outcome, as_json)


def recover(workspace: Folder = Path(), database: Database = None, as_json: Json = False) -> None:
    """Finish the plans that were interrupted, and try their sends again."""
    with leakset_guard.Workspace(workspace, database) as opened:
        outcomes = opened.recover()
    _report_all(outcomes, as_json)


def list_(workspace: Folder = Path(), database: Database = None, as_json: Json = False) -> None:
    """List the plans that are pending or in conflict, and change nothing."""
    with leakset_guard.Workspace(workspace, database) as opened:
        outcomes = opened.unfinished()
    _report_all(outcomes, as_json)


def settle(
    id: Annotated[str, typer.Argument(help="A plan's id, from 'leakset plan list'.")],
    how: Annotated[
        Settlement, typer.Argument(help="Keep the edited files, use the plan's, or give up on its send.")
    ],
    workspace: Folder = Path(),
    database: Database = None,
    as_json: Json = False,
) -> None:
    """Decide what becomes of a plan that cannot finish by itself."""
    with leakset_guard.Workspace(workspace, database) as opened:
        outcome = opened.settle(id, how)
    _report_one(outcome, as_json)


def _say_report(report: "Report", declared: int) -> None:
    total = report.total()
    say_table(
        ["campaign", "journal", "crashes", "kills inside a plan", "distinct states", "bad"],
        [
            [name, mode, each.trials, each.inside_a_plan, len(each.states), len(each.failures)]
            for (name, mode), each in report.results.items()
        ],
    )
    say()
    if total.points:
        say(f"Killed at {len(total.points)} of {declared} declared points.")
    if seen := total.counts["calls_seen"]:
        tried = total.counts["calls_tried"]
        hint = "; --calls 0 tries all" if tried < seen else ""
        say(f"A kill, ENOSPC and EIO at {tried:,} of {seen:,} file-changing system calls{hint}.")
    if report.total("power").trials:
        say("Power loss was modelled from traced writes, not real.")
    for each in sorted(total.failures)[:_FAILURES_SHOWN]:
        say(f"{each.kind.replace('_', ' ')}: script {each.script}, {each.crash}: {each.detail}")
    say(f"{len(total.failures):,} of {total.trials:,} crashes ended badly, in {report.seconds:.0f} s.")
    if total.failures:
        say(f"To repeat this run: {report.settings.command}")


def crashtest(
    kills: Annotated[
        int, typer.Option(min=2, metavar="N", help="Random kills that must land inside a plan.")
    ] = 250,
    states: Annotated[int, typer.Option(min=2, metavar="N", help="Modelled power-loss states.")] = 250,
    calls: Annotated[
        int, typer.Option(min=0, metavar="N", help="System calls of a script to make fail. 0: every one.")
    ] = 16,
    scripts: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="Series of plans for points, syscalls and recovery, in each journal mode.",
        ),
    ] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the plans and the crashes.")] = 0,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="points, random, syscalls, power or recovery. May be repeated."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: one for each core.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to make the workspaces. Default: in memory.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the record there, as JSON.")] = None,
    as_json: Json = False,
) -> None:
    """Crash generated plans in throwaway workspaces, and check each recovery. Exits with 1 if one is bad."""
    if sys.platform != "linux":
        raise CannotCheckError("the crash campaigns need Linux")
    from leakset.crashtest.campaigns import CampaignSettings, run_campaigns
    from leakset.crashtest.crashes import CAMPAIGNS

    settings = CampaignSettings(seed, kills, states, scripts, calls, tuple(dict.fromkeys(only or CAMPAIGNS)))
    if out and (out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK)):
        raise InputError(f"{out}: cannot be written; name a file in a folder that exists")
    if out:
        check_output(out, _CRASHTEST, _RECORD_MARK)
    with progress_bar("Crashing") as progress:
        report = run_campaigns(settings, workers=workers, folder=folder, progress=progress)
    record = report.to_json()
    say_json(record) if as_json else _say_report(report, record["declared_points"])
    if out:
        write_output(out, json.dumps({"format": 1, **record}, indent=2) + "\n", _CRASHTEST, _RECORD_MARK)
    finish(report.problems, gate_failed=bool(report.total().failures))
