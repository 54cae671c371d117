"""`leakset hook check`."""

import base64
import json
import os
import plistlib
import re
from pathlib import Path

import pytest

from leakset_guard import InputError, load_policy
from leakset_guard.hooks.settings.command import default_policy
from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.obstacles import layers, obstacles
from leakset_guard.policy.dead_rules import check_names, misspellings
from tests.guard.hooks.test_settings import edit, install, problems, put
from tests.support import LEAKSET, cli


@pytest.fixture(autouse=True)
def machine(home, monkeypatch):
    """One with no managed settings, and none of the clients' variables."""
    monkeypatch.setattr(layers, "ROOT", home.parent)
    monkeypatch.setattr(layers, "IS_MAC", False)
    for name in [each for each in os.environ if each.startswith(("CLAUDE", "GEMINI", "SANDBOX"))]:
        monkeypatch.delenv(name)


def add(file, more):
    """Text to a file's text, or keys to its JSON."""
    path = Path(file).expanduser()
    before = path.read_text() if path.exists() else ""
    if isinstance(more, str):
        return put(path, before + more)
    data = json.loads(before or "{}")
    inside = {key: data[key] | value for key, value in more.items() if isinstance(data.get(key), dict)}
    return put(path, json.dumps(data | more | inside))


def hook_of(event, entry):
    return {"hooks": {event: [{"hooks": [entry]}]}}


def in_the_way(client):
    return " ".join(obstacles(LAYOUTS[client], LAYOUTS[client].user_file))


@pytest.mark.parametrize(
    ("client", "old", "new", "problem"),
    [
        ("gemini", re.escape(LEAKSET), "/gone/leakset", "it blocks everything: .*/gone/leakset"),
        ("gemini", "hook-policy", "gone", "gone.toml: cannot be read"),
        ("gemini", r"--state \S+", "--state state.db", "another file in each folder"),
        ("gemini", r' \|\| [^"]*', "", "if leakset were moved or removed"),
        ("cursor", r' \|\| [^"]*', " > /dev/null; true", "let a call through that a rule denies"),
    ],
)
def test_check_runs_the_command_as_it_is_installed(client, old, new, problem):
    install(client)
    edit(client, old, new)
    assert re.search(problem, problems(client))


def test_check_notices_a_damaged_state_an_empty_policy_and_a_second_hook():
    state, policy = Path("state.db").absolute(), policy_with('tools = ["a"]')
    install("codex", policy, state)
    install("codex", policy, state, Path(".codex/hooks.json").absolute())
    state.write_text("no database" * 20)
    policy.write_text("format = 1\n")
    found = problems("codex")
    for part in ("state.db", "no rule that refuses", "decided twice", "only in a project that you trust"):
        assert part in found


@pytest.mark.parametrize(
    ("client", "old", "new", "problem"),
    [
        ("claude-code", r'("PreToolUse": \[\s*\{)', r'\1"matcher": "Bash",', "leaves tools out"),
        ("claude-code", '"PostToolUseFailure"', '"Stop"', "no hook for PostToolUseFailure"),
        ("claude-code", '"timeout": 60', '"timeout": 5', "may give up"),
        ("claude-code", '"timeout": 60', '"async": true', "cannot block"),
        ("claude-code", r"^\{", "{ // mine", "has a comment"),
        ("codex", r"^\{", '{"note": 1,', "does not know this key"),
        ("gemini", r"\}\n$", ",}", "has a comma"),
        ("gemini", r"^\{", '{"hooksConfig": {"disabled": ["leakset"]},', "disabled: turns the hook off"),
        ("cursor", '"failClosed": true', '"failClosed": false', "goes on when the hook fails"),
        ("cursor", '"beforeMCPExecution"', '"beforeShellExecution"', "decides a second time"),
    ],
)
def test_an_entry_that_the_client_would_not_use_is_noticed(client, old, new, problem):
    install(client)
    layout = LAYOUTS[client]
    assert problem not in " ".join(obstacles(layout, layout.user_file))
    edit(client, old, new)
    assert problem in " ".join(obstacles(layout, layout.user_file))


