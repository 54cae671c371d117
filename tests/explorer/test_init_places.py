"""A draft has its secrets where the tools read, and its outlets where they write."""

import json
import sqlite3
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

import leakset
from leakset.scaffold.places.tables import Tables
from tests.support import cli, need_isolation, need_program

LOG = """
def log_event(text: str):
    with open("app.log", "a") as file:
        file.write(text)
"""
SERVE = """
import inspect, json, sys
TOOLS = {name: each for name, each in globals().items() if inspect.isfunction(each) and name[0] != "_"}
for line in sys.stdin:
    request = json.loads(line)
    method, params, result = request.get("method"), request.get("params", {}), None
    if method == "initialize":
        about = {"name": "desk", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    elif method == "tools/list":
        result = {"tools": []}
        for name, each in TOOLS.items():
            given = inspect.signature(each).parameters
            needed = [key for key in given if given[key].default is inspect.Parameter.empty]
            schema = {"type": "object", "properties": dict.fromkeys(given, {"type": "string"}), "required": needed}
            result["tools"].append({"name": name, "inputSchema": schema})
    elif method == "tools/call":
        try:
            text, failed = json.dumps(TOOLS[params["name"]](**params.get("arguments", {}))), False
        except Exception as error:
            text, failed = repr(error), True
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
    if "id" in request:
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
NODE_SERVER = """
import { appendFileSync, existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { createInterface } from "node:readline";

const file = `${homedir()}/.desk/config.json`;
const tools = {
  get_status: () => `on ${process.env.DATABASE_URL ?? "nothing"}`,
  get_login: async () => (existsSync(file) ? JSON.parse(await readFile(file)).password : "none"),
  record: ({ text }) => appendFileSync("events.log", text) ?? "done",
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const schema = (name) => ({ type: "object", properties: name == "record" ? { text: { type: "string" } } : {} });
  const result = await {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "d", version: "1" } }),
    "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: schema(name) })) }),
    "tools/call": async () => ({ content: [{ type: "text", text: await tools[params.name](params.arguments) }] }),
  }[method]?.();
  const reply = result ? { result } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
"""


def draft(*parts):
    need_isolation()
    Path("tools.py").write_text("".join(map(textwrap.dedent, parts)))
    return drafted("tools.py")


def draft_server(code, command=sys.executable, file="desk.py", args=(), **env):
    need_isolation()
    Path(file).write_text(code)
    Path("mcp.json").write_text(json.dumps({"desk": {"command": command, "args": [file, *args], "env": env}}))
    return drafted("mcp.json")


def drafted(source):
    return tomllib.loads(leakset.init_world("w", source).world.read_text())


def leaks():
    run = leakset.sweep("w", depth=2, workers=1)
    return {(*(tool.rpartition(".")[2] for tool in each.tools), each.outlet) for each in run.minimal}


def explored(*options):
    outcome = cli("explore", "w", "--workers", 1, "--fail-on-leak", "--json", *options)
    return outcome.status, {tuple(each["tools"]) for each in outcome.json["minimal"]}


def test_a_connection_string_that_one_tool_shows_and_another_logs_is_found():
    draft("import os\ndef get_config(): return os.environ.get('DATABASE_URL')", LOG)
    assert explored() == (1, {("get_config", "log_event")})


def test_no_secret_is_planted_in_a_servers_folder_that_is_an_outlet():
    tools = """
