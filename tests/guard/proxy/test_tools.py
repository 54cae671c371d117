import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest
from mcp import MCPError

from leakset_guard import Approvals, Rule
from tests.guard.proxy.support import (
    OPTIONS,
    RICH_RESULT,
    call,
    configure,
    connect,
    mock,
    proxy,
    rich,
    stderr,
    tools,
)
from tests.support import LEAKSET, cli, need_servers, wait_until

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_the_sdk_client_works_with_real_servers_of_both_generations(mode, revision, monkeypatch):
    need_servers(monkeypatch)
    repo = Path("repo").absolute()
    subprocess.run(["git", "init", "--quiet", repo], check=True)
    (repo / "key.txt").write_text("hunter2")
    commands = {"fs": ["mcp-server-filesystem", str(repo)], "git": ["mcp-server-git", "-r", str(repo)]}
    calls = {
        "fs": ("read_text_file", {"path": f"{repo}/key.txt"}),
        "git": ("git_status", {"repo_path": str(repo)}),
    }
    configure(
        Rule(("fs.read_text_file", "git.git_add")),
        **{name: {"command": argv} for name, argv in commands.items()},
    )
    async with proxy(mode=mode) as client, connect(*commands["fs"]) as fs, connect(*commands["git"]) as git:
        assert (fs.protocol_version, git.protocol_version) == ("2025-11-25", "2026-07-28")
        assert client.protocol_version == revision
        offered, direct = await tools(client), await tools(fs) | await tools(git)
        assert offered.keys() == direct.keys()
        for name, tool in direct.items():  # revision 2026-07-28 has no `execution`
            assert offered[name].model_dump(exclude={"execution"}) == tool.model_dump(exclude={"execution"})
        for server, (tool, args) in (
            (fs, calls["fs"]),
            (git, calls["git"]),
            (fs, ("read_text_file", {"path": "no"})),
        ):
            ours, theirs = await client.call_tool(tool, args), await server.call_tool(tool, args)
            assert ours.model_dump(exclude={"meta"}) == theirs.model_dump(exclude={"meta"})
        refusal = await call(client, "git_add", repo_path=str(repo), files=["key.txt"])
        assert refusal == "error: git.git_add was refused by the rule 'deny fs.read_text_file → git.git_add'"
        assert not (repo / ".git" / "index").exists()
    assert "git.resources/read" not in stderr()  # it says that it has resources, and lists none


async def test_an_approval_lets_the_exact_call_through_once_and_a_restart_launders_nothing():
    configure(Rule(("a.read", "a.post"), "ask"), a=mock())
    async with proxy() as client:
        assert await call(client, "read") == "hunter2"
        refusal = await call(client, "post", text="hello")
        with Approvals("state.db") as approvals:
            [request] = approvals.pending()
            assert (
                refusal.startswith("error: ") and request.id in refusal and "ask a.read → a.post" in refusal
            )
            assert not Path("public/post.txt").exists()
            approvals.grant(request.id)
        assert "needs an approval" in await call(client, "post", text="hunter2")
        assert await call(client, "post", text="hello") == "posted"
    async with proxy() as client, proxy("--conversation", "other") as other:
        assert "needs an approval" in await call(client, "post", text="hello")
        assert await call(other, "post", text="hello") == "posted"
        Path("state.db").unlink()
        assert "state cannot be used" in await call(other, "post", text="unrecorded")
    assert Path("public/post.txt").read_text() == "hello"


