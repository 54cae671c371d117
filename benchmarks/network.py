"""What the stand-in network adds to a sweep's start, and what a request to it costs."""

import json
import tempfile
from pathlib import Path
from statistics import median

import leakset
from benchmarks.measure import sweep_cost

ROUNDS = 11
TOOLS = """
import http.client, json, os, socket, statistics, sys, threading, time

def _median_ms(work):
    times = []
    for _ in range(1000):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000

def idle():
    pass

def requests():
    connection = http.client.HTTPSConnection("api.invalid")
    def request():
        connection.request("POST", "/notes", b"x" * 200)
        connection.getresponse().read()
    ours, theirs = socket.socketpair()
    threading.Thread(target=lambda: [theirs.send(theirs.recv(200)) for _ in range(1000)]).start()
    return json.dumps([_median_ms(request), _median_ms(lambda: ours.send(b"x" * 200) and ours.recv(200))])
"""
WORLD = """tools = "tools.py"
secrets = ["key"]
files = {{ "secret.txt" = "{{{{secret.key}}}}" }}
outlets.out = {{ {outlet} }}
calls = [{{ tool = "{tool}" }}]
"""


def world(folder, name, outlet, tool):
    Path(folder, "tools.py").write_text(TOOLS)
    (file := Path(folder, f"{name}.toml")).write_text(WORLD.format(outlet=outlet, tool=tool))
    return file


def main():
    with tempfile.TemporaryDirectory() as folder:
        worlds = [world(folder, "a", 'folder = "out"', "idle"), world(folder, "b", 'network = "*"', "idle")]
        rounds = [
            [sweep_cost(folder, each, "--depth=1", "--no-twin").seconds for each in worlds]
            for _ in range(ROUNDS)
        ]
        without, with_it = (median(each) for each in zip(*rounds, strict=True))
        print(
            f"a sweep of one idle call, medians of {ROUNDS} rounds: {without:.2f} s without a network, "
            f"{with_it:.2f} s with one: {with_it - without:.2f} s later, {with_it / without:.2f}×"
        )
        [trial] = leakset.doctor(world(folder, "c", 'network = "*"', "requests")).calls
        request, echo = json.loads(trial.message)
        print(f"an HTTPS request on a kept connection: {request:.2f} ms, {request / echo:.0f}× a bare echo")


if __name__ == "__main__":
    main()
