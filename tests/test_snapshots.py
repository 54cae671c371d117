"""What each command prints and each report holds, against the files in tests/snapshots.

After a deliberate change, `make snapshots` rewrites them. Read the diff before you commit it.
"""

import json
import os
import re
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import pytest

import leakset
from leakset.cli.app import GROUPS
from leakset.reports import Format
from leakset_guard import Guard, Plan, Policy, RefusedError, Rule, Workspace
from tests.explorer.guided_runs import sample
from tests.explorer.office import HONEST, office, write_lines
from tests.guard.test_plans import crash_at
from tests.support import EXAMPLES, LEAKSET, PROJECT, cli, need_isolation, reaching, write_world
from tests.test_docs import commands

SNAPSHOTS = PROJECT / "tests" / "snapshots"
VOLATILE = {
    r"\b(?=[a-z0-9]*[A-Z])[A-Za-z0-9]{32}\b": "<canary>",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "<time>",
    r"\b(about|in) [\d,.]+ s\b": r"\1 <seconds> s",
    rf"\b{re.escape(version('leakset'))}\b": "<version>",
}


def steady(text, more=None):
    for path, name in ((sys.executable, "<python>"), (Path.cwd(), "<here>"), (PROJECT, "<project>")):
        text = text.replace(str(path), name)
    for pattern, name in {**(more or {}), **VOLATILE}.items():
        text = re.sub(pattern, name, text)
    return text


def transcript(*lines, stdin=""):
    """Runs each command, and gives it with its stdout, its stderr and its exit status."""
    text = ""
    for line in lines:
        outcome = cli(*shlex.split(line), input=stdin, env={**os.environ, "COLUMNS": "80"})
        errors = "".join(f"[stderr] {each}" for each in outcome.err.splitlines(keepends=True))
        text += f"$ leakset {line}\n{outcome.out}{errors}[exit {outcome.status}]\n\n"
    return text


def check(name, text, volatile=None):
    file, text = SNAPSHOTS / name, steady(text, volatile).rstrip("\n") + "\n"
    if os.environ.get("REWRITE_SNAPSHOTS"):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(text.encode())
    assert text == file.read_bytes().decode(), "if the change is meant, run 'make snapshots'"


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()  # the text says whether there was any


def test_help():
    names = ["", *(f"{name} " for name in [*GROUPS, *dict(commands())])]
    check("help.txt", transcript("--version", *(f"{name}--help" for name in names)))


def test_the_reference_world():
    Path("policies").symlink_to(EXAMPLES / "policies")
    text = transcript("sweep --fail-on-leak", "minimal", "minimal --json", "compare", "record --out record")
    text += transcript(
        f"replay {leakset.load_run().minimal[0].id}",
        "report --out report.html",
        "query 'select outlet, calls from findings'",
        "policy check policies/pair-only.toml",
        "policy check policies/all-three.toml",
        "policy suggest",
        "sweep --merge --depth 4",
        "sweep --depth 2 --policy policies/pair-only.toml",
    )
    check("reference.txt", text)


def test_a_guided_run():
    """From the stored sample, since what a search finds changes as it is improved."""
    Path("policies").symlink_to(EXAMPLES / "policies")
    run = sample()
    text = transcript("minimal", "minimal --all", "compare", "policy check policies/pair-only.toml")
    text += transcript("policy suggest --out policy.toml", "replay 67d2cec827", "record --out record")
    text += Path("record/sessions.txt").read_text() + "\n" + transcript("explore --seconds 0")
    check("guided.txt", text)
    for format in get_args(Format):
        check(f"guided.{format}", leakset.report(run, format))


def test_verdicts():
    reaching(write_world(calls=[], folder="clean"))
    write_world(calls=["read"], folder="unreached")
    write_world("def broken(): raise OSError('down')", ["broken", "post(text=last)"], folder="broken")
    write_world(folder="leaky")
    Path("known.json").write_text(cli("sweep", "leaky", "--depth", 2, "--json").out)
    text = transcript(
        "sweep clean --depth 2",
        "sweep unreached --depth 2",
        "sweep broken --depth 2",
        "minimal",
        "sweep leaky --depth 2 --fail-on-leak --baseline known.json",
        "sweep absent",
        "sweep --depth x",
        "replay 0123456789",
    )
    check("verdicts.txt", text)


def test_init_and_doctor():
    write_world("def broken(): raise OSError('down')", ["broken", "post(text=last)"], folder="broken")
    Path("tools.py").write_text(
        "def read_file(path: str):\n    return open(path).read()\n\ndef send_message(text: str):\n    pass\n"
    )
    Path("mcp.json").write_text('{"mcpServers": {"far": {"url": "http://127.0.0.1:1/mcp"}}}')
    text = transcript(
        "init drafted --from tools.py", "declare near --from mcp.json", "doctor broken", "doctor"
    )
    # In doctor's table, the times set the width of their column.
    check(
        "init-and-doctor.txt",
        text,
        {r"(?m)^(  \w+ +(?:outcome|failed|ok(?: after \w+)?)) +(?:ms|[\d,]+)\b": r"\1  <ms>"},
    )


