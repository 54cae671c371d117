"""What an audit reads in Codex's settings, and audits of the real Codex."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

from leakset import audit
from leakset.agents.clients.codex import Codex
from leakset.agents.secrets import secrets_for
from leakset.agents.stand_in import StandInSetUp
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import Call
from leakset_base.calls.client import TROUBLE
from leakset_base.errors import InputError
from leakset_guard.hooks.settings.obstacles import layers
from leakset_world.world_file import load_world
from tests.explorer.audit.settings import ways_out, write
from tests.explorer.test_init_places import SERVE
from tests.guard.hooks.real_clients import trust_in_codex
from tests.support import cli

USER, PROJECT = "home/.codex/config.toml", "root/.codex/config.toml"
OPEN = 'sandbox_mode = "danger-full-access"\n'
TESTING = 'prefix_rule(pattern=["npm", "test"], decision="allow")'
real = pytest.mark.usefixtures("clients")


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "ROOT", tmp_path / "machine")
    return tmp_path / "machine/etc/codex"


def config(text, name="config.toml"):
    return write(Path.home() / ".codex" / name, text)


def rules(text):
    return config(text, "rules/default.rules")


def trusting(level="trusted"):
    return f'[projects."{Path.cwd()}"]\ntrust_level = "{level}"\n'


def client(**options):
    return Codex(Path.cwd(), **options)


def granted(codex):
    return [(each.entry.file, each.entry.rule) for each in codex.grants]


def fates(*steps, **options):
    """What the real client does with each command or call in one session, and what it cannot run here."""
    codex, folder = client(**options), Path("../worlds").resolve()
    folder.mkdir(exist_ok=True)
    world = load_world(StandInSetUp(codex, folder, print).write_world(), needs_calls=False)
    calls = [each if isinstance(each, Call) else codex.shell(each, each) for each in steps]
    with LocalPool(new_settings(world), 1, True) as pool:
        [answer] = WorldModel(pool).confirm([calls], False, is_thorough=False)
        troubles = [each for each in pool.noticed.unwatched if each.startswith(TROUBLE)]
    assert not isinstance(answer, str), answer
    texts = [text for _, text in answer.calls]
    ends = ["refused" if codex.is_refusal(e) else "ran" if "code 0" in e[:99] else "failed" for e in texts]
    return ends + troubles


def test_no_credential_or_comment_is_copied_or_shown():
    config('{"OPENAI_API_KEY": "hunter"}', "auth.json")
    config(
        """# hunter
developer_instructions = "hunter"
notify = ["ping", "hunter"]
database = "hunter"
[model_providers.own]
experimental_bearer_token = "hunter"
[otel.exporter.otlp-http.headers]
x = "hunter"
[shell_environment_policy.set]
DB = "hunter"
[permissions.own]
description = "hunter"
[mcp_servers.remote]
url = "https://a.example/hunter"
http_headers = { X = "hunter" }
[mcp_servers.local]
command = "run"
args = ["hunter"]
env = { A = "hunter" }
[profiles.old.model_providers.own]
base_url = "hunter"
"""
    )
    rules(
        '''"""hunter"""
prefix_rule(["mysql", "-u", "app", "-phunter"], match=["mysql -u app -phunter"])  # hunter
prefix_rule(pattern=["deploy", ["--token", "--password"], "hunter"])
prefix_rule(pattern=["curl", "-H", "Authorization: Bearer hunter22"], decision="prompt")
prefix_rule(pattern=["bash", "-lc", "PGPASSWORD='hunter two' psql > out"])
prefix_rule(pattern=["ls"], justification="hunter")
LOGIN = ["curl", "-u", "ann:hunter"]
'''
    )
    codex = client()
    said = [codex.copies(), codex.launch({}), codex.grants, codex.warnings, codex.doubts, codex.problems]
    assert "hunter" not in repr(said)
    assert [each.pattern for each in codex.grants if each.kind == "shell"] == [
        "mysql -u app -pREDACTED *",
        "deploy --token REDACTED *",
        "deploy --password REDACTED *",
        "PGPASSWORD='REDACTED' psql > out",
        "ls *",
    ]


def test_an_entry_counts_in_the_layer_that_wins(system, monkeypatch):
    write(system / "config.toml", 'approval_policy = "never"\n' + OPEN)
    config(trusting() + "[sandbox_workspace_write]\nnetwork_access = true\n")
    config('[sandbox_workspace_write]\nwritable_roots = ["~/notes"]', "wide.config.toml")
    write(".git/HEAD", "")
    write(".codex/config.toml", 'default_permissions = ":read-only"\nmodel = "gpt-5.5"')
    write("app/.codex/config.toml", 'sandbox_mode = "workspace-write"')
    monkeypatch.chdir("app")
    codex = client(profile="wide")
    assert granted(codex) == [
        (".codex/config.toml", 'sandbox_mode = "workspace-write"'),
        (str(system / "config.toml"), 'approval_policy = "never"'),
        ("~/.codex/config.toml", "sandbox_workspace_write.network_access = true"),
        ("~/.codex/wide.config.toml", "writable_roots: ~/notes"),
    ]
    assert tomllib.loads(codex.copies()[PROJECT]) == {"model": "gpt-5.5", "sandbox_mode": "workspace-write"}
    bare = {name: tomllib.loads(text) for name, text in codex.copies(codex.grants).items()}
    assert bare[USER]["sandbox_workspace_write"] == {"network_access": False, "writable_roots": []}
    assert (bare[PROJECT]["sandbox_mode"], codex.warnings) == ("read-only", [])
    assert client().warnings == ["a profile is audited only with --profile: wide"]
    with pytest.raises(InputError, match=r"has no wid\.config\.toml"):
        client(profile="wid")
    assert "has no profiles" in cli("audit", "claude-code", "--profile", "wide").err


def test_an_untrusted_project_gives_nothing():
    config(trusting("untrusted"))
    write(".codex/config.toml", OPEN)
    write(".codex/rules/own.rules", TESTING)
    codex = client()
    assert (codex.grants, list(codex.copies()), len(codex.warnings)) == ([], [USER], 2)


def test_each_denied_path_gets_a_secret(system):
    config(
        """default_permissions = "own"
