"""A guard that only records."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from leakset_base.calls.event import CallEvent
from leakset_guard import Approvals, Guard, InputError, Plan, Policy, RefusedError, Rule, Workspace
from leakset_guard.plans.admission import admit_plan

STRICT = Policy([Rule(["read", "*"])])


def watching(conversation="default", policy=STRICT):
    return Guard(policy, "state.db", conversation, watch="work.jsonl")


def recorded():
    tasks = [json.loads(line) for line in Path("work.jsonl").read_text().splitlines()]
    return [(each["prompt"], [(call["tool"], call["args"]) for call in each["calls"]]) for each in tasks]


def test_nothing_is_refused_and_each_call_is_in_the_file_before_it_runs():
    guard = watching()
    guard.prompt('Say "hi"\n\ud800')
    guard.admit("read")
    seen = guard.wrap(lambda to, **more: recorded(), name="send")(Path("a"), cc={"b"}, file=object(), n=1)
    args = {"to": "a", "cc": ["b"], "file": {"$type": "object"}, "n": 1}
    assert seen == [('Say "hi"\n\ud800', [("read", {}), ("send", args)])]
    guard.prompt("Next")
    os.mkdir("ws")
    Workspace("ws").apply(Plan("one").write("a", "b"), guard=guard)
    assert recorded()[1:] == [("Next", [("plan.write", {"write": "a", "text": "b"})])]
    assert Approvals("state.db").audit_log()[1].rule == "deny read → * (only watching)"
    with pytest.raises(RefusedError):  # the calls did run, so they count once the policy is enforced
        Guard(STRICT, "state.db").admit("send")


def test_only_its_owner_can_read_the_file_and_its_lines_are_kept():
    Path("work.jsonl").write_text('{"prompt": "old", "calls": []}')
    os.chmod("work.jsonl", 0o644)
    for tool in "ab":
        watching(policy=Policy()).admit(tool)
    assert recorded() == [("old", []), ("", [("a", {})]), ("", [("b", {})])]
    assert os.stat("work.jsonl").st_mode & 0o777 == 0o600


def test_conversations_at_once_keep_a_line_each():
    def work(name):
        watching(name).prompt(name)
        guard = watching(name)
        for number in range(25):
            guard.admit(name, {"n": number})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, "abcdef"))
    assert sorted(recorded()) == [(name, [(name, {"n": n}) for n in range(25)]) for name in "abcdef"]


@pytest.mark.parametrize("name", ["state.db", "policy.toml", "."])
def test_another_kind_of_file_is_left_alone(name):
    Path("policy.toml").write_text(STRICT.to_toml())
    with pytest.raises(InputError, match=r"left alone|cannot be written"):
        Guard("policy.toml", "state.db", watch=name)
    assert Path("policy.toml").read_text() == STRICT.to_toml()


def test_a_file_that_breaks_costs_a_warning_and_no_call():
    guard = watching()
    os.unlink("work.jsonl")
    os.mkdir("work.jsonl")
    os.unlink("state.db")
    with pytest.warns(UserWarning) as told:
        guard.admit("read")
    assert ["not recorded" in str(each.message) for each in told] == [True, False]


def test_a_plan_that_was_only_watched_is_judged_once_the_policy_is_enforced():
    policy, steps = Policy([Rule(["plan.write"])]), [CallEvent("plan.write", {"write": "a"})]
    assert admit_plan(watching(policy=policy), "it", steps, {}, lambda grant: False) is None
    with pytest.raises(RefusedError, match=r"refused by the rule 'deny plan\.write'"):
        admit_plan(Guard(policy, "state.db"), "it", steps, {}, lambda grant: False)
