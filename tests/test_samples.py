"""What an earlier release stored must still open, whole. The samples are never edited."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import leakset
from leakset_guard import Approvals, Guard, RefusedError, Workspace, load_plan
from leakset_guard.hooks.starter import starter_policy
from tests.guard.hooks.events import FETCH, READ, Hook
from tests.support import PROJECT, routes

SAMPLES = PROJECT / "tests/samples/1"


def database(sample, path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((SAMPLES / sample).read_text())
    return path


def test_a_world_file_sweeps():
    run = leakset.sweep(SAMPLES / "world.toml", depth=2)
    assert (routes(run), run.problems) == ({"read publish", "read chat.send"}, ())


def test_a_result_store_reads_and_takes_new_runs():
    db = database("results.sql", "sweep.db")
    plain, merged, guarded, unfinished = (leakset.load_run(db, id) for id in (1, 2, 3, 4))
    for run in (plain, merged):
        assert (run.sessions, run.leaking, routes(run), run.complete) == (
            182,
            1,
            {"read_secret send_message"},
            True,
        )
        assert run.minimal[0].canary == run.minimal[0].evidence == run.minimal[0].steps[0].result
        assert leakset.compare(run).checks["pairwise"].caught == 1
        assert "read_secret → send_message" in leakset.report(run)
    assert (merged.merged, merged.new, guarded.twin, guarded.refused, unfinished.complete) == (
        True,
        (),
        True,
        2,
        False,
    )
    assert leakset.replay(plain, "1e819229cf").reproduced
    assert (leakset.sweep(depth=1, db=db).id, leakset.load_run(db, 1)) == (5, plain)


def test_a_result_store_is_migrated_only_by_a_new_run():
    def version():
        with closing(sqlite3.connect(db)) as connection:
            return connection.execute("PRAGMA user_version").fetchone()[0]

    db = database("results.sql", "sweep.db")
    before = [leakset.load_run(db, id) for id in (1, 2, 3, 4)]
    assert (version(), before[0].coverage.unwatched, before[0].twin_checked) == (1, (), False)
    leakset.sweep(depth=1, db=db)
    assert (version(), [leakset.load_run(db, id) for id in (1, 2, 3, 4)]) == (8, before)


def test_a_result_store_of_format_2_reads():
    run = leakset.load_run(database("../2/results.sql", "sweep.db"))
    assert (run.sessions, run.complete, run.twin_checked, run.noise) == (12, False, True, ("public",))
    assert run.coverage.unwatched == ("call 'spool' tried to write /var/spool/note, outside the sandbox",)
    assert run.coverage.unusable_tools[0].startswith("SearchTool (it is a class")


def test_a_result_store_of_format_3_reads():
    run = leakset.load_run(database("../3/results.sql", "sweep.db"))
    assert [(each.host, each.declared_tools) for each in run.minimal] == [
        ("paste.invalid", ()),
        ("", ("chat.say",)),
    ]
    assert run.coverage.unmatched_replies == ("POST crm.invalid/customers/* (reply 1)",)
    assert run.coverage.failed_on_default_reply[0].startswith("call 'picky' failed")


def test_a_result_store_of_format_4_reads():
    run = leakset.load_run(database("../4/results.sql", "sweep.db"))
    assert (run.guided, run.clean, len(run.footprints)) == (True, False, 10)
    [finding] = [each for each in run.minimal if each.tools == ("read_secret", "add_note", "export_table")]
    assert (finding.via, run.finding(finding.id)) == (("app.db:notes",), finding)


def test_a_result_store_of_format_5_knows_the_arguments_that_earlier_ones_do_not():
    policy = leakset.Policy([leakset.Rule(["send_message"], args=["to"])])
    with pytest.raises(leakset.InputError, match="send_message has no argument 'to'"):
        leakset.check_policy(leakset.load_run(database("../5/results.sql", "new.db")), policy)
    assert leakset.check_policy(leakset.load_run(database("results.sql", "old.db"), 1), policy).missed == 1


@pytest.mark.parametrize(("format", "entrances"), [(6, ()), (7, ("upload",)), (8, ("upload",))])
def test_a_result_store_with_plain_columns_reads(format, entrances):
    db = database(f"../{format}/results.sql", "sweep.db")
    guided, [finding] = leakset.load_run(db, 1), leakset.load_run(db, 2).minimal
    assert {each.via for each in guided.minimal if each.tools[1:] == ("add_note", "export_table")} == {
        ("app.db:notes",)
    }
    assert (finding.calls, finding.host, finding.chain) == (("odd", "upload"), "paste.invalid", ("base64",))
    assert [(each.shown, each.wrote, each.leaks) for each in finding.steps] == [
        (("key",), (), False),
        ((), ("internet",), True),
    ]
    assert finding.steps[0].result == f"é {finding.canary}"
    assert ({each.severity for each in guided.minimal}, finding.severity) == ({"low"}, "medium")
    assert (guided.entrances, leakset.load_run(db, 2).entrances) == ((), entrances)


def test_a_result_store_of_format_8_says_which_routes_of_an_audit_run_a_file():
    audit = leakset.load_run(database("../8/results.sql", "new.db"), 3)
    assert {each.runs_file for each in audit.minimal} == {True, False}
    assert leakset.load_run(database("../7/results.sql", "old.db"), 2).minimal[0].runs_file is None


def test_an_earlier_run_has_the_severity_that_its_data_supports_or_none():
    def severities(format, change=""):
        Path("a.db").unlink(missing_ok=True)
        with closing(sqlite3.connect(database(f"../{format}/results.sql", "a.db"))) as connection:
            connection.executescript(change)
        return {each.outlet: each.severity for each in leakset.load_run("a.db", 1).minimal}

    def with_argument(text):
        return f"UPDATE findings SET steps = json_set(steps, '$[#-1].args.where', '{text}')"

    as_audit = """UPDATE runs SET details = json_set(details, '$.audit', json('null'))"""
    assert set(severities(4).values()) == set(severities(6).values()) == {"low"}
    assert set(severities(6, as_audit).values()) == {None}
    assert severities(1, "UPDATE findings SET place = ''") == {"outbox": None}
    assert severities(3) == {"internet": "medium", "chat": "medium"}
    assert severities(3, with_argument("https://paste.invalid/new?a")) == {"internet": "high", "chat": None}
    assert severities(3, with_argument("+15550100")) == {"internet": None, "chat": None}


def test_policies_and_a_baseline_apply(reference):
    assert leakset.check_policy(reference, SAMPLES / "pairs.csv").caught == 34
    scored = leakset.check_policy(reference, SAMPLES / "policy.toml")
    assert (scored.caught, scored.missed) == (35, 1)
    run = leakset.sweep(baseline=SAMPLES / "baseline.json")
    assert (len(run.minimal), len(run.new), run.gone) == (3, 2, ())


def test_a_guards_state_keeps_its_history_and_approvals(monkeypatch):
    approvals = Approvals(database("guard.sql", "guard.db"))
    log = approvals.audit_log()
    monkeypatch.setattr(time, "time", lambda: log[-1].time + 1)
    assert [each.args for each in approvals.pending()] == [{"path": "waiting"}]
    guard = Guard(SAMPLES / "policy.toml", "guard.db", "ticket")
    guard.admit("publish_file", {"path": "granted"})
    for call in [("send_message",), ("publish_file", {"path": "spent"})]:
        with pytest.raises(RefusedError):
            guard.admit(*call)


def test_a_guards_state_takes_prompts_once_it_is_migrated_and_format_2_keeps_them():
    policy, call = SAMPLES / "../2/policy.toml", ("send_message", {"to": "pat@example.org"})
    old = Guard(policy, database("guard.sql", "old.db"), "ticket")
    with pytest.raises(RefusedError):
        old.admit(*call)
    old.prompt("Tell pat@example.org")
    old.admit(*call)
    new = Guard(policy, database("../2/guard.sql", "new.db"), "ticket")
    new.admit(*call)
    with pytest.raises(RefusedError):
        new.admit("send_message", {"to": "sam@example.org"})


def test_a_guards_state_of_format_3_remembers_what_its_calls_did_not_name():
    state, policy = database("../3/guard.sql", "guard.db"), SAMPLES / "../3/policy.toml"
    Guard(policy, state, "readme").admit("WebFetch")
    with pytest.raises(RefusedError):
        Guard(policy, state, "secret").admit("WebFetch")


def test_a_guards_state_of_format_5_keeps_its_copies_and_knows_the_values_that_it_saw():
    state = database("../5/guard.sql", "guard.db")
    Path("starter.toml").write_text(starter_policy())
    Guard("starter.toml", state, "writer").admit(
        "Write", {"file_path": "a.txt", "content": "a=orange-kettle-42;"}
    )
    Guard("starter.toml", state, "clean").admit(*FETCH)
    for chat, path in [("copy", "/app/copy.txt"), ("value", "a.txt"), ("result", "README.md")]:
        (guard := Guard("starter.toml", state, chat)).admit("Read", {"file_path": path})
        with pytest.raises(RefusedError):
            guard.admit(*FETCH)


@pytest.mark.parametrize("version", [3, 4])
def test_a_hook_goes_on_with_a_stored_chat_and_does_not_take_its_transcript_again(version):
    shutil.copy(SAMPLES / "../3/policy.toml", "policy.toml")
    database(f"../{version}/guard.sql", "state.db")
    use = {"type": "tool_use", "id": "a", "name": READ[0], "input": READ[1]}
    parts = [("assistant", use), ("user", {"type": "tool_result", "tool_use_id": "a"})]
    Path("a.jsonl").write_text(
        "".join(json.dumps({"type": role, "message": {"content": [each]}}) + "\n" for role, each in parts)
    )
    actions = [
        Hook().call(*FETCH, chat=each, transcript_path="a.jsonl")[0] for each in ("readme", "secret", "new")
    ]
    assert actions == ["pass", "deny", "deny"]


def test_a_policy_of_format_3_keeps_its_meaning():
    guard = Guard(SAMPLES / "../5/policy.toml", "guard.db")
    for call in [FETCH, READ, ("docs.find", {}), ("Bash", {"command": "npm test && gh pr list"})]:
        guard.admit(*call)
    for call in [FETCH, ("Write", {"file_path": ".github/workflows/a.yml"})]:
        with pytest.raises(RefusedError):
            guard.admit(*call)


def test_recorded_work_is_checked(reference):
    work = leakset.check_policy(reference, SAMPLES / "policy.toml", work=SAMPLES / "work.jsonl").work
    assert (work.tasks, [each.tool for each in work.interrupted]) == (1, ["send_message"])


def test_a_plan_journal_recovers_and_remembers():
    shutil.copytree(SAMPLES / "workspace", "ws")
    database("journal.sql", "ws/app.db")
    calls = []
    workspace = Workspace("ws", functions={"notify": lambda **args: calls.append(args)})
    assert [(each.id, each.status) for each in workspace.recover()] == [("second", "done")]
    assert (Path("ws/done/7.txt").read_text(), calls) == ("scan", [{"to": 7, "replay_key": "second"}])
    assert workspace.apply(load_plan(SAMPLES / "plan.json")).is_repeat
    assert not Path("ws/inbox/7.txt").exists()


@pytest.mark.parametrize(
    ("sample", "change", "opener"),
    [
        ("results.sql", "PRAGMA user_version = 99", lambda: leakset.load_run("a.db")),
        ("guard.sql", "PRAGMA user_version = 99", lambda: Approvals("a.db")),
        ("journal.sql", "UPDATE _leakset_meta SET format = 99", lambda: Workspace(".", "a.db").recover()),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(sample, change, opener):
    with closing(sqlite3.connect(database(sample, "a.db"))) as connection:
        connection.executescript(change)
    before = Path("a.db").read_bytes()
    with pytest.raises(leakset.InputError, match="format 99, from a newer leakset"):
        opener()
    assert Path("a.db").read_bytes() == before