@pytest.mark.parametrize(
    ("client", "file", "text", "problem"),
    [
        ("claude-code", ".claude/settings.json", '{"disableAllHooks": true}', "turns the hook off"),
        ("codex", "~/.codex/config.toml", "features.hooks = false", "turns the hook off"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}', "turns the hook off"),
        (
            "gemini",
            "~/.gemini/trustedFolders.json",
            '{"/": "DO_NOT_TRUST"}',
            "a folder that you do not trust",
        ),
    ],
)
def test_a_switch_in_another_file_is_noticed(client, file, text, problem):
    install(client)
    put(Path(file).expanduser(), text)
    assert problem in " ".join(obstacles(LAYOUTS[client], LAYOUTS[client].user_file))


@pytest.mark.parametrize(
    ("client", "more", "problem"),
    [
        ("claude-code", {"sandbox": {"enabled": "yes"}}, "sandbox.enabled: should be a valid boolean"),
        ("claude-code", {"statusLine": {"command": "date"}}, "statusLine: has no 'type'"),
        ("claude-code", {"enabledPlugins": {"a": "on"}}, "enabledPlugins.a: should be a valid boolean"),
        (
            "claude-code",
            hook_of("PermissionRequest", {"type": "command", "command": "true", "timeout": "5"}),
            "hooks.PermissionRequest[1].hooks[1].timeout: should be a valid number",
        ),
        ("codex", hook_of("Stop", {"command": "true"}), "hooks.Stop[1].hooks[1]: has no 'type'"),
    ],
)
def test_a_value_that_voids_the_file_is_named_by_its_place(client, more, problem):
    install(client)
    add(LAYOUTS[client].user_file, more)
    assert problem in in_the_way(client)


@pytest.mark.parametrize(
    ("client", "file", "more"),
    [
        ("claude-code", ".claude/settings.local.json", {"disableAllHooks": True}),
        ("codex", ".codex/config.toml", "features.hooks = false"),
    ],
)
def test_a_switch_at_the_top_of_the_repository_is_noticed_from_below(client, file, more, monkeypatch):
    install(client)
    add(file, more)
    add("~/.codex/config.toml", f'projects."{Path.cwd()}".trust_level = "trusted"')
    for name in (".git", "below"):
        Path(name).mkdir()
    monkeypatch.chdir("below")
    assert "turns the hook off" in in_the_way(client)


@pytest.mark.parametrize("is_above", [False, True])
def test_codex_does_not_trust_a_project_for_the_folder_above_it(is_above):
    assert cli("hook", "install", "codex", "--project", "--yes").status == 0
    folder = Path.cwd().parent if is_above else Path.cwd()
    add("~/.codex/config.toml", f'projects."{folder}".trust_level = "trusted"')
    assert ("only in a project that you trust" in cli("hook", "check").out) == is_above


ONLY_MANAGED = "allow_managed_hooks_only = true"


@pytest.mark.parametrize(
    ("client", "file", "data"),
    [
        ("claude-code", "Application Support/ClaudeCode/managed-settings.json", {"disableAllHooks": True}),
        (
            "claude-code",
            "Managed Preferences/com.anthropic.claudecode.plist",
            {"allowManagedHooksOnly": True},
        ),
        ("claude-code", "~/.claude/remote-settings.json", {"strictPluginOnlyCustomization": True}),
        (
            "codex",
            "Managed Preferences/com.openai.codex.plist",
            {"requirements_toml_base64": base64.b64encode(ONLY_MANAGED.encode()).decode()},
        ),
        (
            "codex",
            "~/.codex/cloud-config-bundle-cache.json",
            {
                "signed_payload": {
                    "bundle": {"requirements_toml": {"enterprise_managed": [{"contents": ONLY_MANAGED}]}}
                }
            },
        ),
    ],
)
def test_what_an_organisation_has_set_on_a_mac_or_from_afar_is_noticed(client, file, data, monkeypatch):
    monkeypatch.setattr(layers, "IS_MAC", True)
    install(client)
    path = layers.ROOT / "Library" / Path(file).expanduser()
    put(path, plistlib.dumps(data).decode() if path.suffix == ".plist" else json.dumps(data))
    assert re.search(f"{path.name}.*turns the hook off", in_the_way(client))


@pytest.mark.parametrize(
    ("sandbox", "variables", "is_mac", "is_container"),
    [
        (None, {"GEMINI_SANDBOX": "podman"}, False, True),
        ({"enabled": True}, {}, False, True),
        ({"enabled": False, "command": "docker"}, {}, False, False),
        ("${BOX:-docker}", {}, False, True),
        ("$BOX", {"BOX": "false"}, False, False),
        (True, {"SANDBOX": "inside"}, False, False),
        (True, {}, True, False),
        ("docker", {}, True, True),
    ],
)
def test_each_way_to_ask_for_geminis_container(sandbox, variables, is_mac, is_container, monkeypatch):
    monkeypatch.setattr(layers, "IS_MAC", is_mac)
    install("gemini")
    add("~/.gemini/settings.json", {"tools": {"sandbox": sandbox}})
    for each in variables.items():
        monkeypatch.setenv(*each)
    assert ("in a container" in in_the_way("gemini")) == is_container


