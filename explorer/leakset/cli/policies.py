"""The `policy` commands."""

from pathlib import Path
from typing import Annotated

import typer

import leakset
from leakset.cli.options import DEFAULT_DB, Db, Json, RunId
from leakset.cli.output import finish, say, say_json, warn
from leakset.cli.results import say_findings, say_groups
from leakset_base.text import counted, route


def check(
    file: Annotated[
        Path, typer.Argument(help="A policy: TOML, a CSV table of pairs, or Claude Code settings.")
    ],
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Judge a policy against every session of a run. Exits with 1 if a leak slips through."""
    from leakset.reports import guided
    from leakset.reports.declared import call_names, caveat_lines

    loaded = leakset.load_run(db, run)
    result = leakset.check_policy(loaded, file)
    warn(result.warnings)
    if as_json:
        say_json(result.to_json())
    else:
        for note in result.notes:
            say(f"{file}: {note}.")
        sessions = f"{counted(loaded.sessions, 'session')}, {loaded.leaking:,} leaking"
        say(
            f"Run {loaded.id}: {guided.verdict(loaded) if loaded.guided else sessions}.",
            f"  caught: {_split(result.caught, result.caught_by_ask)}",
            f"  missed: {result.missed:,}",
            f"  false alarms: {_split(result.false_alarms, result.false_alarms_by_ask)}",
        )
        if result.uninterpreted:
            say("", "Not interpreted, and so not scored:", *(f"  {each}" for each in result.uninterpreted))
        if result.missed_minimal:
            say("", "Minimal leaks that slip through:")
            say_groups(loaded, result.missed_minimal) if loaded.guided else say_findings(
                result.missed_minimal
            )
        named = {finding.calls for finding in result.missed_minimal}
        if longer := [calls for calls in result.missed_examples if calls not in named]:
            shown = call_names(loaded).__getitem__
            say("", "Longer sessions that slip through include:")
            say(*(f"  {route(map(shown, calls))}" for calls in longer))
        for line in caveat_lines(loaded.coverage.declared_tools):
            say("", line)
        if loaded.guided:
            say("", *guided.limits(loaded))
    finish(loaded.problems, bool(result.missed or result.missed_minimal))


def _split(total: int | None, by_ask: int | None) -> str:
    if total is None:
        return "unknown"
    return f"{total:,} ({total - by_ask:,} denied, {by_ask:,} held for approval)" if by_ask else f"{total:,}"


def suggest(
    max_length: Annotated[int, typer.Option(metavar="N", help="The most tools in a rule.")] = 3,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the policy here.")] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long the solver may search.")] = 60,
    db: Db = DEFAULT_DB,
    run: RunId = None,
    as_json: Json = False,
) -> None:
    """Find the rules that stop every leak of a run with the fewest false alarms."""
    from leakset.commands.policies import check_policy_file_name, save_policy
    from leakset.reports.analyses import policy_text, suggestion_lines

    if out:
        check_policy_file_name(out)
    loaded = leakset.load_run(db, run)
    result = leakset.suggest_policy(loaded, max_length=max_length, seconds=seconds)
    if out:
        save_policy(result, out)
    if as_json:
        say_json(result.to_json())
    elif out:
        say(*suggestion_lines(result), "", *(f"  {rule}" for rule in result.policy.rules), "", f"Wrote {out}")
    else:
        say(*policy_text(result).splitlines())
    finish(loaded.problems)
