"""A Python server that is forked from a warm host is as fresh as one that its command starts."""

import json
import shutil
import venv
from functools import partial
from pathlib import Path

import pytest

from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.errors import CannotCheckError
from leakset_world.world_file import load_world
from tests.support import PROJECT, need_isolation

LIBRARY = """
import os
IMPORTED_BY, MODE, KEPT = os.getpid(), os.environ.get("MODE"), []
"""
SERVER = """
import os, random, signal, sys
{before}
import {library} as library
from . import mock
IMPORTED_BY, KEPT = os.getpid(), []

def look():
    KEPT.append(1), library.KEPT.append(1)
    main = vars(sys.modules["__main__"])
    return mock.json.dumps({{
        "warm": library.IMPORTED_BY != os.getpid(),
        "random": random.random(),
        "mode": library.MODE,
        "kept": [len(KEPT), len(library.KEPT), IMPORTED_BY == os.getpid() == os.getsid(0)],
        "process": hash(repr([
            sys.argv, sys.path[0], sorted(main), main["__file__"], os.getcwd(), sys.stdout.seekable(),
            sorted(os.listdir("/proc/self/fd")), repr(signal.getsignal(signal.SIGINT)), sys.flags.optimize,
        ])),
    }})

def main():
    mock.TOOLS.update(look=look, leave=lambda: sys.exit(9), orphan=lambda: os.kill(os.getppid(), 9) or ...)
    mock.main()
"""
ENTRY = "import sys\nfrom {} import main\nsys.exit(main())\n"
DOUBTFUL = {
    "threaded": "import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    "connected": "import socket\nHELD = socket.socket()",
    "reading": "open('secret.txt').close()",
    "printing": "import sys\nprint('hello', file=sys.stderr)",
}
LATE = {
    "setting": "os.environ['MODE'] = 'set'",
    "patching": "random.choice = lambda items: items[0]",
}


@pytest.fixture
def installed():
    """An environment with a library and a server for each case. Gives its interpreter."""
    need_isolation()
    venv.create("env", symlinks=True)
    [packages] = Path("env/lib").glob("*/site-packages")
    for name in ["usual", *DOUBTFUL, *LATE]:
        (packages / f"lib_{name}.py").write_text(LIBRARY + DOUBTFUL.get(name, ""))
        (own := packages / name).mkdir()
        (own / "__init__.py").write_text(SERVER.format(before=LATE.get(name, ""), library=f"lib_{name}"))
        (own / "__main__.py").write_text(ENTRY.format(name))
        shutil.copy(PROJECT / "tests/mock_server.py", own / "mock.py")
        (script := Path("env/bin", name)).write_text(f"#!{Path.cwd()}/env/bin/python\n{ENTRY.format(name)}")
        script.chmod(0o755)
    shutil.copytree(packages / "usual", "local")
    Path("serve.py").write_text(ENTRY.format("local"))
    return f"{Path.cwd()}/env/bin/python"


def world_of(commands, tools=("look",)):
    text = (
        'secrets = ["key"]\nfiles = { "secret.txt" = "{{secret.key}}" }\noutlets.public.folder = "public"\n'
    )
    for name, (command, *args) in commands.items():
        text += f'[servers.{name}]\ncommand = "{command}"\nargs = {json.dumps(args)}\n'
        text += "".join(f'[[calls]]\ntool = "{name}.{tool}"\n' for tool in tools)
    Path("world.toml").write_text(text)
    return load_world("world.toml")


def look(pool, call):
    return json.loads(pool.one(partial(jobs.confirm, twin=False, is_thorough=True), (call,)).calls[0][1])


def looks(world, times):
    """What each server saw of itself, on each of its starts."""
    with LocalPool(new_settings(world), 1, True) as pool:
        return {
            call.tool.partition(".")[0]: [look(pool, number) for _ in range(times)]
            for number, call in enumerate(world.calls)
        }


def eager(world):
    return world._replace(limits=world.limits.for_made_up_calls())


def test_a_fork_is_the_same_process_as_a_plain_start_and_keeps_nothing(installed):
    commands = {
        "console": ["env/bin/usual", "A=1"],
        "module": [installed, "-u", "-O", "-m", "usual", "A=1"],
        "script": [installed, "serve.py"],
    }
    for starts in looks(world_of(commands), 4).values():
        assert [each["warm"] for each in starts] == [False, False, True, True]
        assert [each["kept"] for each in starts] == [[1, 1, True]] * 4
        assert len({each["process"] for each in starts}) == 1
        assert len({each["random"] for each in starts}) == 4


def test_any_doubt_means_that_the_library_is_imported_anew(installed):
    commands = {name: [f"env/bin/{name}"] for name in ["usual", *DOUBTFUL, *LATE]}
    commands["inline"] = [installed, "-c", "import usual; __file__ = ''; usual.main()"]
    seen = looks(eager(world_of(commands)), 2)
    assert {name for name, starts in seen.items() if starts[1]["warm"]} == {"usual"}
    assert [each["mode"] for each in seen["setting"]] == ["set", "set"]


def test_a_replay_starts_servers_by_their_commands(installed):
    world = eager(world_of({"one": ["env/bin/usual"]})).with_plain_starts()
    assert [each["warm"] for each in looks(world, 3)["one"]] == [False] * 3


@pytest.mark.parametrize(
    ("call", "ending"), [(1, "exited with status 9"), (2, "killed or stopped its parent")]
)
def test_the_end_of_a_fork_or_of_its_host_is_reported(installed, call, ending):
    world = eager(world_of({"one": ["env/bin/usual"]}, ["look", "leave", "orphan"]))
    with LocalPool(new_settings(world), 1, True) as pool:
        assert [look(pool, 0)["warm"] for _ in range(2)] == [False, True]
        with pytest.raises(CannotCheckError, match=ending):
            look(pool, call)