async def test_the_config_decides_which_tools_are_offered_and_under_what_names(monkeypatch):
    monkeypatch.setenv("GIVEN", "token")
    Path("again.sh").write_text(f"exec '{LEAKSET}' \"$@\"")
    configure(
        Rule(("b.echo",)),
        *(Rule((name,)) for name in ("a.read", "off.x", "far.x", "unset.x", "plan.send", "z*")),
        a=mock(excludeTools=["read"], env={"KEY": "${GIVEN}"}),
        b=mock(includeTools=["echo"]),
        off=mock(disabled=True),
        far={"type": "sse", "url": "http://127.0.0.1:0/sse"},
        unset=mock(env={"KEY": "${NOT_GIVEN}"}),
        itself={"command": LEAKSET, "args": OPTIONS},
        wrapped={"command": "sh", "args": ["again.sh", *OPTIONS]},
    )
    async with proxy() as client:
        names = set(await tools(client))
        assert {"a__echo", "b__echo", "post", "recall", "remember"} <= names and not {"echo", "read"} & names
        assert await call(client, "variable", name="KEY") == "token"
        assert await call(client, "a__echo", text="hi") == "hi"
        assert "deny b.echo" in await call(client, "b__echo", text="hi")
        assert "call a__echo or b__echo" in await call(client, "echo")
        assert (await call(client, "read")).startswith("error: there is no tool 'read'")
    for fact in (
        "'far' uses the old SSE transport",
        "'off' is disabled",
        "set NOT_GIVEN",
        "'itself' is the leakset proxy",
        "on this file again",
    ):
        assert fact in stderr()
    assert stderr().count("matches no tool") == 6


async def test_results_errors_and_progress_pass_through():
    configure(a=rich())
    async with proxy(mode="legacy") as client:
        result = await client.call_tool("rich")
        assert result.model_dump(by_alias=True, exclude_unset=True) == RICH_RESULT
        args = {"none": None, "deep": [{"é": None}], "long": "x" * 300_000}
        assert json.loads(await call(client, "show", **args)) == args
        with pytest.raises(MCPError) as caught:
            await client.call_tool("broken")
        assert (caught.value.code, caught.value.message, caught.value.data) == (-32050, "out of order", [1])
        assert (
            await call(client, "garbled")
            == "error: server 'a' answered garbled with something that is not a tool's result"
        )
        assert await call(client, "later") == "at last"
        assert "request for input, which the client does not give" in await call(client, "asking")
        assert await call(client, "junk") == "fine"
        assert client.instructions == "a: Be brief."
        assert client.server_capabilities.resources is client.server_capabilities.prompts is None

        reported = asyncio.Queue()
        slow = asyncio.create_task(
            client.call_tool("slow", progress_callback=lambda *each: reported.put(each))
        )
        assert await asyncio.wait_for(reported.get(), 60) == (1, 2, None)
        slow.cancel()
        await asyncio.to_thread(wait_until, Path("cancelled").exists)
    assert "notifications/cancelled" in Path("cancelled").read_text()
    assert "'a' prints lines on stdout that are not MCP" in stderr()
    assert Path("saved").exists()


async def test_chatter_and_faulty_lists_cost_no_tool_and_a_malformed_reply_costs_one_call():
    configure(
        a=mock(env={"PAGES": "same", "BANNER": "Desk 1.0 started"}, includeTools=["say", "only_say"]),
        b=mock(env={"PAGES": "odd", "STRICT": "1"}, includeTools=["bare", "typeless", "echo"]),
    )
    async with proxy() as client:
        listed = [each.name for each in (await client.list_tools()).tools]
        assert listed == ["say", "only_say", "bare", "typeless", "echo"]
        cut = await call(client, "only_say", text='{"jsonrpc": "2.0", "id": <id>, "result": {"private')
        assert cut == "error: server 'a' sent a malformed reply to tools/call"
        half = '{"jsonrpc": "2.0", "id": <id>, "result": {"content": [{"type": "text", "text": "a\\ud83d"}]}}'
        assert await call(client, "only_say", text=half) == "a\ufffd"
        deep = '{"jsonrpc": "2.0", "id": <id>, "error": {"code": 1, "message": "", "data": %s}}'
        assert await call(client, "only_say", text=deep % ("[" * 300 + "]" * 300)) == cut
        assert await call(client, "say", text="caf\xe9... ") == "fine"
    assert (stderr().count("are not MCP"), stderr().count("'a' repeats a page")) == (1, 1)


