"""Find a server's program, installing it first if a launcher would have: isolation has no network."""

import os
import re
import shutil
import sys
from pathlib import Path
from threading import Event

from leakset.scaffold.servers.install.environment import ServerEnvironment
from leakset.scaffold.servers.install.npm import install_with_npm
from leakset.scaffold.servers.install.repairs import reinstall
from leakset.scaffold.servers.launchers import Launch, stem
from leakset_base.errors import CannotCheckError
from leakset_guard.clients.server import fill_variables

__all__ = ["find_program", "install", "reinstall"]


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
    """Install into `folder`, which is new and is removed again on failure. Gives the program, and sets `launch.notes`."""
    if any(re.search(r"https?://([^/\s]*@|\S*\?)", package) for package in launch.packages):
        raise CannotCheckError(
            "its package's URL may hold a token, which the installer would save; "
            "install it yourself and add its command"
        )
    try:
        if launch.installer == "npm":
            program = install_with_npm(launch, folder, stop)
        else:
            environment = ServerEnvironment(launch, folder, stop)
            launch.notes = environment.make()
            program = environment.program()
        if not os.path.isfile(program):
            raise CannotCheckError(f"what was installed has no program '{program.name}'; correct its name")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return program
