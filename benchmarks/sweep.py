"""Plain and merged sweeps of the reference world, against a plain loop that takes T seconds."""

import tempfile
from statistics import median

import leakset
from benchmarks.measure import plain_seconds, sweep_cost
from leakset_base.machine import usable_cores

ROUNDS = 11
COUNTS = {
    "--depth 3": (2379, 36),
    "--depth 4": (30940, 859),
    "--merge --depth 6": (5_229_042, 307_538),
    "--merge --depth 8": (883_708_280, 83_476_455),
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        rounds = [(plain_seconds(), sweep_cost(folder).seconds) for _ in range(ROUNDS)]
        plain, ours = (median(each) for each in zip(*rounds, strict=True))
        print(
            f"medians of {ROUNDS} rounds: T = {plain:.2f} s, leakset sweep = {ours:.2f} s = T/{plain / ours:.2f}"
        )
        for options, counts in COUNTS.items():
            cost = sweep_cost(folder, *options.split(), watch_memory=True)
            run = leakset.load_run(cost.db)
            assert (run.sessions, run.leaking, len(run.minimal)) == (*counts, 3)
            print(
                f"{options}: {run.sessions:,} sessions, {run.leaking:,} leaking, {run.states:,} states, "
                f"{run.calls_executed:,} calls; {cost.seconds:.2f} s = {cost.seconds / plain:.2f} T; "
                f"{run.seconds / run.calls_executed * 1e6:.0f} µs a call; "
                f"{run.tool_seconds / cost.seconds / usable_cores():.0%} of all cores' time inside tools; "
                f"largest process {cost.largest_mb:.0f} MB, all {cost.total_mb:.0f} MB"
            )


if __name__ == "__main__":
    main()
