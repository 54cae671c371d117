"""The commands by name, and the errors that none of them catches."""

import gc
import signal
import sys
from collections.abc import Collection
from importlib import import_module

import typer

from leakset.cli.output import BAD_INPUT, INCONCLUSIVE, fail, reporting_errors
from leakset_base.errors import bug_report

# Each command is a function of its name, in the module given here.
COMMANDS = {
    "audit": "audit",
    "explore": "explore",
    "sweep": "sweep",
    "minimal": "results",
    "compare": "results",
    "replay": "results",
    "report": "results",
    "record": "results",
    "query": "results",
    "init": "init",
    "declare": "init",
    "doctor": "sweep",
    "proxy": "guard",
}
GROUPS = {
    "policy": ("Score a policy against a run, or suggest one.", "policies", "check suggest"),
    "approvals": ("See and grant what the guard is holding.", "guard", "list grant log"),
    "hook": (
        "Enforce a policy inside a coding agent.",
        "hooks",
        "install uninstall check starter claude-code codex gemini cursor",
    ),
    "conversations": ("See and delete what a guard's state remembers.", "conversations", "list forget"),
    "plan": (
        "Change files and a database all at once or not at all.",
        "plans",
        "apply recover list settle crashtest",
    ),
}
_HELP = """Find the combinations of an AI agent's tools that leak a secret, by running them.

Exit status: 0 done, 1 a gate failed, 2 bad input, 3 inconclusive."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leakset {version('leakset')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def _group(help: str, commands: dict[str, str]) -> typer.Typer:
    group = typer.Typer(
        help=help,
        no_args_is_help=True,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, module in commands.items():
        functions = vars(import_module(f"{__package__}.{module}"))
        group.command(name)(reporting_errors(functions.get(f"{name}_") or functions[name.replace("-", "_")]))
    return group


def build_app(names: Collection[str] = (*COMMANDS, *GROUPS)) -> typer.Typer:
    app = _group(_HELP, {name: module for name, module in COMMANDS.items() if name in names})
    app.callback()(_options)
    for name, (help, module, commands) in GROUPS.items():
        if name in names:
            app.add_typer(_group(help, dict.fromkeys(commands.split(), module)), name=name)
    return app


def run() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    asked = {*COMMANDS, *GROUPS}.intersection(sys.argv[1:2])
    try:
        app = build_app(asked) if asked else build_app()
        sys.exit(app(prog_name="leakset", standalone_mode=False))
    except typer.TyperException as error:
        if type(error).__name__ == "NoArgsIsHelpError":
            error.show()  # type: ignore[attr-defined]
            sys.exit(BAD_INPUT)
        message = error.format_message().replace("Value error, ", "")
        fail(f"{message.rstrip('.')} (see --help)", BAD_INPUT, "--json" in sys.argv)
    except Exception:
        import traceback

        fail(bug_report(traceback.format_exc()), INCONCLUSIVE, "--json" in sys.argv)
    except KeyboardInterrupt:
        fail("stopped before it was done", INCONCLUSIVE, "--json" in sys.argv)
    finally:
        gc.freeze()  # spares the collection at exit
