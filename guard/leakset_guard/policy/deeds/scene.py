"""Where a call is made, which decides what its words name."""

import os
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.policy.deeds.record import ANYWHERE, MOST_PATHS, Deeds
from leakset_guard.policy.patterns import is_glob

Programs = Mapping[str, Any]
"""What `leakset_base.programs.synopses` gives."""
Copies = Callable[[], Collection[tuple[str, str]]]
_LONGEST_PATH = 4096


def _programs() -> Programs:
    from leakset_base.programs import synopses

    return synopses()


class Scene:
    """It belongs to one thread."""

    def __init__(
        self,
        folders: list[str] | None = None,
        programs: Callable[[], Programs] = _programs,
        copies: Copies = tuple,
        is_live: bool = True,
    ) -> None:
        self._folders = folders
        self.programs = programs
        self.copies = copies
        """Gives the files that hold a secret under another name, each with the name of what it came from."""
        self.is_live = is_live
        """False for a call that was made elsewhere, of which this machine's files and variables say nothing."""
        self.latest: tuple[CallEvent, Deeds] | None = None

    @property
    def folders(self) -> list[str]:
        """Where a relative path may start."""
        return [os.getcwd()] if self._folders is None else self._folders

    @property
    def variables(self) -> Mapping[str, str]:
        return os.environ if self.is_live else {"HOME": os.path.expanduser("~")}

    def expanded(self, folders: list[str], word: str) -> list[str]:
        """The paths that a word of a command names: itself, and as a glob those that are there."""
        paths = paths_from(folders, word)
        if self.is_live and is_glob(word):
            import glob

            known = [each for each in paths if ANYWHERE not in each]
            paths += [path for each in known for path in islice(glob.iglob(each), MOST_PATHS + 1)]
        return paths


def recorded(folder: str = "", copies: Copies = tuple) -> Scene:
    return Scene([folder or "/project"], copies=copies, is_live=False)


def paths_from(folders: list[str], path: str) -> list[str]:
    if not path or len(path) > _LONGEST_PATH or "\n" in path:
        return []
    path = os.path.expandvars(path) if "$" in path else path
    path = os.path.expanduser(path) if ANYWHERE not in path.partition("/")[0] else path
    if path.startswith((ANYWHERE, "/")):
        return [path]
    known = [os.path.join(each, path) for each in folders if each != ANYWHERE]
    is_elsewhere = ANYWHERE in folders and not any(map(os.path.lexists, known))
    return known + [f"{ANYWHERE}/{path}"] * is_elsewhere


def without_scheme(value: str) -> str:
    if value[:5].casefold() != "file:":
        return value.strip()
    from urllib.parse import unquote

    path = value[5:].partition("?")[0].partition("#")[0]
    return unquote("/" + path[2:].partition("/")[2] if path.startswith("//") else path)
