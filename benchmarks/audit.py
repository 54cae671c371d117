"""Audit Claude Code under each settings file in a folder, and then under lists of 10 and 100 rules.

    python -m benchmarks.audit [FOLDER [--fix]]

FOLDER holds one project for each file, as NAME/.claude/settings*.json. `claude` must be on PATH. Each audit gets
an empty home and a copy of the project's `.claude`, and prints one line of JSON.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

import leakset

TEN = [
    *("Write", "Edit", "WebFetch(domain:github.com)"),
    *(f"Bash({each}:*)" for each in ("git add", "git commit", "git push", "ls", "cat", "npm test", "node")),
]
NINETY = [
    *(f"Bash(npm run task{number}:*)" for number in range(20)),
    *(f"Bash(python3 scripts/job{number}.py)" for number in range(20)),
    *(f"WebFetch(domain:docs{number}.example.com)" for number in range(20)),
    *(f"Bash(git checkout topic{number})" for number in range(15)),
    *(f"Bash(mkdir -p build/{number})" for number in range(15)),
]


def total_mb():
    """Proportional sizes, since the clients share one large program."""
    total = 0
    for each in [me := psutil.Process(), *me.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total >> 20


def audit(settings, fix):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(settings, Path(folder, "project/.claude"))
        os.environ["HOME"], started, firsts, sizes = f"{folder}/home", time.perf_counter(), [], [0]
        is_over = threading.Event()

        def watch():
            while not is_over.wait(1):
                sizes.append(total_mb())

        threading.Thread(target=watch, daemon=True).start()
        run = leakset.audit(
            "claude-code",
            project=f"{folder}/project",
            db=f"{folder}/results.db",
            fix=fix,
            progress=lambda _, route: route and firsts.append(time.perf_counter() - started),
        )
        is_over.set()
    return {
        "seconds": round(run.seconds, 1),
        "with_fix": round(time.perf_counter() - started, 1),
        "first_route": round(firsts[0], 1) if firsts else None,
        "mb": max(sizes),
        "routes": sorted({f"{each.outlet}: {' → '.join(each.known_by)}" for each in run.minimal}),
        "problems": run.problems,
        "unexercised": [f"{each.rule}: {each.reason}" for each in run.method.unexercised],
        "fix": run.fix and run.fix.to_json(),
    }


def with_rules(rules):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(json.dumps({"permissions": {"allow": rules}}))
        return audit(folder, fix=False)


def main(folder=None, *options):
    if not folder:
        few, many = with_rules(TEN), with_rules(TEN + NINETY)
        for name, each in [("10", few), ("100", many)]:
            print(f"{name} rules: {each['seconds']} s, {len(each['routes'])} routes, {each['mb']} MB")
        print(f"{many['seconds'] / few['seconds']:.1f} times as long")
        return
    results = []
    for settings in sorted(Path(folder).glob("*/.claude")):
        results.append(audit(settings, "--fix" in options))
        print(json.dumps({"name": settings.parent.name, **results[-1]}, ensure_ascii=False), flush=True)
    fixes = [each["fix"]["closed"] for each in results if each["fix"]]
    for key in ("seconds", "first_route", "mb"):
        values = [each[key] for each in results if each[key]]
        print(f"{key}: median {median(values)}, most {max(values)}")
    print(
        f"{sum(bool(each['routes']) for each in results)} of {len(results)} have a route; {sum(fixes)} are closed"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
