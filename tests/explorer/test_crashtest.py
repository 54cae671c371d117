"""The crash campaigns: a short seeded cut of each, and broken layers that they must catch."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from glob import glob
from pathlib import Path
from random import Random

import psutil
import pytest

from leakset.crashtest.caller import POINTS
from leakset.crashtest.checker import EDIT, Arrival, Checker, Witness, expected_states
from leakset.crashtest.crashes import CAMPAIGNS
from leakset.crashtest.disk import Disk
from leakset.crashtest.script import Script, generate
from leakset.crashtest.tracing import Syscall
from leakset.crashtest.tree import write_tree
from leakset_base.errors import CannotCheckError
from tests.support import LEAKSET, PROJECT, cli, is_gone, need_program, wait_until

NO_JOURNAL = """
from leakset_guard.plans.journal import Journal
Journal._add_files = lambda *args: None
"""
NO_SYNCS = """
import os
from leakset_guard.plans.journal import Journal
os.fsync = lambda descriptor: None
def connect(self, *args, original=Journal.__init__):
    original(self, *args)
    self.connection.execute("PRAGMA synchronous = OFF")
Journal.__init__ = connect
"""
NO_FOLDER_SYNCS = """
from leakset_guard.plans import files
files.sync_folder = lambda folder: None
"""
NO_BARRIER = """
from leakset_guard.plans.journal import Journal
Journal.barrier = lambda self: None
"""
SENDS_FIRST = """
from leakset_guard.plans.delivery import deliver
from leakset_guard.plans.journal import Journal
def add(self, entry, changes, original=Journal.add):
    if entry.send:
        deliver(entry.send, {})
    return original(self, entry, changes)
Journal.add = add
"""
SPENDS_FIRST = """
from leakset_guard.plans import workspace
def admit_plan(guard, *args, original=workspace.admit_plan):
    workspace.mirror_spending(guard, grant := original(guard, *args))
    return grant
