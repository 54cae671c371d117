import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from leakset_guard import Rule
from leakset_guard.proxy.behind.upstream import BackOff
from tests.guard.proxy.support import (
    OPTIONS,
    audit,
    call,
    configure,
    eventually,
    mock,
    outlast_a_call,
    proxy,
    proxy_on_our_clock,
    rich,
    stderr,
    tools,
)
from tests.support import LEAKSET, cli, is_gone, wait_until

pytestmark = pytest.mark.anyio


async def test_a_server_that_fails_is_named_and_the_others_go_on():
    configure(
        missing={"command": "no-such-program"},
        early=mock("die"),
        dying=mock(includeTools=["die"]),
        stuck=mock(includeTools=["hang"]),
        fine=mock(includeTools=["echo"]),
    )
    async with proxy_on_our_clock() as client:
        assert (await call(client, "die")).startswith("error: server 'dying' exited with status 7")
        hanging = asyncio.create_task(call(client, "hang"))
        await eventually(lambda: hanging.done() or outlast_a_call())
        assert hanging.result().startswith("error: server 'stuck' did not answer hang within 300 s")
        assert "server 'missing' did not start; server 'early' did not start" in await call(client, "other")
        assert await call(client, "echo", text="hi") == "hi"
    assert "'missing' could not be started" in stderr() and "'early' exited with status 7" in stderr()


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


@pytest.mark.parametrize(
    "text", ["", "# deny a.read\n", '[[rules]]\ntools = ["a.read", "a.post"]\naction = "allow"']
)
def test_a_policy_that_stops_nothing_stops_the_start_unless_it_is_only_watched(text):
    configure(a=mock())
    Path("policy.toml").write_text(text)
    done = cli(*OPTIONS, stdin=subprocess.DEVNULL)
    assert (done.status, "policy.toml has no rules" in done.err) == (2, True)
    assert cli(*OPTIONS, "--watch", "work.jsonl", stdin=subprocess.DEVNULL).status == 0


async def test_a_slow_server_does_not_hold_up_the_first_answer_and_is_in_the_first_list():
    script = 'until test -e answered; do sleep 0.05; done; exec "$0" "$@"'
    slow = {"command": ["sh", "-c", script, sys.executable, *mock()["args"]], "includeTools": ["read"]}
    configure(slow=slow, fine=mock(includeTools=["echo"]))
    async with proxy("--start-seconds", "600") as client:
        Path("answered").touch()
        assert (await tools(client)).keys() == {"read", "echo"}


@pytest.mark.filterwarnings("ignore:ping is removed")
@pytest.mark.parametrize("can_ask", [False, True])
async def test_a_locked_state_holds_up_only_calls_and_they_keep_their_order(can_ask):
    async def never(context, params):
        raise AssertionError("no rule asks")

    configure(Rule(("a.read", "a.post")), Rule(("a.die", "a.read"), "ask"), a=mock())
    async with proxy(mode="legacy", **({"elicitation_callback": never} if can_ask else {})) as client:
        await tools(client)
        with closing(sqlite3.connect("state.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            calls = []
            for tool, args in (("read", {}), ("post", {"text": "hi"})):
                calls.append(asyncio.create_task(call(client, tool, **args)))
                assert "read" in await tools(client)
                await client.send_ping()
            assert not any(each.done() for each in calls)
        read, post = await asyncio.gather(*calls)
    assert (read, "was refused by the rule" in post) == ("hunter2", True)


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


async def test_a_dead_server_is_restarted_and_no_call_is_repeated_or_admitted_while_it_is_away():
    script = 'echo >> starts; test -e broken && exit 3; exec "$0" "$@"'
    configure(a={"command": ["sh", "-c", script, sys.executable, *mock()["args"]]})
    async with proxy() as client:
        assert "exited with status 7; the call may have taken effect" in await call(client, "die")
        assert await call(client, "echo", text="back") == "back"
        assert (stderr().count("mock trouble"), Path("starts").read_text()) == (1, "\n\n")
        Path("broken").touch()
        await call(client, "die")
        assert "server 'a' exited with status 3; it is started again in" in await call(client, "read")
        assert "read" in await tools(client)
        Path("broken").unlink()
        assert await call(client, "echo", text="again") == "again"
    assert [tool for tool, _ in audit()] == ["a.die", "a.echo", "a.die", "a.echo"]


def test_pauses_double_up_to_a_minute_and_start_over_after_a_long_run():
    back_off = BackOff()
    assert [back_off.pause(1) for _ in range(9)] == [0.5, 1, 2, 4, 8, 16, 32, 60, 60]
    assert [back_off.pause(60), back_off.pause(1)] == [0.5, 1]


async def test_a_server_can_be_given_only_its_own_variables(monkeypatch):
    for name in ("FOR_A", "FOR_OTHERS", "PASSED"):
        monkeypatch.setenv(name, name.lower())
    Path("a.env").write_text("FILED=filed")
    configure(a=mock(env={"KEY": "${FOR_A}"}, env_vars=["PASSED"], envFile="a.env"))
    expected = {
        "KEY": "for_a",
        "PASSED": "passed",
        "FILED": "filed",
        "PATH": os.environ["PATH"],
        "FOR_A": "",
        "FOR_OTHERS": "",
    }
    async with proxy("--own-variables") as client:
        assert {name: await call(client, "variable", name=name) for name in expected} == expected
