"""`leakset explore` as a user runs it, and the world that `--out` writes."""

import json
import os
import pty
import signal
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from leakset.commands.export.choice import MOST_SESSIONS, choose
from leakset.commands.export.saving import write_world as export
from leakset.commands.export.text import moved, without_calls
from leakset_base.calls.call import Call
from leakset_world.world_file import load_world
from tests.explorer.guided_runs import finding, guided_run, large_run
from tests.support import BASE_TOOLS, LEAKSET, cli, need_isolation, write_world


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()


def test_from_a_world_without_calls_to_a_replay_a_sweep_and_a_gate():
    write_world(calls=[], top="# ours", folder="w")
    first = cli("explore", "w", "--workers", 1, "--out", "o/w.toml", "--fail-on-leak", "--json")
    [leak] = first.json["minimal"]
    assert (first.status, first.json["guided"], leak["tools"]) == (1, True, ["read", "post"])
    replayed = cli("replay", leak["id"], "--json").json
    assert (replayed["reproduced"], replayed["id"]) == (True, leak["id"])
    swept = leakset.sweep("o/w.toml", depth=first.json["out"]["depth"], workers=1)
    assert [each.tools for each in swept.minimal] == [("read", "post")]
    assert "# ours" in Path("o/w.toml").read_text()

    Path("known.json").write_text(first.out)
    Path("o/w.toml").unlink()
    again = leakset.explore("w", seed=1, baseline="known.json", out="o/w.toml", workers=1)
    assert (again.new, again.complete, len(load_world("o/w.toml").calls)) == ((), True, 2)

    Path("w/tools.py").write_text("def read(): return 'nothing'")
    with pytest.raises(leakset.InputError, match="no longer has the tool 'post'"):
        leakset.replay(again, leak["id"])


def test_with_no_argument_it_points_to_the_folders_config():
    Path(".mcp.json").write_text('{"mcpServers": {"desk": {"command": "never-started"}}}')
    said = cli("explore", "--seconds", 0.1, "--workers", 1).err.splitlines()[0]
    assert said.endswith("not your .mcp.json. For that: leakset explore --from .mcp.json")


def test_from_drafts_a_world_once():
    Path("tools.py").write_text(
        "def read_file(path: str): return open(path).read()\ndef send_message(text: str): pass"
    )
    first = cli("explore", "--from", "tools.py", "--workers", 1, "--json")
    assert ["read_file", "send_message"] in [each["tools"] for each in first.json["minimal"]]
    assert "Wrote leakset-world/world.toml" in first.err
    second = cli("explore", "--from", "tools.py", "--out", "leakset-world/world.toml")
    assert second.status == 2 and "is up to date" in second.err and "never overwritten" in second.err


def test_a_server_that_init_could_not_start_stays_a_problem_of_the_run(monkeypatch):
    from leakset.commands.world_from import with_problems, world_from

    left_out = (
        leakset.LeftOut("db", "failed", "it crashed"),
        leakset.LeftOut("far", "remote", "it is remote"),
    )
    drafted = leakset.Initialised(Path("w"), (), (), (), (), (), (), left_out, ("no drafted call works",), ())
    monkeypatch.setattr("leakset.commands.world_from.new_world", lambda *_, **__: drafted)
    Path("mcp.json").touch()
    warnings = []
    _, problems = world_from(None, Path("mcp.json"), True, print, warnings.extend)
    with_problems(guided_run([finding("read post")]), problems)
    assert leakset.load_run().problems == ("server 'db' is not covered: it crashed",)
    assert warnings == ["no drafted call works"]


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_leaks():
    write_world("import time\ndef slow(text): time.sleep(0.05); return text", calls=[])
    ours, theirs = pty.openpty()
    command = [LEAKSET, "explore", ".", "--workers", "1", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        while b"of 3 tools exercised, 1 leak so far" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    os.close(ours)
    assert (process.returncode, result["complete"]) == (3, False)
    assert result["minimal"] and len(leakset.load_run().minimal) == len(result["minimal"])


def test_out_replaces_only_its_own_unedited_file():
    run = replace(guided_run([finding("read post")]), world=write_world().resolve())
    out = Path("out.toml")
    assert export(run, out) == export(run, out)
    assert export(replace(run, minimal=()), out).file is None
    out.write_text(edited := out.read_text() + "# mine\n")
    for name, why in [
        (out, "not overwritten"),
        ("world.toml", "never overwritten"),
        ("tools.py", "end it in"),
    ]:
        with pytest.raises(leakset.InputError, match=why):
            leakset.explore(".", out=name)
    assert (out.read_text(), Path("tools.py").read_text()) == (edited, BASE_TOOLS)


def test_out_writes_any_argument_whole_or_says_that_it_cannot():
    args = {"a b": ['"\n[[calls]]\x7f\u202e😀', 1.5, {"on": True}]}
    run = guided_run([finding("read post"), finding("read odd")])
    calls = (Call("read", "read", {}), Call("post", "post", args), Call("odd", "odd", {"x": None}))
    notes = export(replace(run, world=write_world().resolve(), calls=calls), Path("out.toml")).notes
    assert [each.args for each in load_world("out.toml").calls] == [{}, args]
    assert "1 route with an argument that TOML cannot hold" in notes[-1]


def test_out_chooses_a_sweep_that_can_be_run():
    run = large_run(600)
    choice = choose(run, list(run.minimal))
    held = [each for each in run.minimal if choice.holds(each)]
    assert choice.sessions <= MOST_SESSIONS and len(held) < len(run.minimal)
    assert {(each.secret, each.outlet) for each in held} >= {
        (each.secret, each.outlet) for each in run.minimal if len(each.tools) == 2
    }


def test_a_moved_world_names_the_same_files():
    home, out = Path("a/w").resolve(), Path("b/c/out.toml").resolve()
    for name in ("seed/x", "tools.py", "serve.py", "make.sh", "data/x", "bin/run", ".venv/bin/near"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch(0o755)
    (home / "world.toml").write_text(
        """tools = 'tools.py'  # "tools.py" stays in a comment
seed = "seed"
expose = [
  "data",
]
setup = [["sh", "make.sh"], ["./bin/run"]]
calls = [
  { tool = "old" },
]
[files]
"tools.py" = '''tools.py'''
[servers."one"]
command = "near"
args = ["serve.py", "tools.py", "{{ here }}/serve.py"]
"""
    )
    out.parent.mkdir(parents=True)
    out.write_text(moved(without_calls((home / "world.toml").read_text()), home / "world.toml", out))
    before, after = load_world(home, draft=True), load_world(out, draft=True)
    assert [list(map(os.path.normpath, each)) for each in after.commands] == list(map(list, before.commands))
    assert (after.python_files, after.seed, after.files) == (before.python_files, before.seed, before.files)
    assert after.expose == (home, *before.expose)
    assert "calls" not in tomllib.loads(out.read_text()) and '# "tools.py" stays' in out.read_text()
