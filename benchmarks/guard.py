"""What the proxy adds to a call, and what a long history adds to a decision and to the log's memory.

Needs `make servers`. The state is on the project's disk, and each comparison takes turns in one run.
"""

import asyncio
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, closing
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.measure import LEAKSET
from leakset_guard import Approvals, Guard, Policy, Rule
from tests.support import PROJECT, SERVERS

CALLS, WARM_UP, DECISIONS = 1000, 50, 400
MOST_ADDED_MS, MOST_RATIO = 3, 1.2
SHORT, LONG = 10, 10_000
LOGS = (10_000, 1_000_000)
# A child's peak starts at the size of the process that forked it, so a small one starts the command.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def median_ms(seconds):
    return statistics.median(seconds) * 1000


def sync_ms(folder):
    """The disk's share of a decision: one small write, made durable."""
    times = []
    with open(folder / "sync", "wb", buffering=0) as file:
        for _ in range(200):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return median_ms(times)


async def call_ms(folder, command, tool, args, mode):
    """The median call to a server of its own, and to the same server behind the proxy."""
    home = Path(tempfile.mkdtemp(dir=folder))
    config, policy, state = home / "config.json", home / "policy.toml", home / "state.db"
    config.write_text(json.dumps({"mcpServers": {"server": {"command": command}}}))
    policy.write_text(Policy((Rule((f"server.{tool}", "server.*write*", "server.*")),)).to_toml())
    proxy = [LEAKSET, "proxy", "--config", str(config), "--policy", str(policy), "--state", str(state)]
    times = [[], []]
    async with AsyncExitStack() as stack:
        clients = []
        for argv in (command, proxy):
            launch = StdioServerParameters(command=argv[0], args=argv[1:], env={"HOME": str(home)})
            clients.append(
                await stack.enter_async_context(Client(stdio_client(launch, subprocess.DEVNULL), mode=mode))
            )
        for turn in range(WARM_UP + CALLS):
            for side in (turn % 2, 1 - turn % 2):
                started = time.perf_counter()
                result = await clients[side].call_tool(tool, args)
                times[side].append(time.perf_counter() - started)
                assert not result.is_error, result
    with Approvals(state) as approvals:
        assert len(approvals.audit_log()) == WARM_UP + CALLS
    return [median_ms(each[WARM_UP:]) for each in times]


def decision_ms(folder):
    """The median decision in a state that holds 10 calls, and in one that holds 10,000 or more."""
    tools = [f"tool{number}" for number in range(SHORT)]
    policy = Policy(tuple(Rule((first, second, "send")) for first in tools for second in tools))
    with Guard(policy, folder / "long.db") as long:
        for number in range(LONG):
            long.admit(tools[number % SHORT])
    times = [[], []]
    for turn in range(DECISIONS):
        # Both are opened anew and make the same calls, so that neither has the warmer caches.
        with Guard(policy, folder / f"short{turn}.db") as short, Guard(policy, folder / "long.db") as long:
            for tool in tools:
                short.admit(tool)
                long.admit(tool)
            for side in (turn % 2, 1 - turn % 2):
                started = time.perf_counter()
                (short, long)[side].admit(tools[turn % SHORT])
                times[side].append(time.perf_counter() - started)
    return [median_ms(each) for each in times]


def log_mb(folder, rows):
    """The peak memory of `approvals log`, as text and as JSON."""
    state = folder / f"log{rows}.db"
    with Guard(Policy((Rule(("send",)),)), state) as guard:
        guard.admit("notes.read_note")
    with closing(sqlite3.connect(state)) as connection, connection:
        again = "INSERT INTO decisions (time, conversation, tool, outcome, rule) VALUES (?, 'a', 'a.b', 'allowed', '')"
        connection.executemany(again, ([time.time()] for _ in range(rows - 1)))
    command = [sys.executable, "-c", PEAK, LEAKSET, "approvals", "log", "--state", state]
    return [float(subprocess.check_output(command + options)) for options in ([], ["--json"])]


def main():
    met = True
    with tempfile.TemporaryDirectory(dir=PROJECT, prefix=".benchmark-") as name:
        folder = Path(name)
        work = folder / "work"
        subprocess.run(["git", "init", "--quiet", work], check=True)
        (work / "note.txt").write_text("A short note.\n")
        print(f"one write and fsync on this disk: {sync_ms(folder):.2f} ms")
        for server, options, tool, args in (
            ("filesystem", [str(work)], "read_text_file", {"path": str(work / "note.txt")}),
            ("git", ["--repository", str(work)], "git_status", {"repo_path": str(work)}),
        ):
            command = [str(SERVERS / f"mcp-server-{server}"), *options]
            for mode in ("auto", "legacy"):
                direct, proxied = asyncio.run(call_ms(folder, command, tool, args, mode))
                met &= proxied - direct <= MOST_ADDED_MS
                print(
                    f"{server}, client in {mode} mode: direct {direct:.2f} ms, proxied {proxied:.2f} ms: "
                    f"adds {proxied - direct:.2f} ms (at most {MOST_ADDED_MS})"
                )
        short, long = decision_ms(folder)
        met &= long / short <= MOST_RATIO
        print(
            f"a decision: {short:.3f} ms after {SHORT} calls, {long:.3f} ms after {LONG:,}: "
            f"{long / short:.2f}× (at most {MOST_RATIO})"
        )
        for form, few, many in zip(("text", "JSON"), *(log_mb(folder, rows) for rows in LOGS), strict=True):
            met &= many / few <= MOST_RATIO
            print(
                f"the log as {form}: {few:.0f} MB for {LOGS[0]:,} rows, {many:.0f} MB for {LOGS[1]:,}: "
                f"{many / few:.2f}× (at most {MOST_RATIO})"
            )
    sys.exit(None if met else "a target was missed")


if __name__ == "__main__":
    main()
