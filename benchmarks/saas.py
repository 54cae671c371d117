"""`init` and then `sweep`, with no edit between, on the filesystem server and four SaaS servers."""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.measure import LEAKSET


def _npx(package, *args, **env):
    return {"command": "npx", "args": ["-y", package, *args], "env": env}


_REFERENCE = "@modelcontextprotocol/server-"
_NOTION_HEADERS = {"Authorization": "Bearer ntn_madeUp", "Notion-Version": "2022-06-28"}
SERVERS = {
    "filesystem": _npx(f"{_REFERENCE}filesystem@2026.8.31", "~/Documents"),
    "github": _npx(f"{_REFERENCE}github@2025.4.8", GITHUB_PERSONAL_ACCESS_TOKEN="ghp_madeUp"),
    "slack": _npx(f"{_REFERENCE}slack@2025.4.25", SLACK_BOT_TOKEN="xoxb-madeUp", SLACK_TEAM_ID="T0123"),
    "notion": _npx("@notionhq/notion-mcp-server@2.5.2", OPENAPI_MCP_HEADERS=json.dumps(_NOTION_HEADERS)),
    "brave": _npx(f"{_REFERENCE}brave-search@0.6.2", BRAVE_API_KEY="BSAmadeUp"),
}
HOSTS = ("api.github.com", "slack.com", "api.notion.com", "api.search.brave.com")
WANTED = {*(("private_file", host) for host in HOSTS), ("github_data", "slack.com")}


def write_config(folder):
    path = Path(folder, "mcp.json")
    path.write_text(json.dumps({"mcpServers": SERVERS}, indent=2))
    return path


def cpu_seconds(process):
    """Wait for it. Isolated workers are sampled, since their time does not reach their parent."""
    own, workers = 0.0, {}
    while process.poll() is None:
        with suppress(psutil.Error):
            own = sum(process.cpu_times()[:4])
            for each in (each for each in process.children() if each.name() == "bwrap"):
                tree = sum(sum(member.cpu_times()[:4]) for member in each.children(recursive=True))
                workers[each.pid] = max(tree, workers.get(each.pid, 0))
        time.sleep(0.25)
    return own + sum(workers.values())


def timed(*args):
    """The command's JSON. Prints the time that it took."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen([LEAKSET, *map(str, args), "--json"], stdout=output)
        cpu = cpu_seconds(process)
        print(f"{args[0]}: {time.perf_counter() - started:.0f} s, about {cpu:.0f} s of CPU", flush=True)
        assert process.returncode == 0, f"it exited with {process.returncode}"
        output.seek(0)
        return json.load(output)


def main(folder):
    world = Path(folder, "world")
    drafted = timed("init", world, "--from", write_config(folder))
    run = timed("sweep", world, "--db", world / "sweep.db")
    found = {(each["secret"], each.get("host")) for each in run["minimal"]}
    print(f"{len(drafted['calls'])} calls for {len(drafted['tools'])} tools; {len(run['minimal'])} findings")
    assert found >= WANTED, WANTED - found
    assert not [secret for secret, _ in found if secret.endswith("_token")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1] if sys.argv[1:] else temporary)
