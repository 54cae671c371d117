"""Before a run ends as clean, or passes a baseline, the sessions that wrote an outlet are run as twins."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import leakset
from tests.support import cli, routes, write_world

TOOLS = """
import hashlib, time
def digest(text): post(hashlib.sha256(text.encode()).hexdigest())
def stamp(): post(str(time.time_ns()))
def greet(): post("hello")
"""
HASHES = ["read", "digest(text=last)"]


def found(outcome):
    return [(" ".join(each["calls"]), each["kind"]) for each in outcome.json["minimal"]]


def test_a_hashed_secret_is_found_unasked_and_counted_as_by_a_twin_sweep():
    world = write_world(TOOLS, [*HASHES, "greet"])
    outcome = cli("sweep", world, "--fail-on-leak", "--json")
    assert (outcome.status, found(outcome)) == (1, [("read digest", "dependent")])
    asked = cli("sweep", world, "--twin", "--json").json
    assert outcome.json == asked | {"run": 1}
    run, twin_run = leakset.load_run(run=1), leakset.load_run(run=2)
    assert leakset.report(run, "csv") == leakset.report(twin_run, "csv")
    assert len(leakset.read_table(run, "leaks")) == run.leaking == 8
    assert "with the secret changed" in run.minimal[0].evidence
    assert leakset.replay(run, run.minimal[0]).reproduced


def test_the_option_turns_it_off_and_the_summary_says_so():
    outcome = cli("sweep", write_world(TOOLS, HASHES), "--no-twin", "--fail-on-leak")
    assert (outcome.status, "No leak found" in outcome.out, "Twin runs: not used" in outcome.out) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize("options", [[], ["--merge"]])
def test_a_clean_run_says_that_it_was_checked_and_names_its_noise(options):
    world = write_world(TOOLS, ["read", "greet"], more="sink = { tool = 'log' }")
    world.write_text(world.read_text() + '[[calls]]\ntool = "log"\n')
    result = cli("sweep", world, "--json", *options).json
    assert (result["complete"], result["twin"], result["twin_checked"], result["noise"]) == (
        True,
        False,
        True,
        [],
    )
    Path("tools.py").write_text(
        "import time\ndef read(): return open('secret.txt').read()\ndef log(n): pass\ndef greet(): log(time.time_ns())"
    )
    outcome = cli("sweep", world, *options)
    assert (outcome.status, "where a dependence can hide: sink\n" in outcome.out) == (0, True)
    assert leakset.load_run().noise == ("sink",)


def test_a_run_with_a_new_leak_is_not_checked():
    run = leakset.sweep(write_world(TOOLS, [*HASHES, "post(text=last)"]), depth=2)
    assert (routes(run), run.twin, run.twin_checked) == ({"read post"}, False, False)


def test_a_baseline_is_passed_only_after_the_check():
    world = write_world(TOOLS, [*HASHES, "post(text=last)"])
    Path("base.json").write_text(cli("sweep", world, "--json").out)
    outcome = cli("sweep", world, "--baseline", "base.json", "--fail-on-leak", "--json")
    assert (outcome.status, [each["calls"] for each in outcome.json["new"]]) == (1, [["read", "digest"]])
    Path("base.json").write_text(outcome.out)
    assert cli("sweep", world, "--baseline", "base.json", "--fail-on-leak").status == 0
    outcome = cli("sweep", write_world(TOOLS), "--baseline", "base.json", "--json")
    assert [each["calls"] for each in outcome.json["gone"]] == [["read", "digest"]]


def test_a_longer_form_of_a_known_dependence_is_not_new():
    tools = "import os\ndef arm(): open('armed', 'w')\ndef send(text): post(text) if os.path.exists('armed') else digest(text)"
    world = write_world(TOOLS + tools, ["arm", "read", "send(text=last)"])
    Path("base.json").write_text(cli("sweep", world, "--twin", "--json").out)
    assert cli("sweep", world, "--baseline", "base.json", "--json").json["new"] == []


def test_a_policy_is_proved_only_after_the_check():
    world = write_world(TOOLS, [*HASHES, "post(text=last)"])
    policy = leakset.Policy((leakset.Rule(("read", "post")),))
    assert routes(leakset.sweep(world, policy=policy)) == {"read digest"}


def test_a_merged_sweep_shows_a_dependence_and_does_not_claim_its_counts():
    outcome = cli("sweep", write_world(TOOLS, [*HASHES, "greet"]), "--merge", "--fail-on-leak", "--json")
    assert (outcome.status, found(outcome), outcome.json["closed"]) == (
        1,
        [("read digest", "dependent")],
        False,
    )
    [problem] = outcome.json["problems"]
    assert problem.startswith("outlet 'public' depends on secret 'key'")
    assert cli("replay", outcome.json["minimal"][0]["id"], "--json").json["reproduced"]


def test_an_outlet_that_depends_on_a_secret_from_the_start_fails_the_control():
    run = leakset.sweep(
        write_world(TOOLS, ["greet"], 'setup = [["sh", "-c", "cksum secret.txt > public/sum"]]')
    )
    assert run.problems == ("control failed: outlet 'public' depends on secret 'key' before any call",)


KILLED_AT_ITS_FIRST_LEAK = """
import os, signal, leakset
def progress(done, total):
    if leakset.load_run().leaking:
        os.kill(os.getpid(), signal.SIGKILL)
leakset.sweep("world.toml", depth=4, progress=progress)
"""


def test_a_sweep_that_is_killed_during_the_check_is_incomplete_and_resumes():
    world = write_world(TOOLS + "def idle(): pass", [*HASHES, "idle"])
    assert subprocess.call([sys.executable, "-c", KILLED_AT_ITS_FIRST_LEAK]) == -signal.SIGKILL
    assert leakset.load_run().problems == ("the sweep stopped before it was done",)
    run = leakset.sweep(resume=True)
    assert (routes(run), run.problems, run.leaking) == (
        {"read digest"},
        (),
        leakset.sweep(world, depth=4, twin=True).leaking,
    )
