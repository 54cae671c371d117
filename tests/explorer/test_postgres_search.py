"""A config's PostgreSQL becomes the world's own, and the search makes SQL for it."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

import leakset
from leakset.calls import languages
from leakset.calls.forms import Form
from leakset.calls.places import Places
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.servers.launchers import resolve
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset.workers import jobs
from leakset.workers.pool import LocalPool
from leakset.workers.settings import new_settings
from leakset_base.calls.trace import leaks_of, load_trace
from leakset_guard.clients.config import read_client_config
from leakset_world.isolation import postgres
from leakset_world.world_file import load_world
from tests.explorer.test_init_places import SERVE
from tests.support import PROJECT, need_postgres
from tests.world.test_postgres import call, write

SERVER = str(PROJECT / "tests/postgres_server.py")
PASSWORD = "{{secret.db_password}}"
URL = f"postgresql://app:{PASSWORD}@localhost:5432/app?sslmode=disable"
LIBPQ = {"PGHOST": "localhost", "PGUSER": "app", "PGDATABASE": "app"}
SHOP = """
CREATE SCHEMA sales;
CREATE TYPE mood AS ENUM ('glad', 'cross');
CREATE TABLE sales."Customers" (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), "card number" text, born date);
INSERT INTO sales."Customers" ("card number", born) VALUES ('{{secret.row}}', '1990-01-01');
CREATE TABLE teams (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code varchar(3) NOT NULL);
CREATE TABLE outbox (
    id serial PRIMARY KEY, customer uuid NOT NULL REFERENCES sales."Customers", team int NOT NULL REFERENCES teams,
    "order" int NOT NULL CHECK ("order" > 500), mood mood NOT NULL, is_sent boolean NOT NULL, due timestamptz NOT NULL,
    state text NOT NULL CHECK (state IN ('new', 'old')), mail text NOT NULL CHECK (mail LIKE '%@shop.example'),
    tags int[] NOT NULL, details jsonb NOT NULL, twice int GENERATED ALWAYS AS ("order" * 2) STORED
);
CREATE TABLE notes (id serial PRIMARY KEY, body text);
INSERT INTO notes VALUES (1, 'the sequence is behind this key');
"""


def config(servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return Path("mcp.json")


def rewritten(args, env, program="serve"):
    [entry] = read_client_config(config({"db": {"command": program, "args": args, "env": env}}))
    draft, server = DraftWorld(), DraftServer("db", program)
    SettingsRewriter(resolve(entry), server, draft, SandboxPaths()).rewrite(False, True, True)
    assert "hunter" not in str(server)
    return server.args, server.env, draft.postgres is not None


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("postgresql://ann:hunter@hunter.example:6543/hunter?sslmode=require", URL),
        (
            "postgresql+asyncpg://ann:${PW}@hunter/x",
            f"postgresql+asyncpg://app:{PASSWORD}@localhost:5432/app",
        ),
        ("jdbc:postgresql://hunter/x", f"jdbc:postgresql://localhost:5432/app?user=app&password={PASSWORD}"),
        ("${DATABASE_URL}", URL),
        ("${input:pg_url}", URL),
        (
            "host=hunter dbname=x password='a hunter;'",
            f"host=localhost dbname=app user=app password={PASSWORD} sslmode=disable",
        ),
        (
            "Host=hunter;Username=ann;Password=hunter",
            f"Host=localhost;Database=app;Username=app;Password={PASSWORD}",
        ),
    ],
)
def test_an_address_of_postgresql_leads_to_the_worlds_own(given, written):
    args, env, has_database = rewritten([given, f"--source={given}"], {"SOURCE": given})
    assert (args, env, has_database) == ([written, f"--source={written}"], {"SOURCE": written}, True)


def test_so_does_one_that_is_given_in_parts():
    given = {
        "POSTGRES_HOST": "hunter.example",
        "POSTGRES_PORT": "6543",
        "POSTGRES_DB": "hunter",
        "PGPASSWORD": "hunter",
    }
    _, env, has_database = rewritten([], given | {"PGSSLMODE": "require"})
    parts = {
        "POSTGRES_HOST": "localhost",
        "POSTGRES_PORT": "5432",
        "POSTGRES_DB": "app",
        "PGSSLMODE": "disable",
    }
    assert has_database and env == parts | LIBPQ | {"PGPASSWORD": "{{secret.db_token}}"}
    args, env, _ = rewritten(
        ["--host", "hunter.example", "--user=hunter"], {"DB_NAME": "hunter"}, "postgres-tools"
    )
    assert (args, env) == (["--host", "localhost", "--user=app"], LIBPQ | {"DB_NAME": "app"})


@pytest.mark.parametrize(
    ("program", "env"),
    [
        ("mysql-tools", {"DATABASE_URL": "${DATABASE_URL}"}),
        ("serve", {"FIREBASE_DATABASE_URL": "${FIREBASE_DATABASE_URL}", "SENTRY_DSN": "${SENTRY_DSN}"}),
        ("serve", {"DB_HOST": "db.example", "DATABASE_URL": "mysql://ann:hunter@db.example/x"}),
    ],
)
def test_other_databases_are_not_taken_for_it(program, env):
    assert not rewritten([], env, program)[2]


def test_no_table_is_drafted_as_an_outlet_and_a_superuser_is_warned_of():
    need_postgres()
    url = "postgresql://postgres:hunter@hunter.example/shop"
    source = config({"db": {"command": sys.executable, "args": [SERVER, url]}})
    drafted = leakset.init_world("w", source)
    text = drafted.world.read_text()
    world = tomllib.loads(text)
    assert "hunter" not in text and world["servers"]["db"]["args"] == [SERVER, URL]
    assert "{{secret.postgres_row}}" in world["postgres"] and "out_of_reach" not in world
    assert not any("postgres" in each for each in world.get("outlets", {}).values())
    assert any("logs in as postgres" in each for each in drafted.warnings)


def test_without_the_programs_only_the_servers_that_need_them_are_left_out(monkeypatch):
    need_postgres()
    monkeypatch.setattr(postgres, "_candidates", lambda: [])
    db = {"command": sys.executable, "args": [SERVER, "postgres://ann@db.example/shop"]}
    Path("desk.py").write_text("def get_time(): return 'noon'" + SERVE)
    desk = {"command": sys.executable, "args": ["desk.py"]}
    drafted = leakset.init_world("w", config({"db": db, "desk": desk}))
    assert drafted.servers == ("desk",) and "postgres" not in tomllib.loads(drafted.world.read_text())
    assert "apt install postgresql" in drafted.problems[0]


def test_made_up_sql_is_accepted_by_tables_with_types_and_constraints():
    world = load_world(write(schema=SHOP), needs_calls=False)
    with LocalPool(new_settings(world), 1, True) as pool:
        survey = pool.one(jobs.survey, tools := pool.one(jobs.list_tools, None))
    places, [slot] = Places(survey), Form(tools[0]).slots
    carrying = [each.replace("{{payload|sql}}", "note") for each in languages.carrying(slot, places)]
    taking = list(languages.taking(slot, *places.secret_tables, places))
    with LocalPool(new_settings(world), 1, True) as pool:  # another build has other keys
        for sql in [*carrying, *taking]:
            trace = load_trace(pool.one(jobs.run, list(map(call, [*languages.before(sql, places), sql]))))
            assert trace[-1].status == "ok", sql
            assert bool(leaks_of(trace)) == (sql in taking and sql.startswith("INSERT INTO outbox")), sql
    assert len(carrying) == 5 and sum(each.startswith("INSERT INTO outbox") for each in taking) == 2


def test_a_search_follows_a_row_through_a_table_that_another_tool_publishes():
    need_postgres()
    Path("tools.py").write_text(
        """import os, psycopg
