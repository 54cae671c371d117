import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from leakset_guard import Approvals, InputError, Policy, Rule
from leakset_guard.proxy.names import Origin, client_names
from tests.support import LEAKSET, PROJECT, cli, is_gone, need_servers, wait_until

MOCK = PROJECT / "tests" / "mock_server.py"
OPTIONS = ["proxy", "--config", "config.json", "--policy", "policy.toml", "--state", "state.db"]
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
            result["capabilities"].update(resources=dict(), prompts=dict())
            result["instructions"] = "Be brief."
        send(id=request["id"], result=result)
Path("saved").touch()
"""


def mock(*at_start, **settings):
    return {"command": sys.executable, "args": [str(MOCK), *at_start], **settings}


def rich():
    return {"command": sys.executable, "args": ["-c", RICH_SERVER]}


def configure(*rules, **servers):
    Path("config.json").write_text(json.dumps({"mcpServers": servers}))
    Path("policy.toml").write_text(Policy(rules).to_toml())
    Path("secret.txt").write_text("hunter2")
    Path("public").mkdir(exist_ok=True)


@asynccontextmanager
async def connect(*argv, mode="auto"):
    with open("stderr.txt", "a") as log:
        launch = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(os.environ))
        async with Client(stdio_client(launch, log), mode=mode, read_timeout_seconds=60) as client:
            yield client


def proxy(*options, mode="auto"):
    return connect(LEAKSET, *OPTIONS, *options, mode=mode)


async def call(client, tool, **args):
    result = await client.call_tool(tool, args)
    return ("error: " if result.is_error else "") + result.content[0].text


async def tools(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def stderr():
    return Path("stderr.txt").read_text()


@pytest.fixture
def anyio_backend():
    return "asyncio"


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
        far={"url": "https://example.invalid/mcp"},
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
        "'far' is remote",
        "'off' is disabled",
        "set NOT_GIVEN",
        "'itself' is the leakset proxy",
        "on this file again",
    ):
        assert fact in stderr()
    assert stderr().count("matches no tool") == 6


async def test_results_errors_and_progress_pass_through_but_resources_and_prompts_do_not():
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
        assert "request for input, which the proxy does not forward" in await call(client, "asking")
        assert await call(client, "junk") == "fine"
        assert client.instructions == "a: Be brief."
        assert client.server_capabilities.resources is client.server_capabilities.prompts is None
        for request in (client.read_resource("file:///secret.txt"), client.get_prompt("any")):
            with pytest.raises(MCPError, match="Method not found"):
                await request

        reported = asyncio.Queue()
        slow = asyncio.create_task(
            client.call_tool("slow", progress_callback=lambda *each: reported.put(each))
        )
        assert await asyncio.wait_for(reported.get(), 60) == (1, 2, None)
        slow.cancel()
        await asyncio.to_thread(wait_until, Path("cancelled").exists)
    assert "notifications/cancelled" in Path("cancelled").read_text()
    assert "'a' has resources and prompts, which are not offered" in stderr()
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


async def test_a_server_that_fails_is_named_and_the_others_go_on():
    configure(
        missing={"command": "no-such-program"},
        early=mock("die"),
        dying=mock(includeTools=["die", "read"]),
        stuck=mock(includeTools=["hang"]),
        fine=mock(includeTools=["echo"]),
    )
    async with proxy("--call-seconds", "2") as client:
        for tool in ("die", "read"):
            assert (await call(client, tool)).startswith("error: server 'dying' exited with status 7")
        assert (await call(client, "hang")).startswith("error: server 'stuck' did not answer hang within 2 s")
        assert "server 'missing' did not start; server 'early' did not start" in await call(client, "other")
        assert await call(client, "echo", text="hi") == "hi"
    assert "'missing' could not be started" in stderr() and "'early' exited with status 7" in stderr()
    with Approvals("state.db") as approvals:
        assert "dying.read" not in [each.tool for each in approvals.audit_log()]


def test_a_server_that_hangs_at_the_start_is_given_up():
    configure(Rule(("a.read",)), a=mock("hang"))
    done = cli(*OPTIONS, "--start-seconds", 0.2, stdin=subprocess.DEVNULL)
    assert (done.status, done.out) == (0, "")
    assert "server 'a' did not start within 0.2 s" in done.err


def test_a_misspelt_tool_in_the_policy_stops_the_start():
    configure(Rule(("a.raed",)), a=mock())
    done = cli(*OPTIONS, stdin=subprocess.DEVNULL)
    assert (done.status, done.out) == (2, "")
    assert "unknown tool 'a.raed'; did you mean 'a.read'?" in done.err


def test_a_state_that_is_unusable_stops_the_start_and_one_within_reach_is_pointed_out():
    configure(a={"command": "touch", "args": ["started", "."]})
    Path("state.db").write_text("not a database, whatever its name says")
    done = cli(*OPTIONS, stdin=subprocess.DEVNULL)
    assert done.status == 2 and "state cannot be used" in done.err and not Path("started").exists()
    assert "server 'a' may reach the state" in done.err


@pytest.mark.parametrize(
    ("ending", "at_start"),
    [(None, ()), (signal.SIGTERM, ()), (signal.SIGINT, ()), (signal.SIGTERM, ("hang",))],
)
def test_no_process_outlives_the_proxy(ending, at_start):
    configure(a=mock("spawn", *at_start, env={"SECONDS": "600"}), b=rich())
    with psutil.Popen([LEAKSET, *OPTIONS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not at_start:
            process.stdin.write(b'junk\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
            process.stdin.flush()
            assert json.loads(process.stdout.readline()) == {"jsonrpc": "2.0", "id": 1, "result": {}}
        wait_until(lambda: len(process.children(recursive=True)) == 3)
        family = process.children(recursive=True)
        process.send_signal(ending) if ending else process.stdin.close()
        assert process.wait(60) == 0
        assert all(map(is_gone, family)) and process.stdout.read() == b""
    assert at_start or Path("saved").exists()


WORDS = st.sampled_from(["a", "b", "a__b", "b__a", "a b", "a_b", "é", "x" * 70, "x" * 71])


@given(st.lists(st.builds(Origin, WORDS, WORDS), unique=True))
def test_only_tools_that_collide_are_renamed_and_each_name_is_valid_unique_and_stable(origins):
    names = client_names(origins)
    assert names == client_names(origins[::-1]) and len(set(names.values())) == len(origins)
    for origin, name in names.items():
        if [each.tool for each in origins].count(origin.tool) == 1:
            assert name == origin.tool
        else:
            assert re.fullmatch(r"[A-Za-z0-9_-]{1,48}", name)
            assert name.startswith(re.sub("[ é]", "_", origin.server)[:16])


def test_two_tools_may_not_share_their_name_in_a_policy():
    with pytest.raises(InputError, match="rename one"):
        client_names([Origin("a.b", "c"), Origin("a", "b.c")])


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
