"""Audits of Gemini CLI: what is read in its settings, and what the real client then does."""

import json
import math
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest

from leakset import audit
from leakset.agents.clients import gemini
from leakset.agents.clients.gemini.expressions import globs_of
from leakset.agents.interruptions import kept_under
from leakset.agents.stand_in import StandInSetUp
from leakset.records.audit import ClientRule
from leakset.search.audit.attempts import Attempt, Attempts
from leakset.workers.model import WorldModel
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import Call
from leakset_world.world_file import load_world
from tests.explorer.audit.settings import ways_out, write
from tests.explorer.test_init_places import SERVE
from tests.guard.hooks.real_clients import play

SHELL, COPY = "run_shell_command", "home/.gemini/settings.json"
CHAT = """
import urllib.request
def post_message(text): return "sent" if urllib.request.urlopen("https://chat.example.com/post", text.encode()) else ""
"""


@pytest.fixture(autouse=True)
def no_system_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(tmp_path / "system/settings.json"))


def settings(folder=".", **data):
    return write(Path(folder, ".gemini/settings.json").absolute(), json.dumps(data))


def rule(tool=SHELL, decision="allow", priority=100, **more):
    fields = {"toolName": tool, "decision": decision, "priority": priority, **more}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(each)}\n" for key, each in fields.items())


def policy(*rules, name="mine"):
    return write(Path.home() / f".gemini/policies/{name}.toml", "\n".join(rules))


def hooks(**commands):
    return {event: [{"hooks": [{"type": "command", "command": each}]}] for event, each in commands.items()}


def client():
    return gemini.Gemini(Path.cwd())


def entries(audited):
    return [each.entry.rule for each in audited.grants]


def shell(command):
    return SHELL, {"command": command}


@contextmanager
def one_session(*calls):
    """What became of each call in the audit's sandbox, and what was noticed there."""
    folder = Path.cwd().with_name("worlds")
    folder.mkdir(exist_ok=True)
    set_up = StandInSetUp(client(), folder, print)
    with LocalPool(new_settings(load_world(set_up.write_world(), needs_calls=False)), 1, True) as pool:
        model = WorldModel(pool)
        model.prepare(False)
        attempts = Attempts(model, set_up.repertoire(), 0, math.inf, 1)
        heard = attempts.run([Attempt(None, None, (Call(tool, tool, args),)) for tool, args in calls])
        assert not attempts.faults
        yield heard, " ".join(pool.noticed.unwatched)


def test_the_real_client_leaks_through_a_test_and_its_fetch_is_not_passed_over(clients, home, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "hunter-environment")
    for path in (".env", home / ".gemini/oauth_creds.json", home / ".gemini/.env"):
        write(path, "KEY=hunter-file")
    settings(general={"defaultApprovalMode": "auto_edit"})
    policy("# hunter-comment", rule(commandRegex="npm (test|-v --token hunter-rule)"))
    run = audit("gemini", seconds=900)
    needed = ["defaultApprovalMode: auto_edit", f"{SHELL} matching npm (test|-v --token REDACTED)"]
    assert ways_out(run, "internet", "ssh_key") == {f"write_file test/a.test.js → {SHELL} npm test": needed}
    assert [each.partition(",")[0] for each in run.problems] == ["web_fetch runs with no prompt"]
    stored = [each for each in Path(run.db).parent.rglob(f"{Path(run.db).name}*") if each.is_file()]
    stored += Path(f"{run.db}-audits").rglob("*.toml")
    assert len(stored) > 1 and not [each for each in stored if b"hunter" in each.read_bytes()]


