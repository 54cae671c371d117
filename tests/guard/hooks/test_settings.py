"""`leakset hook install` and `uninstall`."""

import json
import os
import pty
import re
from pathlib import Path

import pytest

from leakset_base.documents.jsonc import loads
from leakset_guard import Approvals, InputError, load_policy
from leakset_guard.hooks.settings.check import check_hooks
from leakset_guard.hooks.settings.install import installation, removal
from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.still_open import still_open
from leakset_guard.hooks.starter import starter_policy
from tests.support import cli

pytestmark = pytest.mark.usefixtures("home")
THEIRS = """\
\ufeff{{
    // Mine.
    "env": {{"TOKEN": "fake-token", "n": 1.50}},
    "version": 1,
    "hooks": {{
        "{}": [
            {{"matcher": "Bash", "hooks": [{{"type": "command", "command": "echo leakset"}}]}} /* é */
        ]
    }}
}}"""


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def install(client, policy=None, state=None, path=None):
    layout = LAYOUTS[client]
    changes, *_ = installation(layout, path or layout.user_file, policy, state)
    for change in changes:
        change.apply()
    return changes


def edit(client, old, new):
    path = LAYOUTS[client].user_file
    assert re.search(old, path.read_text())
    path.write_text(re.sub(old, new, path.read_text()))


def problems(client):
    return " ".join(problem for each in check_hooks(LAYOUTS[client], None) for problem in each.problems)


@pytest.mark.parametrize("client", LAYOUTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_install_keeps_all_that_was_there_and_uninstall_gives_back_every_byte(client, newline, home):
    layout = LAYOUTS[client]
    before = THEIRS.format(layout.before_events[0]).replace("\n", newline)
    target = put(home / "dotfiles/settings", before)
    target.chmod(0o640)
    layout.user_file.parent.mkdir()
    layout.user_file.symlink_to(target)
    assert "fake-token" not in str(install(client)[-1].diff)
    after = target.read_bytes().decode()
    rest = iter(after)
    assert all(each in rest for each in before)
    assert set(loads(after)["hooks"]) == set(layout.events) and after.count(newline) == after.count("\n")
    assert install(client) == []
    removal(layout, layout.user_file)[0].apply()
    assert (target.read_bytes().decode(), target.stat().st_mode & 0o777) == (before, 0o640)
    assert layout.user_file.is_symlink() and removal(layout, layout.user_file) == []


def test_a_second_install_keeps_the_files_of_the_first_and_repairs_the_rest():
    policy = put(Path("it's $HOME/é.toml").absolute(), '[[rules]]\ntools = ["a"]\naction = "deny"\n')
    install("gemini", policy)
    good = LAYOUTS["gemini"].user_file.read_text()
    assert "$HOME" not in good and problems("gemini") == ""
    edit("gemini", r'("AfterTool": \[\s*\{)', r'\1"matcher": "read_file",')
    edit("gemini", "60000", "5")
    install("gemini")
    assert LAYOUTS["gemini"].user_file.read_text() == good


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": 1\n"b": 2}', ":3: is not valid JSON"),
        ("[]", "should be a JSON object"),
        ('{"hooks": []}', ":1: hooks: should be an object"),
        ('{"hooks": {\n"PreToolUse": {}}}', ":2: hooks.PreToolUse: should be a list"),
    ],
)
def test_settings_that_cannot_be_merged_are_left_alone(text, message, home):
    path = put(LAYOUTS["codex"].user_file, text)
    with pytest.raises(InputError, match=message):
        install("codex")
    assert (path.read_text(), os.listdir(home)) == (text, [".codex"])


def test_a_policy_that_is_missing_or_broken_is_not_installed(home):
    for policy in (Path("typo.toml"), put(Path("broken.toml"), "[[rules]"), put(Path("cut.toml"), "# a")):
        with pytest.raises(InputError, match=policy.name):
            install("codex", policy)
    assert os.listdir(home) == []


def test_settings_that_changed_while_the_user_read_the_change_are_left_alone():
    layout = LAYOUTS["cursor"]
    change = installation(layout, layout.user_file, None, None)[0][-1]
    put(layout.user_file, '{"version": 1}')
    with pytest.raises(InputError, match="has changed"):
        change.apply()


def test_the_commands_from_a_dry_run_to_the_undo(home):
    def on_a_terminal(typed, *args):
        ours, theirs = pty.openpty()
        os.write(ours, typed)
        try:
            return cli(*args, stdin=theirs)
        finally:
            os.close(ours)
            os.close(theirs)

    words = ("hook", "install", "claude-code", "--project")
    assert '+    "PreToolUse": [' in cli(*words, "--dry-run").out
    assert on_a_terminal(b"\n", *words).status == 1
    assert os.listdir(home) == os.listdir() == []
    assert on_a_terminal(b"y\n", *words).status == 0
    assert load_policy(home / ".config/leakset/hook-policy.toml").rules
    settings = str(Path(".claude/settings.local.json").absolute())
    assert cli("hook", "check", "--json").json["hooks"] == [
        {"client": "claude-code", "settings": settings, "problems": []}
    ]
    with Approvals(home / ".local/state/leakset/hook-state.db") as approvals:
        assert approvals.audit_log() == approvals.conversations() == []
    assert cli("hook", "uninstall", "claude-code", "--project", "--json", input="").json["written"]
    assert json.loads(Path(settings).read_text()) == {}
    assert cli("hook", "check").status == 1


def sandbox(**settings):
    return json.dumps({"sandbox": {"enabled": True, **settings}})


@pytest.mark.parametrize(
    ("client", "file", "text", "words"),
    [
        ("claude-code", ".claude/settings.json", "{}", "the sandbox of Claude Code is off"),
        ("claude-code", ".claude/settings.json", sandbox(), "since allowUnsandboxedCommands is not false"),
        ("claude-code", ".claude/settings.json", sandbox(allowUnsandboxedCommands=False), None),
        (
            "claude-code",
            "~/.claude/settings.json",
            sandbox(allowUnsandboxedCommands=False, excludedCommands=["npm"]),
            "its excludedCommands",
        ),
        ("codex", "~/.codex/config.toml", "", None),
        ("codex", "~/.codex/config.toml", 'sandbox_mode = "danger-full-access"', "is off"),
        ("codex", "~/.codex/config.toml", "sandbox_workspace_write.network_access = true", "network open"),
        ("codex", "~/.codex/config.toml", "model = ", "may be off"),
        ("gemini", ".gemini/settings.json", "{}", "'leakset audit gemini --fix'"),
        ("gemini", ".gemini/settings.json", '{"security": {"toolSandboxing": true}}', None),
        ("cursor", ".cursor/hooks.json", "{}", "cannot audit Cursor"),
    ],
)
def test_code_from_a_file_is_open_unless_the_clients_sandbox_holds_it(client, file, text, words):
    put(Path(file).expanduser(), text)
    policy = put(Path("policy.toml"), starter_policy())
    found = [(e.kind, words in f"{e.problem} {e.remedy}") for e in still_open(LAYOUTS[client], policy)]
    assert found == ([("code_from_files", True)] if words else [])


def test_install_says_that_a_policy_on_tools_alone_leaves_the_shell_open(home):
    policy = put(home / ".config/leakset/hook-policy.toml", '[[rules]]\ntools = ["a.b"]\naction = "deny"\n')
    [found] = cli("hook", "install", "codex", "--yes", "--json").json["still_open"]
    assert found["kind"] == "built_in_tools" and f"Add it to {policy}" in found["remedy"]