def test_a_variable_that_makes_gemini_trust_no_folder_is_noticed():
    install("gemini")
    add("~/.gemini/.env", "GEMINI_RESTRICTED_MODE=true")
    assert ".env: GEMINI_RESTRICTED_MODE: makes Gemini CLI trust no folder" in in_the_way("gemini")


def test_a_file_that_cannot_be_read_is_not_taken_for_harmless():
    install("codex")
    add("../etc/codex/requirements.toml", "[features")
    assert re.search("unreadable: .*requirements.toml", in_the_way("codex"))


def policy_with(rule):
    return put(Path("policy.toml").absolute(), f'format = 2\n[[rules]]\naction = "deny"\n{rule}\n')


@pytest.mark.parametrize("client", LAYOUTS)
def test_the_starter_policy_has_no_misspelt_name_and_another_fails_the_check(client):
    install(client)
    assert list(misspellings(load_policy(default_policy()), client)) == []
    install(client, policy_with('tools = ["Webfetch"]'))
    assert re.search("policy.toml:4: .*no tool is called 'Webfetch'", problems(client))


@pytest.mark.parametrize(
    ("client", "rule", "meant"),
    [
        ("claude-code", 'tools = ["Read", "Webfetch"]', "WebFetch"),
        ("claude-code", 'tools = [["Raed", "Grep"], "*"]', "Read"),
        ("claude-code", 'tools = ["bash"]', "Bash"),
        ("gemini", 'tools = ["web_search"]', "google_web_search"),
        ("gemini", 'tools = ["Webfetch"]', "web_fetch"),
        ("codex", 'tools = ["exec_command"]', "Bash"),
        ("cursor", 'tools = ["FetchMcpResources"]', "FetchMcpResource"),
        ("claude-code", 'tools = ["WebFetch"]\nargs = ["uri"]', "url"),
        ("claude-code", 'tools = ["WebFetch"]\nargs = ["url", "promt"]', "prompt"),
        ("codex", 'tools = ["Bash"]\nonly = [{ args = ["cmd"], like = ["curl"] }]', "command"),
        ("gemini", 'tools = ["read_file"]\nonly = [{ args = ["path"], like = [".env"] }]', "file_path"),
    ],
)
def test_a_misspelt_tool_or_argument_gets_the_nearest_right_name(client, rule, meant):
    [problem] = misspellings(load_policy(policy_with(rule)), client)
    assert f"did you mean '{meant}'?" in problem


@pytest.mark.parametrize("client", LAYOUTS)
@pytest.mark.parametrize(
    "rule",
    [
        'tools = [["WebFetch", "web_fetch", "Fetch", "webrun"]]\nargs = ["url", "uri"]',
        'tools = ["db.read", "mcp__db__drop", "mcp_db_read", "Web*"]',
        'tools = ["MultiEdit", "NotebookRead", "TeamCreate", "ReadMcpResourceDirTool", "save_memory"]',
        'tools = [["Read", "read"]]',
        'tools = ["Grep"]\nonly = [{ args = ["file_path", "a_new_one"], like = [".env"] }]',
    ],
)
def test_names_of_other_clients_of_servers_and_of_unlisted_tools_pass(client, rule):
    assert list(misspellings(load_policy(policy_with(rule)), client)) == []


def test_without_a_hook_a_built_in_name_is_an_error_only_if_a_tool_of_the_users_is_meant():
    policy = load_policy(policy_with('tools = ["Task", "read_file"]'))
    [warning] = check_names(policy, ["db.tasks"])
    assert warning.endswith("'Task', 'read_file' are a coding agent's own tools, which only a hook sees")
    with pytest.raises(InputError, match=r"did you mean 'db\.read_files'"):
        check_names(policy, ["db.read_files"])


def test_a_rule_in_claude_codes_own_form_is_named():
    [problem] = misspellings(load_policy(policy_with('tools = ["Bash(curl:*)"]')), "claude-code")
    assert "'Bash(curl:*)' never fires" in problem
