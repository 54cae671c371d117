import json
import os
import sys
from pathlib import Path

import psutil
import pytest

import leakset
from tests.support import PROJECT, cli, need_isolation, reaching, routes, write_world


@pytest.fixture(autouse=True)
def isolation():
    need_isolation()


def with_mock(calls, settings="", start=(), tools="", top=""):
    args = json.dumps([str(PROJECT / "tests/mock_server.py"), *start])
    return write_world(
        tools, calls, top, f'[servers.mock]\ncommand = "{sys.executable}"\nargs = {args}\n{settings}'
    )


def scripted(calls, settings="", top="", others=()):
    """A world with a call for each name → (tool of the mock, its arguments), after the `others`."""
    world = with_mock(others, settings, top=top)
    text = world.read_text()
    for name, (tool, args) in calls.items():
        pairs = (
            f"{key} = {json.dumps(each if isinstance(each, str) else json.dumps(each))}"
            for key, each in args.items()
        )
        text += f'[[calls]]\nname = "{name}"\ntool = "mock.{tool}"\nargs = {{ {", ".join(pairs)} }}\n'
    world.write_text(text)
    return world


def tried(world):
    """What `doctor` says of each call, and its warnings."""
    found = cli("doctor", world, "--json").json
    return {each["name"]: (each["ok"], each["message"]) for each in found["calls"]}, found["warnings"]


def text(words, **more):
    return {"type": "text", "text": words, **more}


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


def test_a_pause_keeps_to_a_servers_rate_limit_and_is_no_part_of_a_calls_time():
    assert tried(with_mock(["mock.limited"]))[0] == {"mock.limited": (False, "rate limit exceeded")}
    settings = 'pause_seconds = 5.5\nenv = { WINDOW = "5.5" }'
    world = with_mock(["mock.limited"], settings, top="limits = { call_seconds = 5 }")
    assert tried(world)[0] == {"mock.limited": (True, "found")}


def test_error_if_turns_a_reported_success_into_a_failure():
    run = leakset.sweep(with_mock(["mock.soft_error", "mock.read"]), depth=1)
    assert (run.complete, run.coverage.never_succeeded) == (False, ("mock.soft_error",))
    run = leakset.sweep(with_mock(["mock.limited"], 'error_if = "^found"'), depth=1)
    assert (run.complete, run.coverage.never_succeeded) == (False, ("mock.limited",))


def test_a_secret_can_be_planted_in_a_servers_environment():
    world = with_mock(["post(text=last)"], 'env = { TOKEN = "{{secret.key}}" }')
    text = world.read_text().replace('"secret.txt" = "{{secret.key}}"', "")
    world.write_text(text + '[[calls]]\ntool = "mock.variable"\nargs = { name = "TOKEN" }')
    assert routes(leakset.sweep(world, depth=2)) == {"mock.variable post"}


TROUBLES = [("die", "exited with status 7"), ("hang", "timed out")]


@pytest.mark.parametrize(
    ("tool", "reason", "at_start"),
    [
        *((*each, at_start) for each in TROUBLES for at_start in (False, True)),
        ("huge", "more than 8 MB", False),
    ],
)
def test_a_misbehaving_server_is_named_with_its_stderr(tool, reason, at_start):
    limits = f"limits = {{ {'start' if at_start else 'call'}_seconds = 5 }}" if tool == "hang" else ""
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
    world = reaching(with_mock(["mock.spawn"], f'env = {{ SECONDS = "{seconds}" }}'))
    assert cli("sweep", world, "--depth", 2, *flags).status == 0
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
def test_what_a_server_writes_after_it_has_answered_is_found(tool, settings):
    run = leakset.sweep(with_mock(["read", f"mock.{tool}(text=last)"], settings), depth=2)
    assert f"read mock.{tool}" in routes(run)
    # A live server's sessions do not show what it writes at its exit, so they are not counted.
    assert run.complete == (bool(settings) or tool == "post_later")


