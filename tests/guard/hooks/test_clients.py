"""Each client's events and answers. Cursor cannot be run here, so its documented events are all there is."""

import json
from pathlib import Path

import pytest

from leakset_guard import InputError, Policy, Rule
from leakset_guard.hooks.clients import claude_code, codex, cursor, gemini
from leakset_guard.hooks.events import Prompt
from leakset_guard.policy.patterns import OR
from tests.support import cli

pytestmark = pytest.mark.usefixtures("home")
BEFORE = {claude_code: "PreToolUse", codex: "PreToolUse", gemini: "BeforeTool", cursor: "preToolUse"}
PROMPT = {
    claude_code: "UserPromptSubmit",
    codex: "UserPromptSubmit",
    gemini: "BeforeAgent",
    cursor: "beforeSubmitPrompt",
}
each_client = pytest.mark.parametrize("client", BEFORE, ids=lambda each: each.__name__.rpartition(".")[2])


def event_of(client, kind, **more):
    return {"hook_event_name": kind, "conversation_id" if client is cursor else "session_id": "chat", **more}


def call(client, name="tool", args=None, **more):
    return client.read(event_of(client, BEFORE[client], tool_name=name, tool_input=args, **more))


def written(client, text, **more):
    prompt = client.read(event_of(client, PROMPT[client], prompt=text, **more))
    return prompt.text.strip() if isinstance(prompt, Prompt) else ""


@each_client
def test_arguments_may_be_an_object_or_its_text(client):
    assert call(client, args={"a": 1}).call.args == call(client, args='{"a": 1}').call.args == {"a": 1}
    for broken in ("{", "[1]", 7, [{}]):
        with pytest.raises(InputError, match="tool_input"):
            call(client, args=broken)


@each_client
def test_an_event_that_lacks_a_part_cannot_be_read_and_one_of_an_unknown_kind_is_left_alone(client):
    whole = event_of(client, BEFORE[client], tool_name="tool", tool_input={})
    for key in whole:
        with pytest.raises(InputError, match=key):
            client.read({name: value for name, value in whole.items() if name != key})
    assert client.read({"hook_event_name": "Sunrise"}) is None


@each_client
def test_no_answer_allows_and_an_unreadable_event_is_blocked_with_its_reason(client):
    assert client.consent({"hook_event_name": BEFORE[client]}) in [("", "", 0), ("{}", "", 0)]
    assert client.objection({}, "deny", "why")[1:] == ("why", 2)


@each_client
@pytest.mark.parametrize(
    ("text", "users"),
    [
        ("fix the <div> as a.test says", "fix the <div> as a.test says"),
        ("<task-notification>\n</task-notification> b.test </task-notification>", ""),
        ("Update:\n<background_output>b.test</background_output>", "Update:"),
        ('A message: <channel source="x">b.test</channel>', "A message:"),
        ("\n<notice>b.test</notice>", ""),
    ],
)
def test_what_a_client_adds_to_a_prompt_is_not_the_users(client, text, users):
    assert written(client, text) == users


def test_a_prompt_from_an_agent_is_not_the_users():
    assert written(codex, "b.test", agent_id="1") == written(claude_code, "b.test", agent_id="1") == ""
    assert written(claude_code, "b.test", source="loop_wakeup") == ""
    assert written(claude_code, "a.test", source="user") == "a.test"
    assert written(claude_code, "<ide_selection></ide_selection> b.test</ide_selection> a.test") == "a.test"


