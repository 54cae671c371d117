import functools
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

import leakset
from leakset_guard import Guard, RefusedError, load_policy
from leakset_guard.policy.claude_names import covers, readings
from leakset_guard.policy.patterns import matches
from tests.support import PROJECT, cli, write_world

TOOLS = ["team.chat", "team.post", "team__chat.send", "my desk.files/read", "mcp__team__chat__send", "Bash"]


def settings(*denied):
    Path("settings.json").write_text(json.dumps({"permissions": {"deny": denied}}))
    return "settings.json"


def is_refused(guard, tool):
    try:
        guard.admit(tool)
    except RefusedError as error:
        assert error.rule.startswith("deny ")
        return True
    return False


@pytest.mark.parametrize(
    ("entry", "refused"),
    [
        ("mcp__team__chat", ["team.chat", "team__chat.send", "mcp__team__chat__send"]),
        ("mcp__team__chat__send", ["team__chat.send", "mcp__team__chat__send"]),
        ("mcp__team__chat__*", ["team__chat.send", "mcp__team__chat__send"]),
        ("mcp__team", ["team.chat", "team.post", "mcp__team__chat__send"]),
        ("mcp__my_desk", ["my desk.files/read"]),
        ("mcp__my_desk__files_read", ["my desk.files/read"]),
        ("mcp__te*st", ["team.post"]),
        ("*__post", ["team.post"]),
        ("Bash(*)", ["Bash"]),
    ],
)
def test_a_guard_refuses_whatever_the_rule_could_mean(entry, refused):
    Path("exported.toml").write_text(load_policy(settings(entry)).to_toml())
    for file in ("settings.json", "exported.toml"):
        with Guard(file, "s.db") as guard:
            assert list(filter(functools.partial(is_refused, guard), TOOLS)) == refused


def test_the_readings_leave_out_nothing_that_a_rule_covers():
    chance = random.Random(13)

    def word(parts):
        return "".join(chance.choices(parts, k=chance.randint(1, 3)))

    hits = 0
    for _ in range(400):
        entry = "mcp__" + word(["a", "b", "_", "__", "*", "a__b"])
        for tool in [f"{word('ab_ ')}.{word('ab_.')}" for _ in range(20)]:
            if covers(entry, tool):
                hits += 1
                assert any(matches(each, tool) for each in readings(entry)), (entry, tool)
    assert hits > 100


@pytest.mark.parametrize(
    ("entry", "missed"), [("mcp__team__chat", 0), ("mcp__team__chat__a_b", 0), ("mcp__team", 1), ("te*", 1)]
)
def test_a_score_and_a_sweep_count_only_what_claude_code_would_stop(entry, missed):
    world = write_world(
        calls=["read", "team__chat.a.b(text=last)"], more='chat = { tool = "team__chat.a.b" }'
    )
    scored = leakset.check_policy(leakset.sweep(world, depth=2, workers=1), settings(entry))
    guarded = leakset.sweep(world, depth=2, workers=1, policy="settings.json")
    assert (scored.missed, guarded.leaking) == (missed, missed)
    dead = (f"settings.json:1: permissions.deny[1]: '{entry}': matches no tool",) * missed
    assert scored.warnings == guarded.warnings == dead


def test_the_proxy_applies_a_rule_to_the_server_that_exists():
    server = {"command": sys.executable, "args": [str(PROJECT / "tests/mock_server.py")]}
    Path("c.json").write_text(json.dumps({"mcpServers": {"team__chat v2": server}}))
    policy = settings("mcp__team__chat_v2", "mcp__gone__tool")
    done = cli("proxy", "--config", "c.json", "--policy", policy, "--state", "s.db", stdin=subprocess.DEVNULL)
    assert (done.status, done.err.splitlines()[1:]) == (
        0,
        ["warning: settings.json:1: permissions.deny[2]: 'mcp__gone__tool': matches no tool"],
    )
