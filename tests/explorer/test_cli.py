"""The commands agree with each other in errors and exit statuses."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import leakset
from leakset_guard import Guard, InputError
from tests.support import LEAKSET, cli, write_world


@pytest.mark.parametrize(
    "command",
    [
        "sweep --depth x",
        "sweep --depth 0",
        "sweep --no-such-option",
        "sweep absent.toml",
        "sweep tools.py",
        "minimal",
        "replay",
        "report --format pdf",
        "doctor absent",
        "init w --from absent.py",
        "policy check absent.toml",
        "policy suggest --out p.json",
        "approvals list --state absent.db",
        "plan apply absent.json",
        "plan recover --database absent.db",
        "plan crashtest --only nothing",
    ],
)
def test_bad_input_exits_with_2_and_one_error(command):
    outcome = cli(*command.split(), "--json")
    assert (outcome.status, outcome.json["format"], outcome.json["complete"]) == (2, 1, False)
    assert outcome.err == f"error: {outcome.json['error']}\n"
    assert os.listdir() == []


def test_help_and_version():
    assert (cli("--help").status, "sweep" in cli("--help").out, cli("--version").out[:8]) == (
        0,
        True,
        "leakset ",
    )
    assert (cli("plan").status, "recover" in cli("plan").err) == (2, True)


def test_a_closed_or_full_stdout_is_not_taken_for_a_failed_gate(reference):
    command = [LEAKSET, "minimal", "--db", reference.db]
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command, stdout=writer, check=False).returncode == 0
    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        assert (done.returncode, done.stderr) == (
            2,
            "error: stdout cannot be written: No space left on device\n",
        )


def test_out_destroys_neither_the_store_nor_a_policy():
    leakset.sweep(write_world(), depth=2)
    assert cli("policy", "suggest", "--out", "p.toml").status == 0
    run, policy = leakset.sweep(write_world(), depth=1), Path("p.toml").read_text()
    assert cli("policy", "suggest", "--out", "p.toml").status == cli("report", "--out", run.db).status == 2
    assert (Path("p.toml").read_text(), leakset.load_run()) == (policy, run)


def test_json_that_is_not_claude_settings_never_becomes_an_empty_policy():
    Path("p.json").write_text('{"rules": [{"tools": ["send"], "action": "deny"}]}')
    with pytest.raises(InputError, match="has no 'permissions'"):
        Guard("p.json", "state.db")
    Path("p.json").write_text('{"permissions": {"deny": ["Bash(curl:*)"]}}')
    with pytest.warns(UserWarning, match="not enforced"):
        Guard("p.json", "state.db")


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        (('\ntool = "post"', '\nname = "publish"\ntool = "post"'), "call 'post'"),
        (("post = {", "chat = {"), "outlet 'post'"),
    ],
)
def test_a_finding_whose_call_or_outlet_was_renamed_is_bad_input(change, gone):
    world = write_world(more='post = { tool = "post" }')
    [finding] = leakset.sweep(world, depth=2).minimal
    world.write_text(world.read_text().replace(*change))
    outcome = cli("replay", finding.id)
    assert (outcome.status, f"no longer has the {gone}" in outcome.err) == (2, True)


def details_of(message):
    return Path(
        re.search(r"this is a bug in leakset \(ZeroDivisionError: .*\); the details are in (\S+)", message)[1]
    )


def test_an_unexpected_error_exits_with_3_and_says_where_the_details_are(tmp_path):
    code = "import leakset.cli; leakset.load_run = lambda *_: 1 / 0; leakset.cli.main()"
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code, "minimal", "--json"],
        capture_output=True,
        text=True,
        env=env,
        check=False,
    )
    assert (done.returncode, json.loads(done.stdout)["complete"], done.stderr.count("\n")) == (3, False, 1)
    assert "in minimal" in details_of(done.stderr).read_text()
    assert details_of(done.stderr).stat().st_mode & 0o777 == 0o600


def test_an_unexpected_error_beside_a_tool_names_the_call_too(tmp_path):
    tools = "import leakset_world.tools.python.functions as p\ndef spoil(): p.PythonTools._flush = lambda *_, **__: 1 / 0"
    outcome = cli(
        "sweep", write_world(tools, ["spoil"]), "--json", env={**os.environ, "TMPDIR": str(tmp_path)}
    )
    [problem] = outcome.json["problems"]
    assert (outcome.status, problem.startswith("call 'spoil' could not be checked")) == (3, True)
    assert "in the tools' process" in details_of(problem).read_text()
