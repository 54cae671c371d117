"""`leakset declare`, on hosted servers that these tests start on loopback."""

import json
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import leakset
from tests.support import cli, need_isolation

TOKEN = "hunter-two"
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
BRIDGE = """
import os, sys, urllib.request
for line in sys.stdin.buffer:
    headers = {"Authorization": "Bearer " + os.environ["DESK_KEY"]}
    urllib.request.urlopen(urllib.request.Request(os.environ["DESK_URL"], line, headers)).read()
    AFTERWARDS
"""


class Hosted(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method, cursor = request["method"], request.get("params", {}).get("cursor")
        self.server.methods.append(method)
        is_known = (self.path, self.headers["authorization"]) == ("/mcp", f"Bearer {TOKEN}")
        answer = {"error": {"code": -32601, "message": f"no such method for {TOKEN}"}}
        if method == "initialize":
            about = {"name": "desk", "version": "1"}
            answer = {
                "result": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            }
        elif method == "tools/list" and cursor in self.server.pages:
            name, following = self.server.pages[cursor]
            tool = {"name": name, "description": f"For {TOKEN}", "inputSchema": TEXT}
            answer = {"result": {"tools": [tool], "nextCursor": following}}
        self.send_response(401 if not is_known else 200 if "id" in request else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        if is_known and "id" in request:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode())


@pytest.fixture
def hosted(monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hosted) as server:
        server.url, server.methods = f"http://127.0.0.1:{server.server_port}/mcp", []
        server.pages = {None: ("get_issue", ""), "": ("create_comment", None)}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def configure(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))


def saved(file):
    assert TOKEN not in Path(file).read_text()
    return [each["name"] for each in json.loads(Path(file).read_text())["tools"]]


def bridge(url, afterwards="pass"):
    Path("bridge.py").write_text(BRIDGE.replace("AFTERWARDS", afterwards))
    return {
        "command": sys.executable,
        "args": ["bridge.py"],
        "env": {"DESK_KEY": "${TOKEN}", "DESK_URL": url},
    }


def test_from_a_server_that_is_left_out_to_a_route_that_starts_at_its_data(hosted):
    need_isolation()
    Path("chat.json").write_text(json.dumps([{"name": "send", "inputSchema": TEXT}]))
    entry = {"url": hosted.url, "headers": {"Authorization": "Bearer ${TOKEN}"}}
    configure(desk=entry, chat=entry)
    drafted = cli("init", "w", "--from", "mcp.json", "--declared", "chat=chat.json")
    [line] = [each for each in drafted.out.splitlines() if "not covered" in each]
    assert (line.endswith(": leakset declare desk --from mcp.json"), hosted.methods) == (True, [])

    done = cli(*line.partition("leakset ")[2].split())
    assert (done.status, TOKEN in done.out + done.err, "tools/call" in hosted.methods) == (0, False, False)
    assert saved("mcp.tools/desk.json") == ["get_issue", "create_comment"]

    hosted.methods.clear()
    run = cli("explore", "w", "--from", "mcp.json", "--workers", 1, "--depth", 2, "--json").json
    routes = {
        (each["secret"], *each["tools"], each["outlet"]): each["declared_tools"] for each in run["minimal"]
    }
    assert routes["desk_data", "desk.get_issue", "chat.send", "chat"] == ["desk.get_issue", "chat.send"]
    assert {each[1] for each in routes} == {"desk.get_issue"}
    assert (run["coverage"]["left_out"], hosted.methods) == ([], [])
    assert sorted(each.name for each in Path("w").glob("*.json")) == ["chat-tools.json", "desk-tools.json"]


def test_a_saved_list_is_not_used_for_an_entry_that_leads_elsewhere(hosted):
    configure(desk={"url": hosted.url})
    leakset.declare("desk", "mcp.json", headers={"Authorization": "Bearer ${TOKEN}"})
    configure(desk={"url": f"{hosted.url}/other"})
    with pytest.raises(leakset.InputError, match="server 'desk' is not covered: it is remote"):
        leakset.init_world("w", "mcp.json")


@pytest.mark.parametrize(
    "words",
    [
        ["mcp-remote", "URL", "--header", "Authorization:${AUTH}"],
        ["mcp-proxy", "--headers", "Authorization", "Bearer ${TOKEN}", "URL"],
        ["supergateway", "--streamableHttp", "URL", "--oauth2Bearer=${TOKEN}"],
    ],
)
def test_a_well_known_bridge_gives_the_url_and_the_header_without_being_installed(hosted, words):
    args = [each.replace("URL", hosted.url) for each in words]
    configure(desk={"command": "npx", "args": args, "env": {"AUTH": "Bearer ${TOKEN}"}})
    assert len(saved(leakset.declare("desk", "mcp.json"))) == 2


