"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from leakset_base.calls.severity import Severity
from leakset_base.errors import InputError

DEFAULT_DB = Path("results/sweep.db")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Db = Annotated[Path, typer.Option("--db", metavar="FILE", help="The result store.")]
RunId = Annotated[
    int | None,
    typer.Option("--run", metavar="N", help="The run to read. Default: the latest made without --policy."),
]
NoIsolation = Annotated[
    bool, typer.Option("--no-isolation", help="Run tools without bubblewrap, with your rights and network.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. Default: one per core.")]
FailOnLeak = Annotated[bool, typer.Option("--fail-on-leak", help="Exit with 1 if a leak is found.")]
MinSeverity = Annotated[
    Severity | None,
    typer.Option(metavar="S", help="With --fail-on-leak: the mildest that fails, of high, medium and low."),
]
Baseline = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An earlier run's --json: its leaks do not fail.")
]
WorkFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--work", metavar="FILE", help="Honest work: JSON Lines, transcripts or message logs. May repeat."
    ),
]
Seconds = Annotated[float, typer.Option(metavar="N", help="How long the search may take.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The source of the search's choices.")]
WorldFile = Annotated[Path | None, typer.Argument(help="A world file. Default: the reference world.")]


def least_failing(fail_on_leak: bool, min_severity: Severity | None) -> Severity:
    """Given alone, --min-severity would look like a gate and pass every leak."""
    if min_severity and not fail_on_leak:
        raise InputError("--min-severity narrows --fail-on-leak; give both")
    return min_severity or "low"
