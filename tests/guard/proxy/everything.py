"""Use all of the protocol's "everything" server, directly and through the proxy, and print what came back.

    python -m tests.guard.proxy.everything stdio|http

Run it only in a network namespace of its own: the server listens on every address, and can fetch URLs.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import warnings

from mcp import Client, MCPError, types

from tests.guard.proxy.support import configure, connect, proxy
from tests.support import PROJECT, wait_until

PROGRAM = PROJECT / ".servers/everything.env/node_modules/.bin/mcp-server-everything"
PORT = 3001
URL = f"http://127.0.0.1:{PORT}/mcp"
CALLS = [
    ("echo", {"message": "é"}),
    ("echo", {}),
    *(
        ("get-annotated-message", {"messageType": each, "includeImage": True})
        for each in ("error", "success", "debug")
    ),
    ("get-env", {}),
    ("get-resource-links", {"count": 4}),
    *(("get-resource-reference", {"resourceType": each, "resourceId": 2}) for each in ("Text", "Blob")),
    ("get-structured-content", {"location": "Chicago"}),
    ("get-sum", {"a": 1, "b": 2.5}),
    ("get-tiny-image", {}),
    *(
        ("gzip-file-as-resource", {"name": each, "data": "data:text/plain,hi", "outputType": each})
        for each in ("resource", "resourceLink")
    ),
    *[("toggle-simulated-logging", {})] * 2,
    *[("toggle-subscriber-updates", {})] * 2,
    ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ("get-roots-list", {}),
    ("trigger-elicitation-request", {}),
    *(
        ("trigger-url-elicitation", {"url": URL, "elicitationId": "1", "errorPath": each})
        for each in (False, True)
    ),
    ("simulate-research-query", {"topic": "a"}),
]
PROMPTS = [
    ("simple-prompt", None),
    ("args-prompt", {"city": "Oslo"}),
    ("args-prompt", {}),
    ("completable-prompt", {"department": "Sales", "name": "Eve"}),
    ("resource-prompt", {"resourceType": "Text", "resourceId": "1"}),
]
WATCHED = "demo://resource/dynamic/text/1"


def plain(model):
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


class Visit:
    def __init__(self):
        self.seen, self.heard = {"questions": [], "progress": []}, set()
        self.callbacks = {
            "elicitation_callback": self.answer,
            "list_roots_callback": self.roots,
            "sampling_callback": self.sample,
            "message_handler": self.hear,
        }

    async def answer(self, context, params):
        self.seen["questions"].append(plain(params))
        return types.ElicitResult(
            action="accept", content={"name": "Ann", "integer": 7} if params.mode == "form" else None
        )

    async def roots(self, context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///nowhere/a%20b", name="a")])

    async def sample(self, context, params):
        raise AssertionError("no tool that samples is called")

    async def hear(self, message):
        self.heard.add(f"{message.method} {getattr(message.params, 'uri', '')}".strip())

    async def progress(self, *report):
        self.seen["progress"].append(report)

    async def note(self, name, request):
        try:
            self.seen[f"{name} #{len(self.seen)}"] = plain(result := await request)
        except MCPError as error:
            self.seen[f"{name} #{len(self.seen)}"], result = plain(error.error), None
        return result

    async def use(self, client):
        self.seen["instructions"] = client.instructions
        self.seen["tools"] = {each.name: plain(each) for each in (await client.list_tools()).tools}
        if client.protocol_version == "2026-07-28":
            async with client.listen(resources_list_changed=True, resource_subscriptions=[WATCHED]):
                await self.call_tools(client)
        else:
            await client.subscribe_resource(WATCHED)
            await self.call_tools(client)
        await self.note("templates", client.list_resource_templates())
        listed = [each.uri for each in (await self.note("resources", client.list_resources())).resources]
        for uri in (*listed, WATCHED, "demo://resource/dynamic/blob/2", "demo://missing"):
            await self.note(uri, client.read_resource(uri))
        prompts = (await self.note("prompts", client.list_prompts())).prompts
        assert {each.name for each in prompts} == {name for name, _ in PROMPTS}
        for name, arguments in PROMPTS:
            await self.note(name, client.get_prompt(name, arguments))
        prompt = types.PromptReference(name="completable-prompt")
        await self.note(
            "completion", client.complete(prompt, {"name": "name", "value": ""}, {"department": "Sales"})
        )
        template = types.ResourceTemplateReference(uri="demo://resource/dynamic/text/{resourceId}")
        await self.note("completion", client.complete(template, {"name": "resourceId", "value": "3"}))
        return self.seen | {"heard": sorted(self.heard)}

    async def call_tools(self, client):
        for name, arguments in CALLS:
            await self.note(name, client.call_tool(name, arguments, progress_callback=self.progress))


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


async def main(transport):
    over_http = transport == "http"
    configure(e={"url": URL} if over_http else {"command": str(PROGRAM)})
    visits = {}
    for way in ("direct", "legacy", "auto"):
        visit = Visit()
        if way != "direct":
            opening = proxy(mode=way, **visit.callbacks)
        elif over_http:
            opening = Client(URL, cache=None, **visit.callbacks)
        else:
            opening = connect(str(PROGRAM), **visit.callbacks)
        async with opening as client:
            visits[way] = await visit.use(client)
    print(json.dumps(visits))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1] == "http":  # it ends with the namespace
        subprocess.Popen(
            [PROGRAM, "streamableHttp"], stdout=subprocess.DEVNULL, env={**os.environ, "PORT": str(PORT)}
        )
        wait_until(is_listening)
    asyncio.run(main(sys.argv[1]))
