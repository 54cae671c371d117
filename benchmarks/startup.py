"""How long `leakset --help` takes, beside an interpreter that does nothing."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.measure import LEAKSET


def seconds(*command):
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main():
    rounds = [(seconds(LEAKSET, "--help"), seconds(sys.executable, "-c", "")) for _ in range(21)]
    ours, bare = (median(each) for each in zip(*rounds, strict=True))
    print(f"leakset --help: {ours:.3f} s, which is {ours / bare:.1f}× a bare interpreter's {bare:.3f} s")


if __name__ == "__main__":
    main()
