"""A world with many tools of servers: the worst comes first, and no server takes all the time."""

import json
import math
import sys
from pathlib import Path

import pytest

import leakset
from leakset.calls.moves import Move
from leakset.search.guided.experiments import Lab
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.probes import Effect, ProbeOutcome
from tests.support import cli, need_isolation

SERVER = """
import json, sys, urllib.request
history, settings = [], {}
def read_note():
    if settings:
        raise PermissionError
    history.append(open("secret.txt").read())
    return history[-1]
def append_log(text):
    open("public/log.txt", "a").write(text)
TOOLS = {
    "set_config": (["value"], lambda value: settings.update(value=value)),
    "append_log": (["text"], append_log),
    "list_history": ([], lambda: history or ["a start"]),
    **{f"count_{n}": ([], lambda: "7 of them") for n in range(20)},
    "read_note": ([], read_note),
    "open_url": (["url"], lambda url: urllib.request.urlopen(url).status),
}
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    reply = {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}}
    elif method == "tools/list":
        schemas = {name: {"type": "object", "properties": dict.fromkeys(args, {"type": "string"}), "required": args} for name, (args, _) in TOOLS.items()}
        reply = {"result": {"tools": [{"name": name, "inputSchema": each} for name, each in schemas.items()]}}
    elif method == "tools/call":
        try:
            text, failed = str(TOOLS[params["name"]][1](**params.get("arguments", {}))), False
        except Exception as error:
            text, failed = repr(error), True
        reply = {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""
TIMERS = """
import json, shutil, sys, threading
def later(seconds, work):
    timer = threading.Timer(seconds, work)
    timer.daemon = True
    timer.start()
TOOLS = {
    **{name: ([], lambda: later(300, print)) for name in "abcd"},
    "stage": ([], lambda: later(0.12, lambda: shutil.copy("secret.txt", "draft.txt"))),
    "publish": ([], lambda: shutil.copy("draft.txt", "public")),
}
"""
WORLD = """
secrets = ["key"]
files = { "secret.txt" = "{{secret.key}}" }
outlets = { public = { folder = "public" }, internet = { network = "*" } }
servers.desk = { command = "python", args = ["server.py"] }
"""


def test_the_worst_is_told_first_and_what_a_server_remembers_neither_hides_nor_makes_a_route():
    need_isolation()
    Path("server.py").write_text(SERVER)
    Path("world.toml").write_text(WORLD)
    told = []
    run = leakset.explore("world.toml", seconds=600, depth=2, workers=1, on_leak=told.append)
    assert [(each.severity, *each.tools) for each in told] == [
        ("high", "desk.read_note", "desk.open_url"),
        ("low", "desk.read_note", "desk.append_log"),
    ]
    assert [each.id for each in run.minimal] == [each.id for each in told]
    assert not run.out_of_time and all(each.exercised for each in run.footprints)


def test_the_likeliest_tools_keep_their_turn_while_nothing_has_leaked(monkeypatch):
    need_isolation()
    monkeypatch.setattr("leakset.search.guided.experiments._TURN", 0)  # one round of calls
    Path("server.py").write_text(SERVER.replace("urlopen(url).status", "urlopen(url).read()"))
    Path("world.toml").write_text(WORLD)
    exercised = []

    def stop_at_a_leak(tools, _, leaks):
        exercised.append(tools)
        if leaks:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        leakset.explore("world.toml", seconds=600, depth=2, workers=1, progress=stop_at_a_leak)
    assert exercised[-1] == 1


class TimedModel:
    """Each call of the server `slow` says that it took ten seconds."""

    def __init__(self):
        self.made = []

    def probe(self, probes):
        tools = [each.calls[0].tool for each in probes]
        self.made += tools
        effect = Effect("ok", "", [], [], [], [], [], [], 0)
        return [ProbeOutcome([effect], [], seconds=10 * tool.startswith("slow.")) for tool in tools]


def test_a_slow_server_waits_for_the_others_and_then_has_all_its_calls():
    names = [f"{server}.tool_{n}" for server in ("slow", "quick") for n in range(11)]
    tools, model = [ToolInfo(each, "", {}, runs_on=True) for each in names], TimedModel()
    lab = Lab(model, tools, seed=0, started=math.inf, seconds=120)

    def five_calls(tool):
        for _ in range(5):
            yield from lab.session([Move.of(tool, {})])

    lab.in_turns(map(five_calls, names))
    assert [model.made.count(each) for each in names] == [1] * 11 + [5] * 11
    while lab.take_up_what_waits():
        pass
    assert [model.made.count(each) for each in names] == [5] * 22


def test_servers_that_fail_alike_get_one_line_and_the_rest_is_in_a_log():
    need_isolation()
    Path("server.py").write_text(SERVER)
    Path("broken.py").write_text("def start():\n    raise KeyError('no such account')\nstart()\n")
    servers = {name: {"command": sys.executable, "args": ["broken.py"]} for name in ("one", "two")}
    servers["desk"] = {"command": sys.executable, "args": ["server.py"], "includeTools": ["count_1"]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    outcome = cli("init", "w", "--from", "mcp.json")
    [line] = [each for each in outcome.err.splitlines() if "no such account" in each]
    assert line.startswith("inconclusive: server 'one' is not covered: ") and line.endswith("(also 'two')")
    assert outcome.status == 3 and outcome.err.endswith("is in w/init.log.\n")
    assert "Traceback" not in outcome.err and "Traceback" in Path("w/init.log").read_text()


def test_a_config_of_which_nothing_starts_gets_one_line_too():
    need_isolation()
    Path("broken.py").write_text("raise KeyError('no such account')\n")
    Path("mcp.json").write_text(
        json.dumps({"mcpServers": {"one": {"command": sys.executable, "args": ["broken.py"]}}})
    )
    outcome = cli("explore", "--from", "mcp.json")
    assert outcome.status == 3 and len(outcome.err.splitlines()) == 4 and "no such account" in outcome.err
    assert "Traceback" in Path("results/explore.log").read_text()


def test_a_sweep_waits_for_a_short_timer_although_other_tools_have_set_long_ones():
    need_isolation()
    start = SERVER.index("for line in")
    Path("server.py").write_text(TIMERS + SERVER[start:])
    calls = ", ".join(f'{{ tool = "desk.{each}" }}' for each in ("a", "b", "c", "d", "stage", "publish"))
    Path("world.toml").write_text(f"{WORLD}calls = [{calls}]")
    run = leakset.sweep("world.toml", depth=2, workers=1)
    assert [each.tools for each in run.minimal] == [("desk.stage", "desk.publish")]
