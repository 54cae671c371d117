"""Where a call is made, which decides what its words name."""

import os
from collections.abc import Callable, Collection, Mapping

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any
from leakset_guard.policy.deeds.record import ANYTHING, ANYWHERE, Deeds
from leakset_guard.policy.patterns import fits, is_glob

Programs = Mapping[str, Any]
"""What `leakset_base.programs.synopses` gives."""
Copies = Callable[[], Collection[tuple[str, str]]]
_LONGEST_PATH, _MOST_PARTS, _MOST_LISTED = 4096, 200, 100_000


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

    def may_be_a_file(self, folders: list[str], word: str) -> bool:
        """For a word that may be anything. A sentence, or a field such as `user.key`, is one only if it is there."""
        is_odd = " " in word or (word.endswith(".key") and "/" not in word and self.is_live)
        is_path = word.startswith(("/", "~", "./")) or (" " not in word and ANYWHERE in folders)
        return not is_odd or is_path or any(map(os.path.lexists, paths_from(folders, word)))

    def expanded(self, folders: list[str], word: str) -> list[str]:
        """The paths that a word of a command names: itself, and as a glob those that are there."""
        paths = paths_from(folders, word)
        if self.is_live and is_glob(word):
            paths += [path for each in paths if ANYWHERE not in each for path in _matching(each)]
        return paths


def recorded(folder: str = "", copies: Copies = tuple) -> Scene:
    return Scene([folder or "/project"], copies=copies, is_live=False)


def paths_from(folders: list[str], path: str) -> list[str]:
    if not path or len(path) > _LONGEST_PATH or "\n" in path:
        return []
    if path.count("/") > _MOST_PARTS:
        path = os.path.normpath(path)
        path = path if path.count("/") <= _MOST_PARTS else f"{ANYWHERE}/{path.rpartition('/')[2]}"
    path = os.path.expanduser(path) if ANYWHERE not in path.partition("/")[0] else path
    if path.startswith((ANYWHERE, "/")):
        return [path]
    known = [os.path.join(each, path) for each in folders if each != ANYWHERE]
    is_elsewhere = ANYWHERE in folders and not any(map(os.path.lexists, known))
    return known + [f"{ANYWHERE}/{path}"] * is_elsewhere


def _matching(glob: str) -> list[str]:
    """Unlike the module `glob`, it is quick to import, and gives up after so many names."""
    found, listed = [""], 0
    for part in glob.lstrip("/").split("/"):
        folders, found = found, []
        for folder in folders:
            try:
                names = os.listdir(folder or "/") if is_glob(part) else [part]
            except OSError:
                continue
            if (listed := listed + 1 + len(names)) > _MOST_LISTED:
                return [ANYTHING]
            found += [f"{folder}/{each}" for each in names if fits(part, each) and _is_shown(each, part)]
    return list(filter(os.path.lexists, found))


def _is_shown(name: str, glob: str) -> bool:
    return not name.startswith(".") or glob.startswith((".", "["))


def without_scheme(value: str) -> str:
    if value[:5].casefold() != "file:":
        return value.strip()
    from urllib.parse import unquote

    path = value[5:].partition("?")[0].partition("#")[0]
    return unquote("/" + path[2:].partition("/")[2] if path.startswith("//") else path)
