"""Write the world, and never over a file that someone may want."""

import os
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

from leakset.commands.export.choice import Choice, choose
from leakset.commands.export.text import can_write, moved, without_calls
from leakset.records.run import Run
from leakset.scaffold.world_text import call_lines
from leakset_base.documents.reading import read_text
from leakset_base.documents.saving import check_output, seal, write_text
from leakset_base.errors import InputError
from leakset_base.text import counted, printable
from leakset_world.spec.files import package_root
from leakset_world.spec.world import REFERENCE, World
from leakset_world.world_file import load_world

_COMMAND = "leakset explore"


class Export(NamedTuple):
    file: str | None
    """None if there was no call to write."""
    notes: list[str]
    depth: int = 0
    calls: int = 0
    routes: int = 0
    """How many of the run's findings a sweep of those calls to that depth runs."""


def check_out(out: Path, world: World) -> None:
    """Before the search, so that none is wasted."""
    if out.suffix != ".toml" or os.path.isdir(out):
        raise InputError(f"{out}: --out names the world file to write; end it in .toml")
    if os.path.exists(out) and os.path.samefile(out, world.path):
        raise InputError(
            f"{out}: is the world that is explored, and is never overwritten; give another --out"
        )
    check_output(out, _COMMAND)
    there, home = world._replace(path=out.resolve()), world.path.parent
    for file in world.python_files if there.path.parent != home else ():
        if package_root(file, there) != package_root(file, world) or (
            file.parent != home and any(home.glob("*.py"))
        ):
            raise InputError(f"{out}: from there, {file.name} would import other modules; write it in {home}")


def write_world(run: Run, out: Path) -> Export:
    unwritable = {call.name for call in run.calls if not can_write(call)}
    findings = [each for each in run.minimal if unwritable.isdisjoint(each.calls)]
    notes = []
    if lost := len(run.minimal) - len(findings):
        notes.append(
            f"Left out: {counted(lost, 'route')} with an argument that TOML cannot hold, such as null."
        )
    if not findings:
        stays = "is left as it was" if os.path.lexists(out) else "was not written"
        return Export(None, [f"{out} {stays}: the run has no route to put in it.", *notes])
    choice, world = choose(run, findings), (run.world or REFERENCE).resolve()
    notes = [*_notes(run, choice, out), *notes]
    lines = ["", *(f"# {part}" for each in notes for part in textwrap.wrap(printable(each), 108))]
    for is_chosen, mark in [(True, ""), (False, "# ")]:
        for call in run.calls:
            if call.name not in unwritable and (call.name in choice.calls) == is_chosen:
                lines += ["", *(mark + each for each in call_lines(call))]
    try:
        check_out(out, load_world(world, needs_calls=False))
        text = "\n".join([without_calls(read_text(world)).rstrip("\n"), *lines, ""])
        body = moved(text, world, out.resolve())
        write_text(out, f"# {seal(_COMMAND, body)}\n{body}")
        load_world(out)
    except InputError as error:
        raise InputError(f"{error}. Run {run.id} is stored all the same") from None
    return Export(str(out), notes, choice.depth, len(choice.calls), sum(map(choice.holds, run.minimal)))


def _notes(run: Run, choice: Choice, out: Path) -> list[str]:
    held = [each for each in run.minimal if choice.holds(each)]
    twin = " --twin" * any(each.kind == "dependent" for each in held)
    notes = [
        f"{out} has {counted(len(choice.calls), 'call')} for {len(held):,} of the "
        f"{counted(len(run.minimal), 'route')} found, in place of the world's own.",
        f"To run their {counted(choice.sessions, 'session')}: "
        f"leakset sweep {shlex.quote(str(out))} --depth {choice.depth}{twin}",
    ]
    if len(held) < len(run.minimal):
        notes.append(
            "The other routes would make that sweep too large. Any calls that only they need are comments."
        )
    leaks = {(each.secret, each.outlet) for each in run.minimal} - {
        (each.secret, each.outlet) for each in held
    }
    if leaks:
        notes.append(f"That sweep has no route for: {', '.join(f'{s} to {o}' for s, o in sorted(leaks))}.")
    return notes
