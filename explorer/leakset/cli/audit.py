"""The `audit` command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
    Seconds,
    Seed,
    Workers,
    WorkFiles,
    least_failing,
)
from leakset.cli.output import announce, ask_at_a_terminal, finish, progress_bar, say_json, warn
from leakset_base.errors import InputError
from leakset_base.text import printable

if TYPE_CHECKING:
    from leakset import Run
    from leakset.records.audit import Fix


def audit(
    client: Annotated[
        str | None, typer.Argument(help="claude-code, codex or gemini. Default: each that is set up here.")
    ] = None,
    project: Annotated[Path, typer.Option(metavar="DIR", help="The project whose settings count.")] = Path(),
    profile: Annotated[str, typer.Option(metavar="NAME", help="Audit Codex as with its --profile.")] = "",
    seconds: Seconds = 120,
    seed: Seed = 0,
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Work out a change to the settings that closes the routes, and prove it."),
    ] = False,
    write: Annotated[
        bool, typer.Option("--write", help="With --fix: make the change. A terminal is asked first.")
    ] = False,
    work: WorkFiles = None,
    workers: Workers = None,
    fail_on_leak: FailOnLeak = False,
    min_severity: MinSeverity = None,
    baseline: Baseline = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Find what your coding agent can send out with no prompt, by running it in a sandbox."""
    from leakset.cli.results import say_run
    from leakset.commands import audit as audits
    from leakset.commands.audit.one_audit import STOPPED
    from leakset.commands.lifecycle import Interrupted

    if write and not fix:
        raise InputError("--write goes with --fix")
    least = least_failing(fail_on_leak, min_severity)
    runs: list[Run] = []
    for each in audits.clients_for(client, project, profile):
        if runs and runs[-1].problems[:1] == (STOPPED,):
            break
        try:
            with _progress(each.title, seconds) as progress:
                run = audits.audit(
                    each.name,
                    project=project,
                    profile=profile,
                    seconds=seconds,
                    seed=seed,
                    fix=fix,
                    work=work or None,
                    baseline=baseline,
                    min_severity=least,
                    workers=workers,
                    db=db,
                    progress=progress,
                )
        except Interrupted as interrupted:
            run = interrupted.run
        runs.append(run)
        warn(run.warnings)
        if not as_json:
            say_run(run)
        if run.fix and run.fix.changes:
            _write(run.fix, each.title, as_json) if write else announce("`--fix --write` makes the change.")
    if as_json:
        say_json(runs[0].to_json() if len(runs) == 1 else {"audits": [each.to_json() for each in runs]})
    finish(
        [problem for each in runs for problem in each.problems],
        fail_on_leak and any(each.failing for each in runs),
    )


def _write(fix: "Fix", client: str, as_json: bool) -> None:
    """No diff is shown, since a line that changes may hold a credential."""
    from leakset.reports.views.audit import change_lines

    for line in change_lines(fix) if as_json else ():
        announce(line)
    ask_at_a_terminal(as_json)
    for each in fix._edits:
        each.apply()
    announce(f"The settings are changed. Restart {client}.")


@contextmanager
def _progress(title: str, seconds: float) -> Iterator[Callable[[str, str | None], None]]:
    """Each route on stderr as it is confirmed, and at a terminal a line that says what is under way."""
    with progress_bar(f"Auditing {title}", seconds) as show:

        def tell(stage: str, route: str | None) -> None:
            if show:
                show(None, None, printable(stage))
            if route:
                announce(f"found: {route}")

        yield tell
