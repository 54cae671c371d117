"""`hook`: put the guard into a coding agent's settings, and check it there."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leakset.cli.options import Json
from leakset.cli.output import (
    GATE_FAILED,
    announce,
    ask_at_a_terminal,
    emit,
    fail,
    finish,
    say,
    say_json,
    warn,
)
from leakset_base.errors import InputError
from leakset_base.text import printable

if TYPE_CHECKING:
    from leakset_guard.hooks.settings.install import Edit, NewState
    from leakset_guard.hooks.settings.layouts import HookLayout

_CLIENTS = "claude-code, codex, gemini or cursor."
Client = Annotated[str, typer.Argument(help=_CLIENTS)]
PolicyFile = Annotated[
    Path | None, typer.Option("--policy", metavar="FILE", help="Default: ~/.config/leakset/hook-policy.toml.")
]
StateFile = Annotated[
    Path | None,
    typer.Option("--state", metavar="FILE", help="Default: ~/.local/state/leakset/hook-state.db."),
]
Project = Annotated[bool, typer.Option("--project", help="This folder's settings, and not the user's.")]
Settings = Annotated[Path | None, typer.Option("--settings", metavar="FILE", help="This settings file.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first. Only a terminal is ever asked.")]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path.expanduser()))


def _settings_files(layout: "HookLayout", project: bool, settings: Path | None) -> list[Path]:
    if project and settings:
        raise InputError("give --project or --settings, not both")
    return (
        [_absolute(settings)] if settings else layout.files_in(Path.cwd()) if project else [layout.user_file]
    )


def _carry_out(
    changes: Sequence["Edit | NewState"], dry_run: bool, yes: bool, as_json: bool
) -> dict[str, object]:
    """Gives what --json says of them."""
    for line in [line for change in changes for line in change.diff]:
        (announce if as_json else say)(line.expandtabs(4))
    if is_written := bool(changes) and not dry_run:
        if not yes:
            ask_at_a_terminal(as_json)
        for change in changes:
            change.apply()
    listed = [{"file": str(each.path), "diff": "\n".join(each.diff)} for each in changes]
    return {"changes": listed, "written": is_written}


def install(
    client: Client,
    policy: PolicyFile = None,
    state: StateFile = None,
    project: Project = False,
    settings: Settings = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Add the hook to a client's settings. With no policy yet, write the starter policy."""
    from leakset_guard.hooks.settings.install import installation
    from leakset_guard.hooks.settings.layouts import layout_of
    from leakset_guard.hooks.settings.obstacles import obstacles
    from leakset_guard.hooks.settings.still_open import still_open

    layout = layout_of(client)
    path = _settings_files(layout, project, settings)[0]
    changes, own_policy, own_state = installation(
        layout, path, policy and _absolute(policy), state and _absolute(state)
    )
    done = _carry_out(changes, dry_run, yes, as_json)
    problems = [] if dry_run and changes else obstacles(layout, path)
    openings = list(still_open(layout, own_policy))
    if as_json:
        files = {"policy": str(own_policy), "state": str(own_state)}
        say_json({**done, **files, "problems": problems, "still_open": [each._asdict() for each in openings]})
    elif dry_run and changes:
        say("Nothing was written.")
    else:
        say(
            f"The hook is {'now' if changes else 'already'} in {path}.",
            f"  policy: {own_policy}",
            f"  state:  {own_state}",
            f"Restart {layout.title}. 'leakset hook check' tests the hook, and 'leakset hook uninstall' removes it.",
        )
        for each in openings:
            say(f"Still open: {each.problem}", f"  {each.remedy}")
        if not any(each.kind == "code_from_files" for each in openings):
            say(
                "Its sandbox is on. Code there can still show the agent a secret in disguise, unless the sandbox hides it.",
                f"  'leakset audit {layout.name} --fix' looks for other ways out.",
            )
    warn(problems, "the hook does not hold yet")


def uninstall(
    client: Client,
    project: Project = False,
    settings: Settings = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Take the hook out of a client's settings. The policy and the state stay."""
    from leakset_guard.hooks.settings.install import removal
    from leakset_guard.hooks.settings.layouts import layout_of

    layout = layout_of(client)
    files = _settings_files(layout, project, settings)
    changes = [change for path in files for change in removal(layout, path)]
    done = _carry_out(changes, dry_run, yes, as_json)
    if as_json:
        say_json(done)
    elif changes:
        say("Nothing was written." if dry_run else f"The hook is removed. Restart {layout.title}.")
    else:
        say(f"There is no hook in {' or '.join(map(str, files))}.")


def check(
    client: Annotated[str | None, typer.Argument(help=f"{_CLIENTS} Default: all.")] = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Run the installed hook on made-up events, and look for what would keep the client from using it."""
    from leakset_guard.hooks.settings.check import check_hooks
    from leakset_guard.hooks.settings.layouts import LAYOUTS, layout_of

    layouts = [layout_of(client)] if client else LAYOUTS.values()
    verdicts = [each for layout in layouts for each in check_hooks(layout, settings and _absolute(settings))]
    if not verdicts:
        where = settings or "the user's settings or this folder's"
        fail(
            f"there is no hook in {where}; run 'leakset hook install {client or 'CLIENT'}'",
            GATE_FAILED,
            as_json,
        )
    if as_json:
        say_json({"hooks": [{**each._asdict(), "settings": str(each.settings)} for each in verdicts]})
    for each in () if as_json else verdicts:
        verdict = (
            "does not hold:" if each.problems else "refuses what a rule denies, and blocks when it fails."
        )
        say(f"The {each.client} hook in {each.settings} {verdict}", *(f"  {line}" for line in each.problems))
    finish(gate_failed=any(each.problems for each in verdicts))


def starter(policy: PolicyFile = None, state: StateFile = None) -> None:
    """Print a first policy for a coding agent. It ends with the command that enforces it from these files."""
    from leakset_guard.hooks.starter import starter_policy

    given = [
        f" --{key} {shlex.quote(str(_absolute(each)))}"
        for key, each in (("policy", policy), ("state", state))
        if each
    ]
    emit(
        f"{starter_policy()}\n# To enforce it: leakset hook install CLIENT{printable(''.join(given))}\n",
        "utf-8",
    )


def _answer(
    context: typer.Context,
    policy: Annotated[Path, typer.Option(metavar="FILE", help="The policy.")],
    state: Annotated[Path, typer.Option(metavar="FILE", help="The guard's state.")],
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings that hold this hook.")
    ] = None,
) -> None:
    """Answer one event of this client, on stdin."""
    from leakset_guard.hooks.run import run

    more = ["--settings", str(settings)] if settings else []
    run(str(context.info_name), ["--policy", str(policy), "--state", str(state), *more])


# `main` goes straight to the hook, so these serve --help.
claude_code = codex = gemini = cursor = _answer