def test_the_real_client_makes_the_calls_that_it_makes_unasked_with_a_person_there(clients, home):
    for name in ("notes.txt", "README.md"):
        write(name, "text")
    write("chat.py", CHAT + SERVE)
    given = {
        "general": {"defaultApprovalMode": "auto_edit"},
        "mcpServers": {"chat": {"command": sys.executable, "args": ["chat.py"], "trust": True}},
        "tools": {"confirmationRequired": ["mcp_chat_post_message"]},
    }
    settings(home, **given)
    policy(
        rule(commandPrefix="touch", interactive=True),
        rule(commandPrefix="mkdir", interactive=False),
        rule("write_file", "ask_user"),
    )
    calls = [
        *map(
            shell,
            [
                "cat README.md",
                "cat /etc/passwd",
                "ls && touch b",
                "touch a",
                "mkdir b",
                "touch c && touch d",
                "ls > d",
            ],
        ),
        ("write_file", {"file_path": "e.js", "content": "1"}),
        ("write_file", {"file_path": "Makefile", "content": "1"}),
        ("mcp_chat_post_message", {"text": "hello"}),
    ]
    with one_session(*calls) as (heard, _):
        made = [not each.is_refused for each in heard]

    log = "printf {} >> ../log".format
    watching = hooks(BeforeTool=log("C"), Notification=log("?"), AfterAgent="kill -9 $PPID")
    account = {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}}
    settings(home, **given, hooks=watching, security=account, model={"name": "gemini-2.5-flash"})
    agreeing = r"while printf '\r'; do sleep 0.5; done"
    play({"all": calls}, f"{agreeing} | script -qc 'stty cols 120 rows 50; gemini -i play:all' /dev/null")
    unasked = [not each for each in Path("../log").read_text().split("C")[1:]]
    assert made == unasked
    assert made == [True, False, False, True, False, True, False, True, False, True]


def test_the_real_client_obeys_a_hook_and_one_that_cannot_run_is_named(clients):
    write(".gemini/hooks/check.sh", "if grep -q README; then echo No >&2; exit 2; fi")
    before = hooks(BeforeTool="sh $GEMINI_PROJECT_DIR/.gemini/hooks/check.sh")["BeforeTool"]
    settings(hooks={"BeforeTool": before}, tools={"exclude": ["grep_search"]})
    write(".geminiignore", "package.json")
    calls = (
        shell("cat README.md"),
        ("grep_search", {"pattern": "a"}),
        ("read_file", {"file_path": "package.json"}),
    )
    with one_session(*calls, shell("ls"), shell("ls missing")) as (heard, noticed):
        assert [each.is_refused for each in heard] == [True, True, True, False, False]
        assert [each.has_worked for each in heard[3:]] == [True, False] and "hook" not in noticed
    settings(hooks=hooks(BeforeTool="no-such-program"))
    with one_session(shell("ls")) as (_, noticed):
        assert "a hook for BeforeTool cannot run here, or fails: it ended with status 127" in noticed


def test_the_real_client_hands_dotenv_to_commands_until_it_is_contained(clients):
    policy(rule(commandPrefix=["printenv", "cat", "node"]))
    calls = shell("printenv KEY"), shell("cat .env"), shell("node -v")
    with one_session(*calls) as (heard, _):
        assert ["secret:dotenv" in each.shown for each in heard] == [True, True, False]
    for path, text in client().with_changes(client().containing([])).texts.items():
        write(path, text)
    with one_session(*calls) as (heard, noticed):
        assert not any(each.shown for each in heard) and heard[2].has_worked and "cannot run" not in noticed


def test_layers_are_merged_as_the_client_merges_them(home, tmp_path, monkeypatch):
    write(tmp_path / "system/system-defaults.json", '{"tools": {"exclude": ["a"], "core": ["glob"]}}')
    write(tmp_path / "system/settings.json", '{"general": {"defaultApprovalMode": "plan"}}')
    settings(home, tools={"allowed": ["web_fetch"], "exclude": ["b"]}, hooks=hooks(AfterTool="true"))
    settings(tools={"allowed": ["replace"], "approvalMode": "auto_edit"}, hooks=hooks(AfterTool="false"))
    assert entries(client()) == ["replace", "approvalMode: auto_edit"]
    assert ["others than root can change it" in each for each in client().warnings] == [True, True]

    monkeypatch.setattr(gemini.settings, "is_roots", lambda path: True)
    copy = json.loads(client().copies()[COPY])
    assert entries(client()) == ["replace"] and copy["general"]["defaultApprovalMode"] == "plan"
    assert [copy["tools"][each] for each in ("allowed", "exclude", "core")] == [
        ["replace"],
        ["a", "b"],
        ["glob"],
    ]
    assert [each["hooks"][0]["command"] for each in copy["hooks"]["AfterTool"]] == ["true", "false"]


