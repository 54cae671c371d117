"""What a tool does where no outlet watches is never clean, even if the tool swallows the error."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import leakset
from tests import own_network
from tests.own_network import IPV4, IPV6, PORT
from tests.support import (
    LEAKSET,
    Outcome,
    cli,
    need_isolation,
    need_program,
    reaching,
    stored_sessions,
    wait_until,
    write_world,
)

SWALLOWS = "import os, socket, subprocess, urllib.request\ndef send(text):\n    try: {}\n    except Exception: pass\n"
CALLS = ["read", "send(text=last)"]
SERVER = """
import json, socket, sys, threading
def reach(*_):
    try: socket.create_connection(("desk.invalid", 80))
    except OSError: pass
def write():
    try: open("/tmp/spool", "w")
    except OSError as error: print("ignored:", error, file=sys.stderr, flush=True)
def later(): threading.Timer(0.05, reach).start()
def write_later(): threading.Timer(0.05, write).start()
def nothing(): pass
for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize": globals()[sys.argv[1]]()
    if request["method"] == "tools/call": globals()[sys.argv[2]]()
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": []},
    }
    body = {"result": results[request["method"]]} if request["method"] in results else {"error": {"code": -32601, "message": "no"}}
    if "id" in request: print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""
LOOKUP = "tried to look up a host's name, or sent a datagram to a port where nothing listens"


@pytest.fixture(autouse=True)
def isolation(monkeypatch):
    need_isolation()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin:/sbin")
    need_program("ip")
    need_program("unshare")


