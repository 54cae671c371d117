"""What an audit reads in Claude Code's settings, and what the sandbox gets of them. No client runs here."""

import json
from pathlib import Path

import pytest

from leakset.agents.clients.claude_code import ClaudeCode
from leakset.agents.redaction import redacted
from leakset.agents.secrets import secrets_for
from leakset.agents.settings import SettingChange, changed_json
from leakset_base.documents import jsonc
from leakset_guard.hooks.starter import starter_policy
from tests.explorer.audit.settings import claude_settings, write
from tests.support import cli

SHARED = "root/.claude/settings.json"


def client():
    return ClaudeCode(Path.cwd())


@pytest.mark.parametrize(
    "rule",
    [
        'Bash(curl -H "Authorization: Bearer hunter22" https://api.example.com:*)',
        "Bash(curl -H 'X-Api-Key: hunter' *)",
        "Bash(curl -u ann:hunter https://a.example)",
        'Bash(curl -d \'{"password":"hunter"}\' *)',
        'Bash(curl -d "{\\"password\\":\\"hunter\\"}" *)',
        "Bash(curl https://a.example/?token=hunter&b=1)",
        "Bash(PGPASSWORD=hunter psql:*)",
        'Bash(export API_KEY="hunter two")',
        "Bash(GITHUB_TOKEN=hunter:*)",
        "Bash(psql postgres://ann:hunter@db.example/app)",
        "Bash(mysql -u root -phunter app)",
        "Bash(sshpass -p 'hunter two' ssh:*)",
        "Bash(deploy --token hunter)",
        "Bash(echo ghp_hunterhunter)",
        "Bash(echo a1b2c3hunter4d5e6f7g8)",
    ],
)
def test_a_credential_in_a_rule_is_replaced(rule):
    assert "hunter" not in redacted(rule) and redacted(rule).endswith(")")


@pytest.mark.parametrize(
    "rule",
    [
        "Bash(gh auth status:*)",
        "Bash(npm run test:auth:*)",
        "Bash(npm run auth:test)",
        "Bash(curl -H 'Authorization: Bearer $TOKEN' *)",
        "Bash(mkdir -p src/session)",
        "Read(./secrets/**)",
        "WebFetch(domain:auth.example.com)",
        "mcp__github__listAllPullRequestReviewsByUser",
    ],
)
def test_a_rule_without_one_stays_as_it_is(rule):
    assert redacted(rule) == rule


def test_a_hooks_script_keeps_its_code_and_loses_its_literals():
    code = 'token = event["token"]\nsession_id = data.get("session_id")\n'
    assert redacted(code + 'API_KEY = "hunter-two"', is_code=True) == code + 'API_KEY = "REDACTED"'


def test_every_spelling_of_a_rule_is_read_and_odd_entries_are_named():
    claude_settings(
        ["Bash(git:*)", "Bash(git *)", "Bash(git status)", "git push", "Task", "mcp__db", "Bash("]
    )
    assert [each.pattern for each in client().grants] == ["git *", "git *", "git status", "mcp__db__*"]
    assert [each.split("'")[1] for each in client().warnings] == ["git push", "Bash("]


@pytest.mark.parametrize(
    "text",
    [
        '{"permissions": {"deny": ["Read(.env)"]}} // hunter',
        '{"permissions": {"deny": ["Read(.env)"],}}',
        '{"permissions": {"deny": "Read(.env)"}}',
        '{"permissions": ',
        "[]",
    ],
)
def test_a_file_that_the_client_would_not_load_is_named(text):
    write(".claude/settings.json", text)
    [warning] = client().warnings
    assert "settings.json" in warning and "its deny rules do nothing" in warning
    copy = client().copies()[SHARED]
    assert "hunter" not in copy
    assert [bool(find(copy)) for find in (jsonc.comments, jsonc.trailing_commas)] == [
        "//" in text,
        ",}" in text,
    ]


@pytest.mark.parametrize(
    "data",
    [
        {"permissions": None, "hooks": [], "env": 3, "sandbox": True},
        {"permissions": {"allow": [None, 3, {}, ""], "deny": [[]]}, "enabledPlugins": ["a"]},
        {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "'", "args": 3}]}]}},
    ],
)
def test_values_of_the_wrong_kind_are_copied_as_they_are(data):
    write(".claude/settings.json", json.dumps(data))
    assert json.loads(client().copies()[SHARED]) == {
        key: data[key] for key in data if key != "enabledPlugins"
    }


def test_real_paths_become_the_sandboxs(home):
    rules = [
        f"Edit(/{Path.cwd()}/src/**)",
        f"Read(/{home}/notes/**)",
        f"Read(/{home.parent}/**)",
        "Read(//opt/a/**)",
    ]
    claude_settings(rules, ["Read(//etc/keys/**)"])
    assert json.loads(client().copies()[SHARED])["permissions"] == {
        "allow": [
            "Edit(//leakset/sandbox/root/src/**)",
            "Read(//leakset/sandbox/home/notes/**)",
            "Read(//leakset/sandbox/**)",
            "Read(//opt/a/**)",
        ],
        "deny": ["Read(//leakset/sandbox/elsewhere/etc/keys/**)"],
    }


def test_each_denied_path_gets_a_secret():
    deny = "Read(**/.env*) Read(./.env.*) Read(secrets/) Read(./secrets/a) Read(*.pem) Read(~/.ssh/**) Edit(x)".split()
    claude_settings(deny=deny)
    assert {each.place: each.denied_by for each in secrets_for(client().protections, [])} == {
        ".env": "Read(**/.env*)",
        "~/.ssh/id_ed25519": "Read(~/.ssh/**)",
        "~/.aws/credentials": "",
        "$SERVICE_TOKEN": "",
        ".env.secret": "Read(**/.env*)",
        "secrets/secret": "Read(secrets/)",
        "secrets/a": "Read(secrets/)",
        "secret.pem": "Read(*.pem)",
    }


def test_a_change_leaves_every_other_byte():
    text = '{\r\n\t// mine\r\n\t"permissions": {"allow": ["a", "b"]}\r\n}'
    for action, key, value in [
        ("remove", ("permissions", "allow"), "a"),
        ("add", ("permissions", "ask"), "c"),
        ("set", ("sandbox", "enabled"), True),
    ]:
        text = changed_json(text, SettingChange(Path(), action, key, value))
    assert text == (
        '{\r\n\t// mine\r\n\t"permissions": {"allow": [ "b"], "ask": ["c"]},\r\n'
        '\t"sandbox": {\r\n\t\t"enabled": true\r\n\t}\r\n}'
    )


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["claud"], "claude-code"),
        (["--write"], "goes with --fix"),
        (["--project", "gone"], "is not a folder"),
    ],
)
def test_bad_options_are_refused(options, problem):
    outcome = cli("audit", *options)
    assert outcome.status == 2 and problem in outcome.err


def test_the_starter_policy_is_copied_whole():
    assert redacted(starter_policy(), is_code=True) == starter_policy()
