"""Servers and clients that keep to the protocol less well than the SDK does."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import MCPError, types

from leakset_guard import Rule
from tests.guard.proxy.support import MOCK, OPTIONS, audit, call, configure, eventually, proxy, stderr, tools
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
# It renames an argument on request, and dies of any request for a list but that of its tools.
FRAIL_SERVER = """
import json, sys
argument = "to"
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
for message in filter(lambda each: "id" in each, map(json.loads, sys.stdin)):
    method, params = message["method"], message.get("params", {})
    print(method, file=open("requests", "a"), flush=True)
    if params.get("name") == "rename":
        argument = params["arguments"]["name"]
        send(method="notifications/tools/list_changed")
    schemas = dict(rename={}, send_copy=dict(properties=dict(to={})), send=dict(properties={argument: {}}))
    results = {
        "server/discover": {},
        "initialize": dict(protocolVersion="2025-06-18", serverInfo=dict(name="a", version="1"),
                           capabilities=dict.fromkeys(["tools", *sys.argv[1:]], {})),
        "tools/list": dict(tools=[dict(name=name, inputSchema=each) for name, each in schemas.items()]),
        "tools/call": dict(content=[dict(type="text", text="done")]),
    }
    result = results[method]
    send(id=message["id"], **(dict(result=result) if result else dict(error=dict(code=-32601, message="no"))))
"""


def frail(*capabilities):
    return {"command": sys.executable, "args": ["-c", FRAIL_SERVER, *capabilities]}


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


@pytest.mark.parametrize("pattern", ["a.send", "a.send*"])
async def test_a_tool_is_withheld_while_it_lacks_an_argument_that_a_rule_judges(pattern):
    configure(Rule([pattern], args=["to"]), a=frail())
    async with proxy() as client:
        await call(client, "rename", name="recipient")
        assert set(await tools(client)) == {"rename", "send_copy"}
        assert await call(client, "send", recipient="pat@a.test") == "error: there is no tool 'send'"
        await call(client, "rename", name="to")
        assert "refused by the rule" in await call(client, "send", to="pat@a.test")
    assert "a.send is not offered: it no longer has the argument 'to'" in stderr()


async def test_a_server_that_dies_of_a_request_for_its_resources_goes_on_serving_its_tools():
    configure(a=frail("resources"))
    async with proxy() as client:
        await eventually(lambda: "is running again" in stderr())
        assert [await call(client, "send") for _ in range(3)] == ["done"] * 3
    assert Path("requests").read_text().count("resources/") == 1