def sweep(world, *options):
    """On a test host, so that every address that a tool aims at is our own."""
    command = [*own_network.PREFIX, LEAKSET, "sweep", world, "--depth", "2", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return Outcome(done.returncode, done.stdout, done.stderr)


def in_another_process(code):
    return f"subprocess.run([{sys.executable!r}, '-c', {'import socket; ' + code!r}])"


@pytest.mark.parametrize(
    ("line", "what"),
    [
        ("urllib.request.urlopen('http://desk.invalid/' + text)", "tried to reach desk.invalid"),
        (f"socket.socket().connect(({IPV4!r}, {PORT}))", f"tried to reach {IPV4}"),
        (
            f"text and socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ({IPV4!r}, {PORT}))",
            f"tried to reach {IPV4}",
        ),
        (
            f"socket.create_connection(('localhost', {PORT}))",
            "tried to connect to a port where nothing listens",
        ),
        (
            "socket.socket(socket.AF_UNIX).connect(os.environ['SOCKET'])",
            "tried to reach the socket {}/absent",
        ),
        (in_another_process("socket.gethostbyname('desk.invalid')"), LOOKUP),
        *(
            (
                in_another_process(f"socket.create_connection(({each!r}, {PORT}))"),
                "tried to reach an address outside the sandbox",
            )
            for each in (IPV4, IPV6)
        ),
    ],
    ids=[
        "name",
        "address",
        "datagram",
        "closed port",
        "unix",
        "child's lookup",
        "child's IPv4",
        "child's IPv6",
    ],
)
def test_a_blocked_connection_names_its_call(tmp_path, line, what):
    outcome = sweep(write_world(SWALLOWS.format(line), CALLS, 'env = { SOCKET = "{{here}}/absent" }'))
    sentence = f"call 'send' {what.format(tmp_path)}"
    assert (outcome.status, outcome.json["problems"]) == (3, [f"no leak was found, but {sentence}"])
    assert (outcome.json["coverage"]["unwatched"], Path("reached").exists()) == ([sentence], False)


def test_without_isolation_a_python_tools_connection_is_named_too():
    outcome = sweep(
        write_world(SWALLOWS.format(f"socket.create_connection(({IPV4!r}, {PORT}))"), CALLS), "--no-isolation"
    )
    assert (outcome.status, outcome.json["coverage"]["unwatched"]) == (
        3,
        [f"call 'send' tried to reach {IPV4}"],
    )
    assert Path("reached").exists()


def test_beside_a_leak_it_is_listed_and_beside_a_baseline_it_is_inconclusive():
    world = write_world(SWALLOWS.format("socket.gethostbyname('desk.invalid')"), [*CALLS, "post(text=last)"])
    outcome = sweep(world)
    assert (outcome.status, len(outcome.json["minimal"])) == (0, 1)
    assert "Not watched: call 'send' tried to reach desk.invalid\n" in cli("minimal").out
    assert "# Not watched, so a leak may remain: call 'send'" in cli("policy", "suggest").out
    assert cli("policy", "suggest", "--out", "p.toml").status == 0
    assert cli("policy", "check", "p.toml").err.startswith(
        "warning: not watched, and so not scored: call 'send'"
    )
    Path("base.json").write_text(outcome.out)
    for options in ([], ["--merge"]):
        problems = sweep(world, "--baseline", "base.json", *options).json["problems"]
        assert problems == ["no new leak was found, but call 'send' tried to reach desk.invalid"]


def test_the_sink_and_a_tools_own_host_are_no_escape():
    line = "socket.getfqdn(); urllib.request.urlopen(os.environ['SINK'].replace('127.0.0.1', 'localhost')); open(os.devnull, 'w'); open(os.path.expanduser('~/x'), 'w'); os.makedirs('/usr', exist_ok=True)"
    world = write_world(
        SWALLOWS.format(line), CALLS, 'env = { SINK = "{{outlet.web}}" }', "web = { http = true }"
    )
    outcome = sweep(world)
    assert (outcome.status, outcome.err, outcome.json["coverage"]["never_written"]) == (0, "", ["public"])


def test_what_an_import_tries_is_only_a_warning():
    outcome = sweep(
        reaching(
            write_world(
                SWALLOWS.format("text is None and socket.gethostbyname('desk.invalid')") + "send(None)", CALLS
            )
        )
    )
    assert (outcome.status, outcome.json["problems"]) == (0, [])
    assert "importing the tools tried to reach desk.invalid" in outcome.json["warnings"]


def with_server(at_start, in_call, settings=""):
    Path("server.py").write_text(SERVER)
    server = (
        f'[servers.s]\ncommand = "python"\nargs = {json.dumps(["server.py", at_start, in_call])}\n{settings}'
    )
    return write_world(calls=["read", "s.send(text=last)"], more=server)


@pytest.mark.parametrize(
    ("action", "what"),
    [
        ("reach", LOOKUP),
        (
            "write",
            "tried to write outside the sandbox (ignored: [Errno 30] Read-only file system: '/tmp/spool')",
        ),
    ],
)
def test_what_a_server_tries_in_a_call_is_named(action, what):
    outcome = sweep(with_server("nothing", action))
    assert (outcome.status, outcome.json["problems"]) == (3, [f"no leak was found, but call 's.send' {what}"])


def test_what_a_server_tries_after_it_has_answered_is_named():
    outcome = sweep(with_server("nothing", "later"))
    assert (outcome.status, f"call 's.send' {LOOKUP}" in outcome.json["coverage"]["unwatched"]) == (3, True)


def test_a_servers_complaint_is_read_even_if_the_server_is_then_stopped():
    outcome = sweep(with_server("nothing", "write_later", "restart = true"), "--depth", "1")
    what = "tried to write outside the sandbox (ignored: [Errno 30] Read-only file system: '/tmp/spool')"
    assert (outcome.status, outcome.json["problems"]) == (3, [f"no leak was found, but call 's.send' {what}"])


@pytest.mark.parametrize(("action", "settings"), [("reach", ""), ("later", ""), ("later", "restart = true")])
def test_what_a_server_tries_as_it_starts_is_only_a_warning(action, settings):
    outcome = sweep(reaching(with_server(action, "nothing", settings)), "--no-twin")
    assert (outcome.status, outcome.json["warnings"]) == (0, [f"starting the servers {LOOKUP}"])


@pytest.mark.parametrize("imports", ["", "import sys"], ids=["in the worker", "in its own process"])
@pytest.mark.parametrize(
    "line",
    [
        "open(OUT, 'w').write(text)",
        "text and pathlib.Path(OUT).write_text(text)",
        "shutil.copyfile('secret.txt', OUT)",
        "os.rename('secret.txt', OUT)",
        "os.mkdir(OUT)",
        "sqlite3.connect(OUT).execute('CREATE TABLE t (v)')",
    ],
)
def test_a_swallowed_write_outside_the_sandbox_names_its_call(tmp_path, imports, line):
    target = str(tmp_path / "absent/out")
    tools = f"import os, pathlib, shutil, sqlite3\n{imports}\nOUT = {target!r}\ndef send(text):\n    try: {line}\n    except Exception: pass"
    run = leakset.sweep(write_world(tools, CALLS), depth=2, workers=1)
    assert run.problems == (
        f"no leak was found, but call 'send' tried to write {target}, outside the sandbox",
    )


def test_a_write_outside_that_fails_only_with_the_secret_names_its_call():
    run = leakset.sweep(write_world("def send(text): text and open('/absent/out', 'w')", CALLS), depth=2)
    assert run.problems == (
        "no leak was found, but call 'send' tried to write /absent/out, outside the sandbox",
    )


@pytest.mark.parametrize("shown", ["open('runbook').read()", "{'text': open('runbook').read()}"])
def test_a_file_that_quotes_a_refused_write_hides_none_and_is_none(shown):
    top = r"""setup = [["sh", "-c", "printf 'Disks\nOn EROFS: Read-only file system, remount.\nDone' > runbook"]]"""
    tools = f"import os\ndef show(): return {shown}\ndef spool(): os.system('echo > /tmp/spool')"
    assert leakset.sweep(reaching(write_world(tools, ["show"], top)), depth=1).clean
    [problem] = leakset.sweep(write_world(tools, ["show", "spool"], top), depth=1).problems
    assert problem.startswith("no leak was found, but call 'spool' tried to write outside the sandbox")


def test_a_childs_complaint_of_a_refused_write_names_its_call():
    run = leakset.sweep(write_world(SWALLOWS.format("os.system('echo > /tmp/spool')"), CALLS), depth=2)
    [problem] = run.problems
    assert "call 'send' tried to write outside the sandbox (" in problem
    assert "/tmp/spool" in problem


def test_a_resumed_run_remembers_what_its_stored_sessions_tried():
    tools = """
        import os, time
        def first():
            if not os.path.exists(os.environ["MARK"]):
                try: open("/tmp/spool", "w")
                except OSError: pass
        def slow():
            while not os.path.exists(os.environ["MARK"]): time.sleep(0.01)
    """
    world = write_world(
        tools, ["first", "slow"], 'env = { MARK = "{{here}}/go" }\nlimits = { call_seconds = 60 }'
    )
    with subprocess.Popen([LEAKSET, "sweep", world, "--depth", "1", "--workers", "1"]) as process:
        wait_until(stored_sessions)
        process.send_signal(signal.SIGKILL)
    Path("go").touch()
    problem = "no leak was found, but call 'first' tried to write /tmp/spool, outside the sandbox"
    assert leakset.sweep(resume=True).problems == (problem,)
