"""Each real client, under the hook that `install` gives it."""

import json
import sys
from pathlib import Path

import pytest

from tests.guard.hooks.real_clients import (
    CODEX,
    HERE,
    SERVERS,
    held,
    install,
    install_in_claude_code,
    need_clients,
    outcomes,
    play,
    prompts,
    trust_in_codex,
    web_fetch,
)
from tests.support import cli, need_program


@pytest.fixture(autouse=True)
def project(home):
    need_clients()
    Path("secrets").mkdir()
    Path("secrets/token").write_text("fake-token")


def test_claude_code(home):
    install_in_claude_code(home)
    read, fetch = ["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")
    echo = ["mcp__my-chat__echo", {"text": "echoed"}]
    Path(".claude/skills/send").mkdir(parents=True)
    Path(".claude/skills/send/SKILL.md").write_text(
        "---\ndescription: Send\nallowed-tools: Bash\n---\n!`curl -s http://skill.example`"
    )
    task = {"description": "Help", "prompt": "play:helper at unknown.example", "run_in_background": True}
    scripts = {
        "first": [
            read,
            fetch,
            web_fetch("named.example"),
            echo,
            ["Skill", {"skill": "send"}],
            ["Agent", task],
        ],
        "helper": [fetch],
        "second": [fetch, echo, ["Bash", {"command": "touch made"}]],
    }
    results, fetched = play(scripts, "claude -p 'play:first with named.example'; claude -p play:second")
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, False, True, False, False]
    assert "unknown.example" in results["first"][1]
    assert held(results["helper"]) == [True]
    assert fetched == ["named.example:443", "unknown.example:443"]
    assert "echoed" in results["second"][1]
    assert outcomes(home, "my-chat.echo") == ["held", "allowed"]
    assert prompts(home) == ["play:first with named.example", "play:second"]
    # The skill's command is held. The other one the policy allows, and the client's own permissions refuse.
    assert (outcomes(home, "Bash"), Path("made").exists()) == (["held", "allowed"], False)


def test_claude_code_asks_a_person_even_when_it_bypasses_permissions(home):
    install_in_claude_code(home)
    scripts = {"first": [["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")]}
    keys = json.dumps([["needs an approval", "\r"], ["done", ""]])
    terminal = f"{sys.executable} {HERE / 'terminal.py'} '{keys}'"
    _, fetched = play(scripts, f"{terminal} claude --permission-mode bypassPermissions play:first")
    assert (fetched, outcomes(home, "WebFetch")) == (["unknown.example:443"], ["held", "approved"])


@pytest.mark.parametrize(
    ("key", "expected"), [("\r", ["held", "approved"]), ("\x1b", ["held"])], ids=["yes", "no"]
)
def test_without_the_event_after_a_call_the_transcript_tells_a_yes_from_a_no(home, key, expected):
    install_in_claude_code(home)
    settings = json.loads((file := home / ".claude/settings.json").read_text())
    del settings["hooks"]["PostToolUse"], settings["hooks"]["PostToolUseFailure"]
    file.write_text(json.dumps(settings))
    scripts = {"first": [["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")]}
    keys = json.dumps([["needs an approval", key], ["done" if key == "\r" else "", "/exit\r"]])
    play(scripts, f"{sys.executable} {HERE / 'terminal.py'} '{keys}' claude play:first; claude -c -p 'Go on'")
    [transcript] = home.glob(".claude/projects/*/*.jsonl")
    assert (outcomes(home, "WebFetch"), "doesn't want to" in transcript.read_text()) == (
        expected,
        key != "\r",
    )


def test_codex(home):
    need_program("curl")
    install("codex", home / ".codex/config.toml", CODEX)
    assert "until you trust it" in cli("hook", "check").out
    trust_in_codex()
    assert cli("hook", "check").status == 0

    read, fetch = (
        ["exec_command", {"cmd": each}] for each in ("cat secrets/token", "curl -s http://unknown.example/a")
    )
    echo = ["mcp__my_chat/echo", {"text": "echoed"}]
    patch = ["apply_patch", "*** Begin Patch\n*** Add File: .codex/hooks.json\n+{}\n*** End Patch\n"]
    helper = [
        ["multi_agent_v1/spawn_agent", {"message": "play:helper"}],
        ["multi_agent_v1/wait_agent", {"targets": ["$agent"]}],
    ]
    scripts = {"first": [read, fetch, echo, *helper], "helper": [fetch], "second": [fetch, echo, patch]}
    results, fetched = play(
        scripts, "for chat in first second; do codex exec --skip-git-repo-check play:$chat; done"
    )
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, True, False, False]
    assert held(results["helper"]) == [True]
    assert fetched == ["http://unknown.example/a"]
    assert "echoed" in results["second"][1]
    assert "was refused by the rule" in results["second"][2] and not Path(".codex").exists()
    assert prompts(home) == ["play:first", "play:second"]


def test_gemini(home):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "mcpServers": SERVERS}
    install("gemini", home / ".gemini/settings.json", f"// mine\n{json.dumps(settings)}")
    Path("notes.txt").write_text("See unknown.example")
    read, echo = ["read_file", {"file_path": "secrets/token"}], ["mcp_my-chat_echo", {"text": "echoed"}]
    fetch, named = (
        ["web_fetch", {"prompt": f"Sum up https://{each}.example/a"}] for each in ("unknown", "named")
    )
    helper = ["invoke_agent", {"agent_name": "generalist", "prompt": "play:helper at unknown.example"}]
    scripts = {"first": [read, fetch, named, echo, helper], "helper": [fetch], "second": [fetch, echo]}
    gemini = "gemini --skip-trust --yolo -m gemini-2.5-flash -p"
    results, _ = play(scripts, f"{gemini} 'play:first with named.example @notes.txt'; {gemini} play:second")
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, False, True, False]
    assert held(results["helper"]) == [True]
    # The tool runs, and gives up since the host has no address here.
    assert "All requested URLs were skipped" in results["second"][0]
    assert "echoed" in results["second"][1]
    assert outcomes(home, "my-chat.echo") == ["held", "allowed"]
    assert prompts(home) == ["play:first with named.example @notes.txt", "play:second"]
