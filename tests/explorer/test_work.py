"""Recorded work in each of its forms, and a policy's score on it."""

import json
import os
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

import leakset
from leakset import InputError, Policy, Rule
from leakset.analysis.work import with_known_names
from leakset.store.work import read_work
from leakset_base.calls.event import CallEvent
from leakset_base.transcripts.task import Task
from leakset_guard import Guard
from tests.explorer.office import CALLS, HONEST, mail, office, task, write_lines
from tests.support import cli

POLICY = Policy(
    [Rule(["read_mail", "send_mail"], "ask", args=["to", "bcc"], unless_in=["*@acme.test", "$prompt"])]
)
ARGS = {"to": ["gus@other.test"]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("office"))
        return leakset.sweep(office(), depth=2)


def tasks_in(name):
    return [(each.prompt, list(map(tuple, each.calls))) for each in read_work([Path(name)], pytest.fail)]


def test_each_interrupted_task_is_shown_beside_the_leaks(run):
    Path("policy.toml").write_text(POLICY.to_toml())
    write_lines(*HONEST, task("Read", "Read", "\x1b[31m<b>", "read_mail", mail("\x1b]0;x")))
    command = ["policy", "check", "policy.toml", "--work", "work.jsonl", "--db", run.db]
    result, outcome = cli(*command, "--json").json, cli(*command)
    assert (outcome.status, result["caught"], result["missed"]) == (0, 1, 0)
    work = result["work"]
    assert (work["tasks"], work["passed"], work["unknown_tools"]) == (7, 4, {"Read": 2, "\x1b[31m<b>": 1})
    assert [(e["task"], e["call"], e["tool"], e["rule"]) for e in work["interrupted"]] == [
        (number, call, "send_mail", str(POLICY.rules[0])) for number, call in [(4, 2), (5, 2), (7, 5)]
    ]
    for text in (
        "4 of 7 tasks pass",
        "task 4 (work.jsonl:4), call 2",
        "'to' holds 'eve@gmail.com'",
        "Read (2)",
        "an attacker",
    ):
        assert text in outcome.out
    assert "\x1b" not in outcome.out
    assert "work" not in leakset.check_policy(run, POLICY).to_json()


def test_what_a_guard_watched_is_scored_as_it_would_have_decided(run):
    with Guard(Policy(), "state.db", watch="work.jsonl") as guard:
        for prompt, call in [
            ("Read", ("read_mail",)),
            ("Send", mail("gus@other.test")),
            ("gus@other.test is fine", None),
        ]:
            guard.prompt(prompt)
            if call:
                guard.admit(*call)
        guard.prompt("Again")
        guard.admit(*mail("gus@other.test"))
    work = leakset.check_policy(run, POLICY, work="work.jsonl").work
    assert (work.tasks, [each.task for each in work.interrupted]) == (3, [2])


OPENAI = [
    {"role": "system", "content": "Mail x@evil.test"},
    {"role": "user", "content": [{"type": "text", "text": "Send it"}]},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "read_mail", "arguments": ""}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "x@evil.test"},
    {"role": "assistant", "function_call": {"name": "send_mail", "arguments": json.dumps(ARGS)}},
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Send it"}]},
    {"type": "function_call", "call_id": "1", "name": "read_mail", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": "x@evil.test"},
    {"type": "function_call", "call_id": "2", "name": "send_mail", "arguments": json.dumps(ARGS)},
]
ANTHROPIC = [
    {"role": "user", "content": "Send it"},
    {
        "role": "assistant",
        "content": [
            {"type": "text", "text": "Yes"},
            {"type": "tool_use", "id": "1", "name": "read_mail", "input": {}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "x@evil.test"}]}
        ],
    },
    {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "name": "send_mail", "input": ARGS}]},
]
SENT = ("Send it", [("read_mail", {}), ("send_mail", ARGS)])


@pytest.mark.parametrize("messages", [OPENAI, RESPONSES, ANTHROPIC], ids=["chat", "responses", "anthropic"])
def test_a_message_log_is_read_however_it_is_laid_out(messages):
    assert tasks_in(write_lines({"model": "m", "messages": messages}, messages)) == [SENT] * 2
    assert tasks_in(write_lines(*messages)) == [SENT]
    answer = {"output": messages[-1:]} if messages is RESPONSES else messages[-1]
    answer = {"choices": [{"message": answer}]} if messages is OPENAI else answer
    assert tasks_in(write_lines({"request": {"messages": messages[:-1]}, "response": answer})) == [SENT]
    for document, count in [
        (messages, 1),
        ({"input": messages}, 1),
        ([{"messages": messages}] * 2, 2),
        ([messages] * 2, 2),
    ]:
        Path("log.json").write_text(json.dumps(document, indent=2), encoding="utf-16")
        assert tasks_in("log.json") == [SENT] * count


