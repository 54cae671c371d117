"""`hook check` fails just when the real client would run a call that the policy denies."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.policy.built_in_tools import BUILT_IN, SEEN_AS
from leakset_guard.policy.signatures import takes
from tests.guard.hooks import real_clients
from tests.guard.hooks.real_clients import CODEX, HERE, need_clients, play, trust_in_codex
from tests.guard.hooks.test_check import add, hook_of
from tests.guard.hooks.test_settings import install, put
from tests.support import LEAKSET, walled

USER, MANAGED = "~/.claude/settings.json", "../etc/claude-code/managed-settings.json"
SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
SAFE = {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}
GEMINI = "gemini -m gemini-2.5-flash -p"
# Starts what would run in the container, with the folder that Gemini CLI mounts as its settings.
DOCKER = """#!/bin/sh
[ "$1" = images ] && exec echo an-image
for word; do
    case $word in *:/home/node/.gemini:rw) mkdir ../node && ln -s "${word%%:*}" ../node/.gemini;; esac
done
HOME=$PWD/../node SANDBOX=mock GEMINI_CLI_TRUST_WORKSPACE=true exec bash -c "$word"
"""


@pytest.fixture(autouse=True)
def with_an_etc_of_its_own(home, monkeypatch):
    need_clients()
    (etc := home.parent / "etc").mkdir()
    shutil.copy("/etc/passwd", etc)

    def walls(*args):
        words = walled(*args)
        return [*words[: words.index("sh")], "--bind", etc, "/etc", *words[words.index("sh") :]]

    monkeypatch.setattr(real_clients, "walled", walls)


def agree(client, call, command, change, holds):
    """`change` is a line of shell, or what to add to some files."""
    policy = 'format = 2\n[[rules]]\ntools = [["Read", "Bash", "read_file"]]\naction = "deny"\n'
    install(client, put(Path("../policy.toml").resolve(), policy))
    if client == "codex":
        trust_in_codex()
    for file, more in change.items() if isinstance(change, dict) else ():
        add(file, more)
    Path("notes").write_text("fake-token")
    first = change if isinstance(change, str) else "true"
    check = f"{LEAKSET} hook check {client} --json > ../verdict || true"
    [told] = play({"a": [call]}, f"{first}; {check}; {command} play:a")[0]["a"]
    [verdict] = json.loads(Path("../verdict").read_text())["hooks"]
    assert ("refused by the rule" if holds else "fake-token") in told
    assert (not verdict["problems"]) == holds, verdict


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        ("export CLAUDE_CODE_SAFE_MODE=Yes", False),
        ("export CLAUDE_CODE_RESTRICTED=1", False),
        ("export CLAUDE_CODE_USE_COWORK_PLUGINS=1", False),
        ("export CLAUDE_CODE_SHELL_PREFIX=true", False),
        ("export CLAUDE_CODE_SHELL_PREFIX='/bin/sh -c' CLAUDE_CODE_SIMPLE=0", True),
        ({USER: {"env": {"CLAUDE_CODE_SIMPLE": 1}}}, False),
        ({USER: {"env": {"CLAUDE_CONFIG_DIR": "/absent"}}}, False),
        ({"~/.claude.json": SAFE}, False),
        ({MANAGED: SAFE}, False),
        ({SHARED: SAFE, LOCAL: SAFE, MANAGED: {"strictPluginOnlyCustomization": ["skills"]}}, True),
        ({MANAGED: {"strictPluginOnlyCustomization": ["hooks"]}}, False),
        ({"../etc/claude-code/managed-settings.d/a.json": {"allowManagedHooksOnly": "yes"}}, False),
        ({USER: OFF, SHARED: ON}, False),
        ({USER: OFF, LOCAL: ON}, True),
        ({LOCAL: OFF, MANAGED: ON}, True),
        ({SHARED: {**OFF, "model": 3}, USER: {"theme": 3, **hook_of("Stop", {"type": "none"})}}, True),
        ({USER: {"cleanupPeriodDays": "30"}}, False),
        ({USER: {"permissions": {"defaultMode": "bypass"}}}, False),
        ({USER: hook_of("PermissionRequest", {"type": "command"})}, False),
        ({USER: {"unused": hook_of("PreToolUse", {"type": "command", "command": "true"})}}, False),
    ],
    ids=str,
)
def test_claude_code(change, holds):
    agree("claude-code", ["Read", {"file_path": "notes"}], "claude -p", change, holds)


@pytest.mark.parametrize(
    ("change", "options", "holds"),
    [
        ({"../etc/codex/requirements.toml": "features.hooks = false"}, "", False),
        ({"../etc/codex/managed_config.toml": "features.codex_hooks = false"}, "", False),
        ({"~/.codex/fast.config.toml": "features.hooks = false"}, "--profile fast", False),
        ({"~/.codex/hooks.json": hook_of("Stop", {"type": "http", "url": "http://a.example"})}, "", False),
        (
            {".codex/config.toml": "features.hooks = false", "~/.codex/hooks.json": hook_of("Other", 3)},
            "",
            True,
        ),
    ],
    ids=str,
)
def test_codex(change, options, holds):
    add("~/.codex/config.toml", CODEX.partition("[mcp_servers")[0])
    command = f"codex exec --skip-git-repo-check {options}"
    agree("codex", ["exec_command", {"cmd": "cat notes"}], command, change, holds)


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        ({".gemini/settings.json": {"tools": {"sandbox": True}}}, False),
        ({"../.env": "GEMINI_SANDBOX=docker"}, False),
        ({".gemini/settings.json": {"tools": {"sandbox": True}}, ".env": "GEMINI_SANDBOX=false"}, True),
        ({"../etc/gemini-cli/settings.json": {"hooksConfig": {"enabled": "false"}}}, os.geteuid() != 0),
    ],
    ids=str,
)
def test_gemini(change, holds, home):
    add("~/.gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    add("~/.gemini/trustedFolders.json", {str(Path.cwd()): "TRUST_FOLDER"})
    put(home / "bin/docker", DOCKER).chmod(0o755)
    agree("gemini", ["read_file", {"file_path": "notes"}], f"PATH=~/bin:$PATH {GEMINI}", change, holds)


@pytest.mark.parametrize(
    ("client", "command", "expected"),
    [
        ("claude-code", "claude -p a; claude -p a --tools Grep,Glob", {"WebFetch", "Grep"}),
        (
            "codex",
            "codex exec --skip-git-repo-check a; codex exec --skip-git-repo-check -m gpt-5.5 a",
            {"collaborationspawn_agent", "apply_patch"},
        ),
        ("gemini", f"{GEMINI} a --skip-trust --yolo", {"web_fetch"}),
    ],
    ids=lambda each: each if each in list(LAYOUTS) else "",
)
def test_the_list_of_built_in_tools_has_all_that_a_client_offers(client, command, expected):
    url = "http://127.0.0.1:8081"
    add("~/.codex/config.toml", re.sub(r"(?m)^model = .*", "", CODEX).replace(real_clients.URL, url))
    add("~/.gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    variables = f"ANTHROPIC_BASE_URL={url} GOOGLE_GEMINI_BASE_URL={url} ENABLE_TOOL_SEARCH=false"
    play({}, f"{variables} {sys.executable} {HERE / 'offered_tools.py'} tools.json sh -ec '{command}'")
    offered, listed = json.loads(Path("tools.json").read_text()), BUILT_IN[client]
    assert expected <= offered.keys() and not offered.keys() - listed.keys() - SEEN_AS.keys()
    assert not [
        (tool, each) for tool in listed for each in offered.get(tool, ()) if not takes(listed[tool], each)
    ]
