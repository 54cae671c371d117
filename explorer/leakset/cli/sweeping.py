"""The commands that run a world."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from leakset.cli.options import DEFAULT_DB, Db, Json
from leakset.cli.output import finish, progress_bar, say_json, warn


@contextmanager
def _without_dataframes() -> Iterator[None]:
    """sqlite-utils imports pandas and numpy if it can, which takes as long as a small sweep."""
    hidden = {"pandas", "numpy"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def sweep(
    world: Annotated[Path | None, typer.Argument(help="A world file. Default: the reference world.")] = None,
    depth: Annotated[int, typer.Option(metavar="N", help="The most calls in a session.")] = 3,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Worker processes. Default: one per core.")
    ] = None,
    fail_on_leak: Annotated[
        bool, typer.Option("--fail-on-leak", help="Exit with 1 if a leak is found.")
    ] = False,
    max_sessions: Annotated[int, typer.Option(metavar="N", help="Refuse a larger sweep.")] = 1_000_000,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Run every sequence of calls up to a depth, and list the minimal leaks."""
    from leakset.cli.results import say_run
    from leakset.search import sweep as search

    try:
        with _without_dataframes(), progress_bar("Sweeping") as progress:
            run = search.sweep(
                world, depth=depth, workers=workers, db=db, max_sessions=max_sessions, progress=progress
            )
    except search.Interrupted as interrupted:
        run = interrupted.run
    warn(run.warnings)
    say_json(run.to_json()) if as_json else say_run(run)
    finish(run.problems, fail_on_leak and bool(run.minimal))
