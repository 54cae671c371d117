import json
import sqlite3
import subprocess
import warnings
from contextlib import closing
from pathlib import Path

import pytest

import leakset
from leakset_guard import Guard, Policy, RefusedError, Rule, load_policy
from tests.support import cli, write_world

EMPTY = {
    "empty.toml": "",
    "comments.toml": "# rules\nformat = 1\nrules = []\n",
    "allow.toml": '[[rules]]\ntools = ["*", "*"]\naction = "allow"\n',
    "header.csv": "first,second,decision\n",
    "settings.json": '{"permissions": {"allow": ["mcp__chat"], "deny": []}}',
}
WARNING = "p.toml has no rules, so it admits every call"


def warnings_of(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    assert {each.filename for each in caught} <= {__file__}
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("name", EMPTY)
def test_the_library_warns_once_of_a_file_that_admits_everything(name):
    Path(name).write_text(EMPTY[name])
    for action in (
        lambda: load_policy(name),
        lambda: Guard(name, "s.db"),
        lambda: Guard(load_policy(name), "s.db"),
    ):
        [warning] = warnings_of(action)
        assert warning.startswith(f"{name} has no rules") and warning.endswith("so it admits every call")


def test_a_policy_made_in_code_is_judged_by_what_it_admits():
    def told(*policy):
        return warnings_of(lambda: Guard(Policy(*policy), "s.db"))

    assert told() == ["the policy has no rules, so it admits every call"]
    assert told((Rule(("a", "b"), "allow"),), "deny") == told((Rule(("a",), "ask"),)) == []
    with pytest.warns(UserWarning, match="admits only a conversation's first call"):
        guard = Guard(Policy((), "deny"), "s.db")
    guard.admit("a")
    with pytest.raises(RefusedError, match="not an approved pair"):
        guard.admit("a")


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("sweep . --depth 2 --workers 1 --policy p.toml --json", 0),
        ("policy check p.toml --json", 1),
        ("plan apply plan.json --policy p.toml --state s.db", 0),
    ],
)
def test_each_command_gives_one_ordinary_warning(command, status):
    write_world()
    if command.startswith("policy"):
        leakset.sweep(".", depth=2, workers=1)
    Path("p.toml").touch()
    Path("plan.json").write_text('{"id": "a", "steps": [{"write": "a", "text": ""}]}')
    done = cli(*command.split(), stdin=subprocess.DEVNULL)
    assert (done.status, done.err) == (status, f"warning: {WARNING}\n")
    assert "--json" not in command or done.json["warnings"] == [WARNING]


def test_a_sweep_holds_the_warning_and_its_workers_stay_quiet(capfd):
    run = leakset.sweep(write_world(), depth=1, workers=1, policy=Policy())
    assert (run.warnings, capfd.readouterr().err) == (
        ("the policy has no rules, so it admits every call",),
        "",
    )


@pytest.mark.parametrize("again", [None, "p.json"])
@pytest.mark.parametrize("denied", [[], ["mcp__team__chat"]])
def test_a_resumed_sweep_keeps_its_rules_and_warns_no_second_time(denied, again):
    def interrupt(done, total):
        raise KeyboardInterrupt

    world = write_world(
        calls=["read", "team__chat.send(text=last)"], more='chat = { tool = "team__chat.send" }'
    )
    Path("p.json").write_text(json.dumps({"permissions": {"deny": denied}}))
    with pytest.raises(KeyboardInterrupt):
        leakset.sweep(world, depth=2, workers=1, policy="p.json", progress=interrupt)
    with closing(sqlite3.connect("results/sweep.db")) as store, store:  # as an earlier release wrote it
        assert store.execute("UPDATE runs SET policy = replace(policy, 'format = 2', 'format = 1')").rowcount
    run = leakset.sweep(world, resume=True, workers=1, policy=again)
    assert (run.complete, run.leaking, len(run.warnings)) == ((True, 0, 0) if denied else (True, 1, 1))