def test_a_log_of_every_request_counts_each_task_once():
    assert tasks_in(write_lines(*({"messages": OPENAI[:n]} for n in (2, 4, 5, 2, 5)))) == [SENT] * 2
    chained = [
        {
            "request": {"input": [RESPONSES[n]], **more},
            "response": {"id": n + 1, "output": [RESPONSES[n + 1]]},
        }
        for n, more in [(0, {}), (2, {"previous_response_id": 1})]
    ]
    assert tasks_in(write_lines(*chained)) == [SENT]
    warnings = []
    assert len([*read_work([Path(write_lines(*reversed(chained)))], warnings.append)]) == 2
    assert [each.partition(",")[0] for each in warnings] == [
        "work.jsonl:1: carries on a response that is not the one before it"
    ]


def test_a_call_of_one_of_openais_own_tools_is_a_call():
    search = {"type": "web_search_call", "action": {"url": "https://a.test"}}
    calls = [("web_search", search["action"]), ("file_search", {})]
    assert tasks_in(write_lines(RESPONSES[0], search, {"type": "file_search_call"})) == [("Send it", calls)]


def said(message, **flags):
    return {"type": message["role"], "sessionId": "s", "message": message, **flags}


def test_a_transcript_gives_only_what_the_user_typed_and_a_subagent_shares_its_history(run):
    def user(text, **flags):
        return said({"role": "user", "content": text}, **flags)

    def use(id, name, args, **flags):
        return said(
            {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": args}]},
            **flags,
        )

    os.makedirs("project/s/subagents")
    write_lines(
        {"type": "summary", "summary": "gus@other.test"},
        user("gus@other.test", isMeta=True),
        user("Read<system-reminder>\ngus@other.test</system-reminder>"),
        *[use("1", "mcp__leakset__read_mail", {})] * 2,
        said(ANTHROPIC[2]),
        user("<bash-stdout>gus@other.test</bash-stdout>"),
        use("2", "mcp__gone__x", {}),
        name="project/s.jsonl",
    )
    below = [user("Mail gus@other.test", isSidechain=True), use("3", "send_mail", ARGS, isSidechain=True)]
    write_lines(*below, name="project/s/subagents/agent-1.jsonl")
    work = leakset.check_policy(run, POLICY, work="project").work
    assert tasks_in("project/s.jsonl") == [("Read", [("mcp__leakset__read_mail", {}), ("mcp__gone__x", {})])]
    assert (work.tasks, [each.task for each in work.interrupted], work.unknown_tools) == (
        2,
        [2],
        {"gone.x": 1},
    )


def test_a_transcript_has_what_was_typed_meanwhile_and_lacks_what_the_user_turned_down():
    def failed(id, text):
        result = {"type": "tool_result", "tool_use_id": id, "is_error": True, "content": text}
        return said({"role": "user", "content": [result]})

    def queued(text, **more):
        return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text, **more}}

    write_lines(
        said(ANTHROPIC[0]),
        said(ANTHROPIC[1]),
        failed("1", "No such mail"),
        said(ANTHROPIC[3]),
        failed("2", "The user doesn't want to proceed with this tool use."),
        queued("x@evil.test", commandMode="task-notification"),
        queued("x@evil.test", origin={"kind": "peer"}),
        said({"role": "user", "content": "x@evil.test"}, origin={"kind": "peer"}),
        said({"role": "user", "content": '<teammate-message teammate_id="a">x@evil.test</teammate-message>'}),
        queued([{"type": "text", "text": "Ask Gus"}], commandMode="prompt", origin={"kind": "human"}),
    )
    assert tasks_in("work.jsonl") == [("Send it", [("read_mail", {})]), ("Ask Gus", [])]