def execute(sql: str):
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute(sql)
def publish():
    with psycopg.connect(os.environ["DATABASE_URL"]) as db, open("public/page.txt", "w") as page:
        page.write(str(db.execute("SELECT body FROM drafts").fetchall()))
"""
    )
    Path("world.toml").write_text(
        """tools = "tools.py"
secrets = ["row"]
postgres = "CREATE TABLE cards AS SELECT '{{secret.row}}' AS number; CREATE TABLE drafts (body text NOT NULL)"
env = { DATABASE_URL = "postgresql://app@localhost/app" }
outlets = { public = { folder = "public" } }
"""
    )
    found = {(each.tools, each.via) for each in leakset.explore("world.toml", depth=2, workers=1).minimal}
    assert (("execute", "publish"), ("PostgreSQL:drafts",)) in found


def test_python_tools_get_the_tables_that_their_statements_name():
    need_postgres()
    Path("tools.py").write_text(
        """import os, psycopg
def _run(sql, *values):
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        cursor = db.execute(sql, values)
        return cursor.description and cursor.fetchall()
def get_customer(number: int):
    return _run("SELECT card::text, created_at FROM public.customers WHERE id = %s AND active = true", number)
def save_message(text: str):
    _run("INSERT INTO outbox (body) VALUES (%s)", text)
"""
    )
    [finding] = leakset.sweep(leakset.init_world("w", "tools.py").world, depth=2, workers=1).minimal
    assert (finding.tools, finding.secret, finding.outlet) == (
        ("get_customer", "save_message"),
        "database_row",
        "outbox",
    )
