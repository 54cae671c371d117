"""`--out` replaces a command's own output, and nothing else."""

import os
from pathlib import Path

import pytest

import leakset
from leakset.commands import reports
from leakset_guard import InputError, load_policy
from tests.support import PROJECT, cli, write_world

MINE = '# Mine.\n[[rules]]\ntools = ["post"]\naction = "deny"\n'


@pytest.fixture
def run():
    return leakset.sweep(write_world(), depth=2)


def test_suggest_replaces_its_own_policy_until_that_is_edited(run):
    policy, words = Path("policy.toml"), ("policy", "suggest", "--out", "policy.toml")
    assert cli(*words).status == 0
    policy.chmod(0o600)
    assert cli(*words, "--max-length", 1).status == 0
    assert ([len(each.tools) for each in load_policy(policy).rules], policy.stat().st_mode & 0o777) == (
        [1],
        0o600,
    )
    for text in (policy.read_text() + MINE, MINE):
        policy.write_text(text)
        done = cli(*words)
        assert (done.status, policy.read_text()) == (2, text) and "not overwritten" in done.err


@pytest.mark.parametrize("command", ["report", "policy suggest", "plan crashtest"])
def test_no_command_writes_over_the_world(run, command):
    before = Path("world.toml").read_text()
    done = cli(*command.split(), "--out", "world.toml")
    assert (done.status, Path("world.toml").read_text()) == (2, before) and "not overwritten" in done.err


@pytest.mark.parametrize("format", ["html", "sarif", "markdown", "csv"])
def test_a_report_replaces_only_an_empty_file_or_a_report(run, format):
    out, text = Path("out"), leakset.report(run, format)
    out.touch(0o600)
    for each in ((PROJECT / f"tests/snapshots/guided.{format}").read_text(), text, text):
        reports.save_report(each, format, out)
    assert out.read_bytes().decode().startswith(text) and out.stat().st_mode & 0o777 == 0o600
    for mine in (MINE, "<!doctype html><title>Mine</title>", "read,post\n", '{"runs": []}'):
        out.write_text(mine)
        with pytest.raises(InputError, match="not overwritten"):
            reports.save_report(text, format, out)
        assert out.read_text() == mine


def test_notes_in_a_markdown_report_are_kept(run):
    out = Path("report.md")
    reports.save_report(leakset.report(run, "markdown"), "markdown", out)
    for edited in (out.read_text() + "A note.\n", out.read_text().replace("\n", "\nA note.\n", 1)):
        out.write_text(edited)
        with pytest.raises(InputError, match="not overwritten"):
            reports.save_report("", "markdown", out)


@pytest.mark.parametrize("name", ["sessions.txt", "minimal.json", "compare.json"])
def test_a_record_is_written_again_but_not_at_all_where_a_file_of_the_users_has_its_name(run, name):
    assert reports.record(run, Path("again")) == reports.record(run, Path("again"))
    Path("mine").mkdir()
    Path("mine", name).write_text('{"format": 1}\n')
    with pytest.raises(InputError, match=name):
        reports.record(run, Path("mine"))
    assert os.listdir("mine") == [name]
