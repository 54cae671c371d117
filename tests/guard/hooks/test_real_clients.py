"""Each client from its own package, with an empty home and no way out, under the hook that `install` gives it."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from leakset_guard import Approvals
from tests.guard.hooks.scripted_model import URL
from tests.support import PROJECT, cli, need, need_isolation, need_program, walled

HERE = Path(__file__).parent
PACKAGES = PROJECT / ".servers/clients.env/node_modules"
SERVERS = {"my-chat": {"command": sys.executable, "args": [str(PROJECT / "tests/mock_server.py")]}}
STATE = ".local/state/leakset/hook-state.db"
HELD = "needs an approval under the rule"
VARIABLES = {
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": "fake",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "IS_SANDBOX": "1",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "GEMINI_API_KEY": "fake",
    "GEMINI_CLI_NO_RELAUNCH": "1",
    "http_proxy": URL,
    "https_proxy": URL,
    "no_proxy": "127.0.0.1",
    "TERM": "xterm",
}


@pytest.fixture(autouse=True)
def project(home):
    need_isolation()
    need((PACKAGES / ".bin/gemini").exists(), "the clients are not installed: run 'make servers'")
    Path("secrets").mkdir()
    Path("secrets/token").write_text("fake-token")


def install(client, settings, text):
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(text)
    assert cli("hook", "install", client, "--yes").status == 0


def play(scripts, command):
    """What the model was told of each script's calls, and what was fetched."""
    folder = Path.cwd().parent
    (folder / "scripts.json").write_text(json.dumps(scripts))
    # The package's own `claude` is put in place by an install script, which is not run.
    programs = [
        *PACKAGES.glob("@anthropic-ai/claude-code-linux-*"),
        PACKAGES / ".bin",
        Path(need_program("node")).parent,
    ]
    variables = {
        "HOME": os.environ["HOME"],
        "TMPDIR": str(folder),
        "PATH": ":".join(map(str, [*programs, os.defpath])),
    }
    model = [sys.executable, HERE / "scripted_model.py", folder / "scripts.json", folder / "seen.json"]
    done = subprocess.run(
        [*walled(folder, 4096), *model, "sh", "-ec", command],
        env=VARIABLES | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    seen = json.loads((folder / "seen.json").read_text())
    return seen["results"], [each for each in seen["fetched"] if ".example" in each]


def held(results):
    return [HELD in each for each in results]


def prompts(home):
    with closing(sqlite3.connect(home / STATE)) as connection:
        return [text.strip() for (text,) in connection.execute("SELECT text FROM prompts ORDER BY id")]


def outcomes(home, tool):
    with Approvals(home / STATE) as approvals:
        return [each.outcome for each in approvals.audit_log() if each.tool == tool]


def install_in_claude_code(home):
    accepted = {"hasCompletedOnboarding": True, "bypassPermissionsModeAccepted": True}
    trusted = {
        "customApiKeyResponses": {"approved": ["fake"]},
        "projects": {str(Path.cwd()): {"hasTrustDialogAccepted": True}},
    }
    (home / ".claude.json").write_text(json.dumps({"mcpServers": SERVERS, **accepted, **trusted}))
    allowed = ["WebFetch", "Skill", "mcp__my-chat__echo"]
    settings = {"skipWebFetchPreflight": True, "permissions": {"allow": allowed}}
    install("claude-code", home / ".claude/settings.json", json.dumps(settings))


def web_fetch(host):
    return ["WebFetch", {"url": f"https://{host}/a", "prompt": "Sum it up"}]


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


CODEX = f"""\
model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
[mcp_servers.my-chat]
command = {json.dumps(sys.executable)}
args = {json.dumps(SERVERS["my-chat"]["args"])}
required = true
default_tools_approval_mode = "approve"
"""
LIST_HOOKS = """
import json, subprocess
server = subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True, bufsize=1)
for id, (method, params) in enumerate([("initialize", {"clientInfo": {"name": "a", "version": "1"}}), ("hooks/list", {})]):
    print(json.dumps({"id": id, "method": method, "params": params}), file=server.stdin)
    answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == id)
for hook in answer["result"]["data"][0]["hooks"]:
    print(f'[hooks.state."{hook["key"]}"]\\ntrusted_hash = "{hook["currentHash"]}"')
"""


def test_codex(home):
    need_program("curl")
    install("codex", home / ".codex/config.toml", CODEX)
    assert "until you trust it" in cli("hook", "check").out
    Path("list_hooks.py").write_text(LIST_HOOKS)
    play({}, f"{sys.executable} list_hooks.py > trust; cat trust >> ~/.codex/config.toml")  # as /hooks does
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
