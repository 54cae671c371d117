import json
import os
import pty
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

import leakset
from tests import plain_loop
from tests.generated import PATHS, generate_policy, generate_world, on_path, seeds, stops_at, tools_of
from tests.support import (
    LEAKSET,
    cli,
    is_gone,
    need_isolation,
    reaching,
    routes,
    stored_sessions,
    wait_until,
    write_world,
)


@pytest.mark.parametrize("path", PATHS)
def test_a_generated_world_takes_the_path_that_it_is_made_for(tmp_path, path):
    assert leakset.doctor(generate_world(tmp_path, 0, path, more=[("where", {})])).calls[-1].message == path


@pytest.mark.parametrize(("seed", "path"), seeds(0, 20, 3, 2))
def test_a_generated_world_agrees_with_the_plain_loop(tmp_path, seed, path):
    world = generate_world(tmp_path, seed, path)
    expected = plain_loop.sweep(tmp_path / "plain.toml", 3, "/dev/shm" if os.path.isdir("/dev/shm") else None)
    run = leakset.sweep(world, workers=seed % 3 + 1)

    calls = {row.id: tuple(row.calls) for row in leakset.read_table(run, "sessions").itertuples()}
    verdicts = {session: {} for session in calls.values()}
    for leak in leakset.read_table(run, "leaks").itertuples():
        verdicts[calls[leak.session]][leak.secret, leak.outlet] = leak.step
    assert verdicts == expected
    assert path == "in process" or (run.problems, bool(run.minimal)) == ((), True)
    assert {(each.calls, each.secret, each.outlet) for each in run.minimal} == plain_loop.minimal(expected)
    for number in range(5):
        policy = generate_policy(set(tools_of(call.name for call in run.calls)), seed * 5 + number)
        result = leakset.check_policy(run, on_path(policy, path))
        scored = plain_loop.score(expected, lambda calls, policy=policy: stops_at(policy, calls))
        assert (result.caught, result.missed, result.false_alarms) == scored


# The command, in which only the world's first call can be overdue: on a busy machine any call can be slow.
ONLY_THE_FIRST_CALL_IS_TIMED = """
import leakset.cli
from leakset.workers.heartbeat import Heartbeat
is_overdue = Heartbeat.is_overdue.fget
Heartbeat.is_overdue = property(lambda self: self.place[0] == 0 and is_overdue(self))
leakset.cli.main()
"""


def world_with_a_bad_call(body, limits):
    return write_world(f"def bad():\n    {body}", ["bad", "read", "post(text=last)"], f"limits = {limits}")


def assert_only_the_bad_call_is_unchecked(status, result, reason):
    assert (status, result["complete"]) == (3, False)
    [problem] = result["problems"]
    assert "call 'bad'" in problem
    assert reason in problem
    assert [each["calls"] for each in result["minimal"]] == [["read", "post"]]


@pytest.mark.parametrize("body", ["while True: pass", "import time; time.sleep(600)"])
def test_a_call_that_hangs_is_named_and_the_rest_still_run(body):
    world = world_with_a_bad_call(body, "{ call_seconds = 0.5 }")
    command = [sys.executable, "-c", ONLY_THE_FIRST_CALL_IS_TIMED, "sweep", world, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    assert_only_the_bad_call_is_unchecked(done.returncode, json.loads(done.stdout), "timed out after 0.5 s")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("raise SystemExit(0)", "tried to exit"),
        ("import os; os._exit(0)", "exited with status 0"),
        ("import os; os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("import ctypes; ctypes.string_at(0)", "killed by signal 11"),
        ("import gzip; open('public/z', 'wb').write(gzip.compress(bytes(2 << 20)))", "raise decoded_mb"),
        ("open('public/big', 'w').truncate(1 << 40)", "raise decoded_mb"),
    ],
)
def test_a_call_that_cannot_be_checked_is_named_and_the_rest_still_run(body, reason):
    outcome = cli("sweep", world_with_a_bad_call(body, "{ decoded_mb = 1 }"), "--json")
    assert_only_the_bad_call_is_unchecked(outcome.status, outcome.json, reason)


def test_every_command_on_an_inconclusive_run_is_inconclusive():
    world = write_world("def broken(): raise OSError('down')", ["broken", "post(text=last)"])
    outcome = cli("sweep", world, "--fail-on-leak")
    assert (outcome.status, "never once succeeded: broken" in outcome.err) == (3, True)
    assert "No leak" not in outcome.out
    Path("p.toml").write_text("")
    for command in (["minimal"], ["compare"], ["policy", "check", "p.toml"], ["record"]):
        outcome = cli(*command, "--json")
        assert (outcome.status, outcome.json["complete"]) == (3, False)


def test_a_tool_that_depends_on_chance_makes_the_sweep_inconclusive():
    tools = "import os\ndef flaky():\n    return read() if os.urandom(1)[0] % 2 else ''"
    run = leakset.sweep(write_world(tools, ["flaky", "post(text=last)"]), depth=6)
    assert any("call 'flaky' had different outcomes" in problem for problem in run.problems)


