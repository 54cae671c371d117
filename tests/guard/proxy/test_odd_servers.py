"""Servers and clients that keep to the protocol less well than the SDK does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import MCPError, types

from tests.guard.proxy.support import MOCK, OPTIONS, audit, call, configure, proxy, stderr, tools
from tests.support import LEAKSET, wait_until

pytestmark = pytest.mark.anyio
# It lists nothing until it has an answer about roots. Its arguments are the names of further tools.
ODD_SERVER = f"""
import json, sys
sys.path.insert(0, {str(MOCK.parent)!r})
from mock_server import TOOLS, Path, answer
told, held = dict(), []
TOOLS.clear()
TOOLS.update(dict.fromkeys(["told", *sys.argv[1:]], lambda: json.dumps(told)))
ODD = {{
    "resources/list": dict(resources=[dict(uri="leakset:other/x://1", name="a"), dict(uri="x://nameless"), 7]),
    "resources/read": dict(contents="private words"),
    "prompts/list": dict(prompts=None),
}}
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
for message in map(json.loads, sys.stdin):
    method = message.get("method")
    if method == "initialize":
        told["capabilities"] = message["params"]["capabilities"]
    if method in ("notifications/initialized", "notifications/roots/list_changed") and "roots" in told["capabilities"]:
        told["roots"] = None
        send(id="r", method="roots/list")
    elif method is None:
        told["roots"] = message.get("result", "refused")
    elif "id" in message:
        held.append(message)
    while held and told.get("roots", 0) is not None:
        request = held.pop(0)
        result = ODD.get(request["method"]) or answer(request["method"], request.get("params") or dict())
        result.get("capabilities", dict()).update(resources=dict(), prompts=dict())
        send(id=request["id"], **(result if "error" in result else dict(result=result)))
        Path(request["method"].replace("/", "-")).touch()
"""


def odd(*names, **settings):
    return {"command": sys.executable, "args": ["-c", ODD_SERVER, *names], **settings}


async def test_a_server_that_waits_for_roots_starts_and_gets_them_before_its_first_call():
    configure(a=odd())

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///nowhere")])

    async with proxy(list_roots_callback=roots) as client:
        assert json.loads(await call(client, "told"))["roots"] == {"roots": [{"uri": "file:///nowhere"}]}
    assert audit() == [("a.told", "allowed")]


def test_servers_learn_what_a_client_can_do_although_it_speaks_only_after_they_have_started():
    configure(a=odd())
    capabilities = {"elicitation": {}, "sampling": {}, "tasks": {}}
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": capabilities,
        "clientInfo": {"name": "a", "version": "1"},
    }
    with subprocess.Popen(
        [LEAKSET, *OPTIONS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        wait_until(Path("tools-list").exists)
        for method, params in (("initialize", hello), ("tools/call", {"name": "told"})):
            print(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
                file=process.stdin,
                flush=True,
            )
            reply = json.loads(process.stdout.readline())
    assert json.loads(reply["result"]["content"][0]["text"]) == {"capabilities": {"elicitation": {}}}


async def test_the_config_can_withhold_resources_and_no_server_can_take_anothers_uri_or_a_readings_name():
    configure(
        a=odd(),
        other=odd(excludeTools=["resources/read"]),
        listing=odd(includeTools=["told"]),
        named=odd("resources/read"),
    )
    async with proxy() as client:
        [resource] = (await client.list_resources()).resources
        assert resource.uri == "leakset:a/leakset:other/x://1"
        assert (
            (await client.list_prompts()).prompts
            == (await client.list_resource_templates()).resource_templates
            == []
        )
        for server in ("other", "listing", "named"):
            with pytest.raises(MCPError, match="no server lists"):
                await client.read_resource(f"leakset:{server}/x://1")
        assert not Path("resources-read").exists()
        with pytest.raises(
            MCPError, match=r"^server 'a' answered resources/read with something that is not a resource$"
        ):
            await client.read_resource(resource.uri)
        assert "resources/read" in await tools(client)
    for fact in (
        "'a' describes 'x://nameless'",
        "named.resources/read names a tool",
        "lists its tools without resources/read",
    ):
        assert fact in stderr()
