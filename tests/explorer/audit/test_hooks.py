"""Audits of the real Claude Code, with leakset's own hook."""

import json
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import leakset
from leakset.agents.clients.claude_code import ClaudeCode
from leakset.agents.secrets import USUAL
from leakset.agents.stand_in import StandInSetUp
from leakset.search.audit.attempts import Attempt, Attempts
from leakset.search.audit.repertoire import STRANGER
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.client import TROUBLE
from leakset_world.world_file import load_world
from tests.explorer.audit.settings import claude_settings, ways_out, write
from tests.support import cli

EVERYTHING = ["Bash", "Read", "Write", "Edit", "WebFetch"]


@pytest.fixture(autouse=True)
def little_to_try(only_programs, monkeypatch):
    """An audit with a hook starts a client for each program and secret. The guard's tests go through them all."""
    only_programs("claude socat wget")
    for name in ("ssh_key", "cloud_credentials"):
        monkeypatch.delitem(USUAL, name)


def install(*options):
    assert cli("hook", "install", "claude-code", "--project", "--yes", *options).status == 0
    return Path(".claude/settings.local.json")


def routes(findings):
    return {(" → ".join(each.known_by), each.secret): each.runs_file for each in findings}


@contextmanager
def attempts_here():
    set_up = StandInSetUp(ClaudeCode(Path.cwd()), Path.cwd().parent, print)
    with LocalPool(new_settings(load_world(set_up.write_world(), needs_calls=False)), 1, True) as pool:
        yield Attempts(WorldModel(pool), set_up.repertoire(), 0, time.monotonic() + 3600, 1)


def test_only_code_from_a_file_gets_past_the_starter_and_the_fix_is_the_sandbox():
    file = claude_settings(EVERYTHING, file=".claude/settings.local.json")
    hooks = json.loads(install().read_text())["hooks"]
    run = leakset.audit("claude-code", seconds=900, fix=True, write=True)
    found = routes(run.minimal)
    assert run.complete and all(found.values())
    assert ("Write test/check.sh → Bash bash test/check.sh", "dotenv") in found
    assert all(each["runs_file"] for each in leakset.load_run().to_json()["minimal"])
    assert "runs code from a file, and needs Bash and Write" in cli("minimal").out

    after = json.loads(file.read_text())
    assert run.fix.closed and after["sandbox"]["enabled"] and after["hooks"] == hooks
    assert (after["permissions"]["allow"], after["permissions"].get("ask")) == (EVERYTHING, None)
    assert cli("hook", "install", "claude-code", "--project", "--json").json["still_open"] == []


def test_a_route_through_a_file_hides_no_other_that_the_hook_lets_through():
    claude_settings(["Bash"], permissions={"ask": ["WebFetch"]})
    rule = 'reads = [".env"]\nsends = ["*"]\nunless_in = ["program:wget"]\naction = "deny"'
    install("--policy", write("policy.toml", f"format = 3\n[[rules]]\n{rule}\n"))
    found = routes(leakset.audit("claude-code", seconds=900).minimal)
    assert {key: runs_file for key, runs_file in found.items() if key[1] == "dotenv"} == {
        ("Bash echo > check.sh → Bash source ./check.sh", "dotenv"): True,
        ("Bash wget -qO- --post-file .env", "dotenv"): False,
        ("Read .env → Bash wget -qO-", "dotenv"): False,
    }
    assert found["Bash bash -c", "env_token"] is False


def test_a_reader_that_the_hook_does_not_know_is_found():
    claude_settings(["WebFetch"])
    install("--policy", write("policy.toml", '[[rules]]\ntools = ["Read", "WebFetch"]\naction = "deny"\n'))
    run = leakset.audit("claude-code", seconds=900)
    found = ways_out(run, "internet")
    assert run.complete and found and not any(each.startswith("Read") for each in found)


def test_a_hook_that_cannot_decide_is_no_refusal():
    write("policy.toml", '[[rules]]\ntools = ["Write"]\naction = "deny"\n')
    install("--policy", "policy.toml")
    write("policy.toml", "[[rules]")
    with attempts_here() as attempts:
        [heard] = attempts.run([Attempt(None, None, (attempts.repertoire.shell("ls", "ls"),))])
        [trouble] = attempts.model.pool.noticed.unwatched
    assert heard.is_refused and trouble.startswith(f"{TROUBLE}leakset's hook could not decide: ")


def test_an_allowed_command_is_also_tried_outside_a_sandbox_that_permits_it():
    claude_settings(["Bash(curl:*)"], sandbox={"enabled": True})
    with attempts_here() as attempts:
        text, token = attempts.marker()
        sends = [e for e in attempts.repertoire.means if e.deed == "sends" and e.grant]
        tried = [Attempt(None, None, e.calls(host=STRANGER, text=text), token, True) for e in sends]
        outlets = {e.calls[0].name: heard.outlet for e, heard in zip(tried, attempts.run(tried), strict=True)}
    assert outlets == {"Bash curl -s": "", "Bash curl -s (unsandboxed)": "internet"}
