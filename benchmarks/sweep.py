"""The sweep of the reference world against a plain loop, at depths 3 and 4."""

import tempfile
from statistics import median

import leakset
from benchmarks.measure import plain_seconds, sweep_cost

ROUNDS = 5


def main():
    with tempfile.TemporaryDirectory() as folder:
        rounds = [(plain_seconds(), sweep_cost(folder).seconds) for _ in range(ROUNDS)]
        plain, ours = (median(each) for each in zip(*rounds, strict=True))
        print(f"medians of {ROUNDS} rounds; plain loop, T: {plain:.2f} s")
        print(f"leakset sweep: {ours:.2f} s = T/{plain / ours:.2f}")
        for depth in (3, 4):
            cost = sweep_cost(folder, "--depth", depth, watch_memory=True)
            run = leakset.load_run(cost.db)
            print(
                f"depth {depth}: {run.seconds / run.calls_executed * 1e6:.0f} µs a call after start-up, "
                f"{run.tool_seconds:.2f} s inside tools, largest process {cost.largest_mb:.0f} MB"
            )


if __name__ == "__main__":
    main()
