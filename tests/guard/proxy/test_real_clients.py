"""Each real client, with one entry for the proxy in front of all its servers, as the manual has it."""

import json
import sys
from pathlib import Path

import pytest

from leakset_guard import Rule
from tests.guard.hooks.conftest import home
from tests.guard.hooks.real_clients import CODEX, need_clients, play
from tests.guard.proxy.support import MOCK, OPTIONS, configure, mock
from tests.support import LEAKSET

__all__ = ["home"]
ENTRY = {"leakset": {"command": LEAKSET, "args": OPTIONS}}
RULE = Rule(("my-db.read", "my-db.echo"))
TOKEN = {"name": "DB_TOKEN"}


@pytest.fixture(autouse=True)
def clients(home):
    need_clients()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def scripts(prefix, **calls):
    """A call is a tool's name, or that and its arguments."""
    return {
        name: [
            [prefix + each, {}] if isinstance(each, str) else [prefix + each[0], each[1]] for each in listed
        ]
        for name, listed in calls.items()
    }


def fates(results):
    marks = {"was refused by the rule": "denied", "needs an approval": "held", "was declined": "held"}
    return {
        name: [next((marks[mark] for mark in marks if mark in each), "ran") for each in told]
        for name, told in results.items()
    }


def test_claude_code(home):
    configure(RULE, **{"my-db": mock()})
    accepted = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["fake"]}}
    write(home / ".claude.json", {"mcpServers": ENTRY, **accepted})
    write(
        home / ".claude/settings.json",
        {"permissions": {"deny": ["mcp__my-db__post"], "allow": ["mcp__leakset"]}},
    )
    write(Path(".claude/settings.json"), {"permissions": {"ask": ["mcp__my-db__recall"]}})
    write(Path(".claude/settings.local.json"), {"permissions": {"deny": ["mcp__my-db__soft*"]}})
    first = ["echo", ("post", {"text": "hi"}), "recall", "soft_error", "structured", "read"]
    results, _ = play(
        scripts("mcp__leakset__", first=first, forked=["echo"], fresh=["echo"], resumed=["echo"]),
        f"""claude -p play:first --session-id {(chat := "7b0e3c1a-0000-4000-8000-000000000001")} \
            --disallowedTools WebFetch mcp__my-db__structured
        claude -c --fork-session -p play:forked; claude -p play:fresh; claude --resume {chat} -p play:resumed""",
    )
    assert fates(results) == {
        "first": ["ran", "denied", "held", "denied", "denied", "ran"],
        "forked": ["denied"],
        "fresh": ["ran"],
        "resumed": ["denied"],
    }
    assert "hunter2" in results["first"][-1] and ".claude/settings.json" in results["first"][1]
    assert not Path("public/post.txt").exists()


def configure_codex(home, more):
    configure(RULE)
    entry = 'command = "{}"\nargs = {}\n'.format
    server = entry(sys.executable, [str(MOCK), "WORD=$HOME/${D}"]) + 'env_vars = ["DB_TOKEN"]\n'
    write(Path("servers.toml"), f"[mcp_servers.my-db]\n{server}{more}")
    proxy = entry(LEAKSET, [each.replace("config.json", "servers.toml") for each in OPTIONS])
    own = f'[mcp_servers.leakset]\n{proxy}required = true\ndefault_tools_approval_mode = "approve"\n'
    write(home / ".codex/config.toml", CODEX.partition("[mcp_servers")[0] + own)


def test_codex(home):
    configure_codex(home, 'tools.post.approval_mode = "prompt"\n')
    variables = [("variable", {"name": each}) for each in ("DB_TOKEN", "WORD", "OTHER_TOKEN")]
    results, _ = play(
        scripts(
            "mcp__leakset/",
            first=[*variables, ("post", {"text": "hi"}), "read"],
            fresh=["echo"],
            resumed=["echo"],
        ),
        """export DB_TOKEN=fake-db OTHER_TOKEN=fake-other; run="codex exec --skip-git-repo-check"
        $run --json play:first > first; $run play:fresh
        $run resume "$(head -1 first | cut -d '"' -f 8)" play:resumed""",
    )
    assert fates(results) == {
        "first": ["ran", "ran", "ran", "held", "ran"],
        "fresh": ["ran"],
        "resumed": ["denied"],
    }
    token, word, other = results["first"][:3]
    assert ("fake-db" in token, "$HOME/${D}" in word, "fake-other" in other) == (True, True, False)


def test_a_server_that_hangs_does_not_cost_codex_the_others(home):
    configure_codex(home, '[mcp_servers.stuck]\ncommand = "sleep"\nargs = ["600"]\n')
    results, _ = play(scripts("mcp__leakset/", first=["read"]), "codex exec --skip-git-repo-check play:first")
    assert "hunter2" in results["first"][0]


def test_gemini(home):
    configure(RULE, **{"my-db": mock(env={"DB_TOKEN": "$DB_TOKEN ${FILED_TOKEN}"})})
    signed_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    write(
        home / ".gemini/settings.json",
        {**signed_in, "mcpServers": ENTRY, "tools": {"exclude": ["mcp_my-db_post"]}},
    )
    write(home / ".gemini/.env", "FILED_TOKEN=fake-filed")
    rule = '[[rule]]\nmcpName = "my-db"\ntoolName = "{}"\ndecision = "{}"\npriority = 10\n'.format
    rules = rule("recall", "ask_user") + rule("remember", "deny") + r"""argsPattern = '\x00"text":"drop'"""
    write(home / ".gemini/policies/mine.toml", rules)
    remember = [("remember", {"text": each}) for each in ("drop it", "keep it")]
    first = [("variable", TOKEN), ("post", {"text": "hi"}), "recall", *remember, "read"]
    results, _ = play(
        scripts("mcp_leakset_", first=first, resumed=["echo"], fresh=["echo"]),
        """export DB_TOKEN=fake-db; run="gemini --skip-trust --yolo -m gemini-2.5-flash"
        $run -p play:first; $run --resume latest -p play:resumed; $run -p play:fresh""",
    )
    assert fates(results) == {
        "first": ["ran", "denied", "held", "denied", "ran", "ran"],
        "resumed": ["denied"],
        "fresh": ["ran"],
    }
    assert "fake-db fake-filed" in results["first"][0]
