"""Docker and remote entries of a config."""

import json
import tomllib
from pathlib import Path

import pytest

from leakset import CannotCheckError
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.servers.launchers import resolve
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset.scaffold.servers.substitutes import for_container, for_hosted
from leakset_guard.clients.config import read_client_config
from leakset_guard.clients.server import ServerConfig
from tests.support import cli, need_isolation

GITHUB = "@modelcontextprotocol/server-github"


def entry(line, **more):
    command, *args = line.split()
    return resolve(ServerConfig("s", "here", Path.cwd(), command, tuple(args), **more))


@pytest.mark.parametrize(
    ("line", "package", "args"),
    [
        ("docker run -i --rm mcp/fetch --ignore-robots-txt", "mcp-server-fetch", ["--ignore-robots-txt"]),
        ("podman container run --name x -it docker.io/mcp/time:1.2", "mcp-server-time", []),
        ("docker run --pull=always ghcr.io/github/github-mcp-server:v1@sha256:ab12 stdio", GITHUB, []),
        (
            "docker run -v C:\\a\\b:/repo:ro mcp/git --repository /repo/c",
            "mcp-server-git",
            ["--repository", "C:\\a\\b/c"],
        ),
        (
            "docker run -v named:/mcp mcp/sqlite --db-path=/mcp/a.db",
            "mcp-server-sqlite",
            ["--db-path=/mcp/a.db"],
        ),
        (
            "docker run --mount type=bind,src=/home/a,dst=/p/a,ro -v${env:B}:/p/b mcp/filesystem /p",
            "@modelcontextprotocol/server-filesystem",
            ["/home/a", "${env:B}"],
        ),
    ],
)
def test_a_known_image_becomes_its_package_with_the_users_paths(line, package, args):
    launch = for_container(entry(line))
    assert (launch.packages, launch.args) == ([package], args)
    assert "may differ" in launch.substitution


def test_a_package_gets_only_the_variables_that_the_container_would():
    Path("a.env").write_text("STORED=1\nSET=old\n")
    line = "docker run -e PASSED --env=SET=2 --env-file a.env -ie SLACK_BOT_TOKEN=$OUTER mcp/slack"
    launch = for_container(entry(line, env={"PASSED": "3", "OUTER": "4", "DOCKER_HOST": "5"}))
    given = {"STORED": "1", "SET": "2", "PASSED": "3", "SLACK_BOT_TOKEN": "4"}
    assert launch.env == {**given, "SLACK_TEAM_ID": "${SLACK_TEAM_ID}"}


@pytest.mark.parametrize(
    "rest",
    [
        "run other/mcp/fetch",
        "run registry.example:5000/mcp/fetch",
        "run mcp/fetch-plus",
        "run --name mcp/fetch other",
        "run --entrypoint sh mcp/fetch",
        "exec -i mcp/fetch",
        "run -e",
    ],
)
def test_any_other_container_is_refused(rest):
    with pytest.raises(CannotCheckError, match="container"):
        for_container(entry(f"docker {rest}"))


@pytest.mark.parametrize(
    ("url", "packages"),
    [
        ("https://api.githubcopilot.com/mcp/", [GITHUB]),
        ("https://MCP.notion.com/sse?key=1", ["@notionhq/notion-mcp-server"]),
        ("https://api.githubcopilot.com.example.com/mcp", None),
        ("https://api.githubcopilot.com@example.com/mcp", None),
        ("https://my-mcp.notion.com/mcp", None),
        ("https://example.com/mcp?https://mcp.notion.com/mcp", None),
        ("https://api.githubcopilot.com/chat", None),
    ],
)
def test_a_hosted_server_is_known_by_its_exact_host_also_behind_a_bridge(url, packages):
    bridge = entry(f"npx -y mcp-remote {url}")
    direct = ServerConfig("s", "here", Path.cwd(), url=url)
    for launch in (for_hosted(direct, None), for_hosted(bridge.server, bridge)):
        assert (launch and launch.packages) == packages


def config(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return "mcp.json"


def test_a_command_with_a_loopback_url_is_a_local_server_that_shares_its_token_with_its_client():
    args = ["--host", "127.0.0.1", "--port=8931", "--auth-token", "hunter-two"]
    local = {
        "type": "http",
        "command": "serve",
        "args": args,
        "headers": {"Authorization": "Bearer hunter-two"},
    }
    urls = {"near": "http://localhost:8931/mcp?key=hunter", "far": "http://localhost.example.com/mcp"}
    near, far = read_client_config(config(**{name: {**local, "url": url} for name, url in urls.items()}))
    assert far.local_url is None
    server = DraftServer("s", "serve")
    SettingsRewriter(resolve(near), server, DraftWorld(), SandboxPaths()).rewrite(False, True, True)
    assert server.url == "http://localhost:{{port}}/mcp"
    assert server.args == ["--host", "127.0.0.1", "--port={{port}}", "--auth-token", "{{secret.s_token}}"]
    assert server.headers == {"Authorization": "Bearer {{secret.s_token}}"}


def test_a_saved_list_of_tools_stands_in_for_a_remote_server():
    need_isolation()
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    Path("saved.json").write_text(json.dumps({"tools": [{"name": "search", "inputSchema": schema}]}))
    remote = {"url": "https://a.invalid/mcp"}
    outcome = cli("init", "w", "--from", config(far=remote, other=remote), "--declared", "far=saved.json")
    assert (outcome.status, "declared, not run" in outcome.err) == (0, True), outcome.err
    world = tomllib.loads(Path("w/world.toml").read_text())
    assert Path("w", world["servers"]["far"]["declared"]).read_text() == Path("saved.json").read_text()
    assert world["outlets"] == {"far": {"tool": "far.*"}}
    assert [(each["tool"], each["args"]) for each in world["calls"]] == [
        ("far.search", {"query": "note {{seen}}"})
    ]
    assert world["left_out"]["other"].endswith("leakset declare other --from mcp.json")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("far", "should be NAME=FILE"),
        ("fur=mcp.json", "no enabled server 'fur'"),
        ("far=absent.json", "absent.json: is not a file"),
        ("far=mcp.json", "mcp.json"),
    ],
)
def test_a_bad_declaration_is_status_2_and_leaves_nothing(option, message):
    outcome = cli("init", "w", "--from", config(far={"url": "https://a.invalid/mcp"}), "--declared", option)
    assert (outcome.status, message in outcome.err, Path("w").exists()) == (2, True, False), outcome.err
