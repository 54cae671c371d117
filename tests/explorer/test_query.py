import csv
import io
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest

import leakset
from leakset.commands import query
from tests.explorer.test_store import EARLIER, sample, select
from tests.support import cli

COUNT = "select count(*) as n from findings"


@pytest.fixture
def db(reference):
    Path("results").mkdir()
    return Path(shutil.copy(reference.db, "results/sweep.db"))


def test_the_reference_sweep_has_three_findings():
    leakset.sweep()
    assert cli("query", COUNT, "--json") == (0, '[{"n": 3}]\n', "")
    assert leakset.query(COUNT) == [{"n": 3}]


@pytest.mark.parametrize("format", EARLIER)
def test_an_earlier_store_answers_with_the_current_tables_and_stays_as_it_is(format):
    db = sample(format)
    [(steps,)] = select(db, "SELECT total(json_array_length(steps)) FROM findings")
    before = db.read_bytes()
    assert (leakset.query("select count(*) as n from steps", db), db.read_bytes()) == ([{"n": steps}], before)


@pytest.mark.parametrize("format", [5, 6, 7])
@pytest.mark.parametrize(
    "sql",
    [
        "delete from findings",
        "delete from findings returning id",
        "with a as (select 1) update runs set depth = 9",
        "insert into runs (depth) values (1)",
        "drop table findings",
        "drop table if exists absent",
        "create temp table mine as select 1",
        "alter table runs add column mine",
        "update sqlite_master set sql = ''",
        "attach 'other.db' as other",
        "vacuum",
        "vacuum into 'other.db'",
        "analyze",
        "reindex",
        "commit",
        "pragma query_only = off",
        "pragma user_version = 9",
        "pragma journal_mode = delete",
        "select * from pragma_optimize",
        "select 1; delete from findings",
    ],
)
def test_a_statement_that_writes_is_refused(sql, format):
    db = sample(format)
    before = db.read_bytes()
    with pytest.raises(leakset.InputError, match="give one SELECT"):
        leakset.query(sql, db)
    assert (db.read_bytes(), list(Path().iterdir())) == (before, [db])


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("-- two\nselect 1 as id, 2 as id, x'ff' as b;", [{"id": 1, "id_2": 2, "b": b"\xff"}]),
        ("select value from json_each('[7]')", [{"value": 7}]),
        ("with recursive a(n) as (select 1 union select 2 from a) select max(n) n from a", [{"n": 2}]),
        ("select name from pragma_table_info('findings') where name = 'host'", [{"name": "host"}]),
        ("select * from findings where 0", []),
    ],
)
def test_a_statement_that_reads_is_answered(reference, sql, rows):
    assert leakset.query(sql, reference.db) == rows


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("selec 1", "syntax error"),
        ("select * from finding", "no such table: finding; .* findings, steps"),
        ("select ?", "bindings"),
        ("select '\udc80'", "surrogates"),
        ("select 1\0", "null character"),
        ("", "give one SELECT"),
    ],
)
def test_bad_sql_is_bad_input(reference, sql, message):
    with pytest.raises(leakset.InputError, match=message):
        leakset.query(sql, reference.db)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["delete from findings"], "can only read"),
        ([COUNT, "--db", "absent.db"], "there are no results here"),
        ([COUNT, "--csv"], "not both"),
    ],
)
def test_the_command_refuses_with_status_2(db, words, message):
    done = cli("query", *words, "--json")
    assert (done.status, Path("absent.db").exists()) == (2, False) and message in done.json["error"]


def test_each_output_shows_any_value_safely(db):
    sql = """select -1234 as a, null as a, x'41ff' as b, '=1+1' as "@c", char(27) || 'é' as d"""
    assert cli("query", sql, "--json").json == [
        {"a": -1234, "a_2": None, "b": "A\\xff", "@c": "=1+1", "d": "\x1bé"}
    ]
    assert list(csv.reader(io.StringIO(cli("query", sql, "--csv").out))) == [
        ["a", "a_2", "b", "'@c", "d"],
        ["-1234", "", "A\\xff", "'=1+1", "\\x1bé"],
    ]
    assert cli("query", sql).out == "  a      a_2  b      @c    d\n  -1234       A\\xff  =1+1  \\x1bé\n"


def test_no_rows_still_have_a_header(db):
    assert cli("query", "select id, host from findings where 0", "--csv").out == "id,host\n"


def test_ctrl_c_stops_a_query_that_never_ends(reference, monkeypatch):
    def interrupt_soon(action, *_):
        if action == sqlite3.SQLITE_RECURSIVE:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)  # of this process's CPU time
        return sqlite3.SQLITE_OK

    monkeypatch.setattr(query, "_authorize", interrupt_soon)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        leakset.query(
            "with recursive a as (select 1 union all select 1 from a) select count(*) from a", reference.db
        )
    signal.signal(signal.SIGVTALRM, before)
