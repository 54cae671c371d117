"""The files that make up a world, and a hash that changes when any of them does."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from leakset_world.errors import InputError
from leakset_world.templates import strings
from leakset_world.world import World


def world_files(world: World) -> list[Path]:
    """The world file, its seed, its tools, and the code beside them that they name.

    Installed packages are left out.
    """
    files = {world.path, *(_below(world.seed) if world.seed else ())}
    words = strings([world.setup, [(each.command, each.args) for each in world.servers]])
    scripts = [Path(each) for each in words if each.startswith(f"{world.path.parent}/")]
    scripts = [
        each
        for each in scripts
        if {"bin", "node_modules"}.isdisjoint(each.relative_to(world.path.parent).parts)
    ]
    pending = [each for each in [world.tools, *scripts] if each and os.path.isfile(each)]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            if file.suffix == ".py":
                pending += _neighbours(file)
    return sorted(files)


def _below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in [*folders, *files])


def _neighbours(file: Path) -> Iterator[Path]:
    """The modules, packages and data files beside a script whose names occur in it."""
    text = file.read_text(errors="replace")
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:from|import)\s.*", text))))
    for other in file.parent.iterdir():
        if other.is_dir():
            if other.name in imported:
                yield from (
                    each for each in _below(other) if each.is_file() and "__pycache__" not in each.parts
                )
        elif other.stem in imported if other.suffix == ".py" else "__file__" in text and other.name in text:
            yield other


def digest(world: World) -> str:
    total = hashlib.sha256()
    try:
        for file in world_files(world):
            data = (
                os.fsencode(os.readlink(file))
                if file.is_symlink()
                else file.read_bytes()
                if file.is_file()
                else b""
            )
            total.update(
                os.fsencode(os.path.relpath(file, world.path.parent)) + b"\0" + hashlib.sha256(data).digest()
            )
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None
    return total.hexdigest()
