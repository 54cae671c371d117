"""Install a server's packages with npm."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from threading import Event

from leakset.scaffold.servers.install.installer import installer_options, installer_variables, run_installer
from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError

# Install scripts would run outside isolation. With --prefer-offline, a stale version would pass for the latest.
_OPTIONS = (
    "--no-audit --no-fund --no-update-notifier --ignore-scripts --omit-lockfile-registry-resolved".split()
)


def install_with_npm(launch: Launch, folder: Path, stop: Event) -> Path:
    """Gives the program."""
    if not shutil.which("npm"):
        raise CannotCheckError("npm was not found; install Node.js, then run init again")
    (folder / "package.json").write_text('{"private": true}\n')
    options = ["--prefix", str(folder), *_OPTIONS, *installer_options(launch)]
    run_installer(
        ["npm", "install", *options, "--", *launch.packages], installer_variables(launch), launch, stop
    )
    modules = folder / "node_modules"
    if launch.program:
        return modules / ".bin" / launch.program
    package = next(iter(json.loads((folder / "package.json").read_text()).get("dependencies", ())), "")
    programs = None
    with suppress(OSError, ValueError):
        programs = json.loads((modules / package / "package.json").read_bytes()).get("bin")
    name = package.rpartition("/")[2]
    if isinstance(programs, dict) and programs and name not in programs:
        name = next(iter(programs))
    return modules / ".bin" / name