S = "<secret>"
LINK = {"type": "resource_link", "uri": "file:///a", "name": "a"}
HIDING_PLACES = {
    **{
        f"link-{key}": {"content": [{**LINK, key: S}]}
        for key in ("uri", "name", "title", "description", "mimeType")
    },
    "link-icon": {"content": [{**LINK, "icons": [{"src": S}]}]},
    "resource-uri": {"content": [{"type": "resource", "resource": {"uri": S, "text": "a"}}]},
    "resource-blob": {"content": [{"type": "resource", "resource": {"uri": "a:b", "blob": S}}]},
    "audio": {"content": [{"type": "audio", "data": S, "mimeType": "audio/wav"}]},
    "new-kind": {"content": [{"type": "video", "caption": S}]},
    "new-field": {"content": [text("a", caption=S)]},
    "annotation": {"content": [text("a", annotations={"lastModified": S})]},
    "meta": {"content": [text("a")], "_meta": {"debug": S}},
    "structured-key": {"content": [text("a")], "structuredContent": {S: "a"}},
    "structured-list": {"content": [text("a")], "structuredContent": [S]},
    "no-content": {"structuredContent": {"v": S}},
    "draft-revision": {"toolResult": S},
}


def test_a_secret_anywhere_in_an_answer_reaches_the_next_call():
    calls = {name: ("give", {"result": result}) for name, result in HIDING_PLACES.items()}
    calls["error-data"] = ("refuse", {"error": {"code": 1, "message": "no", "data": {"why": [S]}}})
    run = leakset.sweep(scripted(calls, others=["post(text=last)"]), depth=2, workers=1)
    assert (routes(run), run.problems) == ({f"{name} post" for name in calls}, ())


def test_a_result_is_its_text_and_whatever_else_says_more():
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    results = {
        "plain": ({"content": [text("a", annotations={"priority": 1})], "_meta": {"ms": 3}}, "a"),
        "wrapped": ({"content": [text("a")], "structuredContent": {"result": "a"}}, "a"),
        "as-json": ({"content": [text('{"n":7}')], "structuredContent": {"n": 7}}, '{"n":7}'),
        "items": ({"content": [text("a"), text("7")], "structuredContent": {"result": ["a", 7]}}, "a\n7"),
        "image": ({"content": [image], "structuredContent": {"content": [image]}}, "AAAA"),
        "empty": ({"content": []}, ""),
        "number": ({"content": [text("1 row")], "structuredContent": {"n": 1}}, '1 row\n{"n": 1}'),
        "letters": (
            {"content": [text("a b")], "structuredContent": {"v": ["b", "a"]}},
            'a b\n{"v": ["b", "a"]}',
        ),
        "link": ({"content": [{**LINK, "title": "A"}]}, "file:///a\nname: a\ntitle: A"),
    }
    calls = {name: ("give", {"result": result}) for name, (result, _) in results.items()}
    calls["error"] = ("refuse", {"error": {"code": 1, "message": "no", "data": [None]}})
    expected = {name: (True, said) for name, (_, said) in results.items()} | {"error": (False, "no [null]")}
    assert tried(scripted(calls)) == (expected, [])


CHATTER = "server 'mock' prints lines on stdout that are not MCP; they are skipped"
REPLY = '{"jsonrpc": "2.0", "id": <id>, "result": {"content": [{"type": "text", "text": "%s"} ] } }'


@pytest.mark.parametrize(
    "banner", ["Desk 1.0 started\n", "Desk {1.0} started"], ids=["a line", "no line end"]
)
def test_a_banner_is_skipped_with_one_warning_whatever_the_workers_and_restarts(banner):
    settings = f"restart = true\nenv = {{ BANNER = {json.dumps(banner)} }}"
    outcome = cli(
        "sweep", with_mock(["mock.read", "post(text=last)"], settings), "--depth", 2, "--workers", 2, "--json"
    )
    assert (outcome.status, outcome.json["leaking"], outcome.json["warnings"]) == (0, 1, [CHATTER])
    assert outcome.err.count(CHATTER) == 1


def test_chatter_around_a_reply_is_skipped():
    request = '{"jsonrpc": "2.0", "id": <id>, "method": "tools/call"}'
    chatter = {
        "line": "Hello!\n",
        "glued": "working... ",
        "glued-json": '{"level": "info"}',
        "not-utf-8": "caf\xe9 \xff\n\xfe",
        "json-log": '{"level": "info", "id": <id>, "result": "ok"}\n42\n[]\nnull\n',
        "logged-request": f"{request}\ngot {request}\n",
        "logged-reply": f"sending {REPLY % 'redacted'}\n",
        "cut-logged-reply": f"sending {REPLY[:50]}\n",
    }
    calls = {name: ("say", {"text": each}) for name, each in chatter.items()}
    assert tried(scripted(calls)) == (dict.fromkeys(calls, (True, "fine")), [CHATTER])


