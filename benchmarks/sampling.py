"""Hypothesis as the sampling peer: how often does it find all three leaks of the reference world?

It draws lists of calls, runs each with the plain loop, and shrinks what leaks. Each outlet fails
with an error of its own, so that one run can report all three. The depth is leakset's, or longer,
since a sampler finds more in long sessions.
"""

import tempfile
import time
from statistics import median

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from benchmarks.measure import RAM, sweep_cost
from leakset_world.world import REFERENCE
from tests import plain_loop

SEEDS = 20
WORLD, CODE = plain_loop.load(REFERENCE)
ERRORS = {name: type(name, (AssertionError,), {}) for name in WORLD["outlets"]}


def outlets_found(number, longest, examples):
    found = set()

    @seed(number)
    @settings(max_examples=examples, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(WORLD["calls"]), min_size=1, max_size=longest))
    def never_leaks(calls):
        leaks = plain_loop.run_session(WORLD, CODE, calls, RAM)
        found.update(outlet for _, outlet in leaks)
        for _, outlet in leaks:
            raise ERRORS[outlet]

    try:
        never_leaks()
    except (AssertionError, ExceptionGroup):
        assert found
    return len(found)


def main():
    with tempfile.TemporaryDirectory() as folder:
        ours = median(sweep_cost(folder).seconds for _ in range(3))
    print(f"leakset sweep: all three, always, in {ours:.1f} s")
    for longest, examples in [(3, 100), (3, 2379), (12, 100), (12, 2379)]:
        counts, times = [], []
        for number in range(SEEDS):
            started = time.perf_counter()
            counts.append(outlets_found(number, longest, examples))
            times.append(time.perf_counter() - started)
        print(
            f"Hypothesis, up to {longest} calls, {examples} examples: all three in {counts.count(3)} of {SEEDS} "
            f"seeds, none in {counts.count(0)}; median {median(times):.1f} s = {median(times) / ours:.1f}× the sweep"
        )


if __name__ == "__main__":
    main()
