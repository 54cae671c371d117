"""The state file: who may read it, and what a fork does to it."""

import json
import os
import re
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, InputError, Policy, RefusedError, Rule
from leakset_guard.enforcement.state.database import MIGRATIONS
from tests.support import PROJECT

DENY = Policy([Rule(["read", "send"])])
FORKING = """
import os, threading
from leakset_guard import Guard, Policy, Rule

guard = Guard(Policy([Rule(["read", "send"])]), "state.db", watch={watch})

def decide():
    while not has_forked.is_set():
        guard.admit("busy")
        is_busy.set()

for _ in range(20):
    is_busy, has_forked = threading.Event(), threading.Event()
    thread = threading.Thread(target=decide)
    thread.start()
    is_busy.wait()
    if not (child := os.fork()):
        guard.admit("forked")
        os._exit(0)
    has_forked.set()  # or the thread would keep the child from the state's lock
    thread.join()
    assert os.waitpid(child, 0)[1] == 0

# The last child goes on after its parent has closed the state, and is killed.
(is_in, tell_in), (is_closed, tell_closed) = os.pipe(), os.pipe()
if not (child := os.fork()):
    guard.admit("forked")
    os.write(tell_in, b"!")
    os.read(is_closed, 1)
    guard.admit("forked")
    os._exit(0)
os.read(is_in, 1)
guard.close()
os.write(tell_closed, b"!")
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.parametrize("watch", [None, "work.jsonl"])
def test_a_child_that_is_forked_while_another_thread_decides_can_decide_and_is_remembered(watch):
    subprocess.run([sys.executable, "-c", FORKING.format(watch=repr(watch))], check=True, timeout=120)
    with Approvals("state.db") as approvals:
        assert [each.tool for each in approvals.audit_log()].count("forked") == 22


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o666, 0o660), (0o660, 0o660)], ids=oct)
def test_a_state_that_was_made_beforehand_is_readable_only_by_those_who_may_write_it(before, after):
    Path("state.db").touch()
    os.chmod("state.db", before)
    with Guard(DENY, "state.db") as guard:
        guard.prompt("private")
        assert [stat.S_IMODE(each.stat().st_mode) for each in Path().glob("state.db*")] == [after] * 3


def test_a_file_that_is_no_state_keeps_its_mode():
    Path("notes").write_text("my notes, which are not a database" * 9)
    os.chmod("notes", 0o644)
    with pytest.raises(InputError, match="not a database"):
        Guard(DENY, "notes")
    assert stat.S_IMODE(os.stat("notes").st_mode) == 0o644


def test_no_sql_on_the_states_tables_stands_outside_its_owner():
    tables = {
        name for step in MIGRATIONS for each in step for name in re.findall(r"CREATE TABLE (\w+)", each)
    }
    statement = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE) ({'|'.join(tables)})\b")
    files = [each for root in ("base", "guard", "explorer") for each in (PROJECT / root).rglob("*.py")]
    folders = {each.parent.relative_to(PROJECT) for each in files if statement.search(each.read_text())}
    # The crash test's judge reads a copy of the file, so that it depends on none of the code that it judges.
    assert folders - {Path("explorer/leakset/crashtest")} == {Path("guard/leakset_guard/enforcement/state")}
    users = [each for each in (PROJECT / "guard").rglob("*.py") if each.parent.name not in ("state", "plans")]
    assert [each for each in users if re.search(r"\.(execute\w*|transaction)\(", each.read_text())] == []


def stored(version, more=""):
    with closing(sqlite3.connect("state.db")) as connection:
        connection.executescript((PROJECT / f"tests/samples/{version}/guard.sql").read_text() + more)


NOTES = {"k": {"question": "May it?", "is_decided": True, "refusal": None, "has_run": True}}
PAUSED_IN_FORMAT_3 = f"INSERT INTO asked VALUES (1, 'secret', 'tools:1', '', '', '{json.dumps(NOTES)}', 0);"
DIALOG = "INSERT INTO asked VALUES (2, 'readme', 'call-7', 'Read', '', 'ask Read', 1);"


@pytest.mark.parametrize(("version", "more"), [(3, PAUSED_IN_FORMAT_3), (4, "")], ids="34")
def test_a_stored_state_keeps_its_history_a_paused_tasks_notes_and_an_open_dialog(version, more):
    stored(version, more + DIALOG)
    policy, asked = PROJECT / "tests/samples/3/policy.toml", []
    for chat in ("secret", "readme"):  # the one has read a secret, and the other is being asked about that
        with Guard(policy, "state.db", chat) as guard:
            with pytest.raises(RefusedError, match="by the rule"):
                guard.admit("WebFetch")
            with guard._decider.history() as history:
                assert history.paused_task("tools:1") == (NOTES if chat == "secret" else None)
                history.confirm_dialogs(lambda *dialog: asked.append(dialog))
    assert asked == [("call-7", "Read", True)]


def test_forgetting_leaves_no_row_of_the_conversation_in_any_table():
    stored(4)
    with Approvals("state.db") as approvals:
        approvals.forget("secret")
    with closing(sqlite3.connect("state.db")) as connection:
        rows = "".join(connection.iterdump())
    assert ("'readme'" in rows, "'secret'" in rows) == (True, False)