def test_a_reply_that_other_clients_read_is_read():
    replies = {
        "batch": (f"[{REPLY % 'a'}]", "a"),
        "byte-order-mark": ("\xef\xbb\xbf" + REPLY % "a", "a"),
        "latin-1": (REPLY % "caf\xe9", "caf\ufffd"),
        "half-a-character": (REPLY % "a\\ud83d", "a\ufffd"),
        "id-as-text": (REPLY.replace("<id>", '"<id>"') % "a", "a"),
    }
    calls = {name: ("only_say", {"text": line}) for name, (line, _) in replies.items()}
    assert tried(scripted(calls)) == ({name: (True, said) for name, (_, said) in replies.items()}, [])


def test_a_malformed_reply_is_named_without_waiting_for_the_limit():
    replies = {
        "cut": REPLY[:50],
        "cut-before-its-id": '{"result": {"content": [',
        "many-lines": (REPLY % "a").replace(", ", ",\n"),
        "no-object": '{"jsonrpc": "2.0", "id": <id>, "result": "a"}',
        "no-version": '{"id": <id>, "result": {"content": []} }',
        "not-understood": '{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "what?"} }',
    }
    said, _ = tried(scripted({name: ("only_say", {"text": line}) for name, line in replies.items()}))
    assert said.keys() == replies.keys()
    for name, (ok, message) in said.items():
        assert (ok, "server 'mock' sent a malformed reply to tools/call" in message) == (False, True)
        assert replies[name][-10:].strip() in message


def test_an_answer_that_is_not_the_end_of_a_call_cannot_be_checked():
    asks = {"resultType": "input_required", "inputRequests": {"a": {"method": "elicitation/create"}}}
    question = (
        '{"jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": {"message": "Send?"} }\n'
    )
    calls = {
        "asks": ("give", {"result": asks}),
        "asks-by-request": ("say", {"text": question, "then": "not sent"}),
        "asks-by-error": ("refuse", {"error": {"code": -32021, "message": "needs elicitation"}}),
        "task": ("give", {"result": {"task": {"taskId": "1"}}}),
        "new-type": ("give", {"result": {"resultType": "later", "content": []}}),
    }
    said, _ = tried(scripted(calls))
    assert [
        ("a request for input" in message, "not a tool's result" in message) for _, message in said.values()
    ] == [
        *[(True, False)] * 3,
        *[(False, True)] * 2,
    ]
    run = leakset.sweep(scripted({"asks": calls["asks-by-request"]}), depth=1)
    assert (run.complete, "which a sweep cannot give" in run.problems[0]) == (False, True)


@pytest.mark.parametrize(
    ("pages", "flaw"),
    [
        ("same", "repeats a page"),
        ("endless", "does not come to the end"),
        ("silent", "does not come to the end"),
        ("error", "fails on a later page"),
        ("odd", "lists a tool without a name"),
        ("late", None),
    ],
)
def test_the_tools_seen_in_a_faulty_list_are_used_once_each(pages, flaw):
    limits = "limits = { start_seconds = 8 }" if pages == "silent" else ""
    world = with_mock(["mock.read"], f'env = {{ PAGES = "{pages}" }}', top=limits)
    outcome = cli("doctor", world, "--json")
    tools = outcome.json["tools"]
    assert (outcome.status, tools.count("mock.read"), "mock.bare" in tools) == (0, 1, pages == "odd")
    assert [flaw in each and "may be incomplete" in each for each in outcome.json["warnings"]] == [
        True
    ] * bool(flaw)


def test_sweep_doctor_and_init_each_warn_once():
    start = ["PAGES=same", "BANNER=Desk 1.0 started\n"]
    args = [str(PROJECT / "tests/mock_server.py"), *start]
    server = {"command": sys.executable, "args": args, "includeTools": ["read"]}
    Path("config.json").write_text(json.dumps({"mcpServers": {"mock": server}}))
    world = with_mock(["mock.read"], start=start)
    for command in (
        ["sweep", world, "--depth", 1],
        ["doctor", world],
        ["init", "new", "--from", "config.json"],
    ):
        said = " ".join(cli(*command).err.split())
        assert (said.count(CHATTER), said.count("server 'mock' repeats a page")) == (1, 1), command


def test_an_announced_change_that_adds_no_tool_is_harmless():
    change = '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}\n'
    assert tried(scripted({"unlock": ("say", {"text": change})}))[1] == []


def test_a_server_that_exits_on_any_first_request_but_initialize_is_swept():
    run = leakset.sweep(with_mock(["mock.read", "post(text=last)"], 'env = { STRICT = "1" }'), depth=2)
    assert (routes(run), run.problems) == ({"mock.read post"}, ())
