"""Where a tools file finds the user's other modules."""

import re
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from leakset_world.tools.frameworks import PACKAGES


def is_local(name: str, roots: list[Path]) -> bool:
    """Whether a module lies in one of those folders, and so is the user's to import anew."""
    top = name.partition(".")[0]
    module = sys.modules.get(top)
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    own = tuple(f"{root}/{top}" for root in roots)
    return not top.startswith("leakset") and any(place.startswith(own) for place in places)


def frameworks_imported(file: Path, roots: list[Path]) -> list[str]:
    """The modules of frameworks that a file is sure to import, unless it has its own of that name."""
    names = re.findall(r"(?m)^(?:from|import) ((\w+)[\w.]*)", file.read_text(errors="replace"))
    return [
        name
        for name, top in names
        if top in PACKAGES
        and not any((root / each).exists() for root in roots for each in (top, f"{top}.py"))
    ]


def after_each_import(action: Callable[[ModuleType], None]) -> None:
    """For the rest of the process's life, act on each module once it has been run."""
    run = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        run(loader, module)
        action(module)

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
