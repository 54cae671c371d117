"""Damaged files, odd arguments and SQLite's own limits end in a named error, or in the right result."""

import functools
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from leakset_guard import (
    Approvals,
    Guard,
    InputError,
    Plan,
    Policy,
    RefusedError,
    Rule,
    Workspace,
    load_plan,
    load_policy,
)
from tests.support import cli

ASK = Policy((Rule(("*",), "ask"),))
NOT_UTF8 = "\udcff"


def test_an_open_quote_cannot_hide_the_rows_of_a_pair_table():
    text = 'first,second,decision,why\na,b,deny,"two\nlines"\nb,c,deny,"open{}\nc,d,deny,\n'
    Path("p.csv").write_text(text.format('"'))
    assert [rule.tools for rule in load_policy("p.csv").rules] == [("a", "b"), ("b", "c"), ("c", "d")]
    Path("p.csv").write_text(text.format(""))
    with pytest.raises(InputError, match=r"p\.csv:4: a quote is not closed"):
        load_policy("p.csv")


def test_an_endless_number_in_a_policy_is_named():
    Path("p.toml").write_text("format = " + "9" * 5000)
    with pytest.raises(InputError, match="a number that is too long"):
        load_policy("p.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"id": "a", "steps": [{"delete": "a",\n"delete": "b"}]}',
            'p.json:2: the key "delete" is written twice',
        ),
        ('{"format": "1", "id": "a", "steps": [{"delete": "a"}]}', "reads format 1, not '1'"),
    ],
)
def test_a_plan_file_that_is_unclear_is_refused(text, message):
    Path("p.json").write_text(text)
    with pytest.raises(RefusedError, match=message):
        load_plan("p.json")


def test_a_plan_too_deep_to_show_is_refused():
    deep = functools.reduce(lambda inner, _: {"a": [inner]}, range(400), {})
    with (
        Workspace(".", functions={"f": print}) as workspace,
        pytest.raises(RefusedError, match=r"nested too deeply|needs an approval"),
    ):
        workspace.apply(Plan("a").call("f", deep, replay_key="k"), guard=Guard(ASK, "s.db"))


@pytest.mark.parametrize(
    "record",
    ["[" * 100_000, '{"format": 1, "database": "\\ud800"}', '{"format": 1, "database": null}'],
    ids=range(3),
)
def test_a_damaged_record_is_named(record):
    Path(".leakset").mkdir()
    Path(".leakset/workspace.json").write_text(record)
    with pytest.raises(InputError, match=r"workspace\.json: is damaged"):
        Workspace(".").recover()


def test_a_journal_whose_tables_were_emptied_is_named():
    Workspace(".").apply(Plan("a").write("a", ""))
    with closing(sqlite3.connect(".leakset/journal.db")) as connection, connection:
        connection.execute("DELETE FROM _leakset_meta")
    with pytest.raises(InputError, match="its journal is damaged"):
        Workspace(".").recover()


@pytest.mark.parametrize(
    ("folder", "database", "message"),
    [
        ("loop", None, "no such folder"),
        ("x" * 5000, None, "no such folder"),
        (".", "loop/app.db", "'loop' is a symbolic link"),
        (".", f"{NOT_UTF8}.db", "is not UTF-8"),
    ],
    ids=range(4),
)
def test_a_workspace_at_an_impossible_path_is_bad_input(folder, database, message):
    Path("loop").symlink_to("loop")
    with pytest.raises(InputError, match=message):
        Workspace(folder, database)


def test_a_state_behind_a_loop_of_links_stops_the_proxy():
    Path("loop").symlink_to("loop")
    Path("c.json").write_text(json.dumps({"mcpServers": {"s": {"command": "true"}}}))
    Path("p.toml").write_text(ASK.to_toml())
    done = cli(
        "proxy", "--config", "c.json", "--policy", "p.toml", "--state", "loop", stdin=subprocess.DEVNULL
    )
    assert (done.status, "the guard's state cannot be used" in done.err) == (2, True)


def test_approvals_take_any_length_of_time_and_any_conversation():
    with Guard(ASK, "s.db") as guard:
        with pytest.raises(RefusedError, match="needs an approval") as held:
            guard.admit("send")
        done = cli("approvals", "grant", held.value.request, "--state", "s.db", "--seconds", "1e18")
        assert (done.status, "expires: 9999-12-3" in done.out) == (0, True)
        guard.admit("send")
    assert Approvals("s.db").audit_log(NOT_UTF8) == []


def test_a_plan_finishes_on_a_sqlite_that_has_no_iif(monkeypatch):
    class Before332(sqlite3.Connection):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            self.create_function("iif", 3, None)

    monkeypatch.setattr(sqlite3, "connect", functools.partial(sqlite3.connect, factory=Before332))
    outcome = Workspace(".").apply(Plan("a").write("a", ""))
    assert (outcome.status, outcome.reason) == ("done", "")


def test_a_new_state_waits_while_another_process_recovers_its_log(monkeypatch):
    errors = [sqlite3.OperationalError("database is locked")]
    errors[0].sqlite_errorcode = sqlite3.SQLITE_BUSY_RECOVERY

    class Recovering(sqlite3.Connection):
        def execute(self, sql, *values):
            if "journal_mode" in sql and errors:
                raise errors.pop()
            return super().execute(sql, *values)

    connect = functools.partial(sqlite3.connect, factory=Recovering)
    monkeypatch.setattr("leakset_guard.enforcement.state.database.sqlite3.connect", connect)
    Guard(ASK, "s.db").close()
    assert (errors, Approvals("s.db").pending()) == ([], [])
