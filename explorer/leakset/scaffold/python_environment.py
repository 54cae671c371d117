"""Find the environment of the project that a Python file belongs to."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from leakset_world.tools.python.process.bootstrap import OLDEST

_NAMES = (".venv", "venv", "env")


def find_environment(file: Path) -> Path | None:
    """None if there is none, or if it is the one that leakset runs in."""
    found = next((each for each in _candidates(file) if os.access(each / "bin/python", os.X_OK)), None)
    return found if found and found.resolve() != Path(sys.prefix).resolve() else None


def _candidates(file: Path) -> Iterator[Path]:
    for folder in file.resolve().parents:
        if folder.stat().st_mode & 0o002 and folder != file.resolve().parent:
            break  # anyone could have put a program there
        yield from (folder / name for name in _NAMES)
        if os.path.exists(folder / ".git"):
            break
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active).absolute()


def is_too_old(environment: Path) -> bool:
    versions = [re.fullmatch(r"python(\d+)\.(\d+)t?", each.name) for each in environment.glob("lib/python*")]
    return max(((int(each[1]), int(each[2])) for each in versions if each), default=OLDEST) < OLDEST
