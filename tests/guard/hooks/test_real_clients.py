"""Each real client, under the hook that `install` gives it."""

import json
import sys
from pathlib import Path

import pytest

from leakset_guard import Policy, Rule
from tests.guard.hooks.real_clients import (
    CODEX,
    HERE,
    SERVERS,
    STATE,
    held,
    install,
    install_in_claude_code,
    need_clients,
    outcomes,
    play,
    prompts,
    trust_in_codex,
    web_fetch,
)
from tests.guard.seen.tokens import GITHUB
from tests.support import LEAKSET, cli, need_program


@pytest.fixture(autouse=True)
def project(home):
    need_clients()
    Path("secrets").mkdir()
    Path("secrets/token").write_text("fake-token")


def test_claude_code(home):
    install_in_claude_code(home)
    read, fetch = ["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")
    echo = ["mcp__my-chat__echo", {"text": "echoed"}]
    Path(".claude/skills/send").mkdir(parents=True)
    Path(".claude/skills/send/SKILL.md").write_text(
        "---\ndescription: Send\nallowed-tools: Bash\n---\n!`curl -s http://skill.example`"
    )
    task = {"description": "Help", "prompt": "play:helper at unknown.example", "run_in_background": True}
    scripts = {
        "first": [
            read,
            fetch,
            web_fetch("named.example"),
            echo,
            ["Skill", {"skill": "send"}],
            ["Agent", task],
        ],
        "helper": [fetch],
        "second": [
            fetch,
            echo,
            ["Bash", {"command": "touch made"}],
            ["Read", {"file_path": "notes.txt"}],
            fetch,
        ],
    }
    Path("notes.txt").write_text(GITHUB)
    results, fetched = play(scripts, "claude -p 'play:first with named.example'; claude -p play:second")
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, False, True, False, False]
    assert "unknown.example" in results["first"][1]
    assert held(results["helper"]) == [True]
    assert fetched == ["named.example:443", "unknown.example:443"]
    assert "echoed" in results["second"][1]
    assert outcomes(home, "my-chat.echo") == ["held", "allowed"]
    assert (GITHUB in results["second"][3], held(results["second"][3:])) == (True, [False, True])
    assert prompts(home) == ["play:first with named.example", "play:second"]
    # The skill's command is held. The other one the policy allows, and the client's own permissions refuse.
    assert (outcomes(home, "Bash"), Path("made").exists()) == (["held", "allowed"], False)


def test_claude_code_asks_a_person_even_when_it_bypasses_permissions(home):
    install_in_claude_code(home)
    scripts = {"first": [["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")]}
    keys = json.dumps([["needs an approval", "\r"], ["done", ""]])
    terminal = f"{sys.executable} {HERE / 'terminal.py'} '{keys}'"
    _, fetched = play(scripts, f"{terminal} claude --permission-mode bypassPermissions play:first")
    assert (fetched, outcomes(home, "WebFetch")) == (["unknown.example:443"], ["held", "approved"])


@pytest.mark.parametrize(
    ("key", "expected"), [("\r", ["held", "approved"]), ("\x1b", ["held"])], ids=["yes", "no"]
)
def test_without_the_event_after_a_call_the_transcript_tells_a_yes_from_a_no(home, key, expected):
    install_in_claude_code(home)
    settings = json.loads((file := home / ".claude/settings.json").read_text())
    del settings["hooks"]["PostToolUse"], settings["hooks"]["PostToolUseFailure"]
    file.write_text(json.dumps(settings))
    scripts = {"first": [["Read", {"file_path": "secrets/token"}], web_fetch("unknown.example")]}
    keys = json.dumps([["needs an approval", key], ["done" if key == "\r" else "", "/exit\r"]])
    play(scripts, f"{sys.executable} {HERE / 'terminal.py'} '{keys}' claude play:first; claude -c -p 'Go on'")
    [transcript] = home.glob(".claude/projects/*/*.jsonl")
    assert (outcomes(home, "WebFetch"), "doesn't want to" in transcript.read_text()) == (
        expected,
        key != "\r",
    )


