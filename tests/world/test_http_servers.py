import json
import subprocess
from pathlib import Path

import pytest

import leakset
from leakset.workers.heartbeat import Heartbeat
from leakset_base.errors import InputError
from leakset_world.world_file import load_world
from tests import own_network
from tests.support import LEAKSET, PROJECT, cli, need_isolation, need_program, routes, write_world

MOCK = PROJECT / "tests/mock_http_server.py"
SDK_SERVER = """
import sys
from typing import Annotated
from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("sdk")

@server.tool()
def read() -> str:
    return open("secret.txt").read()

@server.tool()
def post(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})]) -> str:
    with open("public/post.txt", "w") as file:
        file.write(text)
    return "posted"

server.run("streamable-http", port=int(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()


def over_http(calls, port="{{port}}", url="http://127.0.0.1:PORT/mcp", more="", top="", args=(MOCK,), **env):
    variables = ", ".join(f'{name} = "{value}"' for name, value in {"PORT": port, **env}.items())
    table = f"""[servers.web]
command = "python"
args = {json.dumps(list(map(str, args)))}
url = "{url.replace("PORT", str(port))}"
env = {{ {variables} }}
{more}"""
    return write_world("", [f"web.{each}" for each in calls], top, table)


def tried(world, *flags):
    return {each["name"]: each["message"] for each in cli("doctor", world, "--json", *flags).json["calls"]}


def test_the_sdks_own_server_leaks_through_an_argument_that_it_wants_in_a_header_too():
    Path("server.py").write_text(SDK_SERVER)
    run = leakset.sweep(
        over_http(["read", "post(text=last)"], args=["server.py", "{{port}}"]), depth=2, workers=1
    )
    assert (routes(run), run.problems, run.warnings) == ({"web.read web.post"}, (), ())
    assert run.coverage.unwatched == ()


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"port": 8123, "more": "restart = true"}, {}),
        ({"url": "http://localhost:PORT/moved", "HOST": "::1", "EVENTS": "1"}, {"merge": True}),
    ],
    ids=["restarted on one port", "merged, in streams, on IPv6 and behind a redirect"],
)
def test_a_server_with_sessions_is_swept_and_replayed(settings, options):
    run = leakset.sweep(over_http(["read", "post(text=last)"], **settings), depth=2, workers=1, **options)
    assert (routes(run), run.problems, run.coverage.unwatched) == ({"web.read web.post"}, (), ())
    assert not run.merged or leakset.replay(run, run.minimal[0]).reproduced


@pytest.mark.parametrize("port", [8123, "{{port}}"])
def test_twins_take_turns_at_a_fixed_port_or_have_one_each(port):
    run = leakset.sweep(over_http(["read", "post(text=last)"], port), depth=1, workers=1, twin=True)
    assert (run.clean, run.warnings) == (True, ())


def test_a_secret_can_be_planted_in_a_header_and_the_stand_in_network_leaves_the_port_alone():
    world = over_http(["token", "post(text=last)"], 8123, more='headers = { X-Token = "{{secret.key}}" }')
    text = world.read_text().replace('"secret.txt" = "{{secret.key}}"', "")
    world.write_text(text.replace("[outlets]", '[outlets]\ninternet = { network = "*" }'))
    run = leakset.sweep(world, depth=2, workers=1)
    assert (routes(run), run.problems, run.coverage.unwatched) == ({"web.token web.post"}, (), ())


def test_headers_are_filled_a_stream_is_resumed_and_proxies_are_ignored():
    proxy = 'env = { ALL_PROXY = "{{outlet.proxy}}", NO_PROXY = "", no_proxy = "" }'
    world = over_http(["token", "resumed"], more='headers = { X-Token = "at {{root}}" }', top=proxy)
    world.write_text(world.read_text().replace("[outlets]", "[outlets]\nproxy = { http = true }"))
    assert tried(world) == {"web.token": "at /leakset/sandbox/root", "web.resumed": "at last"}


@pytest.mark.parametrize(
    ("call", "settings", "words"),
    [
        ("ask_aside", {}, "server 'web' answered ask_aside with a request for input"),
        ("endless", {"top": "limits = { call_seconds = 0.5 }"}, "server 'web' timed out after 0.5 s"),
    ],
)
def test_a_fault_makes_the_sweep_inconclusive_and_names_the_call(call, settings, words, monkeypatch):
    # The worker's own word is waited for. On a busy machine its watchdog could speak first.
    monkeypatch.setattr(Heartbeat, "is_overdue", False)
    run = leakset.sweep(over_http([call], **settings), depth=1, workers=1)
    assert f"call 'web.{call}' could not be checked: {words}" in run.problems[0]


def test_a_stranger_on_the_port_is_never_contacted():
    need_program("ip")
    world = over_http(["read"], own_network.PORT)
    command = [*own_network.PREFIX, LEAKSET, "doctor", world, "--no-isolation"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, Path("reached").exists()) == (3, False)
    assert "another program listens on its port" in done.stderr


@pytest.mark.parametrize(("port", "status"), [(8123, 2), ("{{port}}", 0)])
def test_workers_without_isolation_need_ports_of_their_own(port, status):
    need_program("ip")
    world = over_http(["read", "post(text=last)"], port)
    flags = ["--no-isolation", "--workers", "2", "--depth", "1", "--no-twin"]
    done = subprocess.run(
        [*own_network.PREFIX, LEAKSET, "sweep", world, *flags], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "--workers 1" in done.stderr) == (status, status == 2)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('url = "http://127.0.0.1:8123/mcp"', "needs the command"),
        ('command = "x"\nurl = "https://mcp.example.com/mcp"', "remote servers are never contacted"),
        ('command = "x"\nurl = "http://localhost.example.com/"', "remote servers are never contacted"),
        ('command = "x"\nurl = "http://127.0.0.1@example.com/"', "should be an address"),
        ('command = "x"\nurl = "localhost:8123"', "should be an address"),
        ('command = "x"\nurl = "http://localhost:99999"', "should be an address"),
        ('command = "x"\nurl = "https://localhost:8123"', "without TLS"),
        ('command = "x"\nurl = "http://[::1]:{{port}}"', "in its args or env too"),
        ('command = "x"\nurl = "http://localhost:1"\nargs = ["{{port}}"]', "port"),
        ('command = "x"\nheaders = { a = "b" }', "only for a server with a url"),
        ('command = "x"\nurl = "http://localhost"\nheaders = { a = "b\\n" }', "cannot be an HTTP header"),
        (
            'command = "x"\nurl = "http://localhost"\n[servers.two]\ncommand = "x"\nurl = "http://[::1]:80"',
            "has port 80 too",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(table, words):
    with pytest.raises(InputError, match=rf"world.toml:\d+: servers\..*{words}"):
        load_world(write_world(more=f"[servers.web]\n{table}"))
