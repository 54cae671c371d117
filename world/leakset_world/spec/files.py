"""The files that make up a world, and a hash that changes when any of them does."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from leakset_base.calls.templates import strings
from leakset_base.errors import InputError
from leakset_world.spec.programs import is_script
from leakset_world.spec.world import World


def world_files(world: World) -> list[Path]:
    """The world file, its seed, its tools, its saved lists of tools, and the code beside them that they name.

    Installed packages are left out.
    """
    files = {world.path, *(world.seed.rglob("*") if world.seed else ())}
    files.update(each.options["declared"] for each in world.sources if "declared" in each.options)
    words = strings(world.commands)
    scripts = [Path(each) for each in words if each.startswith(f"{world.path.parent}/")]
    scripts = [
        each
        for each in scripts
        if {"bin", "node_modules"}.isdisjoint(each.relative_to(world.path.parent).parts)
    ]
    roots = [world.path.parent, *(root for file in world.python_files for root in import_roots(file, world))]
    for source in world.sources:
        paths = {**world.env, **source.env}.get("PYTHONPATH", "").split(":")
        roots += [Path(each) for each in paths if os.path.isabs(each) and os.path.isdir(each)]
        modules = {name.partition(".")[0] for flag, name in pairwise(source.command) if flag == "-m"}
        scripts += [file for root in roots for file in _modules(root, modules)]
    pending = [each for each in [*world.python_files, *scripts] if os.path.isfile(each)]
    while pending:
        if (file := pending.pop()) not in files:
            files.add(file)
            if is_script(file):
                pending += _neighbours(file, roots)
    return sorted(files)


def _modules(folder: Path, names: set[str]) -> Iterator[Path]:
    for name in names:
        yield from (each for each in [folder / f"{name}.py"] if os.path.isfile(each))
        if os.path.isdir(folder / name) and any((folder / name).glob("*.py")):
            yield from (
                each
                for each in (folder / name).rglob("*")
                if each.is_file() and "__pycache__" not in each.parts
            )


def _neighbours(file: Path, roots: list[Path]) -> Iterator[Path]:
    """The modules and packages that a script imports, and the files beside it that it names."""
    text = file.read_text(errors="replace")
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:from|import)\s.*", text))))
    for folder in {file.parent, *roots} if file.suffix == ".py" else ():
        yield from _modules(folder, {*imported, "__init__"})
    for other in file.parent.iterdir():
        is_data = "__file__" in text and other.name in text
        if other.is_file() and (is_data or (is_script(other) and f"./{other.stem}" in text)):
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


def import_roots(file: Path, world: World) -> list[Path]:
    """A tools file's own folder, the world's, and the one that holds the file's package, if it is in one."""
    return list(dict.fromkeys([file.parent, world.path.parent, package_root(file, world)]))


def package_root(file: Path, world: World) -> Path:
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    if folder == file.parent and world.path.parent in folder.parents:
        return world.path.parent  # a package needs no __init__.py
    return folder
