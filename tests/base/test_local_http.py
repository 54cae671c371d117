import asyncio
import select
import socket
import sys
import tempfile

import pytest

from leakset_base.wire.connection import ServerCommand
from leakset_base.wire.listeners import free_port
from leakset_base.wire.local_http import LocalHttpConnection
from leakset_base.wire.rpc import UnansweredError
from tests.support import PROJECT

MOCK = (str(PROJECT / "tests/mock_http_server.py"),)


def trouble(tool, args=MOCK, path="/mcp", is_silent=False, **env):
    """All that is known of why a call to a new server got no result."""
    port = free_port()

    async def give_up_once_it_runs(connection, limit):
        while not connection.clue():
            await asyncio.sleep(0.02)
        limit.reschedule(0)

    async def call(connection):
        async with asyncio.timeout(60) as limit, asyncio.TaskGroup() as tasks:
            if is_silent:
                tasks.create_task(give_up_once_it_runs(connection, limit))
            async with connection.client():
                with pytest.raises(UnansweredError) as raised:
                    await connection.rpc.call(tool, {})
                problem = connection.failure or str(raised.value)
                connection.kill()
                return problem

    with tempfile.TemporaryFile() as log:
        address = {"url": f"http://127.0.0.1:{port}{path}", "headers": {}}
        launch = ServerCommand([sys.executable, *args], {"PORT": str(port), **env}, ".", log, 1 << 20)
        connection = LocalHttpConnection(launch, print, **address)
        try:
            return asyncio.run(call(connection))
        except (ExceptionGroup, UnansweredError, TimeoutError):
            return f"no start: {connection.failure} {connection.clue()}"


@pytest.mark.parametrize(
    ("tool", "settings", "words"),
    [
        ("die", {}, "exited with status 7"),
        ("huge", {}, "sent a reply of more than 1 MB"),
        ("huge", {"EVENTS": "1"}, "sent a reply of more than 1 MB"),
        ("malformed", {}, "ended its answer to tools/call without a well-formed reply"),
        ("cut_short", {}, "ended its answer to tools/call without a well-formed reply"),
        ("forgotten", {}, "answered tools/call with HTTP status 404"),
        ("accepted", {}, "answered tools/call with HTTP status 202"),
        ("echo", {"path": "/sse"}, "in place of a reply: no such page"),
        ("echo", {"args": ["-c", "exit(4)"]}, "no start: exited with status 4"),
        ("echo", {"args": ["-c", "input()"], "is_silent": True}, "It never listened on port"),
    ],
)
def test_what_is_no_result_is_the_servers_fault(tool, settings, words):
    assert words in trouble(tool, **settings)


def test_a_redirect_to_another_port_is_not_followed():
    with socket.create_server(("127.0.0.1", 0)) as other:
        problem = trouble("elsewhere", ELSEWHERE=f"http://127.0.0.1:{other.getsockname()[1]}/mcp")
        assert "redirects to another address" in problem
        assert not select.select([other], [], [], 0)[0]


def test_a_listener_that_comes_later_from_another_process_group_is_not_contacted():
    script = """
import os, socket, sys
if not os.fork():
    os.setsid()
    with socket.create_server(("127.0.0.1", int(os.environ["PORT"]))):
        sys.stdin.read()
sys.stdin.read()
"""
    assert "a program outside its process group listens" in trouble("echo", ["-c", script])
