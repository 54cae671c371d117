"""`explore --from`: draft the world first, unless it is there."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leakset.records.run import Run
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset_base.errors import InputError
from leakset_base.text import counted

DEFAULT_FOLDER = Path("leakset-world")


def world_from(
    world: Path | None,
    source: Path,
    isolation: bool,
    announce: Callable[[str], None],
    warn: Callable[[Iterable[str]], None],
) -> tuple[Path, tuple[str, ...]]:
    """The world's file, and why it covers less of `source` than it should."""
    named = world or DEFAULT_FOLDER
    file = named if named.suffix == ".toml" or os.path.isfile(named) else named / "world.toml"
    if not os.path.exists(source):
        raise InputError(f"{source}: there is no such file; --from names a client's config or a Python file")
    if os.path.lexists(file):
        announce(f"Using {file} as it is: {source} is read only to draft a world that does not exist.")
        if os.path.exists(file) and os.path.getmtime(source) > os.path.getmtime(file):
            warn([f"{source} has changed since {file} was written; to draft it anew, name another folder"])
        return file, ()
    if file.name != "world.toml":
        raise InputError(f"{file}: does not exist, and a draft is always DIR/world.toml; name a folder")
    from leakset.commands.init import init_world

    drafted = init_world(file.parent, source, isolation=isolation, announce=announce)
    warn(drafted.warnings)
    announce(f"Wrote {drafted.world}, with {counted(len(drafted.tools), 'tool')}.")
    for heading, names in [("secrets", drafted.secrets), ("outlets", drafted.outlets)]:
        announce(f"  {heading}: {', '.join(names)}")
    for each in drafted.left_out:
        announce(f"  not covered: {each.name} ({each.kind})")
    warn(drafted.problems)
    # Its other problems are with its own calls, which the search does without, or with controls that run again.
    failed = [each for each in drafted.left_out if each.kind == "failed"]
    return file, tuple(f"server '{each.name}' is not covered: {each.reason}" for each in failed)


def with_problems(run: Run, problems: Sequence[str]) -> Run:
    """Stored with the run, so that no later report on it is without them."""
    run = replace(run, problems=(*problems, *run.problems))
    with connect(run.db, create=True) as connection:
        return RunWriter(connection, run).save(run)