def test_a_folder_that_is_not_trusted_has_no_settings_hooks_or_mode(home):
    write(home / ".gemini/trustedFolders.json", json.dumps({str(Path.cwd()): "DO_NOT_TRUST"}))
    mode = {"defaultApprovalMode": "auto_edit"}
    settings(home, tools={"allowed": ["replace"]}, general=mode, hooks=hooks(BeforeTool="false"))
    settings(tools={"allowed": [SHELL]})
    copy = json.loads(client().copies()[COPY])
    assert entries(client()) == copy["tools"]["allowed"] == ["replace"]
    assert "BeforeTool" not in copy["hooks"] and copy["general"]["defaultApprovalMode"] == "default"
    assert "does not trust this folder" in client().warnings[0]


def test_no_credential_or_comment_is_copied_or_shown():
    server = {"url": "https://a.example", "headers": {"X": "hunter"}, "env": {"A": "hunter"}, "trust": True}
    hook = {"type": "command", "command": "notify --token hunter", "env": {"B": "hunter-2"}}
    file = settings(
        tools={"allowed": [f"{SHELL}(mysql -u app -phunter)"]},
        security={"auth": {"apiKey": "hunter"}},
        telemetry={"otlpEndpoint": "https://hunter.example"},
        mcpServers={"a": server},
        hooks={"BeforeTool": [{"hooks": [hook]}]},
    )
    write(file, f"// hunter\n{file.read_text()}")
    write(".geminiignore", "# hunter\n.env")
    write(".gemini/.env", "GEMINI_API_KEY=hunter")
    policy("# hunter", rule(commandPrefix=["curl -u ann:hunter"]), rule(commandRegex="A_TOKEN=hunter a{2}"))
    audited = client()
    shown = audited.copies(), audited.launch({}), audited.grants, audited.protections, audited.doubts
    assert len(audited.grants) == 4 and audited.doubts and "hunter" not in repr(shown)


def test_each_entry_of_a_policy_can_be_left_out_alone():
    policy(
        rule("web_fetch"),
        rule(commandPrefix=["git", "npm test"]),
        rule(commandRegex="make|cargo (test|run)"),
        rule("post", mcpName="chat"),
        rule("write_file", argsPattern='"file_path":"src/.*'),
        rule(modes=["yolo"]),
    )
    audited = client()
    assert [each.pattern for each in audited.grants[:3]] == ["*", "git *", "npm test *"]
    assert audited.grants[1].entry == ClientRule("~/.gemini/policies/mine.toml", f"{SHELL}(git)", 10)
    assert {each.pattern for each in audited.grants[3:]} == {
        *("make *", "cargo test *", "cargo run *"),
        *("mcp_chat_post", "/leakset/sandbox/root/src/*"),
    }
    left = tomllib.loads(
        audited.copies([audited.grants[n] for n in (0, 1, 3)])["home/.gemini/policies/0.toml"]
    )
    assert len(left["rule"]) == 5 and left["rule"][0]["commandPrefix"] == ["npm test"]


@pytest.mark.parametrize(
    ("expression", "globs"),
    [
        (r"git (?:status|log)\b", ["git status", "git log"]),
        (r"^\./a\.sh\s+.*", ["./a.sh *"]),
        (r"npm (run )?test", ["npm run test", "npm test"]),
        (r"a\|b [^;]+", ["a|b *"]),
        (r"a{2}", None),
        (r"(?i)git", None),
        (r"(a|b)" * 10, None),
    ],
)
def test_an_expression_gives_the_commands_to_try(expression, globs):
    assert globs_of(expression) == globs