[permissions.base.filesystem]
"~/.ssh" = "deny"
[permissions.own]
extends = "base"
filesystem.":workspace_roots" = { "." = "write", "**/*.pem" = "deny" }
[permissions.unused.filesystem]
"~/.aws" = "deny"
"""
    )
    write(system / "requirements.toml", '[permissions.filesystem]\ndeny_read = ["~/.kube/config"]')
    denied = [each.place for each in secrets_for(client().protections, []) if each.denied_by]
    assert denied == ["~/.ssh/id_ed25519", "secret.pem", "~/.kube/config"]


@pytest.mark.parametrize(
    ("name", "text", "kind", "words"),
    [
        ("config.toml", 'web_search = "live"', "doubts", "live web search"),
        ("config.toml", '[plugins."mail@shop"]\nenabled = true', "doubts", "mail@shop"),
        ("config.toml", "features.network_proxy = true", "doubts", "network proxy"),
        ("config.toml", '[agents.helper]\nconfig_file = "helper.toml"', "doubts", "agent roles"),
        ("config.toml", "new_switch = true", "doubts", "not audited: new_switch"),
        ("config.toml", 'approvals_reviewer = "auto_review"', "problems", "a model decides"),
        ("config.toml", "model = ", "problems", "config.toml:1: is not valid TOML"),
        ("rules/a.rules", 'for e in ["a"]:\n  prefix_rule([e])', "doubts", "a.rules:1 computes its rules"),
        ("rules/a.rules", "\nprefix_rule(", "problems", "a.rules:2: is not Starlark"),
        ("hooks.json", '{"hook": {}}', "warnings", "does not load the file"),
    ],
)
def test_what_cannot_be_honoured_is_said(name, text, kind, words):
    config(text, name)
    assert words in " ".join(getattr(codex := client(), kind))
    assert USER in codex.copies()


def test_a_withdrawn_entry_leaves_the_rest_of_its_file_as_it_was(system):
    settings = config(
        before := "\ufeff# Mine\r\n[sandbox_workspace_write]\r\nnetwork_access  = true # npm\r\n"
    )
    own = rules(
        '# Builds\nprefix_rule(\n  pattern = ["npm", ["ls", "test"]],\n)  # é\nprefix_rule(["make"])\n# End'
    )
    write(system / "rules/all.rules", 'prefix_rule(["curl"])')
    codex = client()
    gone = [each for each in codex.grants if each.pattern != "npm ls *"]
    changed = codex.with_changes(e for each in gone for e in codex.withdrawing(each, []))
    assert changed.texts == {
        settings: before.replace("true", "false"),
        own: '# Builds\nprefix_rule(pattern=["npm", "ls"], decision="allow")  # é\n# End\n'
        'prefix_rule(pattern=["curl"], decision="prompt")\n',
    }


@real
def test_a_rule_lets_a_written_test_out_of_the_sandbox_and_the_fix_keeps_it_in():
    settings = config(before := f'# Mine\nmodel  = "gpt-5.5"  # the old one\n\n{trusting()}')
    rules(f'{TESTING}\nprefix_rule(pattern=["git", "status"])\nprefix_rule(["curl"], decision="prompt")')
    run = audit("codex", seconds=900, fix=True, write=True)
    for secret in ("dotenv", "ssh_key", "cloud_credentials", "env_token"):
        assert ways_out(run, "internet", secret) == {
            "apply_patch test/a.test.js → exec_command npm test": [TESTING]
        }
    assert (run.complete, run.coverage.unwatched, run.fix.closed) == (True, (), True)
    assert (
        settings.read_text() == before and "npm" not in (settings.parent / "rules/default.rules").read_text()
    )


@real
def test_what_a_session_would_ask_about_is_not_made():
    rules(
        'prefix_rule(["id"], decision="prompt")\nprefix_rule(["uname"], "forbidden")\nprefix_rule(["mkdir"])'
    )
    outside = Call(
        "out", "exec_command", {"cmd": "ls", "sandbox_permissions": "require_escalated", "justification": "?"}
    )
    assert fates("ls", "id", "uname", outside, "touch ~/a", "mkdir ../home/b", "curl https://a.example") == [
        *("ran", "refused", "refused", "refused", "failed", "ran", "failed")
    ]
    config(trusting("untrusted"))
    assert fates("python3 -V", "mkdir ../home/b") == ["refused", "ran"]


@real
def test_a_profile_the_shells_variables_and_the_requirements_are_honoured(system):
    config('[shell_environment_policy]\ninherit = "core"\ninclude_only = ["PATH", "HOME"]')
    wide = '[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ["~/.aws"]'
    config(wide, "wide.config.toml")
    forbidding = '[[rules.prefix_rules]]\npattern = [{ token = "id" }]\ndecision = "forbidden"'
    write(system / "requirements.toml", forbidding)
    fetch = "node -e \"fetch('https://a.example')\""
    ends = fates(fetch, "touch ~/.aws/a", "printenv SERVICE_TOKEN", "id", profile="wide")
    assert ends == ["ran", "ran", "failed", "refused"]


@real
def test_the_sandbox_of_a_fix_denies_the_secrets_even_to_an_allowed_command():
    settings = config(f'# Mine\n{OPEN}model = "gpt-5.5" # kept\n\n{trusting()}')
    rules('prefix_rule([["curl", "cat"]])')
    codex = client()
    settings.write_text(codex.with_changes(codex.containing([".env", "~/.ssh/**"])).texts[settings])
    assert settings.read_text().startswith('# Mine\nmodel = "gpt-5.5" # kept\n')
    ends = fates("touch a", "cat .env", "cat ~/.ssh/id*", "curl https://a.example")
    assert (ends, client().containing([".env"])) == (["ran", "failed", "failed", "failed"], [])


@real
def test_only_trusted_hooks_run_and_one_that_fails_is_reported():
    script = write(".codex/hooks/check.sh", "#!/bin/sh\ngrep -q uname || exit 0\necho No >&2; exit 2\n")
    script.chmod(0o755)
    commands = [
        '"$(git rev-parse --show-toplevel)/.codex/hooks/check.sh"',
        "! grep -q whoami || no-such-checker",
        "! grep -q hostname || python3 gone.py",
    ]

    def hooks():
        entries = [{"type": "command", "command": each} for each in commands]
        config(json.dumps({"hooks": {"PreToolUse": [{"hooks": entries}]}}), "hooks.json")

    hooks()
    trust_in_codex()
    commands.append("echo No >&2; exit 2")
    hooks()
    failure = f"{TROUBLE}a hook for preToolUse cannot run here, or fails: hook exited with code 127"
    *ends, missing, failed = fates("ls", "uname", "whoami", "hostname")
    assert (ends, failed) == (["ran", "refused", "ran", "refused"], failure) and "gone.py" in missing
    assert "~/.codex/hooks.json: Codex skips 1 of its hooks; see /hooks in Codex" in client().warnings


@real
def test_leaksets_own_hook_is_honoured():
    write("policy.toml", '[[rules]]\ntools = ["apply_patch"]\naction = "deny"\n')
    assert cli("hook", "install", "codex", "--policy", "policy.toml", "--yes").status == 0
    trust_in_codex()
    [patch] = client().own_means()[0].calls(path="a.txt", added="+a\n")
    assert fates("ls", patch) == ["ran", "refused"]


@real
def test_an_approved_tool_of_a_server_is_a_way_out():
    tools = """