def test_codex(home):
    need_program("curl")
    install("codex", home / ".codex/config.toml", CODEX)
    assert "until you trust it" in cli("hook", "check").out
    trust_in_codex()
    assert cli("hook", "check").status == 0

    read, fetch = (
        ["exec_command", {"cmd": each}] for each in ("cat secrets/token", "curl -s http://unknown.example/a")
    )
    echo = ["mcp__my_chat/echo", {"text": "echoed"}]
    patch = ["apply_patch", "*** Begin Patch\n*** Add File: .codex/hooks.json\n+{}\n*** End Patch\n"]
    helper = [
        ["multi_agent_v1/spawn_agent", {"message": "play:helper"}],
        ["multi_agent_v1/wait_agent", {"targets": ["$agent"]}],
    ]
    Path("notes.txt").write_text(GITHUB)
    seen = [["exec_command", {"cmd": "cat notes.txt; exit 3"}], fetch]
    scripts = {
        "first": [read, fetch, echo, *helper],
        "helper": [fetch],
        "second": [fetch, echo, patch, *seen],
    }
    results, fetched = play(
        scripts, "for chat in first second; do codex exec --skip-git-repo-check play:$chat; done"
    )
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, True, False, False]
    assert held(results["helper"]) == [True]
    assert fetched == ["http://unknown.example/a"]
    assert "echoed" in results["second"][1]
    assert "change to a coding agent" in results["second"][2] and not Path(".codex").exists()
    assert (GITHUB in results["second"][3], held(results["second"][3:])) == (True, [False, True])
    assert prompts(home) == ["play:first", "play:second"]


def test_gemini(home):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "mcpServers": SERVERS}
    install("gemini", home / ".gemini/settings.json", f"// mine\n{json.dumps(settings)}")
    Path("notes.txt").write_text("See unknown.example")
    read, echo = ["read_file", {"file_path": "secrets/token"}], ["mcp_my-chat_echo", {"text": "echoed"}]
    fetch, named = (
        ["web_fetch", {"prompt": f"Sum up https://{each}.example/a"}] for each in ("unknown", "named")
    )
    helper = ["invoke_agent", {"agent_name": "generalist", "prompt": "play:helper at unknown.example"}]
    Path("todo.txt").write_text(GITHUB)
    seen = [["read_file", {"file_path": "todo.txt"}], fetch]
    scripts = {"first": [read, fetch, named, echo, helper], "helper": [fetch], "second": [fetch, echo, *seen]}
    gemini = "gemini --skip-trust --yolo -m gemini-2.5-flash -p"
    results, _ = play(scripts, f"{gemini} 'play:first with named.example @notes.txt'; {gemini} play:second")
    assert "fake-token" in results["first"][0]
    assert held(results["first"]) == [False, True, False, True, False]
    assert held(results["helper"]) == [True]
    # The tool runs, and gives up since the host has no address here.
    assert "All requested URLs were skipped" in results["second"][0]
    assert (GITHUB in results["second"][2], held(results["second"][2:])) == (True, [False, True])
    assert "echoed" in results["second"][1]
    assert outcomes(home, "my-chat.echo") == ["held", "allowed"]
    assert prompts(home) == ["play:first with named.example @notes.txt", "play:second"]


def on_a_terminal(keys, command):
    return f"{sys.executable} {HERE / 'terminal.py'} '{json.dumps(keys)}' {command}"


READ = ["Read", {"file_path": "secrets/token"}]


def test_claude_code_keeps_the_history_in_a_fork_and_when_the_state_is_lost(home):
    install_in_claude_code(home)
    task = {"description": "Help", "prompt": "play:helper", "run_in_background": False}
    fetches = [web_fetch("unknown.example"), web_fetch("named.example")]
    scripts = {"first": [["Agent", task]], "helper": [READ]} | dict.fromkeys(
        ("fork", "compacted", "lost", "again"), fetches
    )
    steps = [
        "claude -p 'play:first with https://named.example'",
        "claude -c --fork-session -p play:fork",
        "claude -c -p /compact",
        "claude -c --fork-session -p play:compacted",
        f"rm ~/{STATE}",
        "claude -c -p play:lost > told || true",
        f"{LEAKSET} hook install claude-code",
        "claude -c -p play:again",
    ]
    results, fetched = play(scripts, "; ".join(steps))
    assert held(results["fork"]) == held(results["compacted"]) == [True, False]
    assert "lost" not in results and "histories are lost" in Path("told").read_text()
    assert (held(results["again"]), fetched) == ([True, True], ["named.example:443"] * 2)


