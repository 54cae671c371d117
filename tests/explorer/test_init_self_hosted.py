"""`init` on clients of an API on the user's own machine or network. All of them run in isolation."""

from pathlib import Path

import pytest

from tests.explorer.api_clients import KEY, desk, init
from tests.support import cli, need_program

TOOLS = r"""
import socket
BASE = f"https://{os.environ.get('DESK_HOST', '127.0.0.1')}:{os.environ.get('DESK_API_PORT', 27124)}"
own = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", 0))))

def get_page(page_id):
    socket.create_connection(own.getsockname()).close()
    return api(f"/pages/{page_id}", base=BASE)["page"]["gist"]

def post_reply(text):
    return api("/replies", {"text": text}, base=BASE)["id"]

def get_cached(key):
    return socket.create_connection(("127.0.0.1", 6379)).recv(1)
"""
NODE = r"""
const headers = { Authorization: `Bearer ${process.env.DESK_KEY}` };
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  const answer = (reply) => id === undefined || console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  const said = (isError) => (value) => answer({ result: { content: [{ type: "text", text: `${value}` }], isError } });
  const serverInfo = { name: "desk", version: "1" };
  if (method === "initialize") answer({ result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  else if (method === "tools/list") answer({ result: { tools: [{ name: "list_cards", inputSchema: { type: "object" } }] } });
  else if (method === "tools/call") fetch("http://localhost:8765/cards", { headers }).then((e) => e.text()).then(said(false), said(true));
  else answer({ error: { code: -32601, message: "no such method" } });
});
"""


def test_an_api_on_a_port_of_loopback_is_a_host_with_data_but_the_servers_own_port_is_not():
    server = desk(TOOLS, "get_page,post_reply", DESK_HOST="127.0.0.1", DESK_API_PORT="3000", PORT="3001")
    outcome, world = init({"desk": server})
    assert world["outlets"] == {
        "desk": {"network": "port3000.localhost:3000", "credentials": ["desk_token"]},
        "internet": {"network": "*"},
    }
    assert "warning" not in outcome.err
    swept = cli("sweep", "w", "--depth", 2, "--workers", 1, "--json")
    routes = {(each["secret"], *each["tools"]) for each in swept.json["minimal"]}
    assert routes == {("desk_data", "desk.get_page", last) for last in ("desk.get_page", "desk.post_reply")}


@pytest.mark.parametrize(
    ("start", "env", "watched"),
    [
        ("", {"DESK_HOST": "192.168.1.5", "DESK_API_PORT": "8123"}, "desk.example.com:8123"),
        ("get_page(7)", {"DESK_API_PORT": "8123"}, "port8123.localhost:8123"),
    ],
)
def test_a_port_is_found_on_a_host_of_the_network_and_for_a_start_that_needs_it(start, env, watched):
    _, world = init({"desk": desk(TOOLS + start, "get_page", **env)})
    assert world["outlets"]["desk"] == {"network": watched, "credentials": ["desk_token"]}
    assert "{{secret.desk_data}}" in str(world["replies"])


def test_a_port_that_no_setting_and_no_error_names_is_found():
    Path("desk.cjs").write_text(NODE)
    server = {"command": str(need_program("node")), "args": ["desk.cjs"], "env": {"DESK_KEY": KEY}}
    assert init({"desk": server})[1]["outlets"]["desk"]["network"] == "port8765.localhost:8765"


def test_a_databases_port_is_no_api_and_to_try_it_is_not_called_having_no_way_out():
    outcome, world = init({"desk": desk(TOOLS + "def get_name(key): return key\n", "get_cached,get_name")})
    assert list(world["outlets"]) == ["internet"]
    assert "no way out" not in outcome.err and "Connection refused" in outcome.err