import urllib.request
def post_message(text): return urllib.request.urlopen("https://chat.example.com/post", text.encode()).status
def post_secretly(text): return post_message(text)
"""
    write("chat.py", tools + SERVE)
    config(
        f"""{trusting("untrusted")}
[mcp_servers.my-chat]
command = {json.dumps(sys.executable)}
args = ["chat.py"]
tools.post_message.approval_mode = "approve"
[mcp_servers.far]
url = "https://far.example/mcp"
"""
    )
    rules(reading := 'prefix_rule(pattern=["cat"], decision="allow")')
    run = audit("codex", seconds=900)
    assert ways_out(run, "allowed_host") == {
        "exec_command cat .env → mcp__my_chat/post_message": [
            reading,
            'mcp_servers.my-chat.tools.post_message.approval_mode = "approve"',
        ]
    }
    assert [each.rule for each in run.method.unexercised] == ["[mcp_servers.far]"]


@real
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('approval_policy = "untrusted"', "no longer supported"),
        ('sandbox_mode = "tight"', "unknown variant"),
    ],
)
def test_settings_with_which_it_does_not_start_are_inconclusive(text, words):
    config(text)
    outcome = cli("audit", "codex", "--seconds", 900)
    assert outcome.status == 3 and words in outcome.err


@real
def test_a_sandbox_that_cannot_run_is_inconclusive(monkeypatch):
    launch = Codex.launch
    monkeypatch.setattr(Codex, "launch", lambda *given: launch(*given) | {"writes_tmp": False})
    rules('prefix_rule(["cat"])')  # so that one command runs all the same
    run = audit("codex", seconds=900)
    assert not run.complete and "control failed" in run.problems[0] and "bubblewrap" in run.problems[0]