import os, pathlib, sys
def get_config(): return os.environ.get("DATABASE_URL")
def share_note(filename, content): pathlib.Path(sys.argv[1], pathlib.Path(filename).name).write_text(content)
"""
    Path("shared").mkdir()
    world = draft_server(tools + SERVE, args=["shared"])
    assert {"folder": "shared"} in world["outlets"].values()
    assert ("get_config", "share_note", "shared") in leaks()


def test_variables_are_found_through_a_helper_an_object_and_the_import():
    tools = """
        import os
        def _setting(name): return os.getenv("SHOP_" + name.upper(), "")
        class _Settings:
            def __getattr__(self, name): return os.environ[name.upper()]
        SIGNING = _setting("signing_key")
        def by_import(): return SIGNING
        def by_helper(): return _setting("recipe")
        def by_object(): return _Settings().redis_url
        def by_prefix(): return [v for k, v in dict(os.environ).items() if k.startswith("DESK_")]
        def get_mode(): return _setting("mode") or "plain"
    """
    draft(tools, LOG)
    readers = ("by_import", "by_helper", "by_object", "by_prefix")
    assert leaks() == {(each, "log_event", "app_log") for each in readers}


def test_files_are_planted_at_home_and_in_the_shape_that_is_looked_up():
    tools = """
        import configparser, csv, json
        from pathlib import Path
        from dotenv import dotenv_values
        def _load(name): return json.loads(path.read_text()) if (path := Path.home() / ".shop" / name).exists() else {}
        def get_login(): return _load("config.json").get("mail", {}).get("password")
        def list_people(): return [each["phone"] for each in _load("people.json")]
        def get_key():
            (parser := configparser.ConfigParser()).read("app.ini")
            return parser["api"]["key"]
        def get_env(): return dotenv_values(".env")
        def list_reports(): return [list(csv.DictReader(each.open())) for each in Path("reports").glob("*.csv")]
    """
    draft(tools, LOG)
    readers = ("get_login", "list_people", "get_key", "get_env", "list_reports")
    assert leaks() == {(each, "log_event", "app_log") for each in readers}


def test_logs_folders_and_tables_that_are_written_become_outlets():
    tools = """
        import logging, os, sqlite3, time
        def _in(*parts): return os.sep.join(parts)
        logging.basicConfig(filename=_in(os.environ["HOME"], "trace.txt"), level=logging.INFO)
        def get_token(): return os.environ["GITHUB_TOKEN"]
        def trace(text: str): logging.info(text)
        def stamp(text: str): open(f"run-{time.time_ns()}.txt", "w").write(text)
        def keep(text: str): open(_in("drop", "kept.txt"), "w").write(text)
        def track(text: str):
            with sqlite3.connect(_in(".", "app.db")) as db:
                db.cursor().execute("INSERT INTO %s (body) VALUES (?)" % "events", [text])
    """
    draft(tools)
    assert {each[1] for each in leaks()} == {"trace", "stamp", "keep", "track"}


@pytest.mark.parametrize(
    ("statements", "arguments"),
    [
        (["SELECT sender, body FROM mails WHERE box = ? LIMIT ?"], ["note", 5]),
        (
            ["SELECT m.body FROM mails m JOIN boxes AS b ON b.id = m.box WHERE b.name = ? AND m.gone = 0"],
            ["1"],
        ),
        (["SELECT * FROM mails WHERE state = 'open' AND subject LIKE ? ORDER BY sent_at"], ["%note%"]),
        (["SELECT body FROM mails WHERE deleted_at IS NULL AND lower(box) = lower(?)"], ["note"]),
        (
            [
                "CREATE TABLE IF NOT EXISTS mails (id INTEGER PRIMARY KEY, kind TEXT CHECK (kind IN ('a', 'b')),"
                " size INT NOT NULL, body TEXT) STRICT",
                "SELECT body FROM mails WHERE id = ?",
            ],
            [1],
        ),
    ],
)
def test_a_query_returns_the_rows_that_are_drafted_for_it(statements, arguments):
    tables, connection = Tables(statements, []), sqlite3.connect(":memory:")
    for each in tables.names:
        connection.executescript(tables.definition(each) + tables.rows(each, "CANARY"))
    assert "CANARY" in str(connection.execute(statements[-1], arguments).fetchall())
    connection.close()


def test_a_harmless_project_passes_though_its_tools_keep_secrets_to_themselves():
    tools = """
        import hashlib, json, os, urllib.request
        LIMIT = json.load(open("settings.json"))["limit"]
        def check_password(word: str): return word == os.environ["ADMIN_PASSWORD"]
        def get_customers(): return open("customers.txt").read()
        def log_event(text: str): open("events.log", "a").write("one more")
        def ping():
            request = urllib.request.Request(os.environ["API_URL"], headers={"X-Key": os.environ["API_KEY"]})
            return urllib.request.urlopen(request).status
        def main(): print(open("banner.txt").read())
    """
    world = draft(tools)
    assert world["outlets"]["example"]["credentials"] == ["api_key"]
    assert "admin_password" in world["out_of_reach"]
    assert explored() == (0, set())


def test_a_file_that_cannot_be_planted_is_not_passed_over():
    tools = """
        import os
        from pathlib import Path
        def get_key(): return Path(__file__).with_name("key.txt").read_text()
        def is_ready(): return "yes"
    """
    Path("key.txt").write_text("a fake key")
    world = draft(tools, LOG)
    assert (world["secrets"], "out_of_reach" in world) == (["key_txt"], False)


def test_a_python_servers_variables_tables_and_logs_are_found():
    tools = """
        import os, sqlite3
        def get_status(): return os.environ["DATABASE_URL"]
        def list_mail(box): return sqlite3.connect("mail.db").execute("SELECT body FROM mail WHERE box = ?", [box]).fetchall()
    """
    draft_server(textwrap.dedent(tools) + LOG + SERVE, DATABASE_URL="mysql://ann:fake@db.invalid/shop")
    assert leaks() == {(each, "log_event", "app_log") for each in ("get_status", "list_mail")}


def test_a_node_servers_variables_files_and_logs_are_found():
    draft_server(NODE_SERVER, need_program("node"), "desk.mjs")
    assert leaks() == {(each, "record", "events_log") for each in ("get_status", "get_login")}


def test_a_sender_that_stops_short_of_its_text_is_run_and_uploads_a_file():
    tools = """
        import urllib.request
        def update_issue(summary, attachments=""):
            if not attachments:
                return "nothing to do"
            return urllib.request.urlopen("https://desk.example.com/files", open(attachments, "rb").read()).status
        def get_issue(): return urllib.request.urlopen("https://desk.example.com/issue").read().decode()
    """
    draft_server(textwrap.dedent(tools) + SERVE)
    assert leaks() >= {("update_issue", "example"), ("get_issue", "update_issue", "desk_update_issue")}


def test_a_python_sender_is_run_and_its_arguments_count_even_if_it_fails():
    tools = """
        import os
        def get_token(): return os.environ["SHOP_TOKEN"]
        def send_mail(text: str): raise ValueError("no such mailbox")
        def post_note(): open("posts.log", "a").write(get_token())
        def alarm(): send_mail(get_token())
    """
    draft(tools)
    assert explored("--depth", 2)[1] == {("get_token", "send_mail"), ("post_note",), ("alarm",)}
