"""What uv is asked: which Pythons there are, which release is the latest, and to install."""

import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import NamedTuple

from uv import find_uv_bin

from leakset.scaffold.servers.install.installer import (
    InstallerError,
    installer_options,
    installer_variables,
    run_installer,
)
from leakset.scaffold.servers.install.pip_settings import with_pip_settings
from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError

UNSOLVED = "No solution found"
_OLDEST_MINOR = 10  # of the MCP SDK


class Interpreter(NamedTuple):
    minor: int
    version: str
    path: str | None
    """None if uv would have to download it."""


class Release(NamedTuple):
    name: str
    version: str
    uploaded: datetime | None


_OWN = Interpreter(sys.version_info.minor, "{}.{}.{}".format(*sys.version_info), sys.executable)


class Uv:
    def __init__(self, launch: Launch, stop: Event) -> None:
        self._launch, self._stop = launch, stop
        try:
            self._program = find_uv_bin()
        except FileNotFoundError:
            raise CannotCheckError("uv's program was not found; install leakset again") from None
        # As pip does, trust the system's authorities too, which a company's index may need.
        env = {"UV_TLS_CA_STORE": "system,bundled", **installer_variables(launch), "UV_NO_WRAP": "1"}
        self._env, self._options = with_pip_settings(env, installer_options(launch), launch.cwd)
        self._env["PATH"] = _search_path(self._env)

    def _run(self, *words: str, **variables: str) -> str:
        command = [self._program, "--color=never", *words]
        return run_installer(command, self._env | variables, self._launch, self._stop)

    def interpreters(self, request: str) -> Iterator[Interpreter]:
        """One of each minor version that fits: leakset's own, the nearest that are here, then those to download."""
        seen = set()
        if not request:  # it mostly fits, and looking for the others takes a second
            seen.add(_OWN.minor)
            yield _OWN
        listed = json.loads(self._run("python", "list", "--output-format=json", "--", request or "cpython"))
        found = [
            Interpreter(each["version_parts"]["minor"], each["version"], each["path"])
            for each in listed
            if each["path"] or (each["variant"] == "default" and each["version"].replace(".", "").isdigit())
        ]
        found = [each for each in found if request or each.minor >= _OLDEST_MINOR]
        for each in sorted(
            found, key=lambda e: (not e.path, e.minor < _OWN.minor, abs(e.minor - _OWN.minor))
        ):
            if each.minor not in seen:
                seen.add(each.minor)
                yield each

    def latest(self, requirement: str) -> Release | None:
        """Whichever Python it needs, and whether or not its dependencies can be had. This builds nothing."""
        options = [each for each in self._options if not each.startswith("--requirements=")]
        options += ["--no-deps", "--universal", "--python-version=3.99", f"--python={sys.executable}"]
        try:
            with _listing([requirement]) as file:
                lock = self._run("pip", "compile", *options, "--format=pylock.toml", file)
        except InstallerError as error:
            if UNSOLVED in error.log:
                return None
            raise
        for package in tomllib.loads(lock).get("packages", ()):
            files = [*package.get("wheels", ()), package.get("sdist", {})]
            times = [each["upload-time"] for each in files if "upload-time" in each]
            return Release(package["name"], package["version"], max(times, default=None))
        return None

    def make_environment(self, python: Interpreter, folder: Path) -> None:
        self._run("venv", "--clear", "--no-project", f"--python={python.path or python.version}", str(folder))

    def install(
        self, options: Sequence[str], constraints: Sequence[str], overrides: Sequence[str], **variables: str
    ) -> None:
        with _listing(constraints) as limits, _listing(overrides) as changes:
            lists = [f"--constraints={limits}"] * bool(constraints) + [f"--overrides={changes}"] * bool(
                overrides
            )
            words = [*options, *lists, *self._options, "--", *self._launch.packages]
            self._run("pip", "install", *words, **variables)


@contextmanager
def _listing(requirements: Sequence[str]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".txt", encoding="utf-8") as file:
        file.write("\n".join(requirements))
        file.flush()
        yield file.name


def _search_path(env: dict[str, str]) -> str:
    """With leakset's own Python and all of pyenv's, whose shims answer only for the chosen version."""
    pyenv = Path(env.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv"))
    given = [each for each in env.get("PATH", os.defpath).split(os.pathsep) if Path(each) != pyenv / "shims"]
    versions = sorted(pyenv.glob("versions/3.*/bin"))
    return os.pathsep.join([*given, str(Path(sys.base_prefix, "bin")), *map(str, versions)])
