"""What the clients do with a server's settings, the proxy and init do too."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from leakset import CannotCheckError, InputError
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.servers.launchers import resolve
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.server import expand
from tests.support import PROJECT, cli

MOCK = str(PROJECT / "tests/mock_server.py")


def read(config):
    Path("c.json").write_text(json.dumps(config))
    return read_client_config("c.json")


def proxy(config="c.json"):
    Path("p.toml").write_text('[[rules]]\ntools = ["s.read"]\naction = "deny"\n')
    return cli("proxy", "--config", config, "--policy", "p.toml", "--state", "s.db", stdin=subprocess.DEVNULL)


@pytest.mark.parametrize(("allowed", "enabled"), [([], True), (["s"], True), (["other"], False)])
def test_an_empty_list_of_allowed_servers_allows_all(allowed, enabled):
    assert read({"mcp": {"allowed": allowed}, "mcpServers": {"s": {"command": "x"}}})[0].enabled is enabled


def test_an_input_has_its_default_a_tilde_is_home_and_vs_code_adds_to_path():
    entry = {"command": "x", "args": ["${input:log-level}", "~/notes", "~ann"], "env": {"PATH": "/more"}}
    [server] = read({"inputs": [{"id": "log-level", "default": "quiet"}, 7], "servers": {"s": entry}})
    started = expand(server, {"PATH": "/own"})
    assert (started.args, started.env) == (
        ("quiet", os.path.expanduser("~/notes"), "~ann"),
        {"PATH": "/own:/more"},
    )
    assert expand(server, {"INPUT_LOG_LEVEL": "loud"}).args[0] == "loud"
    assert expand(read({"mcpServers": {"s": {"command": "x", "env": entry["env"]}}})[0]).env == {
        "PATH": "/more"
    }


def test_a_variable_set_to_null_is_kept_from_the_server(monkeypatch):
    monkeypatch.setenv("FAKE_KEY", "inherited")
    Path("keys.env").write_text("FILE_KEY=read\nKEPT=kept\n")
    line = f'echo "$FAKE_KEY,$FILE_KEY,$KEPT" > seen; exec {sys.executable} {MOCK}'
    Path("start.sh").write_text(line)
    entry = {
        "command": "sh",
        "args": ["start.sh"],
        "envFile": "keys.env",
        "env": {"FAKE_KEY": None, "FILE_KEY": None},
    }
    [server] = read({"servers": {"s": entry}})
    assert (proxy(), Path("seen").read_text()) == ((0, "", ""), ",,kept\n")
    assert resolve(server).env == {"KEPT": "kept"}


def test_the_proxy_does_not_start_a_server_without_the_sandbox_that_its_entry_asks_for():
    boxed = {"command": "touch", "args": ["started"], "sandboxEnabled": True}
    read({"servers": {"s": {"command": sys.executable, "args": [MOCK]}, "boxed": boxed}})
    done = proxy()
    assert (done.status, Path("started").exists()) == (0, False)
    assert "server 'boxed' has sandboxEnabled, and is skipped" in done.err


def test_nothing_is_filled_into_a_server_of_codex():
    words = ["$HOME", "${D}", "~/a"]
    Path("c.toml").write_text(
        f'[mcp_servers.s]\ncommand = "x"\nargs = {words}\nenv = {{A = "$D"}}\nenv_vars = ["D"]'
    )
    started = expand(read_client_config("c.toml")[0], {"D": "d"})
    assert (list(started.args), started.env) == (words, {"A": "$D", "D": "d"})


def test_init_fills_in_what_the_client_would_or_else_its_shell(monkeypatch):
    monkeypatch.setenv("D", "/code")
    Path("c.toml").write_text(
        'mcp_servers.plain = {command = "node", args = ["$D/a.js"]}\n'
        'mcp_servers.shell = {command = "sh", args = ["-c", "node $D/a.js"]}'
    )
    paths = [each.real_path(each.args[0]) for each in map(resolve, read_client_config("c.toml"))]
    assert paths == [Path("$D/a.js").absolute(), Path("/code/a.js")]


@pytest.mark.parametrize(
    ("file", "variable"), [(".mcp.json", "CLAUDE_PLUGIN_ROOT"), ("gemini-extension.json", "extensionPath")]
)
def test_init_finds_the_code_of_a_plugin_or_an_extension(file, variable):
    Path("kit").mkdir()
    Path("kit/desk.py").touch()
    entry = {"command": "python", "args": [f"${{{variable}}}/desk.py"]}
    Path("kit", file).write_text(json.dumps({"mcpServers": {"s": entry}}))
    launch, server = resolve(read_client_config(Path("kit", file))[0]), DraftServer("s", "python")
    SettingsRewriter(launch, server, DraftWorld(), SandboxPaths()).rewrite(False, True, True)
    assert server.args == [str(Path("kit/desk.py").absolute())]


@pytest.mark.parametrize(
    "config",
    [
        {"mcpServers": {"\ud800": {"command": "x"}}},
        {"projects": {"/\0": {"mcpServers": {"s": {"command": "x"}}}}},
    ],
)
def test_a_name_that_is_not_text_is_bad_input(config):
    with pytest.raises(InputError, match="has a name with a character that is not text"):
        read(config)


@pytest.mark.parametrize(
    ("manifest", "script", "message"),
    [
        ("project = 1", "", "should be tables"),
        ("[project]\nscripts = []", "", "should be tables"),
        ("[project]\ndependencies = [1]", "", "pyproject.toml: 'dependencies' should be a list"),
        ("", '# /// script\n# dependencies = "mcp"\n# ///\n', "s.py: 'dependencies' should be a list"),
    ],
)
def test_a_malformed_project_fails_only_its_server(manifest, script, message):
    Path("pyproject.toml").write_text(manifest)
    Path("s.py").write_text(script)
    with pytest.raises(CannotCheckError, match=message):
        resolve(read({"mcpServers": {"s": {"command": "uv run s.py"}}})[0])
