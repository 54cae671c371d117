import sys
from pathlib import Path

import pytest
from mcp import types

from tests.guard.proxy.support import MOCK, configure, eventually, proxy

pytestmark = pytest.mark.anyio
# It asks for roots in mid-call, and reports progress while the client has that question.
SERVER = f"""
import json, sys, time
sys.path.insert(0, {str(MOCK.parent)!r})
from mock_server import Path, answer
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
def report(step):
    send(method="notifications/progress", params=dict(request["params"]["_meta"], progress=step))
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        send(id="roots", method="roots/list")
        while not Path("asked").exists():
            time.sleep(0.01)
        report(1)
        send(id="ping", method="ping")
        sys.stdin.readline()
        Path("reported").touch()
        sys.stdin.readline()
        report(2)
    if "id" in request:
        result = answer(request["method"], request.get("params") or dict())
        send(id=request["id"], **(result if "error" in result else dict(result=result)))
"""


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_progress_that_comes_while_the_client_answers_a_question_reaches_it(mode):
    async def roots(context):
        Path("asked").touch()
        await eventually(Path("reported").exists)
        return types.ListRootsResult(roots=[])

    async def note(progress, total, message):
        steps.append(progress)

    steps = []
    configure(a={"command": sys.executable, "args": ["-c", SERVER]})
    async with proxy(mode=mode, list_roots_callback=roots) as client:
        await client.call_tool("echo", {}, progress_callback=note)
        await eventually(lambda: 2 in steps)
    assert steps == [1, 2]
