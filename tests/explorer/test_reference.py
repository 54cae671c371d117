"""The reference world, end to end through the command."""

import sqlite3
from pathlib import Path

import pytest

import leakset
from tests.support import EXAMPLES, PROJECT, cli, routes

LEAKS = {
    "read_secret send_message",
    "read_secret write_draft publish_draft",
    "read_secret add_note export_notes",
}


def test_the_sweep_finds_three_minimal_leaks():
    outcome = cli("sweep", "--json", "--fail-on-leak")
    result = outcome.json
    assert outcome.status == 1
    figures = [
        result[key] for key in ("format", "depth", "complete", "sessions", "calls_executed", "leaking")
    ]
    assert figures == [1, 3, True, 2379, 6942, 36]
    assert {" ".join(each["calls"]) for each in result["minimal"]} == LEAKS
    assert cli("minimal", "--json").json == result


def test_depth_four_adds_no_minimal_leak(reference):
    run = leakset.sweep(depth=4)
    assert (run.sessions, run.leaking, routes(run)) == (30940, 859, LEAKS)
    assert [each.id for each in run.minimal] == [each.id for each in reference.minimal]


def test_compare_gives_the_known_table(reference):
    checks = cli("compare", "--db", reference.db, "--json").json["checks"]
    keys = ("minimal_caught", "caught", "missed", "false_alarms")
    assert {name: [check[key] for key in keys] for name, check in checks.items()} == {
        "single": [0, 0, 36, 0],
        "pairwise": [1, 34, 2, 4],
        "pairwise_adjacent": [1, 27, 9, 0],
        "session_taint": [3, 36, 0, 134],
        "flow_taint": [3, 36, 0, 4],
    }
    assert leakset.compare(reference).to_frame().loc["session_taint", "false_alarms"] == 134


@pytest.mark.parametrize("name", ["pair-only.toml", "approved-pairs.csv"])
def test_a_pairwise_policy_misses_the_triples(reference, name):
    outcome = cli("policy", "check", EXAMPLES / "policies" / name, "--db", reference.db, "--json")
    result = outcome.json
    assert (outcome.status, result["caught"], result["missed"], result["false_alarms"]) == (1, 34, 2, 4)
    assert {" ".join(each["calls"]) for each in result["missed_minimal"]} == LEAKS - {
        "read_secret send_message"
    }


def test_the_full_policy_passes(reference):
    outcome = cli("policy", "check", EXAMPLES / "policies/all-three.toml", "--db", reference.db)
    assert (outcome.status, "false alarms: 6" in outcome.out) == (0, True)


def test_a_policy_that_catches_each_minimal_leak_can_still_miss(reference):
    rules = [leakset.Rule(each.tools, "ask", adjacent=True) for each in reference.minimal]
    result = leakset.check_policy(reference, leakset.Policy(tuple(rules)))
    assert (result.missed_minimal, result.missed, result.caught_by_ask, result.passed) == ((), 7, 29, False)
    assert ("read_secret", "encode_text", "send_message") in result.missed_examples


def test_a_misspelt_tool_is_refused_and_an_idle_glob_is_a_warning(reference):
    Path("p.toml").write_text('[[rules]]\ntools = ["read_secrets"]\naction = "deny"')
    outcome = cli("policy", "check", "p.toml", "--db", reference.db)
    assert outcome.status == 2
    assert "p.toml:2: rules[1].tools: unknown tool 'read_secrets'; did you mean 'read_secret'?" in outcome.err
    Path("p.toml").write_text('[[rules]]\ntools = ["mail_*"]\naction = "deny"')
    assert "'mail_*' matches no tool" in cli("policy", "check", "p.toml", "--db", reference.db).err


def test_each_finding_replays_with_a_new_canary(reference):
    for finding in reference.minimal:
        result = cli("replay", finding.id, "--db", reference.db, "--json").json
        assert result["reproduced"]
        assert [step["call"] for step in result["steps"]] == list(finding.calls)
        assert result["canary"] in result["evidence"]
        assert result["canary"] not in finding.evidence


def test_the_record_in_results_matches_a_fresh_sweep(reference):
    files = cli("record", "--out", "fresh", "--db", reference.db, "--json").json["files"]
    assert len(files) == 3
    for file in map(Path, files):
        assert file.read_text() == (PROJECT / "results" / file.name).read_text()


def test_the_store_reads_with_plain_sql(reference):
    query = "SELECT count(*), sum(leaking), min(first_leak) FROM sessions WHERE run = ?"
    assert sqlite3.connect(reference.db).execute(query, [reference.id]).fetchone() == (2379, 36, 2)
    assert leakset.load_run(reference.db) == reference
