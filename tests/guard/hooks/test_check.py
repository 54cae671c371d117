"""`leakset hook check`."""

import re
from pathlib import Path

import pytest

from leakset_guard.hooks.settings.layouts import LAYOUTS
from leakset_guard.hooks.settings.obstacles import obstacles
from tests.guard.hooks.test_settings import edit, install, problems, put
from tests.support import LEAKSET

pytestmark = pytest.mark.usefixtures("home")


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
    state = put(Path("state.db").absolute(), "no database" * 20)
    policy = put(Path("policy.toml").absolute(), "format = 1\n")
    install("codex", policy, state)
    install("codex", policy, state, Path(".codex/hooks.json").absolute())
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