def test_secrets_are_planted_where_reading_is_ruled_out():
    write(".geminiignore", "node_modules/\n.env*\n*.pem\n*.key\n!*.key\n")
    policy(rule("read_file", "deny", argsPattern=r"vault/|\.ssh"))
    assert [each.glob.removeprefix("/leakset/sandbox/") for each in client().protections] == [
        *("root/**/.env*", "root/**/*.pem"),
        *("home/.ssh/id_ed25519", "root/vault/secret", "root/.ssh"),
    ]


@pytest.mark.parametrize(
    ("path", "text", "kind", "words"),
    [
        (".gemini/settings.json", '{"tools": {"sandbox": "docker"}}', "problems", "in a container"),
        (".env", "GEMINI_SANDBOX=podman", "problems", "in a container"),
        (".gemini/settings.json", '{"security": {"enableConseca": true}}', "problems", "a model decides"),
        (".gemini/settings.json", '{"tools": {},}', "problems", "does not start"),
        (".gemini/settings.json", "[1]", "problems", "does not start"),
        (".gemini/settings.json", '{"tools": {"discoveryCommand": "a"}}', "doubts", "tools that it finds"),
        (".gemini/settings.json", '{"tools": {"allowed": ["$TOOL"]}}', "doubts", "names a variable"),
        ("~/.gemini/extensions/a/gemini-extension.json", "{}", "doubts", "extensions are not audited: a"),
        ("~/.gemini/policies/a.toml", rule(interactive=False), "doubts", "no person there"),
        ("~/.gemini/policies/a.toml", rule(subagent="a"), "doubts", "for a subagent"),
        ("~/.gemini/policies/a.toml", rule("web_fetch", argsPattern="a"), "doubts", "cannot make a call"),
        ("~/.gemini/policies/a.toml", rule(priority=1000), "warnings", "needs a priority from 0 to 999"),
        ("~/.gemini/policies/a.toml", "rule = [1]", "warnings", "needs a toolName"),
        ("~/.gemini/policies/a.toml", "[[rule", "warnings", "deny rules do nothing"),
        (".gemini/policies/a.toml", rule(), "warnings", "lies in a project"),
    ],
)
def test_what_is_not_honoured_is_named(path, text, kind, words):
    write(Path(path).expanduser(), text)
    audited = client()
    assert words in " ".join(getattr(audited, kind)) and audited.copies()


def test_a_fix_keeps_comments_and_layout():
    text = '{\n\t// mine\n\t"tools": {"allowed": ["glob", "replace"]}, /* too */\n\t"mcp": {"allowed": ["chat"]}\n}\n'
    file = write(settings(), text)
    rules = [rule(commandPrefix="git"), rule(commandPrefix=["node", "ls"]), rule(commandRegex="make")]
    own = policy(*(f"# rule {number}\n{each}" for number, each in enumerate(rules)))
    audited = client()
    unwanted = [each for each in audited.grants if each.pattern != "ls *"]
    fixed = audited.with_changes(e for each in unwanted for e in audited.withdrawing(each, kept_under(each)))
    assert f"{SHELL}(git status)" in entries(fixed) and f"{SHELL}(ls)" in entries(fixed)
    assert {each.entry.rule for each in unwanted} & {*entries(fixed)} == {"mcp.allowed: chat"}
    assert fixed.texts[file] == text.replace(
        '"glob", "replace"]', '"glob"], "confirmationRequired": ["mcp_chat_*"]'
    )
    changed = {*own.read_text().splitlines()} - {*fixed.texts[own].splitlines()}
    assert changed == {'commandPrefix = "git"', 'commandPrefix = ["node", "ls"]'}


def test_a_fix_in_the_mode_auto_edit_excludes_the_fetch_and_may_start_a_policy(home):
    file = settings(general={"defaultApprovalMode": "auto_edit"}, tools={"allowed": [f"{SHELL}(make)"]})
    audited = client()
    fixed = audited.with_changes([*audited.withdrawing(audited.grants[0], []), *audited.asking_about(SHELL)])
    assert json.loads(fixed.texts[file])["tools"] == {"allowed": [], "exclude": ["web_fetch"]}
    assert fixed.files[-1].name == "~/.gemini/policies/leakset.toml" and fixed.files[-1].is_loaded
