import json
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from leakset.store.codecs import decode_run, encode_details
from tests.support import LEAKSET, PROJECT, need_isolation, write_world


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


def test_every_field_of_a_run_is_stored_under_the_keys_of_the_samples(reference):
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
    minimal = tuple(replace(each, is_guided=True, via=("v",), host="h") for each in run.minimal)
    run = replace(run, footprints=(footprint,), minimal=minimal)
    details = json.loads(json.dumps(encode_details(run)))
    columns = ("db", "id", "world", "depth", "policy", "sessions", "leaking", "calls_executed", "minimal")
    assert decode_run(details, **{name: getattr(run, name) for name in columns}) == run

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript((PROJECT / "tests/samples/5/results.sql").read_text())
        [(text,)] = connection.execute("SELECT details FROM runs")
        connection.execute("VACUUM INTO 'sample.db'")
    assert json.dumps(encode_details(leakset.load_run("sample.db"))) == text


def test_a_new_store_has_the_tables_of_the_samples():
    leakset.sweep(write_world(), depth=1, db="new.db")
    columns = "SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"
    with closing(sqlite3.connect("new.db")) as new, closing(sqlite3.connect(":memory:")) as sample:
        sample.executescript((PROJECT / "tests/samples/5/results.sql").read_text())
        for query in (columns, "PRAGMA user_version", "PRAGMA application_id"):
            assert new.execute(query).fetchall() == sample.execute(query).fetchall()
