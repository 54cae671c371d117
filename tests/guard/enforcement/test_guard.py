import asyncio
import dataclasses
import os
import sqlite3
import time
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, InputError, Policy, RefusedError, Rule
from tests.support import cli

DENY = Policy((Rule(("read", "send")),))
ASK = Policy((Rule(("send",), "ask"),))


def refusal(call, *args, **kwargs):
    with pytest.raises(RefusedError) as caught:
        call(*args, **kwargs)
    return caught.value


def held(call, *args):
    """The request's id. A guard that is broken refuses too, but files none."""
    error = refusal(call, *args)
    assert error.rule.startswith("ask ") and f"granted request {error.request}," in str(error)
    return error.request


def assert_denied(guard):
    error = refusal(guard.admit, "send")
    assert (error.rule, error.request) == ("deny read → send", None)


def test_history_survives_a_restart_and_conversations_are_separate():
    Guard(DENY, "state.db", "one").admit("read")
    assert refusal(Guard(DENY, "state.db", "one").admit, "send").rule == "deny read → send"
    Guard(DENY, "state.db", "two").admit("send")


def test_history_is_on_disk_before_the_tool_runs_and_holds_failed_calls():
    guard = Guard(DENY, "state.db")

    @guard.wrap
    def read():
        raise OSError(refusal(Guard(DENY, "state.db").admit, "send"))

    with pytest.raises(OSError, match="was refused by the rule 'deny read → send'"):
        read()
    assert_denied(guard)


def test_a_refused_call_is_not_history():
    guard = Guard(Policy((Rule(("read",), "ask"), *DENY.rules)), "state.db")
    held(guard.admit, "read")
    guard.admit("send")


def test_a_new_policy_sees_the_old_history():
    loose, strict = Guard(Policy((Rule(("other",)),)), "state.db"), Guard(DENY, "state.db")
    strict.admit("send")
    loose.admit("read")
    assert_denied(strict)


def test_an_async_tool_is_guarded():
    async def send(text):
        return text

    guarded = Guard(ASK, "state.db").wrap(send)
    Approvals("state.db").grant(held(asyncio.run, guarded("hi")))
    assert asyncio.run(guarded(text="hi")) == "hi"
    held(asyncio.run, guarded("hi"))


@dataclasses.dataclass
class Note:
    text: str


@pytest.mark.parametrize(
    ("granted", "other"),
    [
        ("a", "b"),
        (1, "1"),
        (1, True),
        (1, 1.0),
        (b"a", {"$bytes": "61"}),
        ({1: 2}, {"1": 2}),
        (Note("a"), Note("b")),
    ],
)
def test_an_approval_is_bound_to_conversation_tool_and_arguments(granted, other):
    policy = Policy((Rule(("*",), "ask"),))
    guard = Guard(policy, "state.db")
    request = held(guard.admit, "send", {"to": granted, "x": 0})
    Approvals("state.db").grant(request)
    held(guard.admit, "send", {"to": other, "x": 0})
    held(guard.admit, "post", {"to": granted, "x": 0})
    held(Guard(policy, "state.db", "other").admit, "send", {"to": granted, "x": 0})
    guard.admit("send", {"x": 0, "to": granted})
    assert held(guard.admit, "send", {"to": granted, "x": 0}) != request
    with pytest.raises(InputError, match="been spent"):
        Approvals("state.db").grant(request)


def test_an_argument_that_cannot_be_shown_cannot_be_approved():
    error = refusal(Guard(ASK, "state.db").admit, "send", {"what": object()})
    assert (error.request, "cannot be shown" in str(error)) == (None, True)


def test_an_approval_expires_and_never_beats_a_deny(monkeypatch):
    guard = Guard(Policy((*ASK.rules, *DENY.rules)), "state.db")
    Approvals("state.db").grant(held(guard.admit, "send"), seconds=60)
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    Approvals("state.db").grant(held(guard.admit, "send"))
    guard.admit("read")
    assert_denied(guard)


@pytest.mark.parametrize("harm", ["deleted", "replaced", "table dropped"])
def test_a_guard_whose_state_is_gone_refuses(harm):
    guard = Guard(DENY, "state.db")
    guard.admit("harmless")
    if harm == "table dropped":
        sqlite3.connect("state.db").execute("DROP TABLE decisions")
    else:
        Path("other").write_text("")
        os.unlink("state.db") if harm == "deleted" else os.replace("other", "state.db")
    assert "state cannot be used" in str(refusal(guard.admit, "harmless"))


def test_a_file_that_is_no_state_is_refused_and_left_alone():
    Path("notes").write_text("my notes, which are not a database" * 9)
    sqlite3.connect("app.db").execute("CREATE TABLE mine (v)")
    for name, problem in [("notes", "file is not a database"), ("app.db", "but not a guard's state")]:
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match=f"{name}: .*{problem}"):
            Guard(DENY, name)
        assert Path(name).read_bytes() == before


def test_a_person_lists_grants_and_audits_from_the_command_line():
    guard, args = Guard(ASK, "state.db"), {"text": "hi \x1b[2J"}
    request = held(guard.admit, "send", args)
    assert held(guard.admit, "send", args) == request
    [pending] = cli("approvals", "list", "--state", "state.db", "--json").json["pending"]
    assert (pending["id"], pending["tool"], pending["args"]) == (request, "send", args)
    assert "\x1b" not in cli("approvals", "list", "--state", "state.db").out
    unknown = cli("approvals", "grant", "nonsense", "--state", "state.db")
    assert (unknown.status, "there is no request 'nonsense'" in unknown.err) == (2, True)
    assert cli("approvals", "grant", request, "--state", "state.db").status == 0
    assert cli("approvals", "list", "--state", "state.db", "--json").json["pending"] == []
    guard.admit("send", args)
    guard.admit("read")
    log = cli("approvals", "log", "--state", "state.db", "--json").json["log"]
    assert [each["outcome"] for each in log] == ["held", "held", "granted", "approved", "allowed"]
    assert (cli("approvals", "list", "--state", "absent.db").status, Path("absent.db").exists()) == (2, False)
