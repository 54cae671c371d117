"""A proxy in front of mock servers, and the SDK's client in front of it."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from leakset_guard import Approvals, Policy, Rule
from tests.support import LEAKSET, PROJECT

MOCK = PROJECT / "tests" / "mock_server.py"
DESK = Path(__file__).with_name("desk_server.py")
OPTIONS = ["proxy", "--config", "config.json", "--policy", "policy.toml", "--state", "state.db"]
IDLE = Rule(("*.unused",))
"""For a test that needs no rule, since the proxy takes no policy without one."""
RICH_RESULT = {
    "content": [{"type": "image", "data": "AAAA", "mimeType": "image/png", "annotations": {"priority": 0.5}}],
    "structuredContent": {"empty": None, "list": [None, 1.5]},
    "isError": True,
    "_meta": {"mine": 1},
}
# The mock, with what a proxy has to pass on or hold back.
RICH_SERVER = f"""
import json, sys
sys.path.insert(0, {str(MOCK.parent)!r})
from mock_server import TOOLS, Path, answer
TOOLS.update(rich=lambda: {RICH_RESULT!r}, show=lambda **args: json.dumps(args), slow=lambda: "done",
             garbled=lambda: dict(content="private words"), broken=None, later=lambda: "at last",
             asking=lambda: dict(resultType="input_required", inputRequests=dict(a=dict(method="roots/list"))))
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
for request in map(json.loads, sys.stdin):
    method, params = request["method"], request.get("params") or dict()
    if params.get("name") == "slow":
        send(method="notifications/progress", params=dict(params["_meta"], progress=1, total=2))
        Path("cancelled").write_text(sys.stdin.readline())
    elif params.get("name") == "later" and params.get("requestState") != "soon":
        send(id=request["id"], result=dict(resultType="input_required", requestState="soon"))
    elif params.get("name") == "broken" or method == "server/discover":
        send(id=request["id"], error=dict(code=-32050, message="out of order", data=[1]))
    elif "id" in request:
        result = answer(method, params)
        if method == "initialize":
            result["instructions"] = "Be brief."
        send(id=request["id"], result=result)
Path("saved").touch()
"""
SKEWED = """
import asyncio, os, time
from leakset.cli import main
asyncio.BaseEventLoop.time = lambda loop: time.monotonic() + os.path.getsize("ahead")
main()
"""


def mock(*at_start, **settings):
    return {"command": sys.executable, "args": [str(MOCK), *at_start], **settings}


def rich():
    return {"command": sys.executable, "args": ["-c", RICH_SERVER]}


def configure(*rules, **servers):
    Path("config.json").write_text(json.dumps({"mcpServers": servers}))
    Path("policy.toml").write_text(Policy(rules or [IDLE]).to_toml())
    Path("secret.txt").write_text("hunter2")
    Path("public").mkdir(exist_ok=True)


@asynccontextmanager
async def connect(*argv, mode="auto", **settings):
    with open("stderr.txt", "a") as log:
        launch = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(os.environ))
        async with Client(
            stdio_client(launch, log), mode=mode, read_timeout_seconds=60, cache=None, **settings
        ) as client:
            yield client


def proxy(*options, **settings):
    return connect(LEAKSET, *OPTIONS, *options, **settings)


def proxy_on_our_clock(**settings):
    """Its event loop follows `outlast_a_call`."""
    Path("ahead").touch()
    return connect(sys.executable, "-c", SKEWED, *OPTIONS, **settings)


def outlast_a_call():
    """Put the proxy's clock forward by more than the 300 s that a call may take."""
    os.truncate("ahead", os.path.getsize("ahead") + 301)


async def call(client, tool, **args):
    result = await client.call_tool(tool, args)
    return ("error: " if result.is_error else "") + result.content[0].text


async def tools(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def stderr():
    return Path("stderr.txt").read_text()


def desk(name, era, **settings):
    """`era` is "old" for revision 2025-11-25, or "new"."""
    return {"command": sys.executable, "args": [str(DESK), name, era], **settings}


def audit():
    with Approvals("state.db") as approvals:
        return [(each.tool, each.outcome) for each in approvals.audit_log()]


async def eventually(condition):
    """`condition` may be a coroutine function."""
    async with asyncio.timeout(60):
        while not (await met if asyncio.iscoroutine(met := condition()) else met):
            await asyncio.sleep(0.05)
