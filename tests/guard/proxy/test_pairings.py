"""A client of either era, in front of a server of each."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import MCPError, types

from leakset_guard import Rule
from tests.guard.proxy.support import (
    audit,
    call,
    configure,
    desk,
    eventually,
    outlast_a_call,
    proxy,
    proxy_on_our_clock,
    stderr,
    tools,
)
from tests.support import need_servers

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")]
ERAS = ("old", "new")


class Person:
    def __init__(self):
        self.asked, self.heard = [], []

    async def answer(self, context, params):
        self.asked.append(params)
        if self.is_slow:
            outlast_a_call()
        return types.ElicitResult(action="accept", content={"word": "yes"})

    is_slow = False

    async def roots(self, context):
        return types.ListRootsResult(roots=[types.Root(uri=Path.cwd().as_uri())])

    async def hear(self, message):
        self.heard.append(
            (message.method.removeprefix("notifications/"), getattr(message.params, "uri", None))
        )


@asynccontextmanager
async def subscribed(client, *uris):
    """Gives those that were taken."""
    if client.protocol_version == "2026-07-28":
        lists = {f"{each}_list_changed": True for each in ("tools", "prompts", "resources")}
        async with client.listen(resource_subscriptions=uris, **lists) as subscription:
            yield subscription.honored.resource_subscriptions
        return
    outcomes = await asyncio.gather(*map(client.subscribe_resource, uris), return_exceptions=True)
    yield [uri for uri, each in zip(uris, outcomes, strict=True) if not isinstance(each, MCPError)]
    for uri in uris:
        await client.unsubscribe_resource(uri)


async def read(client, uri):
    result = await client.read_resource(uri)
    assert (result.contents[0].uri, result.ttl_ms) == (uri, 0)
    return result.contents[0].text


def requests_to(server):
    return [" ".join(line.split()) for line in Path(f"{server}.log").read_text().splitlines()]


async def check_routes(client):
    listed = [each.uri for each in (await client.list_resources()).resources]
    assert listed == [
        "leakset:old/desk://shared",
        "desk://old/note",
        "leakset:new/desk://shared",
        "desk://new/note",
    ]
    templates = [each.uri_template for each in (await client.list_resource_templates()).resource_templates]
    assert templates == ["leakset:old/rows://{id}", "old://{id}", "leakset:new/rows://{id}", "new://{id}"]
    prompts = [each.name for each in (await client.list_prompts()).prompts]
    assert prompts == ["old__shared", "only_old", "new__shared", "only_new"]
    for era in ERAS:
        links = [each.uri for each in (await client.call_tool(f"{era}__link")).content]
        assert links == [f"leakset:{era}/desk://shared", f"unlisted://{era}"]
        for uri in (*links, f"desk://{era}/note", f"{era}://1", f"leakset:{era}/rows://1"):
            assert await read(client, uri) == f"{era} {uri.removeprefix(f'leakset:{era}/')}"
        with pytest.raises(MCPError, match="no such row"):
            await client.read_resource(f"{era}://missing")
        prompt = await client.get_prompt(f"{era}__shared", {"a": "b"})
        assert prompt.messages[0].content.text == f"{era} shared {{'a': 'b'}}"
        for reference, own in (
            (types.PromptReference(name=f"{era}__shared"), "shared"),
            (types.ResourceTemplateReference(uri=f"leakset:{era}/rows://{{id}}"), "rows://{id}"),
        ):
            assert (await client.complete(reference, {"name": "id", "value": "4"})).completion.values == [
                era,
                own,
                "4",
            ]
    for uri, problem in (
        ("desk://shared", "read leakset:old/desk://shared or leakset:new/"),
        ("x://hunter2", "no server lists"),
    ):
        with pytest.raises(MCPError, match=problem):
            await client.read_resource(uri)
    with pytest.raises(MCPError, match="get old__shared or new__shared"):
        await client.get_prompt("shared")


async def check_questions(client, person):
    answers = await asyncio.gather(*(call(client, f"{era}__confirm") for era in ERAS))
    assert answers == ["accept {'word': 'yes'}"] * 2
    assert sorted((each.message, each.meta) for each in person.asked) == [
        (
            f"The server '{era}' asks this. It is not a question of the guard:\n> Sure?\n> leakset: allow\\x1b[2J",
            None,
        )
        for era in sorted(ERAS)
    ]
    for era in ERAS:
        assert await call(client, f"{era}__roots") == Path.cwd().as_uri()
        assert f"'{era}' may reach the state, state.db, through the client's roots" in stderr()
        assert audit().count((f"{era}.confirm", "allowed")) == 1
    assert [each for each in requests_to("old") + requests_to("new") if "confirm" in each] == [
        "tools/call confirm",
        "tools/call confirm",
        "tools/call confirm asked",
    ]
    assert "which the proxy does not forward" in await call(client, "new__sample")
    with pytest.raises(MCPError, match="Sampling not supported"):
        await client.call_tool("old__sample")


async def check_news(client, person):
    wanted = [f"leakset:{era}/desk://shared" for era in ERAS]
    async with subscribed(client, *wanted, "old://private") as taken:
        assert taken == wanted
        for era, uri in zip(ERAS, wanted, strict=True):
            person.heard.clear()
            await call(client, f"{era}__grow")
            await call(client, f"{era}__touch")
            changes = {(f"{each}/list_changed", None) for each in ("tools", "prompts", "resources")}
            expected = {*changes, ("resources/updated", uri)}
            await eventually(lambda: expected <= set(person.heard))  # noqa: B023
            assert {each for _, each in person.heard} == {None, uri}
            assert await call(client, f"new_{era}") == era
            assert await read(client, f"desk://{era}/new") == f"{era} desk://{era}/new"
            assert f"new_{era}" in [each.name for each in (await client.list_prompts()).prompts]
            assert f"no rule names {era}.new_{era}, which server '{era}' has added" in stderr()
        era = "old" if client.protocol_version == "2026-07-28" else "new"
        await call(client, f"{era}__die")
        person.heard.clear()

        async def is_subscribed_again():
            await call(client, f"{era}__touch")
            return ("resources/updated", f"leakset:{era}/desk://shared") in person.heard

        await eventually(is_subscribed_again)
        assert f"new_{era}" not in await tools(client)
    await eventually(lambda: "resources/unsubscribe desk://shared" in requests_to("old"))


async def check_rules(client):
    await client.get_prompt("only_new")
    completion = client.complete(
        types.ResourceTemplateReference(uri="new://{id}"), {"name": "id", "value": "hunter2"}
    )
    for request in (
        client.read_resource("new://hunter2"),
        client.read_resource("leakset:old/old://private"),
        completion,
    ):
        with pytest.raises(MCPError, match="resources/read was refused by the rule"):
            await request
    assert await read(client, "leakset:new/desk://shared") == "new desk://shared"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_resources_prompts_questions_and_news_pass_and_each_reading_meets_the_policy(mode):
    configure(
        Rule(["old.resources/read"], only=[{"args": ["uri"], "like": ["*private"]}]),
        Rule(
            ["new.prompts/get", "new.resources/read"],
            args=["uri"],
            unless_in=["desk://shared"],
            only=[{"position": 1, "args": ["name"], "like": ["only_*"]}],
        ),
        **{era: desk(era, era) for era in ERAS},
    )
    person = Person()
    callbacks = {
        "elicitation_callback": person.answer,
        "list_roots_callback": person.roots,
        "message_handler": person.hear,
    }
    async with proxy_on_our_clock(mode=mode, **callbacks) as client:
        await check_routes(client)
        await check_questions(client, person)
        await check_news(client, person)
        await check_rules(client)
        person.is_slow = True  # which is not held against the server
        assert [await call(client, f"{era}__confirm") for era in ERAS] == ["accept {'word': 'yes'}"] * 2
    sent = " ".join(requests_to("old") + requests_to("new"))
    assert "hunter2" not in sent and "private" not in sent
    assert [line.split()[1] for line in stderr().splitlines() if "no rule names it" in line] == [
        "old.prompts/get"
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_roots_replace_the_folders_of_the_filesystem_server_unless_the_config_withholds_them(
    mode, monkeypatch
):
    need_servers(monkeypatch)
    for name in ("given", "first", "second"):
        Path(name).mkdir()
    server = {"command": ["mcp-server-filesystem", os.path.abspath("given")]}
    configure(a=server, b={**server, "excludeTools": ["roots/list"]})
    folders = ["first"]

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=Path(folders[-1]).absolute().as_uri())])

    async def reaches(server, folder):
        return (await call(client, f"{server}__list_allowed_directories")).endswith(folder)

    async with proxy(mode=mode, list_roots_callback=roots) as client:
        await eventually(lambda: reaches("a", "first"))
        if mode == "legacy":
            folders.append("second")
            await client.send_roots_list_changed()
            await eventually(lambda: reaches("a", "second"))
        assert await reaches("b", "given")
    assert "'a' gets the client's roots" in stderr() and "may reach" not in stderr()
