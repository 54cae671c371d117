"""The command line. It only parses, calls the library and prints.

Commands import what they need when they run, so that `--help` stays quick.
"""

import gc
import signal
import sys
from collections.abc import Callable

import typer

from leakset.cli import approvals, init, plans, policies, proxy, results, sweeping
from leakset.cli.output import reporting_errors

app = typer.Typer(
    help="Find the combinations of an AI agent's tools that leak a secret, by running them.\n\n"
    "Exit status: 0 done, 1 a gate failed, 2 bad input, 3 inconclusive.",
    no_args_is_help=True,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leakset {version('leakset')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def _add(parent: typer.Typer, *commands: Callable[..., None]) -> None:
    for command in commands:
        parent.command(command.__name__.rstrip("_"))(reporting_errors(command))


def _group(name: str, help: str, *commands: Callable[..., None]) -> None:
    group = typer.Typer(help=help, no_args_is_help=True, rich_markup_mode=None)
    _add(group, *commands)
    app.add_typer(group, name=name)


_add(app, init.init, proxy.proxy)
_add(app, sweeping.sweep, sweeping.doctor, results.minimal, results.compare, results.replay, results.record)
_group(
    "plan",
    "Change files and a database all at once or not at all.",
    plans.apply,
    plans.recover,
    plans.list_,
    plans.settle,
)
_group("policy", "Score a policy against a sweep, or suggest one.", policies.check, policies.suggest)
_group(
    "approvals", "See and grant what the guard is holding.", approvals.list_, approvals.grant, approvals.log
)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(50_000)  # imports make many objects and little garbage
    try:
        app(prog_name="leakset")
    finally:
        gc.freeze()  # spares the collection at exit