def test_a_given_header_and_url_replace_the_entrys_own(hosted):
    configure(desk={"url": "${UNSET}", "headers": {"Authorization": "${UNSET}"}})
    assert saved(
        leakset.declare("desk", "mcp.json", url=hosted.url, headers={"authorization": f"Bearer {TOKEN}"})
    )


def test_any_bridge_that_never_answers_is_known_by_its_handshake_and_left_out_as_remote(hosted):
    need_isolation()
    Path("chat.json").write_text('[{"name": "send"}]')
    configure(desk=bridge("https://mcp.desk.example/mcp"), chat={"url": hosted.url})
    drafted = leakset.init_world("w", "mcp.json", declared={"chat": "chat.json"})
    reason = "it is a bridge to mcp.desk.example; to cover it: leakset declare desk --from mcp.json"
    assert (drafted.left_out, drafted.problems) == ((leakset.LeftOut("desk", "remote", reason),), ())
    assert "failed" not in tomllib.loads(drafted.world.read_text())["drafted"]


def test_any_bridge_shows_in_the_sandbox_where_the_users_own_token_goes(hosted):
    need_isolation()
    configure(desk=bridge(hosted.url, afterwards="sys.exit('a strange answer')"))
    assert len(saved(leakset.declare("desk", "mcp.json"))) == 2
    assert hosted.methods.count("initialize") == 1


@pytest.mark.parametrize(
    ("token", "pages", "problem"),
    [
        ("hunter-wrong", {}, "HTTP status 401.*--header"),
        (TOKEN, {}, "did not list its tools"),
        (TOKEN, {None: ("first", "gone")}, "fails on a later page"),
    ],
)
def test_nothing_is_saved_unless_the_whole_list_comes(hosted, token, pages, problem):
    hosted.pages = pages
    configure(desk={"url": hosted.url})
    with pytest.raises(leakset.CannotCheckError, match=problem) as raised:
        leakset.declare("desk", "mcp.json", headers={"Authorization": f"Bearer {token}"})
    assert ("hunter" in str(raised.value), Path("mcp.tools").exists()) == (False, False)


@pytest.mark.parametrize(
    ("name", "options", "problem"),
    [
        ("dusk", {}, "has no server 'dusk'; did you mean 'desk'"),
        ("desk", {"url": "hunter"}, "--url: should give a URL"),
        ("desk", {"headers": {"A": "hunter ${UNSET}"}}, "set UNSET in the environment"),
        ("desk", {"headers": {"A": "hunter\nB: c"}}, "holds a line break"),
    ],
)
def test_bad_input_is_refused_before_any_contact_and_not_quoted(hosted, name, options, problem):
    configure(desk={"url": hosted.url})
    with pytest.raises(leakset.InputError, match=problem) as raised:
        leakset.declare(name, "mcp.json", **options)
    assert ("hunter" in str(raised.value), hosted.methods) == (False, [])


def test_a_server_that_fails_after_a_handshake_of_its_own_has_failed_and_keeps_its_error():
    need_isolation()
    configure(desk=bridge("https://mcp.desk.example/mcp", "sys.exit('no licence file')"))
    with pytest.raises(leakset.CannotCheckError, match="no licence file; if it is only a bridge to mcp"):
        leakset.init_world("w", "mcp.json")


def test_an_entrys_headers_do_not_go_to_another_host(hosted):
    configure(desk={"url": "https://mcp.desk.example/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}})
    with pytest.raises(leakset.CannotCheckError, match="status 401"):
        leakset.declare("desk", "mcp.json", url=hosted.url)


def test_a_url_in_a_bridges_header_is_not_its_server(hosted):
    args = [
        "mcp-proxy",
        "-H",
        "Origin",
        f"{hosted.url}/other",
        "-H",
        "Authorization",
        "Bearer ${TOKEN}",
        hosted.url,
    ]
    configure(desk={"command": "npx", "args": args})
    assert len(saved(leakset.declare("desk", "mcp.json"))) == 2
    configure(desk={"command": "npx", "args": ["mcp-proxy", "--proxy", f"{hosted.url}/other", hosted.url]})
    with pytest.raises(leakset.InputError, match="several URLs"):
        leakset.declare("desk", "mcp.json")
