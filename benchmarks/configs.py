"""Time a first `leakset explore --from CONFIG`, installs included.

    python -m benchmarks.configs CONFIG
    python -m benchmarks.configs benchmarks/popular.json --each [SERVER...]

With `--each`, every server is explored by itself, on one worker and for 30 s. The worlds stay in results/configs.
"""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

import leakset
from benchmarks.measure import LEAKSET
from leakset_base.machine import usable_cores


def first_run(name, servers, *options):
    folder = Path("results/configs", name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    command, started = [LEAKSET, "explore", "--from", "mcp.json", *options], time.perf_counter()
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    sizes = []
    threading.Thread(target=_watch_memory, args=(process, sizes), daemon=True).start()
    lines = [(round(time.perf_counter() - started), line) for line in process.stdout]
    (folder / "output.txt").write_text("".join(f"{seconds:4} {line}" for seconds, line in lines))
    figures = {
        "name": name,
        "status": process.wait(),
        "seconds": round(time.perf_counter() - started),
        "first_leak": next((seconds for seconds, line in lines if line.startswith("found:")), None),
        "lines": len(lines),
        "mb": max(sizes, default=0) >> 20,
    }
    with suppress(leakset.LeaksetError):
        run = leakset.load_run(db=folder / "results/sweep.db")
        exercised = sum(each.exercised for each in run.footprints)
        figures |= {"tools": len(run.footprints), "exercised": exercised, "leaks": len(run.minimal)}
    print(json.dumps(figures), flush=True)
    return figures


def _watch_memory(process, sizes):
    """A page that several processes share counts once."""
    while process.poll() is None:
        sizes.append(0)
        with suppress(psutil.Error):
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.Error):
                    sizes[-1] += each.memory_full_info().pss
        time.sleep(2)


def main(config, each=None, *names):
    servers = json.loads(Path(config).read_text())["mcpServers"]
    if not each:
        first_run(Path(config).stem, servers)
        return
    options = ("--workers", "1", "--seconds", "30")
    with ThreadPoolExecutor(usable_cores()) as pool:
        runs = list(pool.map(lambda name: first_run(name, {name: servers[name]}, *options), names or servers))
    print(sum(each.get("exercised", 0) for each in runs), "of", sum(each.get("tools", 0) for each in runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
