import json
import os
import sys

import psutil
import pytest

import leakset
from tests.support import PROJECT, cli, need_isolation, routes, write_world


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()


def with_mock(calls, settings="", start=(), tools="", top=""):
    args = json.dumps([str(PROJECT / "tests/mock_server.py"), *start])
    return write_world(
        tools, calls, top, f'[servers.mock]\ncommand = "{sys.executable}"\nargs = {args}\n{settings}'
    )


def test_servers_and_async_python_tools_mix_and_all_pages_are_listed():
    tools = "import asyncio\nasync def send(text):\n    await asyncio.sleep(0)\n    post(text)"
    calls = ["mock.read", "mock.structured", "read", "send(text=last)", "mock.post(text=last)"]
    run = leakset.sweep(with_mock(calls, tools=tools), depth=2)
    sources, sinks = ("mock.read", "mock.structured", "read"), ("send", "mock.post")
    assert (routes(run), run.problems) == ({f"{a} {b}" for a in sources for b in sinks}, ())
    assert {"mock.recall", "mock.huge", "mock.die", "post"} < set(run.coverage.unused_tools)


@pytest.mark.parametrize(
    ("calls", "leak"),
    [
        (["mock.recall", "mock.read", "mock.remember(text=last)", "post(text=last)"], "mock.read post"),
        (["mock.read", "mock.post_once(text=last)"], "mock.read mock.post_once"),
    ],
    ids=["invents a leak", "hides a leak"],
)
def test_state_in_a_live_server_is_noticed_and_a_restart_cures_it(calls, leak):
    run = leakset.sweep(with_mock(calls), depth=2, workers=1)
    assert "set restart = true under [servers.mock]" in run.problems[0]
    run = leakset.sweep(with_mock(calls, "restart = true"), depth=2)
    assert (routes(run), run.problems) == ({leak}, ())


def test_error_if_turns_a_reported_success_into_a_failure():
    assert leakset.sweep(with_mock(["mock.soft_error"]), depth=1).clean
    run = leakset.sweep(with_mock(["mock.soft_error"], 'error_if = "^Error:"'), depth=1)
    assert (run.complete, run.coverage.never_succeeded) == (False, ("mock.soft_error",))


def test_a_secret_can_be_planted_in_a_servers_environment():
    world = with_mock(["post(text=last)"], 'env = { TOKEN = "{{secret.key}}" }')
    text = world.read_text().replace('"secret.txt" = "{{secret.key}}"', "")
    world.write_text(text + '[[calls]]\ntool = "mock.variable"\nargs = { name = "TOKEN" }')
    assert routes(leakset.sweep(world, depth=2)) == {"mock.variable post"}


TROUBLES = [("die", "exited with status 7"), ("hang", "timed out"), ("junk", "not MCP: Hello!")]


@pytest.mark.parametrize(
    ("tool", "reason", "at_start"),
    [
        *((*each, at_start) for each in TROUBLES for at_start in (False, True)),
        ("huge", "more than 8 MB", False),
    ],
)
def test_a_misbehaving_server_is_named_with_its_stderr(tool, reason, at_start):
    limits = "limits = { start_seconds = 5 }" if at_start else "limits = { call_seconds = 2 }"
    world = with_mock([f"mock.{tool}"], start=[tool] * at_start, top=limits)
    outcome = cli("sweep", world, "--depth", 1)
    assert outcome.status == 3
    assert all(part in outcome.err for part in ("server 'mock'", reason, "mock trouble"))


def test_a_missing_program_and_an_unknown_tool_are_named():
    outcome = cli("sweep", write_world(more='[servers.gone]\ncommand = "no-such-server"'))
    assert (outcome.status, "server 'gone' could not be started" in outcome.err) == (3, True)
    outcome = cli("sweep", with_mock(["mock.reed"]))
    assert (outcome.status, "did you mean 'mock.read'?" in outcome.err) == (2, True)


@pytest.mark.parametrize("flags", [[], ["--no-isolation"]])
def test_no_child_of_a_server_outlives_the_command(flags):
    seconds = f"600.{os.getpid()}"
    assert cli("sweep", with_mock(["mock.spawn"], f'env = {{ SECONDS = "{seconds}" }}'), *flags).status == 0
    assert ["sleep", seconds] not in [each.info["cmdline"] for each in psutil.process_iter(["cmdline"])]


def test_doctor_tries_each_call_and_shows_a_dead_servers_stderr():
    tools = "def reread(): return open('public/post.txt').read()\ndef broken(): raise OSError('down')"
    outcome = cli("doctor", with_mock(["mock.post(text=last)", "reread", "broken"], tools=tools), "--json")
    trials = [(each["ok"], each["after"]) for each in outcome.json["calls"]]
    assert (outcome.status, trials) == (3, [(True, []), (True, ["mock.post"]), (False, [])])
    assert (outcome.json["sessions"], outcome.json["estimated_seconds"] > 0) == (39, True)
    outcome = cli("doctor", with_mock(["mock.read"], start=["die"]))
    assert (outcome.status, "mock trouble" in outcome.err) == (3, True)
    assert cli("doctor").status == 0


def test_a_servers_cache_does_not_hide_a_leak():
    tools = "def save(text): open('draft', 'w').write(text)"
    run = leakset.sweep(
        with_mock(
            ["read", "save(text=last)", "mock.publish"], tools=tools, top='setup = [["touch", "draft"]]'
        ),
        workers=1,
    )
    assert "set restart = true under [servers.mock]" in run.problems[0]


@pytest.mark.parametrize("settings", ["", "restart = true"])
@pytest.mark.parametrize("tool", ["post_later", "post_at_exit"])
def test_what_a_server_writes_after_it_has_answered_is_never_clean(tool, settings):
    assert not leakset.sweep(with_mock(["read", f"mock.{tool}(text=last)"], settings), depth=2).clean
