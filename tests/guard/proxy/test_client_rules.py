"""A client's own rules for a server still hold behind the proxy."""

import json
from pathlib import Path

import pytest
from mcp import types

from leakset_guard import Approvals, Rule
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.permissions import claude_code, codex, gemini
from leakset_guard.clients.permissions.restraints import DirectCall
from tests.guard.proxy.support import audit, call, configure, mock, proxy

pytestmark = pytest.mark.anyio
CLAUDE_CODE = types.Implementation(name="claude-code", version="1")
DROP = DirectCall("db", "drop", "drop", {"readOnlyHint": False}, {"table": "a", "why": {"b": 1, "a": "é"}})


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def permit(**permissions):
    write(Path(".claude/settings.json"), json.dumps({"permissions": permissions}))


def actions(restraints):
    return [each.action for each in restraints]


@pytest.mark.parametrize("options", [[], ["--watch", "work.jsonl"]])
async def test_the_settings_hold_as_they_are_at_each_call_even_while_the_proxy_only_watches(options):
    configure(a=mock())
    async with proxy(*options, client_info=CLAUDE_CODE) as client:
        assert await call(client, "read") == "hunter2"
        permit(deny=["mcp__a"])
        assert "'deny a.read (from " in await call(client, "read")
        Path(".claude/settings.json").write_text('{"permissions": {"deny": [')
        assert "settings.json:1: is not valid JSON" in await call(client, "read")
    assert audit() == [("a.read", "allowed"), ("a.read", "denied")]


async def test_one_grant_answers_the_client_s_rule_and_the_policy_s_but_no_deny_rule():
    configure(Rule(("a.read",), "ask"), Rule(("a.read", "a.echo")), a=mock())
    permit(ask=["mcp__a"])
    async with proxy(client_info=CLAUDE_CODE) as client:
        assert "needs an approval" in await call(client, "read")
        with Approvals("state.db") as approvals:
            approvals.grant(approvals.pending()[0].id)
        assert await call(client, "read") == "hunter2"
        assert "was refused by the rule 'deny a.read → a.echo'" in await call(client, "echo")


async def test_another_client_is_not_held_to_them():
    configure(a=mock())
    permit(deny=["mcp__a"])
    async with proxy() as client:
        assert await call(client, "read") == "hunter2"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"permissions": {"deny": ["mcp__d*", "mcp__db__read", "Bash(rm:*)", 1]}}, ["deny"]),
        ({"permissions": {"ask": ["mcp__db__*"], "allow": ["mcp__db__drop"]}}, ["ask"]),
        ({"permissions": {"ask": ["mcp__*", "mcp__*__drop"]}}, []),
        ({"deniedMcpServers": [{"serverName": "db"}, {"serverName": "other"}]}, ["deny"]),
    ],
)
def test_claude_code_s_rules_are_read_from_each_place(settings, expected, tmp_path, monkeypatch):
    text = json.dumps(settings)
    write(Path("given.json"), text)
    for argv in (["--settings", text], ["--settings=given.json"]):
        assert actions(claude_code.restraints(DROP, argv)) == expected
    monkeypatch.setattr(claude_code, "_MANAGED", tmp_path / "managed")
    write(tmp_path / "managed/managed-settings.d/a.json", text)
    assert actions(claude_code.restraints(DROP, [])) == expected


def rule(decision, priority=10, **fields):
    fields = {"toolName": "*", "decision": decision, "priority": priority, **fields}
    return "[[rule]]\n" + "".join(f"{k} = {json.dumps(v).replace(': ', ' = ')}\n" for k, v in fields.items())


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rule("deny", toolName=["mcp_db_read", "mcp_db_drop"])], ["deny"]),
        ([rule("deny", toolName="mcp_db_*"), rule("allow", 20, mcpName="db", toolName="drop")], []),
        ([rule("deny", toolName="mcp_db_*"), rule("allow", 5, mcpName="db", toolName="drop")], ["deny"]),
        ([rule("deny", mcpName="db"), rule("allow", 20, mcpName="db", modes=["yolo"])], ["deny"]),
        ([rule("deny", mcpName="db", modes=["plan"])], ["ask"]),
        ([rule("deny", mcpName="db", interactive=False)], ["ask"]),
        ([rule("deny", mcpName="db", argsPattern=r"\pL")], ["ask"]),
        ([rule("deny", mcpName="db", argsPattern=r'"a"\x00,\x00"why":\{"a":"é","b":1\}')], ["deny"]),
        ([rule("deny", mcpName="db", toolAnnotations={"readOnlyHint": True})], []),
        ([rule("deny", mcpName="other"), rule("ask_user", mcpName="*")], []),
        ([rule("deny"), rule("allow", 20, mcpName="leakset")], []),
        (
            [rule("deny"), rule("allow", 20, mcpName="leakset"), rule("allow", 20, toolName="mcp_db_read")],
            ["deny"],
        ),
    ],
)
def test_of_gemini_s_rules_the_highest_decides_and_one_that_may_hold_asks(rules, expected):
    write(Path("mine/a.toml"), "".join(rules))
    assert actions(gemini.restraints(DROP, ["--policy", "mine"])) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"mcp": {"excluded": ["db"]}}, ["deny"]),
        ({"tools": {"exclude": ["drop", "mcp_db_read"]}}, ["deny"]),
        ({"tools": {"confirmationRequired": ["mcp_db_drop"]}}, ["ask"]),
    ],
)
def test_gemini_s_settings_hold_too(settings, expected):
    write(Path(".gemini/settings.json"), json.dumps(settings))
    assert actions(gemini.restraints(DROP, [])) == expected


@pytest.mark.parametrize(
    ("default", "own", "only_reads", "expected"),
    [
        ("prompt", "", True, ["ask"]),
        ("prompt", "approve", False, []),
        ("approve", "writes", False, ["ask"]),
        ("writes", "", True, []),
    ],
)
def test_codex_s_approval_mode_for_a_tool_comes_before_its_server_s(default, own, only_reads, expected):
    modes = f'default_tools_approval_mode = "{default}"\ntools.drop.approval_mode = "{own}"'
    write(Path("c.toml"), f'[mcp_servers.db]\ncommand = "x"\n{modes}')
    use = DROP._replace(annotations={"readOnlyHint": only_reads})
    assert actions(codex.restraints(use, read_client_config("c.toml")[0])) == expected
