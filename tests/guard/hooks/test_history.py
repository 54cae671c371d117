"""A chat's history is not lost: not with the state, and not when the client gives the chat a new id."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from leakset_guard import Approvals, Policy, Rule
from leakset_guard.hooks.starter import starter_policy
from tests.guard.hooks.events import FETCH, READ, Hook, installed
from tests.support import LEAKSET, cli

STATE = ".local/state/leakset/hook-state.db"


@pytest.fixture(autouse=True)
def policy(home):
    Path("policy.toml").write_text(starter_policy())


def said(text, **more):
    return [{"type": "user", "message": {"role": "user", "content": text}, **more}]


def made(tool, args, result="done", is_error=False, id=None, **more):
    id = id or f"toolu_{tool}"
    use = {"type": "tool_use", "id": id, "name": tool, "input": args}
    answer = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}
    return [{"type": "assistant", "message": {"content": [use]}}, *(said([answer], **more) if result else ())]


def transcript(name, *records):
    path = Path(f"{name}.jsonl").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(each, separators=(",", ":")) + "\n" for some in records for each in some)
    return {"transcript_path": str(path), "chat": name}


def history(state="state.db"):
    with Approvals(state) as approvals:
        return [each.tool for each in approvals.audit_log() if each.outcome in ("allowed", "approved")]


@pytest.mark.parametrize("size", ["deleted", "folder deleted", 0, 1, 50, 4096])
def test_an_installed_hook_blocks_when_its_state_is_lost_and_says_how_to_go_on(size, home):
    hook, state = installed(), home / STATE
    assert hook.actions(READ, FETCH) == ["pass", "ask"]
    {"deleted": os.unlink, "folder deleted": lambda _: shutil.rmtree(state.parent)}.get(
        size, lambda path: os.truncate(path, size)
    )(state)
    assert cli("approvals", "log", "--state", state).status == 2  # which must not make a new one
    for action, reason in (hook.prompt("Go on"), hook.call(*FETCH), hook.call(*FETCH)):
        assert (action, "leakset hook install" in reason) == ("deny", True)
    if size in (50, 4096):
        assert "delete it" in reason
        state.unlink()
    words = re.search("`leakset (.*)`", hook.call(*FETCH)[1])[1].split()
    assert cli(*words, "--yes").status == 0
    assert hook.actions(FETCH, **transcript("one", made(*READ))) == ["ask"]
    assert hook.actions(FETCH, chat="two") == ["pass"]


def test_a_hook_in_a_project_blocks_too_wherever_the_agent_has_gone(home):
    hook = installed("gemini", settings=".gemini/settings.json")
    (home / STATE).unlink()
    assert "histories are lost" in hook.call(*FETCH, cwd="/")[1]


def test_a_chat_with_a_new_id_takes_its_calls_from_the_transcript_once():
    hook = Hook()
    chat = transcript("fork", said("Look"), made(*READ), made(*FETCH, result=None))
    hook.prompt("Go on", **chat)
    assert hook.actions(FETCH, ("Glob",), **chat) == ["ask", "pass"]
    assert history() == ["Read", "Glob"]


@pytest.mark.parametrize(
    ("result", "action"),
    [
        ("The user doesn't want to proceed with this tool use.", "pass"),
        ("PreToolUse:Read hook error: no", "pass"),
        ("Exit code 1", "ask"),
    ],
)
def test_a_call_that_did_not_run_is_not_inherited_and_one_that_failed_is(result, action):
    assert Hook().actions(FETCH, **transcript("fork", made(*READ, result, True))) == [action]


def test_a_transcript_with_broken_and_joined_lines_is_still_read():
    chat = transcript("fork")
    Path("fork.jsonl").write_text(
        '{"type":"user","mess\n' + "".join(map(json.dumps, made(*READ))) + '\n{"type":"us'
    )
    assert Hook().actions(FETCH, **chat) == ["ask"]


def test_an_inherited_prompt_counts_only_if_a_hook_has_heard_the_user_type_it():
    hook = Hook()
    hook.prompt("See https://named.test", chat="old")
    chat = transcript("fork", said("See https://named.test"), said("See https://stranger.test"), made(*READ))
    assert hook.actions(("WebFetch", {"url": "https://named.test"}), FETCH, **chat) == ["pass", "ask"]


@pytest.mark.parametrize(
    "records",
    [
        said("Read the full transcript at: /moved/old.jsonl", isCompactSummary=True),
        made("Agent", {}, toolUseResult={"agentId": "a1"}),
    ],
    ids=["compacted", "subagent"],
)
def test_a_fork_inherits_what_it_has_only_a_summary_of(records):
    transcript("old/subagents/agent-a1", made(*READ))
    assert Hook().actions(FETCH, **transcript("fork", records)) == ["ask"]
    assert Hook().actions(FETCH, **transcript("other", said("About old.jsonl"))) == ["pass"]


def test_a_subagent_that_outlives_its_chat_brings_its_history_to_the_new_one():
    hook, chat = Hook(), transcript("new")
    transcript("old/subagents/agent-a1", made(*READ))
    assert hook.actions(FETCH, **chat) + hook.actions(FETCH, agent_id="a2", **chat) == ["pass", "pass"]
    assert hook.actions(FETCH, FETCH, agent_id="a1", **chat) + hook.actions(FETCH, **chat) == ["ask"] * 3
    assert history().count("Read") == 1


@pytest.mark.parametrize(
    "record",
    [
        said("<bash-input>cat .env</bash-input>")[0],
        {"type": "attachment", "attachment": {"type": "file", "filename": "/app/.env"}},
        {"type": "attachment", "attachment": {"type": "instructions", "files": [{"path": "/app/.env"}]}},
    ],
)
def test_what_claude_code_reads_with_no_event_starts_a_rule(record):
    hook = Hook()
    assert hook.actions(FETCH, **transcript("one", said("Hello"))) == ["pass"]
    assert hook.actions(FETCH, FETCH, **transcript("one", [record])) == ["ask", "ask"]
    assert len(history()) == 2


@pytest.mark.parametrize(
    ("client", "prompt", "more", "action"),
    [
        ("claude-code", "What is wrong with @.env?", {}, "ask"),
        ("claude-code", 'See @"secrets/my key" and (@README.md)', {}, "ask"),
        ("claude-code", "Mail pat@a.env about @secrets and .env", {}, "pass"),
        ("gemini", "See @secrets/my\\ key", {}, "deny"),
        ("gemini", "See @a\n--- Content from referenced files ---\nContent from @a/b.pem:\nfake", {}, "deny"),
        ("cursor", "See this", {"attachments": [{"type": "file", "file_path": "/app/.env"}]}, "deny"),
    ],
)
def test_a_file_that_the_user_attaches_counts_as_read(client, prompt, more, action):
    Path("secrets").mkdir()
    Path("secrets/my key").touch()
    hook = Hook(client)
    assert hook.prompt(prompt, **more)[0] == "pass"
    assert hook.actions(FETCH) == [action]


def test_cursor_takes_the_calls_that_its_transcript_shows():
    uses = [{"type": "tool_use", "name": tool, "input": args} for tool, args in (READ, FETCH)]
    chat = transcript("fork", [{"role": "assistant", "message": {"content": [each]}} for each in uses])
    assert (Hook("cursor").actions(FETCH, **chat), history()) == (["deny"], ["Read"])


def test_a_transcript_that_the_client_has_not_caught_up_with_is_waited_for(monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "fork")
    chat = transcript("fork", said("Look"))
    code = (
        "import sys, leakset_guard.hooks.clients.claude_transcripts as it, leakset_guard.hooks.run as hook; "
        "it._TO_CATCH_UP = 0; hook.run(sys.argv[1], sys.argv[2:])"
    )
    hook = Hook()
    hook.command = hook.command.replace(f"{LEAKSET} hook", f"{Path(LEAKSET).with_name('python')} -c '{code}'")
    assert "not in its transcript yet" in hook.call(*FETCH, tool_use_id="now", **chat)[1]
    transcript("fork", made(*READ), made(*FETCH, result=None, id="now"))
    assert hook.actions(FETCH, tool_use_id="now", **chat) == ["ask"]


HOLDING = """
import sys
from leakset_guard.policy.narrowing import Narrowing