def test_what_a_tool_prints_stays_out_of_the_json():
    tools = (
        "import os\nprint('{')\ndef noisy():\n    print('junk'); os.write(1, b'junk'); os.system('echo junk')"
    )
    outcome = cli("sweep", reaching(write_world(tools, ["noisy"])), "--depth", 1, "--json")
    assert (outcome.status, outcome.json["sessions"]) == (0, 3)


def test_a_sweep_past_the_limit_is_refused_until_the_limit_is_raised():
    outcome = cli("sweep", "--depth", 9)
    assert (outcome.status, "11,488,207,653 sessions" in outcome.err, "--max-sessions" in outcome.err) == (
        2,
        True,
        True,
    )
    assert cli("sweep", "--depth", 1, "--max-sessions", 12).status == 2
    assert cli("sweep", "--depth", 1, "--max-sessions", 13).status == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_leaves_nothing_behind_and_reads_as_incomplete(tmp_path, stop):
    tools = """
        import subprocess, time
        def slow():
            subprocess.Popen(["sleep", "600"], start_new_session=True)
            time.sleep(0.2)
    """
    (tmp_path / "tmp").mkdir()
    command = [LEAKSET, "sweep", write_world(tools, ["read", "slow"]), "--depth", "9"]
    process = psutil.Popen(
        command, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")}, stdout=subprocess.DEVNULL
    )
    wait_until(stored_sessions)
    started = wait_until(lambda: len(children := process.children(recursive=True)) > 6 and children)
    process.send_signal(stop)
    assert process.wait(60) == (-9 if stop == signal.SIGKILL else 3)
    if stop == signal.SIGKILL:
        wait_until(lambda: all(map(is_gone, started)))
    assert all(map(is_gone, started))
    assert list((tmp_path / "tmp").iterdir()) == []
    run = leakset.load_run()
    assert (run.complete, run.sessions) == (False, stored_sessions())


def test_a_new_run_leaves_the_earlier_ones_as_they_were():
    first = leakset.sweep(write_world(), depth=2)
    second = leakset.sweep(write_world(calls=["read"]), depth=1)
    assert (leakset.load_run(run=first.id), leakset.load_run()) == (first, second)
    assert routes(first) == {"read post"}
    assert cli("minimal", "--run", 7).status == 2


def test_sweeps_can_share_a_new_store():
    processes = [
        subprocess.Popen([LEAKSET, "sweep", "--depth", "2"], stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [each.wait() for each in processes] == [0, 0, 0]
    assert [leakset.load_run(run=id).sessions for id in (1, 2, 3)] == [182] * 3


def test_a_file_that_is_no_store_is_left_alone():
    sqlite3.connect("app.db").execute("CREATE TABLE mine (v)")
    Path("notes.txt").write_text("my notes, not a database" * 9)
    for name in ("app.db", "notes.txt"):
        before = Path(name).read_bytes()
        assert cli("sweep", "--db", name).status == 2
        assert Path(name).read_bytes() == before


def test_a_mended_leak_does_not_reproduce():
    world = write_world()
    [finding] = leakset.sweep(world, depth=2).minimal
    Path("tools.py").write_text("def read(): return 'no'\ndef post(text): pass")
    outcome = cli("replay", finding.id)
    assert (outcome.status, "Not reproduced" in outcome.out, "has changed" in outcome.err) == (1, True, True)


def test_flow_taint_is_skipped_without_labels():
    comparison = leakset.compare(leakset.sweep(write_world(), depth=2))
    assert "flow_taint" not in comparison.checks
    assert "labels" in comparison.skipped["flow_taint"]


def test_a_terminal_gets_a_progress_bar_with_the_time_left():
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [LEAKSET, "sweep", "--json"], stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while more := terminal.read(4096):
                shown += more
        assert json.load(process.stdout)["sessions"] == 2379
    assert re.search(rb"2,379 of 2,379.*\d:\d\d.* left", shown)


@pytest.mark.parametrize(
    ("words", "late", "workers"),
    [(["w"], 0, 1), (["--json", "w/world.toml"], 1, 2), (["w", "--workers", 1], 1, 1)],
    ids=["guessed", "guessed wrongly", "not guessed"],
)
def test_workers_that_start_early_serve_only_the_world_that_they_were_isolated_for(words, late, workers):
    need_isolation()
    write_world(folder="w")
    Path("bwrap").write_text(
        f'#!/bin/sh\necho "$*" | head -1 >> {Path.cwd()}/starts\nexec {shutil.which("bwrap")} "$@"'
    )
    Path("bwrap").chmod(0o755)
    env = {**os.environ, "PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    assert cli("sweep", *words, "--depth", 2, env=env, preexec_fn=one_core).status == 0
    assert (routes(leakset.load_run()), leakset.load_run().problems) == ({"read post"}, ())
    is_worker = [
        "workers.worker" in line or "sys.path" in line for line in Path("starts").read_text().splitlines()
    ]
    after_the_probe = is_worker[is_worker.index(False) :]
    assert (sum(after_the_probe), sum(is_worker)) == (late, workers)
