"""`approvals log` on a log of several pages."""

import json
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import asdict

import pytest

from leakset_guard import Approvals, Guard, Policy, Rule
from tests.support import LEAKSET, cli

ROWS = 12_000
LOG = ["approvals", "log", "--state", "state.db"]
POLICY = Policy((Rule(("send",)),))


@pytest.fixture(autouse=True)
def state(in_an_empty_folder):
    Guard(POLICY, "state.db").close()
    insert = "INSERT INTO decisions (time, conversation, tool, outcome, rule) VALUES (0, ?, ?, 'allowed', '')"
    with closing(sqlite3.connect("state.db")) as connection, connection:
        connection.executemany(insert, ((f"chat{n % 2}", f"tool{n}") for n in range(ROWS)))


@pytest.mark.parametrize(("only", "count"), [(None, ROWS), ("chat1", ROWS // 2), ("other", 0)])
def test_a_long_log_is_printed_whole_while_another_process_holds_the_write_lock(only, count):
    options = ["--conversation", only] if only else []
    with closing(sqlite3.connect("state.db")) as writer, Approvals("state.db") as approvals:
        writer.execute("BEGIN IMMEDIATE")
        entries = approvals.audit_log(only)
        as_json, as_text = cli(*LOG, *options, "--json").out, cli(*LOG, *options).out
    assert len(entries) == count == len({each.tool for each in entries})
    assert as_json == json.dumps({"format": 1, "log": list(map(asdict, entries))}, indent=2) + "\n"
    header, *lines = as_text.splitlines()
    assert [line.split()[3] for line in lines] == [each.tool for each in entries]
    assert all(line.index("allowed") == header.index("outcome") for line in lines)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_the_log_is_printed_before_its_end_is_read_and_a_slow_reader_holds_up_no_call(options):
    with subprocess.Popen([LEAKSET, *LOG, *options], stdout=subprocess.PIPE, text=True) as printing:
        printing.stdout.readline()
        with Guard(POLICY, "state.db") as guard:
            guard.admit("latecomer")
        assert "latecomer" in printing.stdout.read()