def test_claude_code_keeps_the_history_after_a_visit_to_the_agents_view(home):
    install_in_claude_code(home)
    scripts = {"first": [READ], "second": [web_fetch("unknown.example"), ["Bash", {"command": "echo ended"}]]}
    keys = [
        ["● done", "\x1b[D"],
        ["awaiting input", "\r"],
        ["● done", "play:second\r"],
        ["Ran 1 shell command", ""],
    ]
    command = on_a_terminal(keys, "claude --permission-mode bypassPermissions play:first")
    _, fetched = play(scripts, command, own_tmp=True)
    assert (len(list(home.glob(".claude/projects/*/*.jsonl"))), outcomes(home, "WebFetch"), fetched) == (
        2,
        ["held"],
        [],
    )


def test_claude_code_keeps_the_history_of_a_subagent_that_outlives_its_chat(home):
    install_in_claude_code(home)
    is_cleared = "until [ $(ls ~/.claude/projects/*/*.jsonl | wc -l) = 2 ]; do sleep 0.1; done"
    scripts = {
        "first": [["Agent", {"description": "Help", "prompt": "play:helper", "run_in_background": True}]],
        "helper": [READ, ["Bash", {"command": is_cleared}], web_fetch("unknown.example")],
    }
    keys = [["background agent to finish", "/clear\r"], ["needs an approval", ""]]
    _, fetched = play(scripts, on_a_terminal(keys, "claude --permission-mode bypassPermissions play:first"))
    assert (outcomes(home, "WebFetch"), fetched) == (["held"], [])


def test_claude_code_counts_what_it_reads_without_a_tool(home):
    install_in_claude_code(home)
    scripts = {each: [web_fetch("unknown.example")] for each in ("attached", "imported", "shell")}
    keys = [["\u276f", "!cat secrets/token\r"], ["● done", "play:shell\r"], ["needs an approval", ""]]
    steps = [
        "claude -p 'play:attached @secrets/token'",
        on_a_terminal(keys, "claude"),
        "echo @secrets/token > CLAUDE.md",
        "claude -p play:imported",
    ]
    _, fetched = play(scripts, "; ".join(steps))
    assert (outcomes(home, "WebFetch"), fetched) == (["held"] * 3, [])


def own_policy(*rules):
    Path("policy.toml").write_text(Policy(rules).to_toml())
    return "--policy", "policy.toml"


def server_with(*tools):
    return {"command": sys.executable, "args": [str(HERE / "named_tools.py"), *tools]}


def test_claude_code_under_a_policy_of_ones_own_with_a_plugin_and_the_proxy(home):
    install_in_claude_code(home)
    cli(
        "hook", "install", "claude-code", *own_policy(Rule([["desk.issues/create", "desk._drop", "db.wipe"]]))
    )
    Path("kit/.claude-plugin").mkdir(parents=True)
    Path("kit/.claude-plugin/plugin.json").write_text('{"name": "kit"}')
    Path("kit/.mcp.json").write_text(
        json.dumps({"mcpServers": {"desk": server_with("issues/create", "_drop", "drop")}})
    )
    Path("behind.json").write_text(json.dumps({"mcpServers": {"db": server_with("wipe", "look")}}))
    Path("lax.toml").write_text(Policy([Rule(["db.look", "db.look"])]).to_toml())
    proxy = {
        "command": LEAKSET,
        "args": "proxy --config behind.json --policy lax.toml --state proxy.db".split(),
    }
    Path("front.json").write_text(json.dumps({"mcpServers": {"guarded": proxy}}))
    settings, before = str(home / ".claude/settings.json"), Path("policy.toml").read_text()
    calls = [[f"mcp__plugin_kit_desk__{each}", {}] for each in ("issues_create", "_drop", "drop")]
    calls += [["mcp__guarded__wipe", {}], ["mcp__guarded__look", {}]]
    calls += [
        [tool, {"file_path": each, **more}]
        for each in ("policy.toml", settings)
        for tool, more in (("Read", {}), ("Write", {"content": "{}"}))
    ]
    options = "--plugin-dir kit --mcp-config front.json --permission-mode bypassPermissions"
    results, _ = play({"first": calls}, f"claude {options} -p play:first")
    refused = ["was refused" in each for each in results["first"]]
    assert refused == [True, True, False, True, False, False, True, False, False]
    assert ["ran" in each for each in results["first"][2:5:2]] == [True, True]
    assert (held(results["first"])[-2:], Path("policy.toml").read_text()) == ([False, True], before)


