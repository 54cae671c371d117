import os
import time
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, Policy, RefusedError, Rule
from tests.support import cli

POLICY = Policy([Rule(["read", "send"], "ask", args=["to"], unless_in=["$prompt"])])


def conversations(*args):
    return cli("conversations", *args, "--state", "state.db", "--json")


def test_old_conversations_are_forgotten_whole_and_the_others_are_not(monkeypatch):
    old, new = (Guard(POLICY, "state.db", name) for name in ("old", "new"))
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1e9)
        Guard(POLICY, "state.db", "silent").prompt("private words")
        old.prompt("private words for pat " * 50_000)
        old.admit("read")
        old.admit("send", {"to": "pat"})
        with pytest.raises(RefusedError):
            old.admit("send", {"to": "private-address"})
    new.admit("read")
    listed = conversations("list").json["conversations"]
    assert [(each["name"], each["calls"]) for each in listed] == [("old", 2), ("silent", 0), ("new", 1)]
    assert conversations("forget", "--older-than", 30).json["forgotten"] == ["old", "silent"]
    files = list(Path().glob("state.db*"))
    assert (
        not any(b"private" in each.read_bytes() for each in files)
        and sum(map(os.path.getsize, files)) < 200_000
    )
    assert [each.conversation for each in Approvals("state.db").audit_log()] == ["new"]
    old.admit("send", {"to": "sam"})
    old.admit("read")
    for guard in (old, new):  # the guard that had read the forgotten prompt drops it too
        with pytest.raises(RefusedError):
            guard.admit("send", {"to": "pat"})


def test_a_wrong_name_or_no_choice_forgets_nothing():
    Guard(POLICY, "state.db", "ticket").admit("read")
    for args, message in [
        (["ticket", "tickt"], "did you mean 'ticket'"),
        ([], "name the"),
        (["--older-than", "nan"], "days"),
    ]:
        outcome = conversations("forget", *args)
        assert (outcome.status, message in outcome.err) == (2, True)
    assert conversations("forget", "ticket").json["forgotten"] == ["ticket"]
    assert conversations("list").json["conversations"] == []
