"""`explore --from`: draft the world, or bring it up to date with what it was drafted from."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.commands.init import Initialised, draft_into, last_draft_of, new_world
from leakset.records.run import Run
from leakset.scaffold.draft import new_name
from leakset.scaffold.marks import marks_of
from leakset.scaffold.merging import merged
from leakset.scaffold.saved_tools import saved_mark, saved_path
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset_base.documents.reading import read_text
from leakset_base.documents.saving import write_text
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.text import counted
from leakset_world.spec.world import World
from leakset_world.world_file import load_world

DEFAULT_FOLDER = Path("leakset-world")
Announce = Callable[[str], None]
Warn = Callable[[Iterable[str]], None]


def world_from(
    world: Path | None, source: Path, isolation: bool, announce: Announce, warn: Warn
) -> tuple[Path, list[str]]:
    """The world's file, and the servers that have just failed to start."""
    named = world or DEFAULT_FOLDER
    file = named if named.suffix == ".toml" or os.path.isfile(named) else named / "world.toml"
    if not os.path.exists(source):
        raise InputError(f"{source}: there is no such file; --from names a client's config or a Python file")
    if os.path.lexists(file) and _is_current(loaded := load_world(file, draft=True), source):
        announce(f"{file} is up to date with {source}.")
        return file, []
    if os.path.lexists(file):
        announce(f"{source} or a saved list of its tools has changed, so {file} is brought up to date.")
        drafted = _update(loaded, source, isolation, announce, warn)
    elif file.name == "world.toml":
        drafted = new_world(file.parent, source, None, isolation, announce, is_hurried=True)
    else:
        raise InputError(f"{file}: does not exist, and a draft is always DIR/world.toml; name a folder")
    warn(drafted.warnings)
    announce(f"Wrote {file}, with {counted(len(drafted.tools), 'tool')}.")
    for heading, names in [("secrets", drafted.secrets), ("outlets", drafted.outlets)]:
        announce(f"  {heading}: {', '.join(names)}")
    for each in drafted.left_out:
        announce(f"  not covered: {each.summary}")
    warn(drafted.problems)
    # Its other problems are with its own calls, which the search does without, or with controls that run again.
    failed = [each for each in drafted.left_out if each.kind == "failed"]
    return file, [f"server '{each.name}' is not covered: {each.reason}" for each in failed]


def _is_current(world: World, source: Path) -> bool:
    marks = marks_of(source)
    if world.drafted:
        return marks == world.drafted.marks and world.drafted.source.resolve() == source.resolve()
    has = {
        *(each.name for each in world.sources),
        *world.left_out,
        *(each.name for each in world.python_files),
    }
    is_newer = os.path.getmtime(source) > os.path.getmtime(world.path)
    return not is_newer and all({name, new_name(name)} & has for name in marks)


def _update(world: World, source: Path, isolation: bool, announce: Announce, warn: Warn) -> Initialised:
    file, last, before = world.path, last_draft_of(world.path), read_text(world.path)
    names = marks_of(source)
    declared = {e.name: e.options["declared"] for e in world.sources if e.is_declared and e.name in names}
    # What `leakset declare` has saved is looked up afresh.
    declared = {
        name: copy
        for name, copy in declared.items()
        if not (saved_mark(copy) or saved_path(source, name).exists())
    }
    trial, installed = file.with_name(f".{file.stem}-new.toml"), set(file.parent.glob(".servers/*/"))
    trial.unlink(missing_ok=True)
    try:
        drafted, draft = draft_into(trial, source, declared, isolation, announce, is_hurried=True)
        covered = {each.name for each in world.sources}
        for each in [each for each in drafted.left_out if each.kind == "failed" and each.name in covered]:
            raise CannotCheckError(
                f"{file} is left as it was, since server '{each.name}' fails now: {each.reason}"
            )
        earlier = read_text(last) if last.exists() else ""
        text, kept = merged(before, earlier, draft)
        write_text(trial, text)
        try:
            load_world(trial, needs_calls=False)
        except InputError as error:
            problem = str(error).partition(": ")[2]
            raise InputError(
                f"{file}: is left as it was, since an edit of yours would not fit: {problem}"
            ) from None
        if before != earlier:
            write_text(backup := file.with_name(f"{file.name}.bak"), before)
            announce(f"Your edits are kept, and the world as it was is in {backup}.")
        write_text(file, text)
        write_text(last, draft)
    finally:
        trial.unlink(missing_ok=True)
        now = read_text(file)
        for folder in {*installed, *file.parent.glob(".servers/*/")}:
            if f".servers/{folder.name}/" not in now and (
                folder not in installed or f".servers/{folder.name}/" in before
            ):
                shutil.rmtree(folder, ignore_errors=True)
    warn([f"{file}: {key} keeps your value, and the new draft in {last.name} has another" for key in kept])
    return drafted


def with_problems(run: Run, problems: Sequence[str]) -> Run:
    """Stored with the run, so that no later report on it is without them."""
    run = replace(run, problems=(*problems, *run.problems))
    with connect(run.db, create=True) as connection:
        return RunWriter(connection, run).save(run)
