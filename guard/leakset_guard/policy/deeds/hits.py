"""Hold what a call reads or writes against the names in a rule, through links, copies, globs and folders."""

import os
from collections.abc import Iterator, Sequence

from leakset_guard.policy.deeds.record import (
    ANYTHING,
    BELOW,
    CREDENTIAL,
    NAMES,
    REPLACES,
    TEMPORARY,
    VARIABLE,
    Deeds,
    Read,
    Sweep,
)
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.patterns import UNKNOWN, fits, is_glob

_CODE = (
    *".py .js .jsx .mjs .cjs .ts .tsx .go .rs .rb .java .kt .cs .php .sh .c .cpp".split(),
    "package.json",
    "Makefile",
)


def read_by(sought: Sought, read: Read, scene: Scene) -> Iterator[tuple[str, str]]:
    """Each such thing that it may be, after the name of the secret that it holds."""
    if read.name in (ANYTHING, CREDENTIAL) or read.name.startswith(VARIABLE):
        yield from [(read.name, read.name)] * sought.has(read.name)
        return
    path, copies = os.path.normpath(read.name), scene.copies()
    is_there = scene.is_live and os.path.exists(path)
    for each in dict.fromkeys([path, os.path.realpath(read.name) if is_there else path]):
        if not (is_there and os.path.isdir(each)) and sought.has_file(each):
            yield each, path
        for copy, origin in copies:
            if _may_name(each, copy) and sought.has(origin):
                yield origin, path
    folder, _, name = path.rpartition("/")
    if is_glob(glob := f"{folder}/{name.replace(UNKNOWN, '*')}") and sought.may_fit(glob):
        yield ANYTHING, path
    is_folder = os.path.isdir(path) if is_there else bool(read.sweep) or name.startswith(".")
    if is_folder and (
        read.sweep or sought.has_below(path, "*")
    ):  # any program may take in a folder of secrets
        from leakset_guard.policy.deeds.sweeps import swept

        yield from swept(sought, path, read.sweep or Sweep(), scene)


def _may_name(path: str, copy: str) -> bool:
    """A star in the path stays within one folder, unless it is doubled."""
    is_as_deep = path.count("/") == copy.count("/") or "/**/" in path[1:]
    return f"{path}/".startswith(f"{copy}/") or (is_glob(path) and is_as_deep and fits(path, copy))


def hits_of(sought: Sought, reads: Sequence[Read], scene: Scene) -> Iterator[tuple[str, str]]:
    for read in {(each.name, each.sweep): each for each in reads}.values():
        yield from read_by(sought, read, scene)


def is_read(sought: Sought, reads: Sequence[Read], scene: Scene) -> bool:
    return any(hits_of(sought, reads, scene))


def loses_track(sought: Sought, deeds: Deeds, scene: Scene) -> bool:
    """Whether it puts a secret in a file whose name only running it tells, which no later call could be held to."""
    unknown = [each for each in deeds.copies if UNKNOWN in each.target or each.target.startswith(TEMPORARY)]
    return any(not sought.has_file(each.target) and is_read(sought, each.reads, scene) for each in unknown)


def has_secret_code(scene: Scene) -> bool:
    """Whether a secret has been put into code that the project's tests or its build may run."""
    code = [path for path, _ in scene.copies() if path.endswith(_CODE)]
    folders = [each for each in scene.folders if code and UNKNOWN not in each]
    folders += [os.path.realpath(each) for each in folders if scene.is_live]
    return any(path.startswith(f"{folder.rstrip('/')}/") for path in code for folder in folders)


def is_written(sought: Sought, deeds: Deeds, scene: Scene) -> bool:
    if any(each.name == ANYTHING for each in deeds.reads):
        return True
    plain = Scene(scene.folders, is_live=scene.is_live)
    for path, how in deeds.touches.items():
        folder, is_below, name = path.partition(BELOW)
        sweep = Sweep([name] if is_below else [], is_wide=False) if is_below or how == REPLACES else None
        if how >= NAMES and any(read_by(sought, Read(folder, sweep), plain)):
            return True
    return False
