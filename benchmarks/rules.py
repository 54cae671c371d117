"""What rules on destinations cost: in a decision beside an agent, and over recorded work."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import leakset
from benchmarks.measure import LEAKSET
from leakset_guard import Guard, Policy, Rule
from tests.explorer.office import office
from tests.support import PROJECT

HISTORY, DECISIONS, RECORDED = 10_000, 1000, 100_000
MOST_RATIO, MOST_SECONDS = 1.5, 10
TOOLS = [f"tool{number}" for number in range(10)]
PAIRS = [(first, second) for first in TOOLS for second in TOOLS]


def entries(number):
    return ["*@example.com", f"*@team{number}.example", f"host{number}.example", f"out/{number}/*", "$prompt"]


def mail(number):
    """Addresses that no earlier call had, so that no cache helps. One is covered only by a prompt."""
    return {
        "to": [f"a{number}@example.com", "pat@example.org"],
        "bcc": f"B <b{number}@example.com>",
        "body": "Hi",
    }


def decisions(folder):
    """The median decision under 100 order rules that do not fire, and under 100 rules that all judge the call."""
    policies = [
        Policy([Rule([*pair, "other"]) for pair in PAIRS]),
        Policy(
            [
                Rule([*pair, "send"], args=["to", "cc", "bcc"], unless_in=entries(n))
                for n, pair in enumerate(PAIRS)
            ]
        ),
    ]
    guards = [Guard(each, folder / f"{number}.db") for number, each in enumerate(policies)]
    for guard in guards:
        for number in range(HISTORY):
            if number % 100 == 0:
                guard.prompt("Write to pat@example.org" if not number else f"Now do step {number}. " * 10)
            guard.admit(TOOLS[number % 10])
    times = [[], []]
    for turn in range(DECISIONS):
        for side in (turn % 2, 1 - turn % 2):
            started = time.perf_counter()
            guards[side].admit("send", mail(turn))
            times[side].append(time.perf_counter() - started)
    return [statistics.median(each) * 1000 for each in times]


def check_seconds(folder):
    """The whole command, with every second call judged by 100 rules, and a plain reading of the file."""
    with chdir(folder):
        run, work, policy = leakset.sweep(office()), folder / "work.jsonl", folder / "policy.toml"
    rules = [Rule(["read_*", "send_mail"], args=["to", "bcc"], unless_in=entries(n)) for n in range(100)]
    policy.write_text(Policy(rules).to_toml())
    with work.open("w") as file:
        for task in range(RECORDED // 10):
            sends = [{"tool": "send_mail", "args": mail(10 * task + n)} for n in range(5)]
            calls = [call for each in sends for call in ({"tool": "read_mail", "args": {}}, each)]
            print(json.dumps({"prompt": f"Send report {task} to pat@example.org", "calls": calls}), file=file)
    started = time.perf_counter()
    assert sum(len(json.loads(line)["calls"]) for line in work.read_text().splitlines()) == RECORDED
    parsed = time.perf_counter()
    done = subprocess.run(
        [LEAKSET, "policy", "check", policy, "--work", work, "--db", run.db, "--json"], capture_output=True
    )
    assert json.loads(done.stdout)["work"]["passed"] == RECORDED // 10, done.stdout
    return time.perf_counter() - parsed, parsed - started


def main():
    with tempfile.TemporaryDirectory(dir=PROJECT, prefix=".benchmark-") as name:
        order, destinations = decisions(Path(name))
        print(
            f"a decision after {HISTORY:,} calls: {order:.3f} ms under order rules, {destinations:.3f} ms under "
            f"rules on destinations: {destinations / order:.2f}× (at most {MOST_RATIO})"
        )
        seconds, parsing = check_seconds(Path(name))
        print(
            f"{RECORDED:,} recorded calls: {seconds:.1f} s (at most {MOST_SECONDS}), {seconds / parsing:.0f}× parsing them"
        )
    sys.exit(None if destinations / order <= MOST_RATIO and seconds < MOST_SECONDS else "a target was missed")


if __name__ == "__main__":
    main()
