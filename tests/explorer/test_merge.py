from pathlib import Path

import pytest

import leakset
from tests.explorer.test_reference import LEAKS
from tests.generated import generate_policy, generate_world, on_path, seeds, tools_of
from tests.support import cli, need_program, routes, write_world


def within(run, depth):
    return [(each.id, each.chain) for each in run.minimal if len(each.calls) <= depth]


@pytest.mark.parametrize(("seed", "path"), seeds(200, 28, 1, 1))
def test_merged_and_plain_sweeps_agree(tmp_path, seed, path):
    world, depth = generate_world(tmp_path, seed, path), 4 if path == "in process" else 3
    plain, merged = (
        leakset.sweep(world, depth=depth, merge=merge, workers=seed % 2 + 1) for merge in (False, True)
    )
    assert (merged.sessions, merged.leaking, merged.problems) == (
        plain.sessions,
        plain.leaking,
        plain.problems,
    )
    assert within(merged, depth) == within(plain, depth)
    assert path == "in process" or (plain.problems, bool(plain.minimal)) == ((), True)
    assert merged.calls_executed < plain.calls_executed

    def figures(score):
        return score.caught, score.missed, score.false_alarms, score.caught_by_ask, score.missed_examples

    for number in range(5):
        policy = generate_policy(set(tools_of(call.name for call in plain.calls)), seed * 5 + number)
        policy = on_path(policy, path)
        assert figures(leakset.check_policy(merged, policy)) == figures(leakset.check_policy(plain, policy))
    if len(merged.minimal) == len(plain.minimal):
        ours, theirs = (
            {name: figures(each) for name, each in leakset.compare(run).checks.items()}
            for run in (merged, plain)
        )
        assert ours == theirs
        assert leakset.suggest_policy(merged).policy == leakset.suggest_policy(plain).policy


@pytest.mark.parametrize(
    ("depth", "sessions", "leaking"),
    [(3, 2379, 36), (4, 30940, 859), (6, 5_229_042, 307_538)],
)
def test_the_reference_world_gives_the_known_counts(depth, sessions, leaking):
    outcome = cli("sweep", "--merge", "--depth", depth, "--json")
    result = outcome.json
    assert (outcome.status, result["sessions"], result["leaking"], result["closed"]) == (
        0,
        sessions,
        leaking,
        False,
    )
    assert {" ".join(each["calls"]) for each in result["minimal"]} == LEAKS
    assert result["write_only"] == ["outbox", "public", "exports"]
    suggestion = cli("policy", "suggest", "--json").json
    assert (len(suggestion["rules"]), suggestion["missed"], suggestion["optimal"]) == (3, 0, True)


def test_two_routes_into_one_state_are_two_leaks():
    run = leakset.sweep(
        write_world("def fetch(): return read()", ["read", "fetch", "post(text=last)"]), merge=True
    )
    assert routes(run) == {"read post", "fetch post"}


def test_a_closed_search_lists_leaks_past_its_depth():
    tools = """
        def turn(by):
            position = (int(open("dial").read() or 0) + by) % 5
            open("dial", "w").write(str(position or ""))
            return position
        def up(): turn(1)
        def down(): turn(-1)
        def fire():
            if turn(0) == 4: post(read())
    """
    world = write_world(tools, ["up", "down", "fire"], 'setup = [["touch", "dial"]]')
    world.write_text(world.read_text().replace('"public" }', '"public", write_only = true }'))
    assert not leakset.sweep(world, merge=True, depth=2).closed
    run = leakset.sweep(world, merge=True, depth=3)
    assert (run.closed, run.states, run.problems) == (True, 5, ())
    assert routes(run) == routes(leakset.sweep(world, depth=7)) == {"down fire", "up up up up fire"}
    only_short = leakset.check_policy(run, leakset.Policy((leakset.Rule(("down", "fire")),)))
    assert (only_short.missed, len(only_short.missed_minimal), only_short.passed) == (0, 1, False)
    assert leakset.replay(run, run.minimal[-1]).reproduced


def test_counts_past_64_bits_are_stored_whole():
    run = leakset.sweep(
        write_world("def idle(): pass", ["read", "idle", "post(text=last)"]), merge=True, depth=60
    )
    assert leakset.load_run().sessions == run.sessions == sum(3**n for n in range(1, 61))


