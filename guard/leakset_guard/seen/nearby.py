"""The secrets that code can print without a call ever naming them: in variables, and in files of the project or home."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from leakset_guard.policy.deeds.record import VARIABLE
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.seen.detector import SHORTEST, Scan
from leakset_guard.seen.words import is_random

_LARGEST = 1 << 16
_BETWEEN_VALUES = str.maketrans(dict.fromkeys("=:@\"',;", " "))


def values_shown(text: str, sought: Sequence[Sought], scene: Scene) -> set[str]:
    """Those of their values that stand in a result as they are. One that a person chose may be any word."""
    found = set()
    for held in _texts(sought, scene):
        words = held.translate(_BETWEEN_VALUES).split()
        if any(len(each) >= SHORTEST and each in text for each in words):
            found |= {each for each in Scan(held).values() if each in text and is_random(each)}
    return found


def _texts(sought: Sequence[Sought], scene: Scene) -> Iterator[str]:
    for name, value in scene.variables.items():
        if len(value) >= SHORTEST and any(each.has(VARIABLE + name) for each in sought):
            yield f'{name}="{value}"'
    for path in {path for each in sought for path in _files(each, scene)}:
        with suppress(OSError), open(path, "rb") as file:
            yield file.read(_LARGEST).decode(errors="replace")


def _files(sought: Sought, scene: Scene) -> list[str]:
    """At the top of the call's folder and of the home, and where a name such as `.aws/*` leads from there."""
    found = []
    for folder in filter(os.path.isdir, [*scene.folders[:1], os.path.expanduser("~")]):
        with suppress(OSError):
            names = os.listdir(folder)
            found += [f"{folder}/{each}" for each in names]
            below = [each for each in sought.files if "/" in each and each.partition("/")[0] in names]
            found += [path for each in below for path in scene.expanded([folder], each)]
    return list(filter(os.path.isfile, sought.among(found)))
