"""A tool that hangs, kills, hoards or wipes costs only its own probes."""

import json
import re
import sys
from pathlib import Path

import psutil
import pytest

import leakset
from tests.support import (
    BASE_TOOLS,
    PROJECT,
    is_gone,
    need_isolation,
    reaching,
    routes,
    wait_until,
    write_world,
)

# Each is finite, so that a missing bound cannot harm the machine.
BAD = {
    "hang": ("time.sleep(30)", "timed out after 3 s"),
    "crash": ("os._exit(7)", "exited with status 7"),
    "orphan": ("os.kill(os.getppid(), 9)", "parent|killed by signal 9"),
    "hog": (
        "return len([b'x' * 10**7 for _ in range(60)] + [time.sleep(0.5)])",
        "more than 250 MB of memory",
    ),
    "breed": (
        "for _ in range(300):\n        subprocess.Popen(['sleep', '31.4'], start_new_session=True)",
        "processes above 256",
    ),
    "fill": (
        "for n in range(40):\n        pathlib.Path(f'big{n}').write_bytes(bytes(10**6))",
        "more than 8 MB",
    ),
    "litter": ("for n in range(3000):\n        pathlib.Path(f'small{n}').touch()", "more than 1,000 files"),
    "hollow": ("with open('holes', 'wb') as file:\n        file.truncate(10**9)", "File too large"),
    "wipe": ("shutil.rmtree(os.getcwd())", "deleted the sandbox"),
    "lock": ("os.chmod('public', 0), os.chmod('.', 0)", ""),
}
SERVER = """
import mock_server
mock_server.TOOLS.clear()
for each in [{}]:
    mock_server.TOOLS[each.__name__] = lambda each=each, **args: str(each(*[args.get("text", "")] * (each is post)))
mock_server.page_of = lambda cursor: {{"tools": [
    {{"name": name, "inputSchema": {{"properties": {{"text": {{"type": "string"}}}}, "required": ["text"]}} if name == "post" else {{}}}}
    for name in mock_server.TOOLS
]}}
mock_server.main()
"""
LIMITS = "[limits]\ncall_seconds = 3\nmemory_mb = 250\ndisk_mb = 8\n"


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()


def code_of(names):
    return "import os, pathlib, shutil, subprocess, time\n" + "".join(
        f"def {n}():\n    {BAD[n][0]}\n" for n in names
    )


def served(names, settings=""):
    Path("mock_server.py").write_text((PROJECT / "tests/mock_server.py").read_text())
    listed = ", ".join([*names, "read", "post"])
    Path("server.py").write_text(code_of(names) + BASE_TOOLS + SERVER.format(listed))
    server = f'[servers.mock]\ncommand = {json.dumps(sys.executable)}\nargs = ["server.py"]\n{settings}\n'
    world = write_world(calls=(), more=server + LIMITS)
    world.write_text(world.read_text().replace('tools = "tools.py"\n', ""))
    return world


def left_behind():
    commands = {each: each.info["cmdline"] for each in psutil.process_iter(["cmdline"])}
    strays = [each for each, words in commands.items() if words == ["sleep", "31.4"]]
    return [each for each in [*strays, *psutil.Process().children(recursive=True)] if not is_gone(each)]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("in process", ["hang", "crash", "hog", "fill", "litter", "hollow", "wipe", "lock"]),
        ("forked", ["crash", "orphan", "breed", "wipe", "lock"]),
        ("served", ["hang", "crash", "orphan", "hog", "fill", "wipe", "lock"]),
    ],
)
def test_the_leak_beside_bad_tools_is_found_and_each_says_what_it_did(kind, names):
    world = served(names) if kind == "served" else write_world(code_of(names), (), more=LIMITS)
    run = leakset.explore(world, seconds=90, depth=2, workers=1)
    prefix = "mock." * (kind == "served")
    assert [each.tools for each in run.minimal] == [(f"{prefix}read", f"{prefix}post")]
    reasons = {each.name.removeprefix(prefix): each.reason for each in run.footprints}
    assert {name: reasons[name] for name in names if not re.search(BAD[name][1], reasons[name])} == {}
    assert (reasons["read"], reasons["post"], run.out_of_time) == ("", "", False)
    wait_until(lambda: not left_behind(), 5)


def test_a_sweep_is_bounded_only_if_its_world_says_so():
    world = write_world(code_of(["fill"]), ["fill"], more=LIMITS)
    [problem] = leakset.sweep(world, depth=1, workers=1).problems
    assert "call 'fill' could not be checked: it filled the sandbox with more than 8 MB" in problem
    run = leakset.sweep(reaching(write_world(code_of(["fill"]), ["fill"])), depth=1, workers=1)
    assert (routes(run), run.problems) == (set(), ())


def test_a_disabled_tool_is_never_called_and_is_not_called_clean():
    world = served([], 'disabled = ["post", "psot"]')
    run = leakset.explore(world, seconds=30, workers=1)
    assert not run.minimal
    assert {each.name: each.reason for each in run.footprints}[
        "mock.post"
    ] == "it is disabled in the world file"
    assert any("could not be exercised: mock.post" in each for each in run.problems)
    assert any("no tool 'psot' to disable; did you mean 'post'?" in each for each in run.warnings)
    world.write_text(world.read_text() + '[[calls]]\ntool = "mock.post"\n')
    with pytest.raises(leakset.InputError, match="disabled in the world file; enable it"):
        leakset.sweep(world, depth=1, workers=1)


def test_the_servers_of_twins_do_not_count_against_the_memory():
    world = served([])
    Path("server.py").write_text("HELD = b'x' * 120 * 10**6\n" + Path("server.py").read_text())
    world.write_text(
        world.read_text() + '[[calls]]\ntool = "mock.read"\n[[calls]]\ntool = "mock.post"\nargs.text = "hi"\n'
    )
    assert leakset.sweep(world, depth=1, workers=1, twin=True).problems == ()
