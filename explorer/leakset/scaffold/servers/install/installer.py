"""Run an installer, outside isolation, for no longer than it is wanted."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from threading import Event

from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError
from leakset_base.processes import describe_exit, kill_group, tail
from leakset_guard.clients.server import fill_variables

_SECONDS = 600


class InstallerError(CannotCheckError):
    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = " ".join(log.split())
        """All of its stderr, in one line."""


def installer_options(launch: Launch) -> list[str]:
    return [fill_variables(each, launch.server, os.environ) for each in launch.options]


def installer_variables(launch: Launch) -> dict[str, str]:
    """The config may name a private index. Without it, a stranger's package could take the name."""
    return dict(os.environ) | {
        name: fill_variables(value, launch.server, os.environ)
        for name, value in launch.env.items()
        if re.match(r"(?i)(npm_config|pip|uv)_", name)
    }


def run_installer(command: Sequence[str], env: Mapping[str, str], launch: Launch, stop: Event) -> str:
    """Gives its stdout."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            cwd=launch.cwd if os.path.isdir(launch.cwd) else None,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=log,
            start_new_session=True,
        )
        deadline = time.monotonic() + _SECONDS
        while (status := process.poll()) is None and time.monotonic() < deadline and not stop.wait(0.02):
            pass
        kill_group(process.pid)
        process.wait()
        output.seek(0)
        log.seek(0)
        if status == 0:
            return output.read().decode(errors="replace")
        ending = f"took more than {_SECONDS} s" if status is None else describe_exit(status)
        message = f"it could not be installed: {launch.installer} {ending}{tail(log)}"
        raise InstallerError(message, "" if status is None else log.read().decode(errors="replace"))