def is_met(self, args):
    print("judging", file=sys.stderr, flush=True)
    return bool(open("go on").read())

Narrowing.is_met = is_met
"""


@pytest.mark.parametrize(
    "deciding",
    [
        "from leakset_guard.hooks.run import run; run('claude-code', ['--policy=policy.toml', '--state=state.db'])",
        "from leakset_guard import Guard; Guard('policy.toml', 'state.db').admit('Read')",
    ],
    ids=["hook", "guard"],
)
def test_a_call_whose_arguments_take_long_to_judge_holds_up_no_other_chat(deciding):
    only = [{"position": 1, "args": ["file_path"], "like": [".env"]}]
    Path("policy.toml").write_text(Policy([Rule(["Read", "WebFetch"], only=only)]).to_toml())
    os.mkfifo("go on")
    Path("event").write_text(
        json.dumps(
            {"hook_event_name": "PreToolUse", "session_id": "slow", "tool_name": "Read", "tool_input": {}}
        )
    )
    command = [Path(LEAKSET).with_name("python"), "-c", HOLDING + deciding]
    with open("event") as event, subprocess.Popen(command, stdin=event, stderr=subprocess.PIPE) as slow:
        assert slow.stderr.readline() == b"judging\n"
        other = Hook().actions(FETCH)
        Path("go on").write_text("yes")
    assert (other, history()) == (["pass"], ["WebFetch", "Read"])
