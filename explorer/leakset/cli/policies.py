"""The `policy` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import leakset
from leakset.cli.options import DEFAULT_DB, Db, Json, NoIsolation, WorkFiles
from leakset.cli.output import announce, finish, say, say_json, warn
from leakset.cli.results import say_findings
from leakset_base.text import counted, route

RunIds = Annotated[
    list[int] | None,
    typer.Option(
        "--run",
        metavar="N",
        help="A run to read. May repeat. Default: the latest search, and the latest audit of each client.",
    ),
]
For = Annotated[
    Literal["hook", "proxy", "guard"] | None,
    typer.Option(
        "--for",
        metavar="WHAT",
        help="What enforces it: hook, proxy or guard. Default: hook, or guard for Python tools alone.",
    ),
]


def check(
    file: Annotated[
        Path, typer.Argument(help="A policy: TOML, a CSV table of pairs, or Claude Code settings.")
    ],
    work: WorkFiles = None,
    db: Db = DEFAULT_DB,
    run: RunIds = None,
    enforcer: For = None,
    as_json: Json = False,
) -> None:
    """Judge a policy against every session of the runs. Exits with 1 if a leak slips through."""
    from leakset.records.run import problems_of
    from leakset.reports.analyses import interruption_lines, work_lines
    from leakset.reports.declared import caveat_lines
    from leakset.reports.views import view_of

    result = leakset.check_policy(
        leakset.load_runs(db, run or ()), file, work=work or None, enforcer=enforcer
    )
    warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    else:
        for note in result.notes:
            say(f"{file}: {note}.")
        for number, (each, score) in enumerate(zip(result.runs, result._scores, strict=True)):
            say(*[""] * bool(number), *_score_lines(each, score))
            if result.uninterpreted and not number:
                say("", "Not interpreted, and so not scored:", *(f"  {e}" for e in result.uninterpreted))
            _say_missed(each, score)
        if result.work:
            say("", *work_lines(result.work), *interruption_lines(result.work))
        for each in result.runs:
            for line in caveat_lines(each.coverage.declared_tools):
                say("", line)
            if limits := view_of(each).limits(has_work=bool(work)):
                say("", *(f"Run {each.id}: " * (len(result.runs) > 1) + line for line in limits))
    finish(problems_of(result.runs), bool(result.missed or result.missed_minimal))


def _score_lines(run: "leakset.Run", score: "leakset.Score") -> list[str]:
    from leakset.reports.views import view_of

    return [
        f"Run {run.id}: {view_of(run).scored()}.",
        f"  caught: {_split(score.caught, score.caught_by_ask)}",
        f"  missed: {score.missed:,}",
        f"  false alarms: {_split(score.false_alarms, score.false_alarms_by_ask)}",
    ]


def _say_missed(run: "leakset.Run", score: "leakset.Score") -> None:
    from leakset.reports.analyses import open_route_lines
    from leakset.reports.declared import call_names

    if score.missed_minimal:
        say("", "Minimal leaks that slip through:")
        say_findings(run, score.missed_minimal)
    for line in open_route_lines(run, score.missed_minimal):
        say(line)
    named = {finding.calls for finding in score.missed_minimal}
    if longer := [calls for calls in score.missed_examples if calls not in named]:
        shown = call_names(run).__getitem__
        say("", "Longer sessions that slip through include:")
        say(*(f"  {route(map(shown, calls))}" for calls in longer))


def _split(total: int | None, by_ask: int | None) -> str:
    if total is None:
        return "unknown"
    return f"{total:,} ({total - by_ask:,} denied, {by_ask:,} held for approval)" if by_ask else f"{total:,}"


def suggest(
    max_length: Annotated[int, typer.Option(metavar="N", help="The most tools in a rule.")] = 3,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the policy here.")] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long the solver may search.")] = 60,
    work: WorkFiles = None,
    until_closed: Annotated[
        bool,
        typer.Option(
            "--until-closed", help="Explore under the rules and suggest again, until no route is found."
        ),
    ] = False,
    explore_seconds: Annotated[
        float, typer.Option(metavar="N", help="How long each such search may take.")
    ] = 120,
    no_isolation: NoIsolation = False,
    db: Db = DEFAULT_DB,
    run: RunIds = None,
    enforcer: For = None,
    as_json: Json = False,
) -> None:
    """Find the rules that stop every leak of the runs with the fewest false alarms, or tasks interrupted."""
    from leakset.commands.policies import check_policy_out, doubts_of_empty, save_policy, why_not_closed
    from leakset.records.run import problems_of
    from leakset.reports.analyses import interruption_lines, policy_text, suggestion_lines

    if out:
        check_policy_out(out)
    result = leakset.suggest_policy(
        leakset.load_runs(db, run or ()),
        max_length=max_length,
        seconds=seconds,
        work=work or None,
        enforcer=enforcer,
        until_closed=until_closed,
        explore_seconds=explore_seconds,
        isolation=not no_isolation,
        progress=lambda proof: announce(
            f"Run {proof.id} found {counted(len(proof.minimal), 'route')} round the rules"
            + ("." if proof.complete else ", and is inconclusive.")
        ),
    )
    warn([*result.warnings, *(result._proofs[-1].warnings if result._proofs else ())])
    if doubts := doubts_of_empty(result):
        say_json(result.to_json()) if as_json else say("No policy is suggested: the run checked too little.")
        finish(doubts)
    if out:
        save_policy(result, out)
    if as_json:
        say_json(result.to_json())
    elif out:
        say(*suggestion_lines(result), "", *(f"  {rule}" for rule in result.policy.rules))
        if result.work and result.work.interrupted:
            say("", "Interrupted:", *interruption_lines(result.work))
        say("", f"Wrote {out}")
    else:
        say(*policy_text(result).splitlines())
    finish(why_not_closed(result) if result.closed is False else problems_of(result.runs))
