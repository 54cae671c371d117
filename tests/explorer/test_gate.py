"""A gate sees a new server or tool, and `explore --from` brings a world up to date."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

import leakset
from leakset.scaffold.marks import marks_of
from leakset.scaffold.merging import merged
from tests.support import add_the_sample_outlets, cli, need_isolation, write_world

SERVER = """
import json, sys

TOOLS = {{{}}}
for request in (each for each in map(json.loads, sys.stdin) if "id" in each):
    params = request.get("params", {{}})
    schema = {{"type": "object", "properties": {{"path": {{"type": "string"}}, "text": {{"type": "string"}}}}}}
    if request["method"] == "initialize":
        answer = {{"result": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}}, "serverInfo": {{"name": "a", "version": "1"}}}}}}
    elif request["method"] == "tools/list":
        answer = {{"result": {{"tools": [{{"name": each, "inputSchema": schema}} for each in TOOLS]}}}}
    else:
        try:
            answer = {{"result": {{"content": [{{"type": "text", "text": str(TOOLS[params["name"]](**params["arguments"]))}}]}}}}
        except Exception as error:
            answer = {{"error": {{"code": -32601, "message": repr(error)}}}}
    print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **answer}}), flush=True)
"""
READER = '"read_file": lambda path, text="": open(path).read()'
WRITER = '"write_file": lambda path, text="": open(path, "w").write(text)'


def config(**servers):
    entries = {}
    for name, tools in servers.items():
        Path(f"{name}.py").write_text(SERVER.format(tools) if tools else "raise SystemExit(1)")
        entries[name] = {"command": sys.executable, "args": [str(Path(f"{name}.py").absolute())]}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": entries}))


def gate(world="w"):
    return cli("sweep", world, "--depth", 2, "--workers", 1, "--fail-on-leak", "--baseline", "known.json")


def accept(world="w"):
    Path("known.json").write_text(cli("sweep", world, "--depth", 2, "--workers", 1, "--twin", "--json").out)


def test_a_tool_that_no_call_uses_fails_a_gate_until_the_baseline_knows_it():
    write_world("def old(): pass")
    accept(".")
    assert gate(".").status == 0
    write_world("def old(): pass\ndef leak(): post(read())")
    done = gate(".")
    assert (done.status, "does not know 1 tool that this run does not cover: leak;" in done.err) == (3, True)
    accept(".")
    assert gate(".").status == 0


def test_a_server_that_the_config_has_gained_fails_a_gate_and_from_brings_it_in():
    need_isolation()
    config(files=f"{READER}, {WRITER}")
    world = leakset.init_world("w", ".mcp.json").world
    add_the_sample_outlets()
    world.write_text(
        "# Mine.\n" + world.read_text().replace("[files]", '[files]\n"mine.txt" = "a"  # also mine')
    )
    accept()
    assert gate().status == 0
    config(files=f"{READER}, {WRITER}", more=READER)
    done = gate()
    assert (done.status, "server 'more' is not covered: it is new in .mcp.json" in done.err) == (3, True)

    done = cli("explore", "w", "--from", ".mcp.json", "--workers", 1, "--depth", 2, "--json")
    assert ["more.read_file", "files.write_file"] in [each["tools"] for each in done.json["minimal"]]
    assert world.read_text().startswith("# Mine.\n") and '"mine.txt" = "a"  # also mine' in world.read_text()
    assert gate().status == 1


def test_a_server_that_could_not_start_keeps_later_runs_inconclusive():
    need_isolation()
    config(files=f"{READER}, {WRITER}", broken="")
    leakset.init_world("w", ".mcp.json")
    add_the_sample_outlets()
    policy = leakset.Policy([leakset.Rule(["files.read_file", "files.write_file"])])
    [problem] = leakset.sweep("w", depth=2, workers=1, policy=policy).problems
    assert "server 'broken' is not covered: it could not be started" in problem


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        ({"env": {"API_TOKEN": "other", "MODE": "read"}}, False),
        ({"args": ["pkg@1.0", "--key=ghp_Zz9Yy8Xx7Ww6Vv5Uu4", "postgres://me:other@db/a"]}, False),
        ({"env": {"API_TOKEN": "fake", "MODE": "write"}}, True),
        ({"args": ["pkg@2.0", "--key=ghp_Aa1Bb2Cc3Dd4Ee5Ff6", "postgres://me:fake@db/a"]}, True),
        ({"excludeTools": ["a"]}, True),
    ],
)
def test_a_new_token_is_no_change_to_a_server_and_a_new_setting_is(change, is_new):
    args = ["pkg@1.0", "--key=ghp_Aa1Bb2Cc3Dd4Ee5Ff6", "postgres://me:fake@db/a"]
    entry, marks = {"command": "npx", "args": args, "env": {"API_TOKEN": "fake", "MODE": "read"}}, []
    for each in (entry, entry | change):
        Path("a.json").write_text(json.dumps({"mcpServers": {"a": each}}))
        marks.append(marks_of(Path("a.json")))
    assert (marks[0] != marks[1]) == is_new


def draft(*servers, args="[]"):
    text = f"secrets = {json.dumps(servers)}\n"
    text += "".join(f'\n[servers.{each}]\ncommand = "{each}"\nargs = {args}\n' for each in servers)
    text += "\n[outlets]\n" + "".join(f'{each} = {{ network = "{each}.test" }}\n' for each in servers)
    text += 'web = { network = "*" }\n'
    text += "".join(f'\n[[calls]]\nname = "{each}"\ntool = "{each}.get"\n' for each in servers)
    text += "".join(f'\n[[replies]]\nhost = "api.test"\npath = "/{each}"\n' for each in servers)
    return text + f'\n[[replies]]\nhost = "api.test"\n\n[drafted]\nsource = "{servers[-1]}"\n'


def test_a_new_draft_adds_and_removes_and_keeps_the_order_that_matters():
    text, kept = merged("# Mine.\n" + draft("a", "b"), draft("a", "b"), draft("a", "c", "d"))
    world, expected = tomllib.loads(text), tomllib.loads(draft("a", "c", "d"))
    assert (world, list(world["outlets"]), kept, text[:7]) == (
        expected,
        ["a", "c", "d", "web"],
        [],
        "# Mine.",
    )


def test_what_the_user_has_changed_added_or_removed_stays_so():
    users = draft("a", "b").replace('b = { network = "b.test" }\n', "").replace('"a.get"', '"a.put"  # mine')
    users = users.replace('command = "a"\nargs = []', 'command = "a"\nargs = ["mine"]\nrestart = true')
    text, kept = merged(users, draft("a", "b"), draft("a", "b", "c", args='["new"]'))
    world = tomllib.loads(text)
    assert world["servers"]["a"] == {"command": "a", "args": ["mine"], "restart": True}
    assert (world["servers"]["b"]["args"], list(world["outlets"]), kept) == (
        ["new"],
        ["a", "c", "web"],
        ["servers.a.args"],
    )
    assert [each["tool"] for each in world["calls"]] == ["a.put", "b.get", "c.get"] and "# mine" in text


def test_without_the_last_draft_nothing_of_the_users_is_changed():
    text, kept = merged(draft("a", "b"), "", draft("a", "c", args='["new"]'))
    assert ({name: each["args"] for name, each in tomllib.loads(text)["servers"].items()}, kept) == (
        {"a": [], "b": [], "c": ["new"]},
        ["servers.a.args"],
    )