def talk(revision, *requests):
    """The results that a client of this revision gets for requests that it sends in one list."""
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    batch = [
        {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        for id, (method, params) in enumerate([("initialize", hello), *requests])
    ]
    with subprocess.Popen(
        [LEAKSET, *OPTIONS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        replies = []
        for line, count in ((batch[0], 1), (batch[1:], len(requests))):
            print(json.dumps(line), file=process.stdin, flush=True)
            replies += [json.loads(process.stdout.readline()) for _ in range(count)]
    return [each.get("result", each) for each in sorted(replies, key=lambda each: each["id"])][1:]


@pytest.mark.parametrize(("revision", "kinds"), [("2024-11-05", 0), ("2025-03-26", 1), ("2025-06-18", 2)])
def test_what_a_clients_revision_has_no_place_for_reaches_it_as_text(revision, kinds):
    configure(a=mock(env={"PAGES": "odd"}, includeTools=["give", "rows"]))
    blocks = [
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "file:///a", "name": "a"},
        {"type": "video", "caption": "a"},
    ]
    calls = [
        ("tools/call", {"name": "give", "arguments": {"result": json.dumps(result)}})
        for result in ({"content": blocks}, {"structuredContent": [1]})
    ]
    listed, mixed, rows = talk(revision, ("tools/list", {}), *calls)
    assert [(each["name"], "outputSchema" in each) for each in listed["tools"]] == [
        ("rows", False),
        ("give", False),
    ]
    assert mixed["content"] == [
        *blocks[:kinds],
        *({"type": "text", "text": json.dumps(each)} for each in blocks[kinds:]),
    ]
    assert (rows["content"], "structuredContent" in rows) == ([{"type": "text", "text": "[1]"}], False)


async def test_calls_are_decided_as_they_arrive_while_another_server_hangs():
    configure(
        Rule(("a.read", "b.echo")),
        slow=mock(includeTools=["hang"]),
        a=mock(includeTools=["read"]),
        b=mock(includeTools=["echo"]),
    )
    order = ["b.echo"] * 10 + ["a.read"] + ["b.echo"] * 10
    async with proxy() as client:
        await tools(client)
        hanging = asyncio.create_task(call(client, "hang"))
        results = await asyncio.gather(*(call(client, tool[2:]) for tool in order))
        assert [each.startswith("error") for each in results] == [False] * 11 + [True] * 10
        assert not hanging.done()
        hanging.cancel()
    with Approvals("state.db") as approvals:
        assert [each.tool for each in approvals.audit_log()] == ["slow.hang", *order]


async def test_a_rule_on_destinations_is_held_against_the_schemas_and_enforced(monkeypatch):
    need_servers(monkeypatch)
    server = {"command": "mcp-server-filesystem", "args": [os.getcwd()]}
    configure(Rule(["fs.write_file"], args=["file"], unless_in=["out/*"]), fs=server)
    outcome = cli(*OPTIONS, input="")
    assert (outcome.status, "fs.write_file has no argument 'file'" in outcome.err) == (2, True)
    configure(Rule(["fs.write_file"], args=["path"], unless_in=[f"{os.getcwd()}/public/*"]), fs=server)
    async with proxy() as client:
        await call(client, "write_file", path=f"{os.getcwd()}/public/a", content="1")
        refused = await call(client, "write_file", path=f"{os.getcwd()}/public/../b", content="1")
    assert (Path("public/a").exists(), Path("b").exists(), "'path' holds" in refused) == (True, False, True)


async def test_watching_needs_no_policy_and_records_a_task_for_each_start():
    configure(one=rich())
    options = ["proxy", "--config", "config.json", "--state", "state.db"]
    assert "give --policy FILE to enforce, or --watch" in cli(*options).err
    for number in range(2):
        async with connect(LEAKSET, *options, "--watch", "work.jsonl") as client:
            assert await call(client, "show", n=number) == json.dumps({"n": number})
    tasks = map(json.loads, Path("work.jsonl").read_text().splitlines())
    assert [each["calls"] for each in tasks] == [[{"tool": "one.show", "args": {"n": n}}] for n in range(2)]
    assert "nothing is refused" in stderr()
