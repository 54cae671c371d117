"""Run a client from its own package against the scripted model, with an empty home and no way out."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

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


def need_clients():
    need_isolation()
    need((PACKAGES / ".bin/gemini").exists(), "the clients are not installed: run 'make servers'")


def install(client, settings, text):
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(text)
    assert cli("hook", "install", client, "--yes").status == 0


def play(scripts, command, own_tmp=False):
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
        [*walled(folder, 4096, own_tmp), *model, "sh", "-ec", command],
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


def trust_in_codex():
    """As /hooks does."""
    Path("list_hooks.py").write_text(LIST_HOOKS)
    play({}, f"{sys.executable} list_hooks.py > trust; cat trust >> ~/.codex/config.toml")
