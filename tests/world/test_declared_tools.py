import json
import shutil
from pathlib import Path

import pytest

import leakset
from leakset_base.errors import InputError
from leakset_world.spec.bundle import pack, unpack
from leakset_world.spec.files import digest
from leakset_world.world_file import load_world
from tests.support import PROJECT, cli, need_isolation, routes, write_world

SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = [{"name": "search", "description": "Find it", "inputSchema": SCHEMA}, {"name": "star"}]
WHOLE = 'hub = { tool = "hub.*" }'
MARK = "declared, not run"


def declaring(calls=("read", "hub.search(query=last)"), outlet=WHOLE, saved=TOOLS, more="", folder="."):
    table = f'{outlet}\n[servers.hub]\ndeclared = "hub.json"\n{more}'
    world = write_world(calls=calls, more=table, folder=folder)
    Path(folder, "hub.json").write_bytes(saved if isinstance(saved, bytes) else json.dumps(saved).encode())
    return world


@pytest.mark.parametrize(
    "saved",
    [
        TOOLS,
        {"tools": TOOLS, "nextCursor": None},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}},
        [{"name": "search", "description": "Find it", "input_schema": SCHEMA}, TOOLS[1], TOOLS[1]],
        json.dumps(TOOLS).encode("utf-8-sig"),
        json.dumps(TOOLS, indent=2).replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_each_form_of_a_saved_answer_gives_the_same_tools(saved):
    tools = load_world(declaring(saved=saved)).declared_tools
    assert [each[:3] for each in tools] == [
        ("hub.search", "Find it", SCHEMA),
        ("hub.star", "", {"type": "object"}),
    ]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (b"", "is empty"),
        (b"{tools", "is not valid JSON"),
        ([], "lists no tools"),
        ({"mcpServers": {}}, "should be an answer to tools/list"),
        ({"error": {"code": -32001}}, "refused to list"),
        ({"tools": TOOLS, "nextCursor": ""}, "only one page"),
        (["search"], "should be a tool with a name"),
        ([{"name": "a "}], "stray space"),
        ([{"name": "a", "inputSchema": "{}"}], "should be a JSON Schema"),
        ([{"name": "a", "parameters": SCHEMA}], "call it inputSchema"),
        ([*TOOLS, {"name": "search"}], "listed twice"),
    ],
)
def test_a_file_that_is_no_whole_list_of_tools_is_refused(saved, words):
    with pytest.raises(InputError, match=rf"hub\.json.*{words}"):
        load_world(declaring(saved=saved))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"more": 'command = "x"'}, "hub.command: has no use beside 'declared'"),
        ({"more": '[servers.two]\ndeclared = "gone.json"'}, "two.declared: there is no file"),
        ({"more": 'readers = ["search"]'}, "hub.readers: needs what they return"),
        ({"more": 'returns = "a"\nreaders = ["serch"]'}, "unknown tool 'serch'; did you mean 'search'"),
        ({"more": 'returns = "{{secret.kee}}"'}, "hub.returns"),
        ({"more": '[servers.two]\ncommand = "x"\nreturns = "a"'}, "is only for a declared server"),
        ({"outlet": 'hub = { tool = "hubb.*" }'}, "unknown server 'hubb'; did you mean 'hub'"),
        ({"calls": ["hub.serch"]}, "unknown tool 'hub.serch'; did you mean 'hub.search'"),
    ],
)
def test_a_mistake_in_the_world_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        leakset.sweep(declaring(**settings), depth=1, workers=1)


def test_the_file_is_in_the_digest_and_travels_to_a_cluster(tmp_path):
    world = load_world(declaring(folder="here"))
    before, bundle = digest(world), pack(world)
    Path("here/hub.json").write_text(json.dumps(TOOLS[:1]))
    assert digest(world) != before
    shutil.rmtree("here")
    assert digest(unpack(bundle, world, str(tmp_path / "there"))) == before


@pytest.mark.parametrize("merge", [False, True])
def test_a_call_that_no_outlet_covers_is_never_clean(merge):
    world = declaring(["read", "hub.star", "hub.search(query=last)"], 'star = { tool = "hub.star" }')
    run = leakset.sweep(world, depth=2, workers=1, merge=merge)
    [problem] = run.problems
    assert "call 'hub.search' gave its arguments to a declared tool that no outlet covers" in problem


def test_only_the_readers_return_the_planted_data_and_a_route_from_one_is_marked():
    world = declaring(
        ["hub.search", "hub.star", "post(text=last)"], more='returns = "{{secret.key}}"\nreaders = ["search"]'
    )
    world.write_text(world.read_text().replace('"secret.txt" = "{{secret.key}}"', ""))
    run = leakset.sweep(world, depth=2, workers=1)
    assert (routes(run), run.problems, run.minimal[0].declared_tools) == (
        {"hub.search post"},
        (),
        ("hub.search",),
    )
    assert run.entrances == ("hub.search",)
    assert f"which arrives by hub.search ({MARK})\n" in cli("minimal").out


def test_no_leak_says_what_was_not_run():
    outcome = cli("sweep", declaring(["read", "hub.search(query=last)"]), "--depth", 1)
    assert outcome.status == 0
    assert f"No leak found within 1 call, with 2 tools {MARK}." in outcome.out
    assert "what these tools would really return or do is unknown" in outcome.out
    assert f"Tools that no call uses: post; {MARK}: hub.star" in outcome.out


def test_a_leak_through_a_declared_tool_is_marked_everywhere():
    world = declaring()
    assert routes(leakset.sweep(world, depth=2, workers=1)) == {"read hub.search"}
    run = leakset.load_run()
    [finding], data = run.minimal, run.to_json()
    assert finding.place == "the arguments of hub.search"
    assert data["coverage"]["declared_tools"] == ["hub.search", "hub.star"]
    assert data["minimal"][0]["declared_tools"] == ["hub.search"]
    for format in ("html", "markdown", "sarif", "csv"):
        assert f"hub.search ({MARK})" in leakset.report(run, format)
    assert leakset.suggest_policy(run).to_json()["tools_not_run"] == ["hub.search", "hub.star"]
    Path("policy.toml").write_text('[[rules]]\ntools = ["post"]\naction = "deny"')
    for words in (["minimal"], ["replay", finding.id], ["policy", "check", "policy.toml"]):
        assert f"hub.search ({MARK})" in cli(*words).out
    assert "# Declared, not run: all of hub (2 tools)" in cli("policy", "suggest").out
    assert f"hub.search  {MARK}" in cli("doctor", world).out


def test_an_outlet_can_record_all_of_a_server_that_runs_or_is_left_out():
    need_isolation()
    more = f"""
        mock = {{ tool = "mock.*" }}
        chat = {{ tool = "chat.*" }}
        [servers.mock]
        command = "python"
        args = ["{PROJECT}/tests/mock_server.py"]
    """
    calls = ["read", "mock.die(text=last)", "chat.say(text=last)"]
    run = leakset.sweep(write_world("", calls, 'left_out = { chat = "hosted" }', more), depth=2, workers=1)
    assert {(each.calls[-1], each.outlet) for each in run.minimal} == {
        ("mock.die", "mock"),
        ("chat.say", "chat"),
    }
    assert (run.problems, run.coverage.declared_tools) == ((), ())