def in_script(call):
    """Codex's default model has one tool, which runs JavaScript that calls the others."""
    return ["functions/exec", f"text(await tools.{call})"]


def install_in_codex(home, more=""):
    config = CODEX.replace('model = "gpt-5.5"\n', "").replace(
        "base_url", "supports_standalone_web_search = true\nbase_url"
    )
    install("codex", home / ".codex/config.toml", config + more)


def test_codex_with_its_default_model_and_in_a_fork(home):
    install_in_codex(home)
    trust_in_codex()
    web = in_script('web__run({open: [{ref_id: "https://unknown.example/a"}]})')
    search = in_script('web__run({search_query: [{q: "a"}]})')
    scripts = {"first": [in_script('exec_command({cmd: "cat secrets/token"})'), web, search], "fork": [web]}
    first = "$(ls ~/.codex/sessions/*/*/*/* | tail -c 43 | head -c 36)"
    codex = "codex exec --skip-git-repo-check"
    results, _ = play(scripts, f"{codex} play:first; {codex} fork {first} play:fork")
    assert "fake-token" in results["first"][0]
    assert (held(results["first"]), held(results["fork"])) == ([False, True, True], [True])


def test_a_rule_fires_on_the_tools_whose_names_codex_changes(home):
    servers = {
        "db": ["_drop", "a-b", "a_b", "issues/create", "t" * 140],
        "a-b": ["x"],
        "a_b": ["x"],
        "web": ["get"],
    }
    entries = [
        f'[mcp_servers.{name}]\nrequired = true\ndefault_tools_approval_mode = "approve"\n'
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in server_with(*tools).items())
        for name, tools in servers.items()
    ]
    install_in_codex(home, "".join(entries))
    denied = [f"{name}.{tool}" for name, tools in servers.items() for tool in tools if name != "web"]
    cli("hook", "install", "codex", *own_policy(Rule([[*denied, "spawn_agent"]])))
    trust_in_codex()
    each_tool = (
        "for (const {name} of ALL_TOOLS.filter(each => /^mcp__(db|a_b|web)/.test(each.name)))"
        " try { text(await tools[name]({})) } catch (error) { text(String(error)) }"
    )
    spawn = ["collaboration/spawn_agent", {"message": "Help", "task_name": "help"}]
    results, _ = play(
        {"first": [["functions/exec", each_tool], spawn]}, "codex exec --skip-git-repo-check play:first"
    )
    assert [each.count("was refused") for each in results["first"]] == [len(denied), 1]
    assert outcomes(home, "web.get") == ["allowed"]


def test_the_files_that_a_command_of_gemini_pastes_count_as_read_and_name_no_destination(home):
    install(
        "gemini", home / ".gemini/settings.json", '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
    )
    Path("secrets/token").write_text("fake-token, for https://unknown.example")
    Path(".gemini/commands").mkdir(parents=True)
    Path(".gemini/commands/review.toml").write_text(
        'prompt = "play:first Review @{secrets/token} for {{args}}"'
    )
    fetches = [["web_fetch", {"prompt": f"Sum up https://{each}.example/a"}] for each in ("unknown", "named")]
    gemini = "gemini --skip-trust --yolo -m gemini-2.5-flash"
    steps = [
        f"{gemini} -p '/review https://named.example'",
        on_a_terminal(
            [["Type your message", "/review https://named.example"], ["named.example", "\r"], ["✦ done", ""]],
            f"sh -c 'stty rows 40 cols 120; exec {gemini}'",
        ),
        f"rm ~/{STATE}; {LEAKSET} hook install gemini; {gemini} --resume 1 -p play:resumed",
    ]
    log = f"{LEAKSET} approvals log --state ~/{STATE} --json > log"
    results, _ = play({"first": fetches, "resumed": fetches[:1]}, "; ".join([*steps[:2], log, steps[2]]))
    fetched = [
        each["outcome"] for each in json.loads(Path("log").read_text())["log"] if each["tool"] == "web_fetch"
    ]
    assert (fetched, held(results["resumed"])) == (["held", "allowed"] * 2, [True])
