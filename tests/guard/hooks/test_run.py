"""The hook as a process: its history, its failures, and many at once. The events are Claude Code's."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from leakset_guard import Approvals, Guard, Policy, RefusedError, Rule
from tests.support import LEAKSET

COMMAND = [LEAKSET, "hook", "claude-code", "--policy", "policy.toml", "--state=state.db"]
SECRET = {"position": 1, "args": ["file_path"], "like": [".env"]}
POLICY = Policy(
    [
        Rule(["Read", "WebFetch"], args=["url"], unless_in=["$prompt"], only=[SECRET]),
        Rule(["vault.open"], "ask"),
        Rule(["vault.open", "Bash"]),
    ]
)


@pytest.fixture(autouse=True)
def policy(in_an_empty_folder):
    Path("policy.toml").write_text(POLICY.to_toml())


def event(kind, chat="one", **fields):
    return json.dumps({"hook_event_name": kind, "session_id": chat, "permission_mode": "default", **fields})


def use(tool, kind="PreToolUse", chat="one", id="", **args):
    return event(kind, chat, tool_name=tool, tool_input=args, tool_use_id=id or f"id-{tool}")


def hook(text, command=COMMAND):
    """What the client would do, and the reason."""
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="surrogateescape")
    assert done.returncode in (0, 2), done.stderr
    if done.returncode:
        return "deny", done.stderr
    answer = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
    return answer.get("permissionDecision", "silent"), answer.get("permissionDecisionReason", "")


def actions(*texts):
    return [hook(each)[0] for each in texts]


def history():
    with Approvals("state.db") as approvals:
        return [each.tool for each in approvals.audit_log() if each.outcome in ("allowed", "approved")]


def test_a_secret_taints_its_own_chat_and_a_prompt_opens_one_host():
    fetch = use("WebFetch", url="https://a.test/x")
    assert (
        actions(use("Read", file_path="/app/README.md"), fetch, use("Read", file_path="/app/.env"))
        == ["silent"] * 3
    )
    action, reason = hook(fetch)
    assert (action, "'url' holds 'https://a.test/x'" in reason) == ("deny", True)
    later = [
        use("WebFetch", chat="two", url="https://a.test"),
        event("UserPromptSubmit", prompt="See a.test"),
        fetch,
    ]
    assert actions(*later, use("WebFetch", url="https://b.test")) == ["silent", "silent", "silent", "deny"]


@pytest.mark.parametrize("has_run", [True, False])
def test_a_call_that_is_asked_about_counts_at_once_and_stays_only_if_it_ran(has_run):
    assert actions(use("mcp__vault__open"), use("Bash")) == ["ask", "deny"]
    with pytest.raises(RefusedError):
        Guard(POLICY, "state.db", "one").admit("Bash")
    hook(use("mcp__vault__open", "PostToolUse", id="" if has_run else "another"))
    assert actions(event("UserPromptSubmit", prompt="Go on"), use("Bash"))[1] == (
        "deny" if has_run else "silent"
    )
    assert history() == ["vault.open" if has_run else "Bash"]


def test_a_call_that_is_allowed_only_after_the_next_prompt_enters_the_history_too():
    opening = [use("mcp__vault__open", kind) for kind in ("PreToolUse", "PostToolUse")]
    assert (
        actions(opening[0], event("UserPromptSubmit", prompt="Also"), opening[1], use("Bash"))[-1] == "deny"
    )


def test_an_edit_of_the_policy_holds_at_once():
    assert hook(use("Bash"))[0] == "silent"
    Path("policy.toml").write_text(Policy([Rule(["Bash", "Bash"])]).to_toml())
    assert hook(use("Bash"))[0] == "deny"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"hook_ev', "not JSON"),
        ("\udcff", "not JSON"),
        ("[]", "not a JSON object"),
        ("[" * 200_000, "not JSON"),
        (use("Bash", chat=""), ""),
    ],
    ids=range(6),
)
def test_an_event_that_cannot_be_read_blocks(text, cause):
    action, reason = hook(text)
    assert (action, "could not decide" in reason, cause in reason) == ("deny", True, True)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("policy.toml", None, "policy.toml: cannot be read"),
        ("policy.toml", "", "policy.toml has no rules"),
        ("policy.toml", "# Cut here.\nformat = 2\n", "policy.toml has no rules"),
        ("policy.toml", '[[rules]]\ntools = ["a", "b"]\naction = "allow"', "no rules that deny or ask"),
        ("policy.toml", "[[rules]", "is not valid TOML"),
        ("state.db", "damaged" * 1000, "state cannot be used"),
    ],
)
def test_a_broken_file_blocks_and_an_unknown_event_is_still_left_alone(file, content, cause):
    assert hook(use("Bash"))[0] == "silent"
    os.unlink(file) if content is None else Path(file).write_text(content)
    action, reason = hook(use("Bash"))
    assert (action, cause in reason, hook(event("SomethingNew"))) == ("deny", True, ("silent", ""))


def test_wrong_options_block():
    assert "takes --policy FILE and --state FILE" in hook(use("Bash"), COMMAND[:-1])[1]


def patched(change):
    """The command, with a change to its module `hook`."""
    code = f"import sys, leakset_guard.hooks.run as hook; {change}; hook.run(sys.argv[1], sys.argv[2:])"
    return [sys.executable, "-c", code, *COMMAND[2:]]


def test_a_locked_state_blocks():
    hook(use("Bash"))
    with closing(sqlite3.connect("state.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        action, reason = hook(use("Bash"), patched("hook.SECONDS = 0"))  # with no alarm and no wait
    assert (action, "locked" in reason) == ("deny", True)


def test_an_event_that_never_ends_blocks_before_the_client_gives_up():
    command = patched("import leakset_guard.hooks.clients.claude_code; hook.SECONDS = 1")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert (process.wait(60), "took more than 1 s" in process.stderr.read()) == (2, True)


def started(tool, command=COMMAND):
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdin.write(use(tool).encode())
    process.stdin.flush()
    return process


def test_hooks_that_start_at_once_on_a_new_state_lose_no_call():
    processes = [started(f"Tool{number}", patched("hook.SECONDS = 600")) for number in range(16)]
    for each in processes:
        each.stdin.close()
    assert [(each.stdout.read(), each.wait()) for each in processes] == [(b"", 0)] * 16
    assert sorted(history()) == sorted(f"Tool{number}" for number in range(16))


def test_a_hook_that_is_killed_at_any_moment_never_admits_a_call_that_the_history_lacks():
    hook(use("Bash"))
    chance, admitted, killed, pause = random.Random(0), set(), 0, 0.03
    for number in range(int(os.environ.get("LEAKSET_KILLS", 60))):
        with started(f"Tool{number}") as process:
            process.stdin.close()
            time.sleep(pause * chance.uniform(0.6, 1.2))
            process.send_signal(signal.SIGKILL if number % 3 else signal.SIGTERM)
            is_admitted = (process.stdout.read(), process.wait()) == (b"", 0)
        admitted.update([f"Tool{number}"] * is_admitted)
        killed += not is_admitted
        pause *= 0.9 if is_admitted else 1.15  # so that the kills gather round the commit, on any machine
    assert killed and admitted and admitted <= set(history())
    assert hook(use("Bash"))[0] == "silent"


def test_a_decision_loads_nothing_heavy():
    hook(use("Bash", command="cat .env"))
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND],
        input=use("Bash", command="ls a"),
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "_sqlite3" in loaded and not loaded & {
        "pydantic",
        "typer",
        "dataclasses",
        "inspect",
        "hashlib",
        "tomllib",
        "typing",
    }


def test_a_name_with_several_readings_is_read_as_the_policy_has_it():
    listed = [Rule(["*", "fs.read_file"], "allow"), Rule(["*", "a__b.send"], "allow")]
    Path("policy.toml").write_text(
        Policy([*listed, Rule(["fs.read_file", "a__b.send"], "ask")], "deny").to_toml()
    )
    calls = ["Bash", "mcp__fs__read_file", "mcp__a__b__send", "mcp__fs__write_file"]
    assert actions(*map(use, calls)) == ["silent", "silent", "ask", "deny"]
