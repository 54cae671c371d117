"""Find a server's program, installing it first if a launcher would have: isolation has no network."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from leakset.scaffold.servers.launchers import Launch, stem
from leakset_base.errors import CannotCheckError
from leakset_base.processes import describe_exit, kill_group, tail
from leakset_guard.clients.server import fill_variables

_SECONDS = 600
_INDEX_VARIABLES = {
    "UV_INDEX_URL": "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX": "PIP_INDEX_URL",
    "UV_EXTRA_INDEX_URL": "PIP_EXTRA_INDEX_URL",
    "UV_INDEX": "PIP_EXTRA_INDEX_URL",
}


def find_program(launch: Launch) -> str:
    """The `command` of a server that needs no installing: a bare name on PATH, or an absolute path."""
    written = fill_variables(launch.program, launch.server, os.environ)
    name = stem(written)
    if re.search(r"[/\\]", written):
        if shutil.which(path := str(launch.real_path(written))):
            return path
    elif shutil.which(written):
        return written
    # A config from another machine names that machine's interpreter, or a Windows program.
    if not re.search(r"[/\\]", written) or re.fullmatch(r"node|python[\d.]*|mcp-server-\w+", name):
        own_path = fill_variables(launch.env.get("PATH", ""), launch.server, os.environ)
        if found := shutil.which(name, path=own_path) or (shutil.which(name) and name):
            return found
        if re.fullmatch(r"py|python[\d.]*", name):
            return sys.executable
    raise CannotCheckError(f"the program '{launch.program}' was not found; install it, or correct its path")


def install(launch: Launch, folder: Path, stop: Event) -> Path:
    """Install into `folder`, which is new and is removed again on failure. Gives the program."""
    if any(re.search(r"https?://([^/\s]*@|\S*\?)", package) for package in launch.packages):
        raise CannotCheckError(
            "its package's URL may hold a token, which the installer would save; "
            "install it yourself and add its command"
        )
    try:
        program = (_npm if launch.installer == "npm" else _pip)(launch, folder, stop)
        if not os.path.isfile(program):
            raise CannotCheckError(f"what was installed has no program '{program.name}'; correct its name")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return program


def _npm(launch: Launch, folder: Path, stop: Event) -> Path:
    if not shutil.which("npm"):
        raise CannotCheckError("npm was not found; install Node.js, then run init again")
    (folder / "package.json").write_text('{"private": true}\n')
    # Install scripts would run outside isolation.
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--omit-lockfile-registry-resolved"]
    _run("npm", ["npm", "install", "--prefix", str(folder), *options], launch, stop, is_installer=True)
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


def _pip(launch: Launch, folder: Path, stop: Event) -> Path:
    _run("venv", [sys.executable, "-m", "venv", str(folder)], launch, stop)
    programs = folder / "bin"
    if launch.packages or launch.options:
        pip = [str(programs / "python"), "-I", "-m", "pip", "install", "--quiet", "--no-input"]
        _run("pip", pip, launch, stop, is_installer=True)
    if launch.program and os.path.isfile(programs / launch.program):
        return programs / launch.program
    # As pipx does, take the only program of the package that was asked for.
    own = [
        name
        for asked in folder.glob("lib/*/site-packages/*.dist-info/REQUESTED")
        if not asked.parent.name.startswith(("pip-", "setuptools-"))
        for name in re.findall(r"(?m)^(?:\.\./)+bin/([^/,]+),", asked.with_name("RECORD").read_text())
    ]
    return programs / (own[0] if len(own) == 1 else launch.program)


def _run(name: str, command: list[str], launch: Launch, stop: Event, is_installer: bool = False) -> None:
    env = dict(os.environ)
    if is_installer:
        options = [fill_variables(each, launch.server, os.environ) for each in launch.options]
        command = [*command, *options, "--", *launch.packages]
        # The config may name a private index. Without it, a stranger's package could take the name.
        for key, value in launch.env.items():
            if re.match(r"(?i)npm_config_|pip_", key := _INDEX_VARIABLES.get(key, key)):
                env[key] = fill_variables(value, launch.server, os.environ)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            cwd=launch.cwd if os.path.isdir(launch.cwd) else None,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        deadline = time.monotonic() + _SECONDS
        while (status := process.poll()) is None and time.monotonic() < deadline and not stop.wait(0.05):
            pass
        kill_group(process.pid)
        process.wait()
        if status != 0:
            ending = f"took more than {_SECONDS} s" if status is None else describe_exit(status)
            raise CannotCheckError(f"it could not be installed: {name} {ending}{tail(log)}")
