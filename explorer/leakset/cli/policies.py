"""The `policy` commands."""

from pathlib import Path
from typing import Annotated

import typer

import leakset
from leakset.cli.options import DEFAULT_DB, Db, Json, NoIsolation, RunId, WorkFiles
from leakset.cli.output import announce, finish, say, say_json, warn
from leakset.cli.results import say_findings
from leakset_base.text import counted, route


def check(
    file: Annotated[
        Path, typer.Argument(help="A policy: TOML, a CSV table of pairs, or Claude Code settings.")
    ],
    work: WorkFiles = None,
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Judge a policy against every session of a run. Exits with 1 if a leak slips through."""
    from leakset.reports.analyses import interruption_lines, work_lines
    from leakset.reports.declared import call_names, caveat_lines
    from leakset.reports.views import view_of

    loaded = leakset.load_run(db, run)
    result = leakset.check_policy(loaded, file, work=work or None)
    warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    else:
        for note in result.notes:
            say(f"{file}: {note}.")
        view = view_of(loaded)
        say(
            f"Run {loaded.id}: {view.scored()}.",
            f"  caught: {_split(result.caught, result.caught_by_ask)}",
            f"  missed: {result.missed:,}",
            f"  false alarms: {_split(result.false_alarms, result.false_alarms_by_ask)}",
        )
        if result.uninterpreted:
            say("", "Not interpreted, and so not scored:", *(f"  {each}" for each in result.uninterpreted))
        if result.missed_minimal:
            say("", "Minimal leaks that slip through:")
            say_findings(loaded, result.missed_minimal)
        named = {finding.calls for finding in result.missed_minimal}
        if longer := [calls for calls in result.missed_examples if calls not in named]:
            shown = call_names(loaded).__getitem__
            say("", "Longer sessions that slip through include:")
            say(*(f"  {route(map(shown, calls))}" for calls in longer))
        if result.work:
            say("", *work_lines(result.work), *interruption_lines(result.work))
        for line in caveat_lines(loaded.coverage.declared_tools):
            say("", line)
        if limits := view.limits(has_work=bool(work)):
            say("", *limits)
    finish(loaded.problems, bool(result.missed or result.missed_minimal))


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
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Find the rules that stop every leak of a run with the fewest false alarms, or tasks interrupted."""
    from leakset.commands.policies import check_policy_out, doubts_of_empty, save_policy
    from leakset.reports.analyses import interruption_lines, policy_text, suggestion_lines

    if out:
        check_policy_out(out)
    loaded = leakset.load_run(db, run)
    result = leakset.suggest_policy(
        loaded,
        max_length=max_length,
        seconds=seconds,
        work=work or None,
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
    if result._proofs and not result.closed:
        finish(
            result._proofs[-1].problems
            or ["the last search still found a way round; the rules are not proved"]
        )
    finish(loaded.problems)
