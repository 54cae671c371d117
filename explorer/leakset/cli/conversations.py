"""The `conversations` commands."""

import time
from dataclasses import asdict
from typing import Annotated

import typer

import leakset_guard
from leakset.cli.guard import StateFile, clock
from leakset.cli.options import Json
from leakset.cli.output import say, say_json, say_table
from leakset_base.errors import InputError
from leakset_base.text import counted


def list_(state: StateFile, as_json: Json = False) -> None:
    """List the conversations, the longest unused first."""
    with leakset_guard.Approvals(state) as approvals:
        found = approvals.conversations()
    if as_json:
        say_json({"conversations": list(map(asdict, found))})
    else:
        say_table(["last used", "calls", "conversation"], [[clock(e.latest), e.calls, e.name] for e in found])


def forget(
    state: StateFile,
    names: Annotated[list[str] | None, typer.Argument(help="The conversations.")] = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", help="All that have not been used for this long.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Delete conversations: their history, prompts, requests and audit log."""
    if bool(names) == (older_than is not None):
        raise InputError("name the conversations to forget, or give --older-than DAYS")
    if older_than is not None and not older_than >= 0:
        raise InputError(f"--older-than takes a number of days, not {older_than:g}")
    with leakset_guard.Approvals(state) as approvals:
        before = time.time() - (older_than or 0) * 24 * 60 * 60
        chosen = list(
            dict.fromkeys(names or (e.name for e in approvals.conversations() if e.latest < before))
        )
        approvals.forget(*chosen)
    say_json({"forgotten": chosen}) if as_json else say(f"Forgot {counted(len(chosen), 'conversation')}.")
