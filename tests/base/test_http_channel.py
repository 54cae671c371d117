"""The HTTP client can lose a cancellation that comes just as it connects. Here it always does."""

import asyncio
from contextlib import suppress

import httpx2

from leakset_base.wire.http import HttpChannel
from leakset_base.wire.rpc import RpcClient

SECONDS = 20


class Stubborn(httpx2.AsyncBaseTransport):
    """It grants a session, and never answers anything else."""

    def __init__(self):
        self.begun, self.ended = asyncio.Queue(), asyncio.Queue()
        self.rpc = RpcClient(lambda line: self.channel.write(line), print, print)
        self.channel = HttpChannel("http://a.invalid", {}, 1000, self.rpc, lambda: None, transport=self)

    async def handle_async_request(self, request):
        if b"initialize" in request.content:
            reply = {"jsonrpc": "2.0", "id": 1000, "result": {}}
            return httpx2.Response(200, json=reply, headers={"mcp-session-id": "s"})
        self.begun.put_nowait(request.method)
        try:
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            await asyncio.Event().wait()
        finally:
            self.ended.put_nowait(request.method)


def test_closing_ends_the_sessions_stream_and_a_goodbye_that_is_never_answered():
    async def scenario():
        server = Stubborn()
        await server.rpc.request("initialize", {})
        server.rpc.send(method="notifications/initialized")
        assert await server.begun.get() == "GET"
        await server.channel.close(say_goodbye=True)
        return [await server.ended.get() for _ in range(2)]

    assert asyncio.run(asyncio.wait_for(scenario(), SECONDS)) == ["GET", "DELETE"]


def test_a_cancelled_call_ends_its_request():
    async def scenario():
        server = Stubborn()
        call = asyncio.create_task(server.rpc.call("slow", {}))
        await server.begun.get()
        call.cancel()
        ended = await server.ended.get()
        await server.channel.close(say_goodbye=False)
        return ended

    assert asyncio.run(asyncio.wait_for(scenario(), SECONDS)) == "POST"
