import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from leakset.records.method import EverySequence, Guided, Merged
from leakset.store.codecs import encode_details
from leakset.store.findings import FINDING_TABLES
from leakset.store.runs import read_run
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from tests.support import LEAKSET, PROJECT, need_isolation, write_world

EARLIER = [1, 2, 3, 4, 5]


def sample(format, path="sweep.db"):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((PROJECT / f"tests/samples/{format}/results.sql").read_text())
        connection.execute("PRAGMA journal_mode = WAL")
    return Path(path)


def select(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def stored(run):
    """The run in a new store, with its place there."""
    run = replace(run, id=0, db=Path("new.db").resolve())
    with connect(run.db, create=True) as connection:
        return RunWriter(connection, run).save(run)


def python(code):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory", "100% #1.db"])
def test_a_stores_name_is_only_ever_a_files_name(name):
    run = leakset.sweep(write_world(), depth=2, db=name)
    assert (Path(name).is_file(), leakset.load_run(name)) == (True, run)


def test_a_store_in_a_read_only_folder_can_be_read():
    need_isolation()
    leakset.sweep(write_world(), depth=2)
    command = ["bwrap", "--ro-bind", "/", "/", LEAKSET, "compare"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr, done.stdout[:25]) == (0, "", "Run 1: 1 leaking session ")


@pytest.mark.parametrize("method", [EverySequence(), Merged(7, True), Guided(3, True)])
def test_every_field_of_a_run_is_stored(reference, method):
    changed = {
        bool: lambda value: not value,
        int: lambda value: value + 1,
        float: lambda value: value + 1,
        tuple: lambda value: value[::-1] or ("x",),
    }

    def unlike(record):
        return replace(
            record, **{k: changed[type(v)](v) for k, v in vars(record).items() if type(v) in changed}
        )

    known = leakset.KnownLeak("key", "public", ("a", "b"), True)
    run = replace(
        unlike(reference), minimal=reference.minimal, coverage=unlike(reference.coverage), baseline=(known,)
    )
    footprint = unlike(
        leakset.Footprint("a", True, "why", ("r",), writes=("w", "v"), hosts=("h",), carries=("c",))
    )
    minimal = tuple(
        replace(each, is_guided=not method.is_exhaustive, via=("v",), host="h") for each in run.minimal
    )
    run = stored(replace(run, footprints=(footprint,), minimal=minimal, method=method))
    assert read_run(run.db, run.id) == run


def test_a_run_is_stored_as_the_sample_has_it():
    db = sample(8)
    runs = [leakset.load_run(db, id) for id in (1, 2, 3)]
    details = [json.loads(text) for (text,) in select(db, "SELECT details FROM runs")]
    assert json.loads(json.dumps(list(map(encode_details, runs)))) == details
    for run in runs:
        stored(run)
    for table in ("findings", "steps", "shown", "wrote", "decodings", "via", "rules", "entrances"):
        assert select("new.db", f"SELECT * FROM {table}") == select(db, f"SELECT * FROM {table}") != []


@pytest.mark.parametrize("format", [None, *EARLIER, 6, 7])
def test_a_new_or_migrated_store_has_the_tables_of_the_sample(format):
    with connect(sample(format, "new.db") if format else Path("new.db"), create=True):
        pass
    db = sample(8)
    parts = "SELECT t.name, p.* FROM sqlite_master t, pragma_{}(t.name) p ORDER BY 1, 2, 3"
    for sql in (
        *map(parts.format, ["table_info", "foreign_key_list"]),
        *(f"PRAGMA {each}" for each in ("user_version", "application_id", "journal_mode")),
    ):
        assert select("new.db", sql) == select(db, sql)
    assert select("new.db", "PRAGMA foreign_key_check") == []


def test_a_store_of_format_6_keeps_every_row_of_its_findings():
    db = sample(6)
    with closing(sqlite3.connect(db)) as connection, connection:
        rest = ", ".join(f"'{each[1]}'" for each in select(db, "PRAGMA table_info(rules)")[3:])
        connection.execute(f"INSERT INTO rules SELECT run, id, 1, {rest} FROM findings WHERE run = 2")
    tables = {name: [each[1] for each in select(db, f"PRAGMA table_info({name})")] for name in FINDING_TABLES}
    queries = [f"SELECT {', '.join(columns)} FROM {name} ORDER BY rowid" for name, columns in tables.items()]
    before = [select(db, each) for each in queries]
    with connect(db, create=True):
        pass
    assert all(before) and [select(db, each) for each in queries] == before


def test_findings_steps_and_hosts_need_no_json_functions():
    sql = """SELECT calls, host, step, tool, wrote.outlet FROM findings JOIN steps ON (steps.run, finding) = (findings.run, id)
        LEFT JOIN wrote USING (run, finding, step) WHERE findings.run = 2 ORDER BY step"""
    assert select(sample(8), sql) == [
        ("odd → upload", "paste.invalid", 1, "odd", None),
        ("odd → upload", "paste.invalid", 2, "upload", "internet"),
    ]


@pytest.mark.parametrize(
    "text", ["a\udc80b", "\ud83d\ude00", "a\0b", "\0\udfff é", "\\udc80", "007", "a → b", "null"]
)
def test_any_text_in_a_finding_reads_back_as_it_was(reference, text):
    step = leakset.FindingStep(text, text, True, (text,), (text, "b"), True, {"a": ["\udc80\0"]}, text)
    empty = leakset.FindingStep("a", "a", False, (), (), False, None, "")
    finding = leakset.Finding(
        text, text, "recovered", (text, text), (step, empty), *[text] * 4, via=(text, "a")
    )
    run = stored(replace(reference, minimal=(finding,), world=Path(text)))
    assert leakset.load_run(run.db) == run
    assert list(leakset.read_table(run, "findings").evidence) == [text]
    assert list(leakset.read_table(run, "steps").result) == [text, ""]


def test_saving_again_leaves_no_rows_of_the_findings_before(reference):
    run = stored(reference)
    with connect(run.db, create=True) as connection:
        RunWriter(connection, replace(run, minimal=()))
    assert [len(leakset.read_table(run, each)) for each in ("findings", "steps", "shown", "wrote")] == [0] * 4
    assert "evidence" in leakset.read_table(run, "findings")


@pytest.mark.parametrize("format", EARLIER)
def test_an_earlier_store_reads_whole_and_unchanged_and_the_same_once_migrated(format):
    def read():
        runs = [leakset.load_run(db, id) for id in details]
        rows = [row for run in runs for row in leakset.read_table(run, "findings").to_dict("records")]
        assert [(e.pop("severity"), e.pop("why")) for e in rows] == [
            (each.severity, each.why) for run in runs for each in run.minimal
        ]
        assert [each.pop("runs_file") for each in rows] == [None] * len(rows)
        return runs, sorted(rows, key=lambda row: (row["run"], row["id"]))

    db = sample(format)
    details = {id: json.loads(text) for id, text in select(db, "SELECT id, details FROM runs")}
    columns, expected = [each[1] for each in select(db, "PRAGMA table_info(findings)")], []
    for values in select(db, "SELECT * FROM findings ORDER BY run, id"):
        row = dict(zip(columns, values, strict=True))
        row |= {key: json.loads(row[key]) for key in ("calls", "tools", "chain", "steps")}
        row["host"] = details[row["run"]].get("hosts", {}).get(row["id"], "")
        row["via"] = details[row["run"]].get("via", {}).get(row["id"], [])
        expected.append(row)
    order = select(db, "SELECT id FROM findings ORDER BY run, rowid")
    others = [f"SELECT * FROM {table}" for table in ("runs", "sessions", "leaks", "traces", "edges")]
    before, rest = db.read_bytes(), [select(db, sql) for sql in others]

    runs, rows = read()
    assert (rows, [(each.id,) for run in runs for each in run.minimal]) == (expected, order)
    assert (db.read_bytes(), list(Path().iterdir())) == (before, [db])
    with connect(db, create=True):
        pass
    assert (read(), [select(db, sql) for sql in others]) == ((runs, rows), rest)


def test_a_large_earlier_store_reads_where_nothing_can_be_written():
    need_isolation()
    with closing(sqlite3.connect(sample(3))) as connection:
        connection.execute("CREATE TABLE ballast AS SELECT zeroblob(10000000)")
    command = ["bwrap", "--ro-bind", "/", "/", LEAKSET, "minimal", "--db", "sweep.db", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["minimal"][0]["host"] == "paste.invalid"


def test_a_read_only_store_reads_and_gets_no_side_files():
    need_isolation()
    db = sample(5).resolve()
    command = ["bwrap", "--bind", "/", "/", "--ro-bind", db, db, LEAKSET, "minimal", "--db", db, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert list(db.parent.iterdir()) == [db]
    assert json.loads(done.stdout) == leakset.load_run(db).to_json()


def test_what_a_killed_writer_committed_is_read_and_left_in_its_side_file():
    db = sample(5)
    writer = "import os, sqlite3; c = sqlite3.connect('sweep.db'); c.executescript('UPDATE runs SET depth = 9'); os._exit(0)"
    subprocess.run([sys.executable, "-c", writer], check=True)
    before = db.read_bytes()
    assert (leakset.load_run(db).depth, db.read_bytes()) == (9, before)


# Stops when the old table is gone, the new ones are filled, and part of that is in the file.
PAUSED_MIGRATION = """
from pathlib import Path
from leakset.store import migration, schema

def paused(connection, version, migrate=migration.migrate):
    connection.execute("PRAGMA cache_size = 1")
    migrate(connection, version)
    print("paused", flush=True)
    input()

migration.migrate = paused
with schema.connect(Path("sweep.db"), create=True):
    pass
"""


def test_a_migration_that_is_killed_changes_nothing():
    db = sample(4)
    before, run = dump(db), leakset.load_run(db)
    with python(PAUSED_MIGRATION) as process:
        assert process.stdout.readline() == "paused\n"
        process.kill()
    assert (leakset.load_run(db), dump(db)) == (run, before)
    with connect(db, create=True):
        assert leakset.load_run(db) == run


def test_of_two_writers_only_the_first_migrates_even_where_the_folder_has_no_lock():
    db = sample(4)
    run = leakset.load_run(db)
    second_writer = """
import contextlib, pathlib
from leakset.store import schema

def announced(*args, bring=schema._bring_up_to_date):
    print("found it old", flush=True)
    bring(*args)

schema._alone_in, schema._bring_up_to_date = contextlib.nullcontext, announced
with schema.connect(pathlib.Path("sweep.db"), create=True):
    pass
"""
    with python(PAUSED_MIGRATION) as first:
        assert first.stdout.readline() == "paused\n"
        with python(second_writer) as second:
            assert second.stdout.readline() == "found it old\n"
            first.communicate("\n")
    assert (first.returncode, second.returncode, leakset.load_run(db)) == (0, 0, run)


def test_a_sweep_of_format_5_that_is_still_running_cannot_write_its_findings_into_the_wrong_columns():
    db = sample(5)
    with closing(sqlite3.connect(db)) as earlier:
        row = earlier.execute("SELECT * FROM findings").fetchall()[0]
        with connect(db, create=True), pytest.raises(sqlite3.OperationalError, match="13 values"):
            earlier.execute(f"REPLACE INTO findings VALUES ({', '.join('?' * len(row))})", row)


def loaded(*args, **options):
    command = [sys.executable, "-X", "importtime", LEAKSET, *args]
    done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    modules = {line.split()[-1].partition(".")[0] for line in done.stderr.splitlines()}
    return modules & {"leakset", "sqlite_utils", "pandas"}


def test_only_an_earlier_store_makes_a_sweep_load_sqlite_utils_or_pandas():
    sweep = ["sweep", write_world(), "--depth", "2"]
    assert [loaded(*sweep), loaded(*sweep), loaded("minimal")] == [{"leakset"}] * 3
    assert "sqlite_utils" in loaded(*sweep, "--db", sample(5))


def test_a_hook_loads_neither_sqlite_utils_nor_pandas():
    Path("policy.toml").write_text('[[rules]]\ntools = ["Read", "WebFetch"]\n')
    event = {"hook_event_name": "PreToolUse", "session_id": "a", "tool_name": "Read", "tool_input": {}}
    hook = ["hook", "claude-code", "--policy", "policy.toml", "--state", "state.db"]
    assert (loaded(*hook, input=json.dumps(event)), Path("state.db").exists()) == ({"leakset"}, True)
