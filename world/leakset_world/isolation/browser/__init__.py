"""Offer the machine's Chromium to any tool that drives a browser, wherever such tools look for one."""

import os
import shutil
from collections.abc import Iterator
from glob import glob
from pathlib import Path

from leakset_world.spec.world import FOLDER

_LAUNCHER = str(Path(__file__).with_name("launch.sh"))
_USUAL_PLACE = "/opt/google/chrome/chrome"
_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FOLDERS = ("/usr/lib*/chromium*", "/opt/google/chrome", "~/.cache/ms-playwright/chromium-*/chrome-linux*")
_VARIABLES = {
    **dict.fromkeys(
        "CHROME_BIN CHROME_PATH CHROME_EXECUTABLE_PATH PUPPETEER_EXECUTABLE_PATH PLAYWRIGHT_MCP_EXECUTABLE_PATH".split(),
        _USUAL_PLACE,
    ),
    # The stand-in answers at once, and a session waits by itself for what a page still sends.
    "PLAYWRIGHT_MCP_TIMEOUT_SETTLE": "50",
    "PLAYWRIGHT_MCP_TIMEOUT_ACTION": "3000",
}


def offer() -> tuple[list[str], dict[str, str]]:
    """The mounts and the variables. Without a Chromium there are none, and a tool says that it lacks one."""
    if not (program := next(_installed(), None)):
        return [], {}
    words = ["--ro-bind", str(program.parent), f"{FOLDER}/browser"]
    words += ["--symlink", f"browser/{program.name}", f"{FOLDER}/chromium"]
    commands = [Path("/usr/bin", each) for each in _COMMANDS]
    for path in [_USUAL_PLACE, *(each for each in commands if each.is_file() and not each.is_symlink())]:
        words += ["--ro-bind", _LAUNCHER, str(path)]
    return words, _VARIABLES


def _installed() -> Iterator[Path]:
    """The programs themselves. A command is usually a script that starts one."""
    folders = [Path(found).resolve().parent for each in _COMMANDS if (found := shutil.which(each))]
    folders += [Path(found) for each in _FOLDERS for found in sorted(glob(os.path.expanduser(each)))]
    for folder in [each for each in folders if os.path.isfile(each / "resources.pak")]:
        programs = (folder / name for name in ("chrome", "chromium", "chromium-browser"))
        yield from (each for each in programs if os.access(each, os.X_OK))
