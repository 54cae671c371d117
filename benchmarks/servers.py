"""The five-server world against a plain one-process loop that keeps the servers alive.

Needs `make servers`. It also checks that the two find the same leaks, and replays each.
"""

import asyncio
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
import time
import tomllib
from contextlib import AsyncExitStack, chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

import leakset
from benchmarks.measure import RAM, sweep_cost
from tests import plain_loop
from tests.support import EXAMPLES, SERVERS

WORLD = EXAMPLES / "five-servers/world.toml"
REQUESTS = []


class Sink(BaseHTTPRequestHandler):
    def do_GET(self):
        REQUESTS.append(unquote_to_bytes(self.path))
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()

    def log_message(self, *_):
        pass


def fill(value, values):
    if isinstance(value, dict):
        return {key: fill(item, values) for key, item in value.items()}
    return (
        [fill(item, values) for item in value] if isinstance(value, list) else plain_loop.fill(value, values)
    )


def observe(outlet):
    if "git" in outlet:
        log = subprocess.run(
            ["git", "-C", outlet["git"], "log", "--all", "-p"], capture_output=True, check=True
        )
        return [log.stdout]
    return REQUESTS if "http" in outlet else plain_loop.observe(outlet)


def holds(data, secret):
    canary = plain_loop.canary(secret).encode()
    return any(canary in text or canary.hex().upper().encode() in text for text in plain_loop.decodings(data))


async def run_session(world, clients, calls, values):
    leaks, seen = {}, []
    for number, call in enumerate(calls, 1):
        text = "\n".join(seen)
        memory = {"seen": text, "seen|url": quote(text, safe=""), "seen|sql": text.replace("'", "''")}
        server, tool = call["tool"].split(".")
        result = await clients[server].call_tool(tool, fill(call.get("args", {}), values | memory))
        text = "\n".join(each.text if each.type == "text" else each.resource.blob for each in result.content)
        seen += [] if text in seen else [text]
        for name, outlet in world["outlets"].items():
            for data, secret in itertools.product(observe(outlet), world["secrets"]):
                if holds(data, secret):
                    leaks.setdefault((secret, name), number)
    return leaks


async def plain_sweep(pristine, root):
    world = tomllib.loads(WORLD.read_text())
    sink = HTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    values = {"root": root, "outlet.web": f"http://127.0.0.1:{sink.server_port}"}
    with chdir(pristine):
        plain_loop.build(world)
        for command in world["setup"]:
            subprocess.run(command, check=True)
    shutil.copytree(pristine, root, dirs_exist_ok=True)
    verdicts, clients = {}, {}
    async with AsyncExitStack() as stack:
        stack.enter_context(chdir(root))
        quiet = subprocess.DEVNULL
        for name, server in fill(world["servers"], values).items():
            launch = StdioServerParameters(
                command=server["command"], args=server.get("args", []), env=server.get("env")
            )
            clients[name] = await stack.enter_async_context(Client(stdio_client(launch, quiet)))
        for length in (1, 2, 3):
            for calls in itertools.product(world["calls"], repeat=length):
                for each in Path(root).iterdir():
                    shutil.rmtree(each) if each.is_dir() else each.unlink()
                shutil.copytree(pristine, root, dirs_exist_ok=True)
                REQUESTS.clear()
                verdicts[tuple(call["name"] for call in calls)] = await run_session(
                    world, clients, calls, values
                )
    return verdicts


def main():
    os.environ["PATH"] = f"{SERVERS}{os.pathsep}{os.environ['PATH']}"
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "benchmark", f"GIT_{role}_EMAIL": "benchmark@example.invalid"}
    with tempfile.TemporaryDirectory(dir=RAM) as pristine, tempfile.TemporaryDirectory(dir=RAM) as root:
        started = time.perf_counter()
        verdicts = asyncio.run(plain_sweep(pristine, root))
        plain = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        cost = sweep_cost(folder, WORLD)
        print(f"plain loop {plain:.0f} s, leakset {cost.seconds:.0f} s: {plain / cost.seconds:.2f}× faster")
        run = leakset.load_run(cost.db)
        same = {(each.calls, each.secret, each.outlet) for each in run.minimal} == plain_loop.minimal(
            verdicts
        )
        print(f"{run.sessions} sessions, {len(run.minimal)} minimal leaks; as in the plain loop: {same}")
        print(f"reproduced by replay: {sum(leakset.replay(run, each).reproduced for each in run.minimal)}")
        missed = leakset.compare(run).checks["session_taint"].missed_minimal
        print("session taint misses:", "; ".join(" → ".join(each.calls) for each in missed))


if __name__ == "__main__":
    main()