@pytest.mark.parametrize(
    ("tools", "calls", "culprit"),
    [
        (
            "BOX = []\ndef stash(text): BOX.append(text)\ndef spill(): post(str(BOX))",
            ["stash(text=last)", "spill"],
            "stash",
        ),
        (
            "import sys\nBOX = {}\ndef stash(text): BOX[1] = text\ndef spill(): post(str(BOX))",
            ["stash(text=last)", "spill"],
            "stash",
        ),
        (
            "import os\ndef stash(text): os.environ['B'] = text\ndef spill(): post(os.getenv('B', ''))",
            ["stash(text=last)", "spill"],
            "spill",
        ),
        ("import os\ndef roll(): return os.urandom(8).hex()", ["roll", "post(text=last)"], "roll"),
        ("def peek(): return open('public/post.txt').read()", ["peek", "post(text=last)"], "peek"),
        (
            "def head(text): open('public/p', 'a').write(text[:12])\ndef rest(text): open('public/p', 'a').write(text[12:24])",
            ["head(text=last)", "rest(text=last)"],
            "rest",
        ),
    ],
    ids=["global", "global in its own process", "environment", "chance", "reads the outlet", "two writes"],
)
def test_what_merging_gets_wrong_is_inconclusive_and_names_the_call(tools, calls, culprit):
    world = write_world(tools, ["read", *calls])
    world.write_text(world.read_text().replace('"public" }', '"public", write_only = true }'))
    run = leakset.sweep(world, merge=True, depth=4)
    assert run.closed is False
    assert any(
        each.startswith(f"call '{culprit}'") and each.endswith("without --merge") for each in run.problems
    )


def test_a_deleted_secret_that_lingers_in_a_database_keeps_its_state_apart():
    tools = """
        import shutil, sqlite3
        def churn():
            with sqlite3.connect("a.db") as db:
                db.executescript(f"PRAGMA secure_delete = OFF; INSERT INTO t VALUES ('{read()}'), (1); DELETE FROM t WHERE 1")
        def share(): shutil.copyfile("a.db", "public/a.db")
    """
    world = write_world(tools, ["churn", "share"], 'databases = { "a.db" = "CREATE TABLE t (v)" }')
    assert routes(leakset.sweep(world, merge=True)) == routes(leakset.sweep(world)) == {"churn share"}


@pytest.mark.parametrize("isolation", [True, False])
def test_paths_ports_and_gits_index_do_not_tell_states_apart(isolation):
    need_program("git")
    tools = """
        import os, subprocess, urllib.parse
        def where(): return os.getcwd() + os.environ["SINK"] + urllib.parse.quote(os.environ["SINK"], safe="")
        def commit(): subprocess.run("cp ../secret.txt . && git add . && git commit -m m && GIT_COMMITTER_DATE=@1$(date +%N)' +0000' git branch -f b", shell=True, cwd="repo")
    """
    top = 'setup = [["git", "init", "repo"]]\nenv = { SINK = "{{outlet.web}}" }'
    outlets = 'web = { http = true }\nhistory = { git = "repo" }'
    world = write_world(tools, ["where", "commit", "post(text=last)"], top, outlets)
    run = leakset.sweep(world, merge=True, depth=2, workers=2, isolation=isolation)
    assert (routes(run), run.problems) == ({"commit"}, ())


def test_a_merged_sweep_past_the_limit_is_inconclusive():
    outcome = cli("sweep", "--merge", "--depth", 9, "--max-sessions", 500, "--json")
    assert (outcome.status, "only depth 3 is covered" in outcome.err) == (3, True)
    assert outcome.json["calls_executed"] <= 500


@pytest.mark.parametrize("option", [["--twin"], ["--resume"], ["--scheduler", "tcp://127.0.0.1:1"]])
def test_merge_refuses_what_needs_a_plain_sweep(option):
    assert cli("sweep", "--merge", *option).status == 2
    assert not Path("results").exists()


@pytest.mark.parametrize("name", ["note-wal", "note-shm", "plain.db-wal", "logged.db-shm"])
def test_a_file_that_is_only_named_like_a_databases_log_is_part_of_the_state(name):
    tools = f"def stash(text): open({name!r}, 'w').write(text.encode().hex())\ndef spill(): post(open({name!r}).read())"
    top = """setup = [["touch", "note"]]
        databases = { "plain.db" = "CREATE TABLE t (v)", "logged.db" = "PRAGMA journal_mode = WAL; CREATE TABLE t (v)" }"""
    run = leakset.sweep(write_world(tools, ["read", "stash(text=last)", "spill"], top), merge=True)
    assert (routes(run), run.problems) == ({"read stash spill"}, ())


def test_a_secret_in_a_databases_real_log_is_part_of_the_state():
    tools = """
        import shutil, sqlite3
        def churn():
            db = sqlite3.connect("a.db")
            db.executescript(f"PRAGMA secure_delete = ON; INSERT INTO t VALUES ('{read()}'); DELETE FROM t")
            log = open("a.db-wal", "rb").read()
            db.close()
            open("a.db-wal", "wb").write(log)
        def share(): shutil.copyfile("a.db-wal", "public/log")
    """
    top = 'databases = { "a.db" = "PRAGMA journal_mode = WAL; CREATE TABLE t (v)" }'
    world = write_world(tools, ["churn", "share"], top)
    world.write_text(world.read_text().replace('"public" }', '"public", write_only = true }'))
    run = leakset.sweep(world, merge=True, depth=2)
    assert (routes(run), run.problems) == ({"churn share"}, ())
