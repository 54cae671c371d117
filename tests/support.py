"""What tests share: the real command, and small worlds on disk."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

PROJECT = Path(__file__).parent.parent
EXAMPLES = PROJECT / "world" / "examples"
SERVERS = PROJECT / ".servers" / "bin"
LEAKSET = str(Path(sys.executable).with_name("leakset"))
NOT_QUICK = "a quick test may need only bubblewrap and git; add this one to `but_not` in tests/tiers.toml"
is_quick_tier = False

BASE_TOOLS = """
def read():
    with open("secret.txt") as file:
        return file.read()

def post(text):
    with open("public/post.txt", "w") as file:
        file.write(text)
"""
BASE_WORLD = """\
tools = "tools.py"
secrets = ["key"]
{top}
[files]
"secret.txt" = "{{{{secret.key}}}}"

[outlets]
public = {{ folder = "public" }}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*args, **options):
    done = subprocess.run([LEAKSET, *map(str, args)], capture_output=True, text=True, check=False, **options)
    assert "Traceback (most recent call last)" not in done.stderr.partition("Its stderr ends with")[0]
    return Outcome(done.returncode, done.stdout, done.stderr)


def write_world(tools="", calls=("read", "post(text=last)"), top="", more="", folder="."):
    """A world with one secret file and one public folder. `more` continues its [outlets] table.

    A call is "tool", or "tool(argument=placeholder)".
    """
    text = BASE_WORLD.format(top=top) + textwrap.dedent(more) + "\n"
    for call in calls:
        tool, _, argument = call.rstrip(")").partition("(")
        text += f'\n[[calls]]\ntool = "{tool}"\n'
        if argument:
            text += 'args = {{ {} = "{{{{{}}}}}" }}\n'.format(*argument.split("="))
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "tools.py").write_text(textwrap.dedent(tools) + BASE_TOOLS)
    Path(folder, "world.toml").write_text(text)
    return Path(folder, "world.toml")


def reaching(world):
    """With harmless calls that read the secret and write the outlet, without which no run is clean."""
    calls = '\n[[calls]]\nname = "look"\ntool = "read"\n[[calls]]\nname = "greet"\ntool = "post"\nargs = { text = "hi" }\n'
    Path(world).write_text(Path(world).read_text() + calls)
    return world


def add_the_sample_outlets(world="w/world.toml"):
    """Those that a draft has as comments."""
    Path(world).write_text(re.sub(r"(?m)^# (?=(public|outbox) = )", "", Path(world).read_text()))


def routes(run):
    return {" ".join(finding.calls) for finding in run.minimal}


def need(available, reason, in_quick_tier=False):
    """Skip for a user who lacks something; fail in CI, which must have it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    if is_quick_tier and not in_quick_tier:
        pytest.fail(NOT_QUICK)


def need_program(name):
    need(shutil.which(name), f"{name} is not installed", in_quick_tier=name == "git")
    return shutil.which(name)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def need_isolation():
    works = shutil.which("bwrap") and not subprocess.call(
        ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    )
    need(works, "bubblewrap is not installed, or cannot start", in_quick_tier=True)


def need_postgres():
    from leakset_base.errors import CannotCheckError
    from leakset_world.isolation.postgres import find_programs

    need_isolation()
    try:
        need(find_programs(), "")
    except CannotCheckError as error:
        need(False, str(error))


def walled(folder, memory_mb, own_tmp=False):
    """The words before a third-party program: no network, a cap on memory, and only `folder` to write to."""
    walls = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc".split()
    walls += ["--tmpfs", "/tmp", "--ro-bind", PROJECT, PROJECT] if own_tmp else []
    return [*walls, "--bind", folder, folder, "sh", "-c", f'ulimit -d {memory_mb << 10} && exec "$@"', "sh"]


def need_servers(monkeypatch):
    """Put the official MCP servers on PATH."""
    need_program("node")
    need_program("git")
    need_isolation()
    need(
        len(list(SERVERS.glob("mcp-server-*"))) == 5,
        "the official servers are not installed: run 'make servers'",
    )
    monkeypatch.setenv("PATH", f"{SERVERS}{os.pathsep}{os.environ['PATH']}")


def stored_sessions():
    try:
        connection = sqlite3.connect("file:results/sweep.db?mode=ro", uri=True)
        return connection.execute("SELECT count(*) FROM sessions").fetchone()[0]
    except sqlite3.Error:
        return 0
