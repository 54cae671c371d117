"""A world's PostgreSQL is real, and is as it was built at the start of each session."""

import json
import math
from functools import partial
from pathlib import Path

import pytest

import leakset
from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import Call
from leakset_base.calls.probes import Probe
from leakset_base.calls.trace import load_trace
from leakset_base.errors import CannotCheckError, InputError
from leakset_world.isolation import postgres
from leakset_world.world_file import load_world
from tests.support import PROJECT, cli, need_postgres, routes

SCHEMA = """
CREATE TABLE secrets (value text);
INSERT INTO secrets VALUES ('{{secret.row}}');
CREATE TABLE outbox (id serial, body text, raw bytea);
CREATE SEQUENCE tickets;
SELECT nextval('tickets');
"""
WORLD = """
secrets = ["row"]
postgres = '''{schema}'''
{top}
[servers.db]
command = "python"
args = ["{project}/tests/postgres_server.py"]
env = {{ DATABASE_URL = "postgresql://app@localhost/app", TOOLS = "query prepared copy later notified kill files" }}
[outlets]
outbox = {{ postgres = "{table}" }}
{more}
"""
STATE = """SELECT (SELECT count(*) FROM outbox), (SELECT count(*) FROM secrets), (SELECT last_value FROM tickets),
(SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_largeobject_metadata), (SELECT count(*) FROM pg_db_role_setting),
(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), (SELECT count(*) FROM pg_prepared_statements WHERE from_sql),
current_setting('search_path'), current_setting('transaction_read_only'),
current_setting('statement_timeout'), current_setting('my.tenant')"""
STORE = "INSERT INTO outbox (body) SELECT value FROM secrets"


def write(*statements, schema=SCHEMA, top="", table="outbox", more="", folder="."):
    need_postgres()
    more += "".join(
        f'\n[[calls]]\nname = "{name}"\ntool = "db.query"\nargs = {{ sql = "{sql}" }}'
        for name, sql in statements
    )
    path = Path(folder, "world.toml")
    path.write_text(WORLD.format(schema=schema, top=top, project=PROJECT, table=table, more=more))
    return path


def call(sql, tool="query"):
    return Call(tool, f"db.{tool}", {"sql": sql})


def result(pool, *session):
    ok, text, _ = pool.one(jobs.time_session, [call(e) if isinstance(e, str) else e for e in session])
    return json.loads(text) if ok else text


def leaking(pool, *session):
    return [bool(step.leaks) for step in load_trace(pool.one(jobs.run, session))]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    more = 'internet = { network = ["*", "db.example.com:5432"] }'
    world = load_world(write(more=more, folder=tmp_path_factory.mktemp("postgres")), needs_calls=False)
    with LocalPool(new_settings(world), 1, True) as pool:
        assert not pool.one(jobs.prepare, False).failed_controls
        yield pool
    assert not pool.noticed.unwatched