workspace.admit_plan = admit_plan
"""
NO_POINTS = """
from leakset.crashtest import processes
processes.watch_points = lambda *args: None
"""


def run_broken(source, campaign, size, seed=1):
    """Every interpreter of the campaign starts with the source. Gives the record."""
    Path("sitecustomize.py").write_text(source)
    sizes = ["--seed", seed, "--kills", size, "--states", size, "--calls", size]
    env = {**os.environ, "PYTHONPATH": os.getcwd(), "PYTHONDONTWRITEBYTECODE": "1"}
    return cli("plan", "crashtest", "--only", campaign, *sizes, "--json", env=env).json


def kinds(record):
    return {kind for kind, count in record["bad"].items() if count}


def is_caught(source, campaign, size, kind):
    """Where a random kill lands depends on timing, so this goes on until the fault shows."""
    return any(kind in kinds(run_broken(source, campaign, size, seed)) for seed in range(1, 30))


def test_a_short_cut_of_every_campaign_finds_no_bad_recovery():
    need_program("strace")
    sizes = ["--seed", 1, "--kills", 40, "--states", 80, "--scripts", 1, "--calls", 4]
    done = cli("plan", "crashtest", *sizes, "--json", "--out", "record.json")
    record = done.json
    assert (done.status, record["failures"], record["problems"]) == (0, [], [])
    assert json.loads(Path("record.json").read_text()) == record
    assert record["command"] == f"leakset plan crashtest {' '.join(map(str, sizes))}"
    campaigns = record["campaigns"]
    assert campaigns["points"]["points"] == len(POINTS) >= 29
    assert campaigns["random"]["kills_inside_a_plan"] == 40
    assert campaigns["syscalls"]["trials"] == 3 * campaigns["syscalls"]["calls_tried"] == 36
    assert campaigns["power"]["trials"] == 80 > campaigns["power"]["after_a_kill"] > 0
    assert all(mode["distinct_states"] > 1 for each in campaigns.values() for mode in each["modes"].values())


def test_kills_catch_a_layer_with_no_journal():
    assert is_caught(NO_JOURNAL, "random", 50, "bad_recovery")


def test_a_layer_with_no_syncs_passes_the_kills_and_fails_the_power_loss_model():
    need_program("strace")
    killed = run_broken(NO_SYNCS, "random", 20)
    assert (kinds(killed), killed["problems"]) == (set(), [])
    assert {"bad_recovery", "plan_lost"} <= kinds(run_broken(NO_SYNCS, "power", 80))


def test_the_power_loss_model_catches_a_layer_that_syncs_all_but_folders():
    need_program("strace")
    assert "bad_recovery" in kinds(run_broken(NO_FOLDER_SYNCS, "power", 40))


def test_the_power_loss_model_catches_a_recovery_that_trusts_a_dead_process_s_commit():
    need_program("strace")
    assert is_caught(NO_BARRIER, "power", 150, "bad_recovery")


def test_the_receiver_catches_a_send_before_its_commit():
    assert kinds(run_broken(SENDS_FIRST, "random", 5)) == {"send_before_commit"}


def test_kills_catch_an_approval_that_is_spent_before_the_commit():
    assert is_caught(SPENDS_FIRST, "random", 50, "bad_approval")


def test_a_point_that_is_never_reached_is_inconclusive():
    problems = run_broken(NO_POINTS, "points", 2)["problems"]
    assert any("no process was killed at locked" in each for each in problems)


def test_a_missing_strace_is_inconclusive(tmp_path):
    done = cli("plan", "crashtest", "--only", "power", "--json", env={**os.environ, "PATH": str(tmp_path)})
    assert (done.status, done.json["complete"]) == (3, False)
    assert "strace is not installed" in done.err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--only", "pionts"], "did you mean 'points'?"),
        (["--folder", "missing"], "missing: is not a folder"),
        (["--out", "missing/record.json"], "cannot be written"),
        (["--kills", "0"], "--kills"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(args, message):
    done = cli("plan", "crashtest", *args)
    assert (done.status, message in done.err) == (2, True)


def test_ctrl_c_leaves_no_process_or_folder():
    (scratch := Path("scratch")).mkdir()
    command = [LEAKSET, "plan", "crashtest", "--only", "random", "--kills", "5000", "--folder", scratch]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: glob("scratch/*/*"))
        children = wait_until(lambda: psutil.Process(process.pid).children(recursive=True))
        process.send_signal(signal.SIGINT)
    assert (process.returncode, list(scratch.iterdir())) == (3, [])
    wait_until(lambda: all(map(is_gone, children)))


def test_the_checker_and_the_models_do_not_import_the_layer():
    code = "import sys, leakset.crashtest.checker, leakset.crashtest.disk; print(*sys.modules)"
    assert "leakset_guard" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_every_generated_plan_changes_the_state():
    for seed in range(100):
        states = expected_states(generate(str(seed), "own" if seed % 2 else "wal", "http://127.0.0.1/"))
        assert [states.index(each) for each in states] == list(range(len(states)))


SCRIPT = Script(
    "rollback",
    "CREATE TABLE t (n); INSERT INTO t VALUES (0);",
    {"a": b"old"},
    [
        [
            {"sql": "UPDATE t SET n = n + 1", "params": []},
            {"write": "a", "text": "new"},
            {"send": "http://127.0.0.1/", "body": "hello", "replay_key": "k"},
        ]
    ],
    full=0,
    overwritten="a",
    approved=0,
)
SENT = [Arrival("k", b"hello", False)]


@pytest.mark.parametrize(
    ("file", "row", "evidence", "expected"),
    [
        (b"old", 0, Witness(["begin 0"]), []),
        (b"new", 1, Witness(["begin 0"], SENT * 2), []),
        (b"new", 1, Witness(["begin 0", "refused 0", "begin 0", "done 0"], SENT), []),
        (b"old", 1, Witness(["begin 0"], SENT), ["bad_recovery"]),
        (b"new", 2, Witness(["begin 0"], SENT), ["bad_recovery"]),
        (b"new", 1, Witness([], SENT), ["bad_recovery"]),
        (b"new", 1, Witness(["begin 0", "refused 0"], SENT), ["bad_recovery"]),
        (b"old", 0, Witness(["begin 0", "error OSError()"]), ["bad_recovery"]),
        (b"old", 0, Witness(["begin 0", "done 0"]), ["plan_lost"]),
        (b"old", 0, Witness(["begin 0"], SENT), ["send_before_commit"]),
        (b"new", 1, Witness(["begin 0"]), ["bad_send"]),
        (b"new", 1, Witness(["begin 0"], [*SENT, Arrival("k", b"other", False)]), ["bad_send"]),
        (b"new", 1, Witness(["begin 0"], [*SENT, Arrival("j", b"hello", False)]), ["bad_send"]),
        (EDIT, 1, Witness(["begin 0"], [], is_edited=True), []),
        (EDIT, 1, Witness(["begin 0"], SENT, is_edited=True), ["send_before_commit"]),
        (b"new", 1, Witness(["begin 0"], [], is_edited=True), ["bad_recovery"]),
    ],
)
def test_the_checker_tells_good_recoveries_from_bad(tmp_path, file, row, evidence, expected):
    write_tree(tmp_path / "workspace", {"a": file, ".leakset": None, ".leakset/kept": b"new"})
    with closing(sqlite3.connect("workspace/app.db")) as connection:
        connection.executescript(f"CREATE TABLE t (n); INSERT INTO t VALUES ({row});")
    faults = Checker(SCRIPT, tmp_path, tmp_path / "scratch").after_recovery(evidence)
    assert [kind for kind, _ in faults] == expected


def call(name, *paths, args=(), result=0):
    return Syscall(name, 1, list(args), result, [f"/r/{each}" for each in paths], False)


def outcomes(tree, calls):
    disk, random = Disk(Path("/r"), tree), Random(0)
    for each in calls:
        disk.take(each)
    losses = [disk.after_power_loss(random) for _ in range(500)]
    return {tuple((path, data) for path, data in each.items() if data is not None) for each in losses}


def test_a_rename_is_atomic_only_within_a_folder():
    tree = {"a": None, "a/x": b"1", "b": None}
    old, new = ("a/x", b"1"), ("b/x", b"1")
    assert outcomes(tree, [call("rename", "a/x", "a/y")]) == {(old,), (("a/y", b"1"),)}
    assert outcomes(tree, [call("rename", "a/x", "b/x")]) == {(), (old,), (new,), (old, new)}
    synced = [call("rename", "a/x", "b/x"), call("openat", "b", result=3), call("fsync", "b", args=["3"])]
    assert outcomes(tree, synced) == {(new,), (old, new)}


def test_a_write_can_be_dropped_or_torn_until_it_is_synced_and_its_name_even_then():
    data = '"' + "\\x01" * 1024 + '"'
    calls = [call("openat", "x", result=3), call("write", "x", args=["3", data], result=1024)]
    one, zero = b"\1" * 512, bytes(512)
    contents = (b"", one + one, one + zero, zero + one, zero + zero)
    assert outcomes({}, calls) == {(), *((("x", each),) for each in contents)}
    assert outcomes({}, [*calls, call("fsync", "x", args=["3"])]) == {(), (("x", one + one),)}


def test_a_call_that_the_disk_model_does_not_know_is_not_ignored():
    with pytest.raises(CannotCheckError, match="fallocate"):
        outcomes({"x": b""}, [call("fallocate", "x")])


def test_the_record_meets_the_stated_sizes():
    record = json.loads((PROJECT / "results" / "crashtest.json").read_text())
    campaigns = record["campaigns"]
    assert record["complete"] and not any(record["bad"].values())
    assert list(campaigns) == list(CAMPAIGNS)
    assert campaigns["points"]["points"] == len(POINTS)
    assert campaigns["random"]["kills_inside_a_plan"] >= 10_000
    assert campaigns["syscalls"]["calls_tried"] == campaigns["syscalls"]["calls_seen"]
    assert campaigns["power"]["trials"] >= 5_000
    assert record["command"] in (PROJECT / "docs" / "figures.md").read_text()