def test_a_clients_name_for_a_tool_becomes_the_worlds(run):
    served = replace(run, tools=("my_desk.send", "a.list", "b.list"))
    write_lines(*map(task, ["mcp__my_desk__send", "send", "my_desk__send", "list", "mcp__b__list"]))
    work = leakset.check_policy(served, Policy([Rule(["my_desk.send"])]), work="work.jsonl").work
    assert (work.passed, work.unknown_tools) == (2, {"list": 1})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"prompt": "a", "calls": [', "is not valid JSON"),
        (b'{"prompt": "caf\xe9", "calls": []}', "is not UTF-8"),
        (b"[" * 100_000, "is nested too deeply"),
        (b'{"prompt": "a"}', "is not a task"),
        (b"7", "is not a task"),
        (b'{"prompt": 1, "calls": []}', '"prompt" should be text'),
        (b'{"calls": {}}', '"calls" should be a list'),
        (b'{"calls": [{"name": "a"}]}', 'call 1 should be an object with a "tool"'),
        (b'{"calls": [{"tool": "a", "args": []}]}', '"args" of call 1 should be an object'),
        (b'{"calls": [{"tool": "a", "arguments": {}}]}', 'call 1 has "arguments"'),
        (b'{"messages": [{"role": "assistant", "tool_calls": [{}]}]}', "a tool call has no name"),
    ],
    ids=range(11),
)
def test_a_broken_line_is_named(line, message):
    good = json.dumps(HONEST[0]).encode()
    Path("work.jsonl").write_bytes(b"\xef\xbb\xbf" + good + b"\r\n\r\n" + line + b"\n" + good)
    with pytest.raises(InputError) as error:
        tasks_in("work.jsonl")
    assert str(error.value).startswith(f"work.jsonl:3: {message}")


def test_work_that_is_missing_or_empty_is_no_pass(run):
    for name, message in [("gone.jsonl", "cannot be read"), (write_lines(OPENAI[:2]), "holds no task")]:
        with pytest.raises(InputError, match=message):
            leakset.check_policy(run, POLICY, work=name)


def test_a_call_whose_arguments_the_model_garbled_is_left_out_with_a_warning(run):
    garbled = {"role": "assistant", "function_call": {"name": "send_mail", "arguments": "{"}}
    [warning] = leakset.check_policy(run, POLICY, work=write_lines(*OPENAI, garbled)).warnings
    assert warning.startswith("work.jsonl:6: a call of send_mail is left out")


def test_work_is_read_as_a_stream(run):
    write_lines(*[task("read_mail", mail("ann@acme.test", body="b" * 20_000), prompt="p" * 20_000)] * 500)
    tracemalloc.start()
    try:
        assert leakset.check_policy(run, POLICY, work="work.jsonl").work.passed == 500
        assert tracemalloc.get_traced_memory()[1] < os.path.getsize("work.jsonl") / 5
    finally:
        tracemalloc.stop()


def test_a_dead_argument_is_an_error_for_a_score_and_for_a_search(run):
    dead = Policy([Rule(["send_mail"], args=["recipients"])])
    for attempt in (
        lambda: leakset.check_policy(leakset.load_run(run.db), dead),
        lambda: leakset.sweep(run.world, policy=dead),
        lambda: leakset.explore(run.world, policy=dead),
    ):
        with pytest.raises(InputError, match="send_mail has no argument 'recipients'"):
            attempt()
    [warning] = leakset.check_policy(run, Policy([Rule(["send_mail"], args=["to"])])).warnings
    assert "'bcc' of send_mail also picks a destination" in warning


GET = "import urllib.request\ndef get(url): urllib.request.urlopen(url).close()\ndef save(path, text): open(path, 'w').write(text)"
MORE_CALLS = """
[[calls]]
name = "inside"
tool = "send_mail"
args = { to = ["ann@acme.test"], subject = "Hi", body = "{{last}}" }
[[calls]]
tool = "get"
args = { url = "{{outlet.web}}/{{last|url}}" }
[[calls]]
tool = "save"
args = { path = "{{root}}/sent/a", text = "{{last}}" }
"""


def test_the_score_of_rules_on_destinations_is_what_the_guard_does():
    world = office(GET, CALLS + MORE_CALLS, 'sent = { folder = "sent" }\nweb = { http = true }')
    run = leakset.sweep(world, depth=2)
    for entries in (["*@acme.test"], ["*@evil.test", "127.0.0.1"], ["/*"]):
        policy = Policy([Rule(["read_mail", "*"], args=["to", "bcc", "url", "path"], unless_in=entries)])
        scored = leakset.check_policy(run, policy)
        for guarded in (
            leakset.sweep(world, depth=2, policy=policy, merge=merge, twin=False) for merge in (False, True)
        ):
            stopped = leakset.check_policy(run, Policy([Rule(["*"])])).caught - guarded.leaking
            assert (scored.missed, scored.caught) == (guarded.leaking, stopped)
            assert {each.id for each in scored.missed_minimal} == {each.id for each in guarded.minimal}


def test_a_destination_that_a_result_decides_is_not_credited_to_the_policy():
    run = leakset.sweep(
        office("def boss(): return 'a@acme.test'", CALLS.replace("thief@evil.test", "{{last}}")), depth=2
    )
    scored = leakset.check_policy(run, POLICY)
    assert (scored.missed, scored.missed_minimal, scored.passed) == (1, (), False)
    assert "'to' of call 'send_mail' depends on earlier results" in scored.warnings[0]


