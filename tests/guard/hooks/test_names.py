"""A rule fires on the tool that it names, whatever the client calls it."""

from pathlib import Path

import pytest

from leakset_guard import Approvals, Policy, Rule
from leakset_guard.clients import proxied
from leakset_guard.hooks.clients import claude_code, codex, cursor, gemini
from leakset_guard.hooks.names import may_name
from leakset_guard.hooks.starter import starter_policy
from tests.guard.hooks.events import READ, Hook

pytestmark = pytest.mark.usefixtures("home")
BEFORE = {claude_code: "PreToolUse", codex: "PreToolUse", gemini: "BeforeTool", cursor: "preToolUse"}
HASH = "_5e90fb17753a"


def named(client, name, patterns, in_doubt=True, **more):
    event = {"hook_event_name": BEFORE[client], "session_id": "a", "conversation_id": "a"}
    tool = client.read({**event, "tool_name": name, "tool_input": {}, **more}).call.tool
    return [each for each in patterns if may_name(each, tool, client.spelt, in_doubt)]


@pytest.mark.parametrize(
    ("client", "name", "its", "others"),
    [
        (
            claude_code,
            "mcp__db__drop",
            ["db.drop", "*.*", "d*p", "mcp__db__*"],
            ["db._drop", "drop", "m*", "d.*"],
        ),
        (
            claude_code,
            "mcp__db_admin__drop",
            ["db admin.drop", "db.admin.drop"],
            ["db.*", "admin.*", "db-admin.*"],
        ),
        (claude_code, "mcp__a__b__c", ["a.b__c", "a__b.c"], ["a.b"]),
        (
            claude_code,
            "mcp__plugin_kit_slack__post",
            ["slack.post", "slack.*", "plugin:kit:slack.post", "mcp__slack", "mcp__slack__post"],
            ["kit.*"],
        ),
        (claude_code, "mcp__plugin_my_kit_help_desk__a", ["help_desk.a", "help desk.*"], ["help.*"]),
        (claude_code, "mcp__claude_ai_Gmail__send", ["Gmail.send", "claude.ai Gmail.send"], ["Gmail.read"]),
        (
            claude_code,
            "mcp__gh__issues_create",
            ["gh.issues/create", "*/create", "gh.issues/[a-c]*"],
            ["gh.issues-create"],
        ),
        (claude_code, "mcp__a__b_c-d_e_f", ["a.b.c-d/e:f"], []),
        (claude_code, "Read", ["Read", "*", "R*"], ["*.*", "read"]),
        (codex, "mcp__db__drop", ["db._drop", "db.drop", "db_.drop", "db.__drop"], ["db.dro"]),
        (codex, "mcp__my_web__API_get_page", ["my-web.API-get_page", "my.web.API/get-*"], ["my.*x"]),
        (codex, f"mcp__db__a_b{HASH}", ["db.a-b", "db.a_b"], ["db.a", "db.a_bc"]),
        (codex, f"mcp__a_b{HASH}__x", ["a-b.x", "a-b.*"], ["a.x"]),
        (codex, f"mcp__db__{'t' * 106}{HASH}", [f"db.{'t' * 140}", "db.t*x"], ["db.t", "db.x*", "web.*"]),
        (codex, f"mcp__{'s' * 108}_{HASH}", [f"{'s' * 140}.long"], ["db.long"]),
        (codex, "collaborationspawn_agent", ["spawn_agent", "collaborationspawn_agent"], ["*.*"]),
        (gemini, "mcp_a_b_c", ["a.b_c", "a_b.c", "a.b/c"], ["a.b"]),
        (cursor, "Fetch", ["Fetch", "WebFetch"], ["WebSearch"]),
        (cursor, "FetchMcpResource", ["read_mcp_resource"], ["WebFetch"]),
    ],
)
def test_a_call_has_each_name_that_its_client_may_have_changed(client, name, its, others):
    assert named(client, name, its + others) == its


def test_a_client_that_names_the_server_leaves_no_doubt():
    patterns = ["a.*", "a__b.c", "a_b.c"]
    assert named(claude_code, "mcp__a__b__c", patterns, mcp_server={"name": "a__b"}) == ["a__b.c"]
    context = {"server_name": "a_b", "tool_name": "c"}
    assert named(gemini, "mcp_a_b_c", patterns, mcp_context=context) == ["a_b.c"]


@pytest.mark.parametrize("client", [claude_code, codex])
def test_a_tool_behind_the_proxy_keeps_its_own_server(client, monkeypatch):
    patterns = ["db.drop-all", "db.*", "web.*", "leakset.*"]
    name = client.spelt("drop-all")
    assert named(client, f"mcp__leakset__{name}", patterns) == patterns
    assert named(client, f"mcp__leakset__{name}", patterns, in_doubt=False) == ["leakset.*"]
    monkeypatch.setattr(proxied, "offered", lambda: [("drop-all", "db.drop-all"), ("get", "web.get")])
    assert named(client, f"mcp__leakset__{name}", patterns) == ["db.drop-all", "db.*", "leakset.*"]
    assert named(client, f"mcp__guarded__{name}", patterns) == ["db.drop-all", "db.*"]


def test_a_call_starts_the_rules_of_all_its_names_even_those_that_are_written_later():
    hook, calls = Hook(), [("mcp__plugin_kit_desk__read",), ("Bash",), ("Write",)]
    Path("policy.toml").write_text(Policy([Rule(["other"])]).to_toml())
    assert hook.actions(*calls) == ["pass"] * 3
    Path("policy.toml").write_text(
        Policy([Rule(["desk.read", "Bash"]), Rule(["plugin_*", "Write"])]).to_toml()
    )
    assert hook.actions(*calls) == ["pass", "deny", "deny"]
    with Approvals("state.db") as approvals:
        assert approvals.audit_log()[0].tool == "plugin_kit_desk.read"


@pytest.mark.parametrize(
    ("client", "tool", "args", "action"),
    [
        ("codex", "webrun", {"open": [{"ref_id": "https://named.test/a"}]}, "pass"),
        ("codex", "webrun", {"open": [{"ref_id": "https://named.test/a"}, {"ref_id": "other.test"}]}, "deny"),
        ("codex", "webrun", {"find": [{"ref_id": "https://other.test/a", "pattern": "a"}]}, "deny"),
        (
            "codex",
            "webrun",
            {"open": [{"ref_id": "https://named.test"}], "image_query": [{"q": "a"}]},
            "deny",
        ),
        ("codex", "webrun", {"search_query": [{"q": "a"}]}, "deny"),
        ("cursor", "Fetch", {"url": "https://named.test"}, "pass"),
        ("cursor", "Fetch", {"url": "https://other.test"}, "deny"),
        ("cursor", "FetchMcpResource", {"server": "a", "uri": "a://b"}, "deny"),
    ],
)
def test_the_starter_holds_each_clients_way_to_the_web(client, tool, args, action):
    Path("policy.toml").write_text(starter_policy())
    hook = Hook(client)
    hook.prompt("See https://named.test")
    assert hook.actions((tool, args), READ, (tool, args)) == ["pass", "pass", action]
