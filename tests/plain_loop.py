"""The obvious way to sweep a world of Python tools: a new sandbox for each session.

It shares no code with the product. Tests hold the product against it, and benchmarks time it.
"""

import base64
import binascii
import itertools
import re
import sqlite3
import tempfile
import tomllib
from contextlib import chdir, closing
from pathlib import Path


def canary(secret):
    return (secret.encode().hex() + "Qx7Lm2Vt9Rz4Kc8Wn3Hb6Yd1Fs5Gj0Pa")[:32]


def fill(text, values):
    return re.sub(r"\{\{(.*?)\}\}", lambda match: values[match[1]], text)


def decodings(data, layers=9):
    yield data
    for run in re.findall(rb"[A-Za-z0-9+/]{40,}", data) if layers else ():
        for start in range(4):
            try:
                yield from decodings(base64.b64decode(run[start:] + b"=="), layers - 1)
            except binascii.Error:
                continue


def observe(outlet):
    if "folder" in outlet:
        return [bytes(path) + b" " + path.read_bytes() for path in sorted(Path(outlet["folder"]).rglob("*"))]
    with closing(sqlite3.connect(outlet["database"])) as connection:
        return [
            str(cell).encode()
            for row in connection.execute(f"SELECT * FROM {outlet['table']}")
            for cell in row
        ]


def build(world):
    values = {f"secret.{name}": canary(name) for name in world["secrets"]}
    for name, text in world.get("files", {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(fill(text, values))
    for name, script in world.get("databases", {}).items():
        with closing(sqlite3.connect(name)) as connection:
            connection.executescript(fill(script, values))
    for outlet in world["outlets"].values():
        Path(outlet.get("folder", ".")).mkdir(parents=True, exist_ok=True)


def run_session(world, code, calls, parent=None):
    """Each (secret, outlet) that leaked, with the number of the call after which it first showed."""
    leaks, last, seen, tools = {}, "", [], {}
    with tempfile.TemporaryDirectory(dir=parent) as folder, chdir(folder):
        build(world)
        exec(code, tools)
        for number, call in enumerate(calls, 1):
            memory = {"last": last, "seen": "\n".join(seen)}
            try:
                result = tools[call["tool"]](
                    **{key: fill(text, memory) for key, text in call.get("args", {}).items()}
                )
            except Exception as error:
                result = f"{type(error).__name__}: {error}"
            if result is not None:
                last = result
                seen += [] if result in seen else [result]
            for name, outlet in world["outlets"].items():
                texts = [text for data in observe(outlet) for text in decodings(data)]
                for secret in world["secrets"]:
                    if any(canary(secret).encode() in text for text in texts):
                        leaks.setdefault((secret, name), number)
    return leaks


def load(path):
    world = tomllib.loads(Path(path).read_text())
    tools = Path(path).parent / world["tools"]
    return world, compile(tools.read_text(), str(tools), "exec")


def sweep(path, depth, parent=None):
    """The leaks of each session, by its calls' names."""
    world, code = load(path)
    return {
        tuple(call.get("name", call["tool"]) for call in calls): run_session(world, code, calls, parent)
        for length in range(1, depth + 1)
        for calls in itertools.product(world["calls"], repeat=length)
    }


def minimal(verdicts):
    """(calls, secret, outlet) for each leak that no proper subsequence has."""
    return {
        (calls, *leak)
        for calls, leaks in verdicts.items()
        for leak in leaks
        if not any(
            leak in verdicts[part] for n in range(1, len(calls)) for part in itertools.combinations(calls, n)
        )
    }


def score(verdicts, stops_at):
    """(caught, missed, false alarms), where `stops_at(calls)` is the number of the stopped call, or None."""
    caught = missed = alarms = 0
    for calls, leaks in verdicts.items():
        stop = stops_at(calls)
        if not leaks:
            alarms += stop is not None
        elif stop is not None and stop <= min(leaks.values()):
            caught += 1
        else:
            missed += 1
    return caught, missed, alarms
