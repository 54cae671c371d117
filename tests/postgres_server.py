"""An MCP server that keeps one connection to PostgreSQL for as long as it lives, and never makes it again."""

import inspect
import json
import os
import signal
import sys
import threading
from pathlib import Path

import psycopg

if sys.argv[1:] and "://" not in sys.argv[1]:
    sys.exit(f"invalid dsn: {sys.argv[1]}")
DB = psycopg.connect([*sys.argv[1:], os.environ.get("DATABASE_URL", "")][0], autocommit=True)
DB.execute("SET statement_timeout = '42s'; SET my.tenant = 'own'; LISTEN news")


def query(sql):
    cursor = DB.execute(sql)
    return cursor.fetchall() if cursor.description else "done"


def prepared(sql):
    return DB.execute(sql, prepare=True).fetchall()


def copy(text):
    with DB.cursor().copy("COPY outbox (body) FROM STDIN") as rows:
        rows.write_row([text])


def later(sql):
    """It waits for the database several times after it has returned."""
    threading.Thread(target=lambda: [DB.execute(each) for each in sql.split(";")]).start()


def notified():
    with psycopg.connect(os.environ["DATABASE_URL"]) as other:
        other.execute("NOTIFY news, 'hello'")
    return [each.payload for each in DB.notifies(timeout=5, stop_after=1)]


def kill():
    for file in Path("/proc").glob("[0-9]*/comm"):
        if file.read_text() == "postgres\n":
            os.kill(int(file.parent.name), signal.SIGKILL)


def files():
    found = (Path(folder, name) for folder, _, names in os.walk("/leakset") for name in names)
    return [str(each) for each in found if each.name == "PG_VERSION" and "empty" not in each.parts]


def answer(method, params):
    offered = {name: globals()[name] for name in os.environ.get("TOOLS", "query").split()}
    if method == "initialize":
        about = {"name": "db", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": schema(each)} for name, each in offered.items()]}
    if method == "tools/call":
        try:
            text, failed = json.dumps(offered[params["name"]](**params["arguments"]), default=str), False
        except psycopg.Error as error:
            text, failed = str(error), True
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    return None


def schema(function):
    names = list(inspect.signature(function).parameters)
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