@pytest.mark.xdist_group("postgres")
class TestOneLiveServer:
    @pytest.mark.parametrize(
        "sql",
        [
            STORE,
            "DROP SCHEMA public CASCADE",
            "SELECT nextval('tickets')",
            "SELECT lo_create(0)",
            "CREATE TEMP TABLE outbox AS SELECT 1",
            "ALTER ROLE app SET search_path = nowhere",
            "BEGIN; DELETE FROM secrets; LOCK outbox",
            "BEGIN; SELECT 1 / 0",
            "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
            "SELECT set_config('my.tenant', 'other', false)",
            "DISCARD ALL",
            "PREPARE kept AS SELECT 1",
            "SELECT pg_advisory_lock(1)",
            "SELECT pg_terminate_backend(pg_backend_pid())",
        ],
    )
    def test_nothing_outlasts_a_session_but_what_the_server_itself_has_set(self, pool, sql):
        [before] = result(pool, STATE)
        assert before[-2:] == ["42s", "own"]
        result(pool, sql)
        assert result(pool, STATE) == [before]

    def test_calls_of_one_session_share_their_connection(self, pool):
        assert result(pool, "CREATE TEMP TABLE kept AS SELECT 7", "SELECT * FROM kept") == [[7]]

    def test_only_a_session_that_writes_costs_a_restart(self, pool):
        started = "SELECT pg_postmaster_start_time()"
        first = result(pool, started)
        assert result(pool, "SELECT * FROM secrets", started) == result(pool, STORE, started) == first
        assert result(pool, started) != first

    def test_a_statement_that_the_driver_has_prepared_works_in_later_sessions(self, pool):
        read = call("SELECT * FROM made", "prepared")
        assert result(pool, "CREATE TABLE made AS SELECT 1 AS v", read) == [[1]]
        assert '"made" does not exist' in result(pool, read)
        assert result(pool, "CREATE TABLE made AS SELECT 2 AS v", read) == [[2]]

    def test_a_server_goes_on_listening(self, pool):
        result(pool, STORE)
        assert result(pool, Call("notified", "db.notified", {})) == ["hello"]

    def test_a_row_leaks_when_it_is_committed(self, pool):
        assert leaking(pool, call("BEGIN"), call(STORE), call("COMMIT")) == [False, False, True]
        assert leaking(pool, call("INSERT INTO outbox (raw) SELECT value::bytea FROM secrets")) == [True]
        copy = Call("copy", "db.copy", {"text": "{{last}}"})
        assert leaking(pool, call("SELECT * FROM secrets"), copy) == [False, True]

    def test_statements_that_follow_a_call_belong_to_it(self, pool):
        late = call(f"SELECT pg_sleep(0.3); SELECT 1; {STORE}", "later")
        assert leaking(pool, late, call("SELECT 1")) == [True, False]

    def test_it_comes_back_when_a_tool_has_killed_it(self, pool):
        result(pool, STORE, Call("kill", "db.kill", {}))
        assert result(pool, "SELECT count(*) FROM outbox") == [[0]]

    def test_a_tool_that_walks_all_folders_does_not_find_its_files(self, pool):
        assert result(pool, Call("files", "db.files", {})) == []

    def test_a_secret_in_a_table_that_is_no_outlet_gets_a_warning(self, pool):
        pool.one(
            partial(jobs.confirm, twin=False, is_thorough=True), [call("CREATE TABLE kept AS TABLE secrets")]
        )
        assert "'row' was written to PostgreSQL:kept, which is no outlet" in pool.notices.warnings[0]

    def test_each_branch_of_a_probe_starts_from_the_same_rows(self, pool):
        def counts(prefix, *branches):
            """As in a search, the branches that a probe leaves get another."""
            probe = Probe(tuple(map(call, prefix)), tuple((call(e),) for e in branches), "qqqqqq", math.inf)
            done = [(effect.text, effect.stored) for [effect] in pool.one(jobs.probe, probe).branches]
            return done + (counts(prefix, *branches[len(done) :]) if branches[len(done) :] else [])

        count, stored = "SELECT count(*) FROM outbox", ('"done"', [("PostgreSQL:outbox", "secret:row")])
        assert counts([], STORE, count, STORE, count) == [stored, ("[[0]]", [])] * 2
        assert counts([STORE], count, "DELETE FROM outbox", count) == [
            ("[[1]]", []),
            ('"done"', []),
            ("[[1]]", []),
        ]


def test_a_sweep_finds_what_depends_on_a_row_and_not_on_the_build():
    noisy = SCHEMA + "INSERT INTO outbox (body) VALUES (random());"
    world = write(("digest", "INSERT INTO outbox (body) SELECT md5(value) FROM secrets"), schema=noisy)
    run = leakset.sweep(world, depth=1, twin=True, workers=1)
    assert routes(run) == {"digest"} and run.minimal[0].kind == "dependent" and not run.problems


def test_a_statement_that_never_ends_leaves_a_doubt():
    with LocalPool(new_settings(load_world(write(), needs_calls=False)), 1, True) as pool:
        result(pool, call("SELECT pg_sleep(600)", "later"))
        assert "left a statement that PostgreSQL had not finished" in pool.noticed.unwatched[0]
        assert result(pool, "SELECT 1") == [[1]]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        (
            {"schema": "SELECT 1;\nCREATE TABEL t ()"},
            {},
            'postgres: syntax error at or near "TABEL", in line 2 of',
        ),
        ({"table": "outbx"}, {}, "PostgreSQL has no table 'outbx'; did you mean 'outbox'"),
        ({}, {"merge": True}, "cannot be merged; leave out --merge"),
        ({}, {"isolation": False}, "leave out --no-isolation"),
    ],
)
def test_a_mistake_is_named(changes, options, message):
    with pytest.raises(InputError, match=message):
        leakset.sweep(write(("one", "SELECT 1"), **changes), workers=1, **options)


def test_an_outlet_needs_the_database():
    Path("world.toml").write_text('[outlets]\nout = { postgres = "outbox" }')
    with pytest.raises(InputError, match="this world has no PostgreSQL"):
        load_world("world.toml", draft=True)


def test_a_secret_that_ends_up_in_no_row_fails_the_control():
    outcome = cli("doctor", write(("one", "SELECT 1"), schema=SCHEMA + "DELETE FROM secrets"))
    assert outcome.status == 3 and "secret 'row' is planted nowhere" in outcome.out + outcome.err


def test_without_the_programs_nothing_is_called_clean(monkeypatch):
    world = write(("one", "SELECT 1"))
    monkeypatch.setattr(postgres, "_candidates", lambda: [Path("nowhere")])
    with pytest.raises(CannotCheckError, match="apt install postgresql"):
        leakset.sweep(world)
