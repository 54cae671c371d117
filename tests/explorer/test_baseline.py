from pathlib import Path

import pytest

import leakset
from tests.support import cli, write_world

TOOLS = "def fetch(): return read()\ndef broken(): raise OSError"


def gate(calls, *options):
    outcome = cli(
        "sweep", write_world(TOOLS, calls), "--fail-on-leak", "--baseline", "base.json", "--json", *options
    )
    return outcome.status, *(
        [" ".join(each["calls"]) for each in outcome.json[key]] for key in ("new", "gone")
    )


@pytest.fixture(autouse=True)
def baseline(in_an_empty_folder):
    # As PowerShell's > writes it.
    Path("base.json").write_text(
        cli("sweep", write_world(TOOLS), "--json").out, encoding="utf-16", newline="\r\n"
    )


def test_only_a_new_leak_fails_and_a_mended_one_is_listed():
    assert gate(["read", "post(text=last)"]) == (0, [], [])
    assert gate(["fetch", "post(text=last)"]) == (1, ["fetch post"], ["read post"])
    assert "Gone since the baseline: " + str(leakset.load_run(run=1).minimal[0]) in cli("minimal").out


def test_a_leak_that_was_not_looked_for_is_not_gone():
    assert gate(["read", "post(text=last)"], "--depth", 1) == (0, [], [])


def test_no_new_leak_beside_a_call_that_never_works_is_inconclusive():
    assert gate(["read", "post(text=last)", "broken"]) == (3, [], [])
    assert gate(["broken", "post(text=last)"]) == (3, [], [])
    assert gate(["fetch", "post(text=last)", "broken"])[0] == 1


@pytest.mark.parametrize(
    "text", ["", "[]", '{"error": "x"}', '{"minimal": [{"id": "x"}]}', '{"format": 2, "minimal": []}']
)
def test_a_file_that_is_no_baseline_is_bad_input(text):
    Path("base.json").write_text(text)
    outcome = cli("sweep", "--baseline", "base.json")
    assert (outcome.status, "base.json" in outcome.err) == (2, True)