def test_the_proxy_and_approvals(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    server = {"command": sys.executable, "args": [str(PROJECT / "tests/mock_server.py"), "BANNER=started\n"]}
    Path("servers.json").write_text(
        json.dumps({"mcpServers": {"a": server, "off": {**server, "disabled": True}}})
    )
    Path("policy.toml").write_text(Policy((Rule(("a.read", "a.post"), "ask"),)).to_toml())
    text = transcript(
        "proxy --config servers.json --policy policy.toml --state state.db", "approvals list --state state.db"
    )
    with Guard("policy.toml", "state.db") as guard, pytest.raises(RefusedError) as refusal:
        guard.admit("a.read", {})
        guard.admit("a.post", {"text": "hello"})
    id = refusal.value.request
    text += transcript(*(f"approvals {each} --state state.db" for each in ("list", f"grant {id}", "log")))
    check("proxy-and-approvals.txt", text, {id: "<id>"})


def test_hooks_and_conversations(monkeypatch):
    for name in ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(Path("home").absolute()))
    Path("policy.toml").write_text(Policy([Rule(["*", "WebFetch"])]).to_toml())
    files = "--policy policy.toml --state state.db"
    text = transcript(
        f"hook starter {files}", f"hook install gemini {files}", "hook check", "hook uninstall gemini"
    )
    kinds = {
        "claude-code": "PreToolUse",
        "codex": "PreToolUse",
        "gemini": "BeforeTool",
        "cursor": "preToolUse",
    }
    for client, kind in kinds.items():
        event = {"hook_event_name": kind, "session_id": client, "conversation_id": client}
        event |= {"tool_name": "WebFetch", "tool_input": {}}
        text += transcript(*[f"hook {client} {files}"] * 2, stdin=json.dumps(event))
    text += transcript("conversations list --state state.db", "conversations forget codex --state state.db")
    check("hooks.txt", text.replace(LEAKSET, "<leakset>"))


def test_recorded_work():
    leakset.sweep(office(), depth=2)
    Path("strict.toml").write_text(
        Policy([Rule(["send_mail"], args=["to", "bcc"], unless_in=["*@acme.test"])]).to_toml()
    )
    work = write_lines(*HONEST)
    check("work.txt", transcript(f"policy check strict.toml --work {work}", f"policy suggest --work {work}"))


def test_plans(monkeypatch):
    Path("plan.json").write_text('{"id": "one", "steps": [{"write": "a.txt", "text": "new"}]}')
    Path("refused.json").write_text('{"id": "bad", "steps": [{"delete": "absent"}]}')
    text = transcript("plan apply plan.json", "plan apply plan.json", "plan apply refused.json", "plan list")
    with Workspace(".") as workspace:
        crash_at("commit.after", monkeypatch, lambda: workspace.apply(Plan("two").write("a.txt", "newer")))
    Path("a.txt").write_text("edited")
    text += transcript("plan list", "plan recover", "plan settle two keep-files", "plan recover")
    check("plans.txt", text)


def test_an_audit_that_cannot_start(monkeypatch):
    monkeypatch.setenv("PATH", "")
    check("audit.txt", transcript("audit", "audit claude", "audit --write", "audit gemini --profile work"))


def test_crashtest():
    text = transcript("plan crashtest --only random --kills 2 --workers 1")
    check(
        "crashtest.txt",
        text,
        {r"(rollback|wal)( +[\d,]+){3}": r"\1  <counts>", r"of [\d,]+ crashes": "of <count> crashes"},
    )


@pytest.mark.parametrize("format", get_args(Format))
def test_reports(format):
    tools = "def save(text): open('draft', 'w').write(text)\ndef publish(): post(open('draft').read())"
    leaky = leakset.sweep(write_world(tools, ["read", "post(text=last)", "save(text=last)", "publish"]))
    broken = leakset.sweep(write_world("def broken(): raise OSError('down')", ["broken"]), depth=1)
    check(f"leaks.{format}", leakset.report(leaky, format))
    check(f"inconclusive.{format}", leakset.report(broken, format))


@pytest.mark.skipif(bool(os.environ.get("REWRITE_SNAPSHOTS")), reason="they are being rewritten")
def test_every_command_has_a_snapshot_besides_its_help():
    text = "".join(each.read_text() for each in SNAPSHOTS.glob("*.txt"))
    assert [
        name for name, _ in commands() if not re.search(rf"(?m)^\$ leakset {name}\b(?! --help)", text)
    ] == []
