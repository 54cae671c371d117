import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from leakset import InputError
from leakset_base.documents.json_file import read_json
from leakset_guard.clients.config import configs_in, read_client_config
from leakset_guard.clients.server import expand, read_env_file

ENTRY = {"command": "run", "args": ["a b", "2"]}


def read(content, name="config.json", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding=encoding)
    return read_client_config(name)


def one(**entry):
    return read({"mcpServers": {"s": entry}})[0]


@pytest.mark.parametrize(
    "config",
    [
        {"mcpServers": {"s": ENTRY, "//": "a comment"}},
        {"servers": {"s": ENTRY}, "inputs": []},
        {"mcp": {"servers": {"s": ENTRY}}, "editor.tabSize": 2},
        {"s": ENTRY},
        {
            "history": {"command": 3},
            "mcpServers": {},
            "projects": {"/a": {"mcpServers": {"s": ENTRY}}, "/b": {}},
        },
        {"mcpServers": {"s": {"transport": {"type": "stdio", **ENTRY}}}},
        {"mcpServers": [{"name": "s", **ENTRY}]},
        {"mcpServers": {"s": {"command": "run 'a b' 2"}}},
        {"mcpServers": {"s": {"command": "run", "args": ["a b", 2], "env": None}}},
        {"context_servers": {"s": {"command": {"path": "run", "args": ["a b", "2"]}}}},
        {"mcp": {"s": {"type": "local", "command": ["run", "a b", "2"]}}},
        '// note\n{"servers": {"s": {"command": "run", /* " */ "args": ["a b", "2",], // ,\n},},}',
        '[mcp_servers.s]\ncommand = "run"\nargs = ["a b", "2"]\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_clients_layout_gives_the_same_server(config, encoding):
    [server] = read(config, "config", encoding)
    assert (server.name, server.command, server.args, server.remote) == ("s", "run", ("a b", "2"), False)


@pytest.mark.parametrize(
    "entry",
    [
        {"url": "https://a.invalid"},
        {"httpUrl": "https://a.invalid"},
        {"type": "streamable-http", "url": "https://a.invalid", "command": "unused"},
        {"transport": {"type": "sse", "url": "https://a.invalid"}},
    ],
)
def test_a_server_with_an_address_is_remote(entry):
    assert one(**entry).remote


def test_a_programs_path_may_hold_spaces():
    assert one(command="C:\\Program Files\\nodejs\\npx.cmd").command == "C:\\Program Files\\nodejs\\npx.cmd"


def test_env_values_become_text():
    server = one(command="x", env={"N": 3, "B": True, "L": ["a", 1], "GONE": None})
    assert server.env == {"N": "3", "B": "true", "L": "a,1"}


def test_servers_and_tools_can_be_switched_off():
    assert not one(command="x", enabled=False).enabled
    assert not one(command="x", disabled=True).enabled
    assert not read({"mcp": {"excluded": ["s"]}, "mcpServers": {"s": ENTRY}})[0].enabled
    for included, excluded in (("enabled_tools", "disabled_tools"), ("includeTools", "excludeTools")):
        server = one(command="x", **{included: ["a", "b"], excluded: ["b"]})
        assert [tool for tool in "abc" if server.allows(tool)] == ["a"]


def test_projects_that_share_a_name_keep_both_servers():
    servers = read({"projects": {path: {"mcpServers": {"db": ENTRY}} for path in ("/x/shop", "/x/blog")}})
    assert [(each.name, str(each.workspace)) for each in servers] == [
        ("db", "/x/shop"),
        ("db-blog", "/x/blog"),
    ]


def test_variables_are_filled_only_on_request():
    Path("keys.env").write_text('# keys\nexport A="one\\ntwo"\nB=plain # why\nC=file\n')
    args = ["${workspaceFolder}/d", "${env:X}", "$X", "${NONE:-else}", "${input:api-key}", "pa$word"]
    entry = {"command": "x", "args": args, "envFile": "keys.env", "env_vars": ["X"], "env": {"C": "${X}"}}
    [server] = read({"servers": {"s": entry}})
    started = expand(server, {"X": "value", "INPUT_API_KEY": "typed"})
    assert server.args == tuple(args)
    assert started.args == (f"{Path.cwd()}/d", "value", "value", "else", "typed", "pa$word")
    assert started.env == {"X": "value", "A": "one\ntwo", "B": "plain", "C": "value"}
    with pytest.raises(InputError, match="set X in the environment"):
        expand(server, {})


WORDS = "${X} ${NONE:-else} $X ${env:X} %XYZ% ${input:x} ~/a ${workspaceFolder} ${extensionPath}${/} ${CLAUDE_PLUGIN_ROOT}"


@pytest.mark.parametrize(
    ("name", "filled"),
    [
        (".mcp.json", "${X} ${NONE:-else} ${CLAUDE_PLUGIN_ROOT}"),
        (".claude.json", "${X} ${NONE:-else}"),
        (".cursor/mcp.json", "${env:X} ~/a ${workspaceFolder}"),
        (".vscode/mcp.json", "${env:X} ${input:x} ~/a ${workspaceFolder}"),
        (".gemini/settings.json", "${X} ${NONE:-else} $X"),
        ("a/gemini-extension.json", "${X} ${NONE:-else} $X ${extensionPath}${/}"),
        ("elsewhere.json", WORDS),
    ],
)
def test_only_the_variables_that_the_files_own_client_knows_are_filled(name, filled):
    [server] = read({"mcpServers": {"s": {"command": "x"}}}, name)
    environ = dict.fromkeys(["X", "XYZ", "INPUT_X"], "value")

    def is_filled(word):
        with suppress(InputError):  # to this client it is a variable of the environment
            return (
                "{" not in (given := expand(replace(server, args=(word,)), environ).args[0]) and given != word
            )
        return False

    assert list(filter(is_filled, WORDS.split())) == filled.split()


@pytest.mark.parametrize("name", [".mcp.json", ".claude-plugin/plugin.json", "conf/servers.json"])
def test_a_plugins_root_is_the_folder_with_its_manifest_whatever_the_environment_says(name):
    Path(".claude-plugin").mkdir()
    Path(".claude-plugin/plugin.json").write_text("{}")
    [server] = read({"mcpServers": {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}}, name)
    started = expand(server, {"CLAUDE_PLUGIN_ROOT": "/another/plugin"})
    assert (started.command, started.env) == (f"{Path.cwd()}/run", {"CLAUDE_PLUGIN_ROOT": str(Path.cwd())})


def test_a_folders_configs_are_the_usual_files_that_name_a_server():
    read({"servers": {"s": ENTRY}}, ".vscode/mcp.json")
    Path(".gemini").mkdir()
    Path(".gemini/settings.json").write_text('{"theme": "dark"}')
    assert list(configs_in(Path())) == [Path(".vscode/mcp.json")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[]", "should be an object"),
        ('{"theme": "dark"}', "names no MCP server"),
        ('{"mcpServers": {\n"s": {"command": "C:\\Users\\hunter2"}}}', ":2: .*double each backslash"),
        ('{"mcpServers": {\n"s": {"command": "x"\n"args": []}}}', ":3: .*a comma"),
        ('{"mcpServers": {\n\n"s": {"args": ["hunter2"]}}}', ":3: mcpServers.s: has no 'command'"),
        ('{"servers": {"s": {"command": "x", "args": [1,\n{"k": "hunter2"}]}}}', r":2: servers.s.args\[2\]"),
        ('{"servers": {"s": {"command": "x", "env": "hunter2"}}}', "env: should map names to values"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named_without_quoting_a_value(text, message):
    with pytest.raises(InputError, match=f"config.json.*{message}") as raised:
        read(text)
    assert "hunter2" not in str(raised.value)


def test_a_servers_repr_holds_no_token():
    server = one(command="x", args=["hunter2"], env={"KEY": "hunter2"})
    assert (server.args, server.env, "hunter2" in repr(server)) == (("hunter2",), {"KEY": "hunter2"}, False)


def test_what_looks_like_a_comment_inside_a_string_stays():
    Path("a.json").write_text('{"a": "http://x/*y*/,]",\n/* two\nlines */ "b": [[], {"c": 1}]}')
    document = read_json(Path("a.json"))
    assert document.data == {"a": "http://x/*y*/,]", "b": [[], {"c": 1}]}
    assert document.line("b", 1, "c") == 3


def test_an_env_file_keeps_a_windows_path_and_a_value_with_a_stray_quote():
    Path("keys.env").write_text('TOOLS="C:\\tools\\bin"\nKEY="open\n')
    assert read_env_file(Path("keys.env")) == {"TOOLS": "C:\\tools\\bin", "KEY": '"open'}