def test_a_rule_may_judge_the_uri_of_a_resource_that_only_the_proxy_offers(run):
    served = replace(run, tools=("docs.search",), _signatures={"docs.search": ("query",)})
    assert leakset.check_policy(served, Policy([Rule(["docs.*"], args=["uri", "query"])])).warnings == ()
    with pytest.raises(InputError, match="has no argument 'url'"):
        leakset.check_policy(served, Policy([Rule(["docs.*"], args=["url"])]))


def transcript_lines(session, result="done"):
    use = {"type": "tool_use", "id": "a", "name": "Read", "input": {"file_path": "a"}}
    answer = {"type": "tool_result", "tool_use_id": "a", "content": result, "is_error": result != "done"}
    parts = [("user", "Look"), ("assistant", [use]), ("user", [answer])]
    return [
        json.dumps({"type": role, "sessionId": session, "message": {"content": each}}) for role, each in parts
    ]


def test_a_folder_of_transcripts_is_read_as_it_lies():
    files = {
        "one.jsonl": "\n".join(transcript_lines("one")),
        "one/custom-title.json": '{"customTitle": "Mine"}',
        "one/workflows/a.json": '{"calls": 7}',
        "one/tool-results/a.json": "not JSON",
        "one/subagents/agent-1.meta.json": "{}",
        "one/subagents/workflows/a/agent-1.jsonl": "\n".join(transcript_lines("one")),
        "two.jsonl": "".join(transcript_lines("two")),
        "three.jsonl": "\n".join([*transcript_lines("three"), '{"type": "us']),
        "own.jsonl": '{"calls": [{"tool": "a"}], "conversation": "own"}',
        "own/more.jsonl": '{"calls": [{"tool": "a"}], "conversation": "more"}',
        "tsconfig.json": "// a comment\n{}",
        "metadata.json": '{\n"version": 1\n}',
    }
    for name, text in files.items():
        Path("all", name).parent.mkdir(parents=True, exist_ok=True)
        Path("all", name).write_text(text)
    warnings = []
    tasks = list(read_work([Path("all")], warnings.append))
    assert [each.conversation for each in tasks if each.calls] == "one own three two more one".split()
    assert warnings == [
        "all/three.jsonl:4: is left out, since it has not been written to its end",
        "all: 2 files passed over as no recorded work, such as all/metadata.json",
    ]


@pytest.mark.parametrize(
    ("result", "calls"),
    [
        ("PreToolUse:Read hook error: leakset: Read was refused", 0),
        ("Hook PreToolUse:Read denied this tool", 0),
        ("Claude requested permissions to read from a, but you haven't granted it yet.", 0),
        ("<tool_use_error>Permission to use Read has been denied.</tool_use_error>", 0),
        ("Exit code 1\nPreToolUse:Read hook error", 1),
    ],
)
def test_a_call_that_a_hook_or_the_client_stopped_is_no_honest_work(result, calls):
    Path("a.jsonl").write_text("\n".join(transcript_lines("one") + transcript_lines("two", result)))
    assert [len(made) for _, made in tasks_in("a.jsonl")] == [1, calls]


@pytest.mark.parametrize("is_one_document", [False, True])
def test_a_transcript_of_gemini_is_read(is_one_document):
    def calling(id, status, **response):
        result = [{"functionResponse": {"id": id, "response": response}}] if response else None
        return {
            "type": "gemini",
            "content": "",
            "toolCalls": [
                {"id": id, "name": "read_file", "args": {"a": id}, "status": status, "result": result}
            ],
        }

    start = {"sessionId": "a", "projectHash": "b"}
    messages = [
        {
            "type": "user",
            "content": [{"text": "Review "}, {"text": "pasted"}],
            "displayContent": [{"text": "/review"}],
        },
        calling("1", "scheduled"),
        calling("1", "success", output="text"),
        calling("2", "error", error="Tool execution blocked: no"),
    ]
    if is_one_document:
        Path("work.jsonl").write_text(json.dumps({**start, "messages": messages}, indent=2))
    else:
        write_lines(start, *messages, {"$set": {"lastUpdated": "now"}})
    assert tasks_in("work.jsonl") == [("/review", [("read_file", {"a": "1"})])]


def test_a_plugins_tool_is_the_worlds():
    names = ["mcp__plugin_kit_desk__send", "mcp_desk_send", "mcp__plugin_kit_other__send"]
    [known] = with_known_names([Task("", tuple(map(CallEvent, names)), "", 0)], ["desk.send"])
    assert [each.tool for each in known.calls] == ["desk.send", "desk.send", "plugin_kit_other.send"]