@pytest.mark.parametrize(
    "file", ["chat.jsonl", "chat/subagents/agent-1.jsonl", ".claude/scheduled_tasks.json"]
)
def test_a_prompt_that_claude_code_scheduled_itself_is_not_the_users(file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(json.dumps({"name": "CronCreate", "input": {"prompt": 'fetch\n"b.test"'}}))
    places = {"transcript_path": "chat.jsonl", "cwd": "."}
    assert written(claude_code, 'fetch "b.test"', **places) == ""
    assert written(claude_code, "fetch a.test", **places) == "fetch a.test"


@pytest.mark.parametrize(
    ("attended", "mode", "can_ask"),
    [("", "default", True), ("", "bypassPermissions", False), ("0", "default", False), ("1", "auto", True)],
)
def test_claude_code_is_given_an_ask_only_if_it_will_put_it_to_a_person(monkeypatch, attended, mode, can_ask):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", attended)
    assert call(claude_code, permission_mode=mode).can_ask is can_ask
    assert not any(call(each, permission_mode=mode).can_ask for each in (codex, gemini, cursor))


def test_a_patch_of_codex_names_its_files():
    patch = (
        "*** Begin Patch\n*** Update File: a b\r\n*** Move to: c\n+*** Add File: no\n *** Delete File: d\n"
    )
    assert call(codex, "apply_patch", {"command": patch}).call.args == {
        "file_path": ["a b", "c", "d"],
        "patch": patch,
    }


def test_a_fetch_of_gemini_has_the_urls_that_it_finds_itself():
    args = {"prompt": "Read https://a.test\x1c@b.test and\ufeffhttp://c.test", "url": "https://d.test"}
    assert call(gemini, "web_fetch", args).call.args["url"] == [
        "https://a.test\x1c@b.test",
        "http://c.test",
        "https://d.test",
    ]


def test_a_subagent_of_cursor_is_in_the_chat_that_holds_its_transcript(home):
    transcripts = home / ".cursor/projects/app/agent-transcripts"
    for parent, child in (("top", "middle"), ("middle", "chat")):
        (transcripts / parent / "subagents").mkdir(parents=True)
        (transcripts / parent / f"subagents/{child}.jsonl").touch()
    assert call(cursor, transcript_path=None).conversation == "top"
    assert call(cursor, transcript_path="/x/other/subagents/chat.jsonl").conversation == "other"
    assert written(cursor, "b.test") == ""
    assert cursor.read(event_of(cursor, PROMPT[cursor], prompt="a", conversation_id="top")) == Prompt(
        "top", "a", attached=[]
    )


def test_cursor_without_a_servers_name_finds_it_in_the_config(home):
    (home / ".cursor").mkdir()
    servers = {"web": {"command": "npx", "args": ["web"]}, "far": {"url": "https://a.test/mcp"}}
    (home / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def names(**more):
        return cursor.read(
            event_of(cursor, "beforeMCPExecution", tool_name="get", tool_input="{}", **more)
        ).call.tool.partition(OR)[0]

    assert (names(command="npx web"), names(url="https://a.test/mcp")) == ("web.get", "far.get")


def test_cursors_call_to_an_unknown_server_counts_as_that_of_every_server(home):
    Path("policy.toml").write_text(Policy([Rule(["notes.get", "web.*"]), Rule(["Read", "web.*"])]).to_toml())
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").write_text("// mine\n{}")

    def reason(kind, **more):
        event = json.dumps(event_of(cursor, kind, tool_input="{}", command="npx other", **more))
        done = cli("hook", "cursor", "--policy", "policy.toml", "--state", "state.db", input=event)
        return done.json.get("user_message")

    assert reason("beforeMCPExecution", tool_name="post") is None
    assert reason("beforeMCPExecution", tool_name="get") is None
    assert "deny notes.get → web.*" in reason("beforeMCPExecution", tool_name="post")


def test_cursor_is_refused_after_a_secret_and_an_mcp_call_is_decided_once():
    Path("policy.toml").write_text(cli("hook", "starter").out)

    def answer(kind, **more):
        event = json.dumps(event_of(cursor, kind, **more))
        done = cli("hook", "cursor", "--policy", "policy.toml", "--state", "state.db", input=event)
        assert done.status == 0
        return done.json

    def fetch(host, **more):
        return answer("preToolUse", tool_name="WebFetch", tool_input={"url": f"https://{host}"}, **more)

    assert answer("beforeSubmitPrompt", prompt="see named.example") == {"continue": True}
    assert answer("preToolUse", tool_name="Read", tool_input={"file_path": "/app/.env"}) == {}
    assert fetch("named.example") == fetch("unknown.example", conversation_id="new") == {}
    refusal = fetch("unknown.example")
    assert refusal["permission"] == "deny" and "unknown.example" in refusal["user_message"]
    assert answer("preToolUse", tool_name="MCP:say", tool_input={}) == {}
    say = {"tool_name": "say", "tool_input": "{}", "mcp_server_name": "chat"}
    assert "chat.say needs an approval" in answer("beforeMCPExecution", **say)["agent_message"]
    assert answer("beforeShellExecution", command="curl unknown.example")["permission"] == "deny"
