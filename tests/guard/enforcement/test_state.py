"""The state file: who may read it, and what a fork does to it."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, InputError, Policy, Rule

DENY = Policy([Rule(["read", "send"])])
FORKING = """
import os, threading
from leakset_guard import Guard, Policy, Rule

guard = Guard(Policy([Rule(["read", "send"])]), "state.db", watch={watch})
is_done = threading.Event()

def decide():
    while not is_done.is_set():
        guard.admit("busy")

thread = threading.Thread(target=decide)
thread.start()
for _ in range(20):
    if not (child := os.fork()):
        guard.admit("forked")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
is_done.set()
thread.join()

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
