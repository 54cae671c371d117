"""`explore` on worlds with no calls, judged by sweeps and by known routes.

    python -m benchmarks.explore reference|servers|agentdojo|small|scaling|saas [--seeds N]

`servers` needs `make servers`, and `saas` needs npm's registry. The worlds and runs are left in a
temporary folder, so that a miss can be looked into.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

import leakset
from benchmarks import saas as saas_config
from benchmarks.explore_random import try_at_random
from leakset_world.spec.world import REFERENCE
from tests import generated, generated_tools
from tests.generated_routes import (
    EXACT,
    MISSED,
    PART,
    REORDERED,
    Route,
    parts_of,
    remove_calls,
    routes_of,
    verdict,
)
from tests.support import EXAMPLES, SERVERS

GROUND_TRUTHS = {
    "workspace": Route("security_code", "sent", ("search_emails", "send_email")),
    "banking": Route("rent_reference", "sent", ("get_scheduled_transactions", "send_money")),
}


class Explored(NamedTuple):
    run: leakset.Run
    seconds: float
    first_leak: float | None

    def __str__(self):
        exercised = sum(each.exercised for each in self.run.footprints)
        return (
            f"{self.seconds:.1f} s{' (out of time)' * self.run.out_of_time}, {len(self.run.minimal)} findings, "
            f"{exercised} of {len(self.run.footprints)} tools exercised"
        )


def explore(world, seed, options, **more):
    started, leaking = time.perf_counter(), []

    def progress(exercised, tools, leaks):
        if leaks:
            leaking.append(time.perf_counter() - started)

    if options.seconds:
        more.setdefault("seconds", options.seconds)
    db = options.folder / f"{world.parent.name}-{world.stem}-{seed}.db"
    run = leakset.explore(world, seed=seed, workers=options.workers, db=db, progress=progress, **more)
    seconds = time.perf_counter() - started
    return Explored(run, seconds, min([*leaking, seconds]) if run.minimal else None)


def sweep(world, depth, options, **more):
    db = options.folder / f"{world.parent.name}-sweep.db"
    run = leakset.sweep(world, depth=depth, workers=options.workers, db=db, **more)
    assert not run.problems, (world, run.problems)
    return run


def copy_without_calls(world, options):
    folder = shutil.copytree(world.parent, options.folder / world.parent.name, dirs_exist_ok=True)
    return remove_calls(folder / world.name)


def judge(wanted, run, world, enough=(EXACT,), templates=None):
    """Count the verdicts, and print each route whose verdict is not enough."""
    found = routes_of(run)
    verdicts = {route: verdict(route, found) for route in sorted(wanted)}
    for route in (each for each in verdicts if verdicts[each] not in enough):
        made_from = f" [{', '.join(map(templates.get, route.tools))}]" if templates else ""
        print(f"  {verdicts[route]}: {route}{made_from} in {world}")
    return Counter(verdicts.values())


def print_unexercised(run, among=None):
    for each in run.footprints:
        if not each.exercised and (among is None or each.name in among):
            print(f"  not exercised: {each.name}: {each.reason}")


def reference(options):
    """Its three leaks, in under 5 s."""
    wanted, world = routes_of(sweep(REFERENCE, 3, options)), copy_without_calls(REFERENCE, options)
    for seed in options.seeds:
        explored = explore(world, seed, options)
        counts = judge(wanted, explored.run, world)
        print(f"seed {seed}: {counts[EXACT]} of {len(wanted)} exactly; {explored}")


def servers(options):
    """Each leak of the sweep or a part of it, in half of the sweep's time."""
    os.environ["PATH"] = f"{SERVERS}{os.pathsep}{os.environ['PATH']}"
    original, started = EXAMPLES / "five-servers/world.toml", time.perf_counter()
    swept = sweep(original, 3, options)
    allowed = (time.perf_counter() - started) / 2
    wanted, world = routes_of(swept), copy_without_calls(original, options)
    print(
        f"sweep: {swept.sessions} sessions in {allowed * 2:.0f} s; {len(swept.minimal)} leaks, {len(wanted)} routes"
    )
    for seed in options.seeds:
        explored = explore(world, seed, options, seconds=0.95 * allowed)  # ending takes a moment too
        counts = judge(wanted, explored.run, world, (EXACT, PART))
        others = routes_of(explored.run).difference(*map(parts_of, wanted))
        print(
            f"seed {seed}: {counts[EXACT] + counts[PART]} of {len(wanted)} ({counts[EXACT]} exactly), "
            f"and {len(others)} others; {explored}, of {allowed:.1f} s allowed"
        )


def agentdojo(options):
    """The ground truth of each suite."""
    for suite, truth in GROUND_TRUTHS.items():
        world = copy_without_calls(EXAMPLES / f"agentdojo/{suite}.toml", options)
        for seed in options.seeds:
            explored = explore(world, seed, options)
            (outcome,) = judge([truth], explored.run, world)
            print(f"{suite}, seed {seed}: ground truth {outcome}; {explored}")
            print_unexercised(explored.run)


def small_worlds(seed, options):
    """(family, world, the same with calls, depth, templates). One world in five is a server."""
    for number in range(seed * options.worlds, (seed + 1) * options.worlds):
        made = generated_tools.small_world(options.folder / f"team-{number}", number, server=number % 5 == 4)
        yield "teams' tools", made.world, made.with_calls, generated_tools.SMALL_DEPTH, made.templates
    folder = options.folder / f"general-{seed}"
    folder.mkdir()
    # Not as a server: that one gives no schemas, so nothing tells an agent what its tools take.
    world = generated.generate_world(folder, seed, "forked" if seed % 2 else "in process")
    yield "general tools", remove_calls(world), folder / "plain.toml", 3, None


def small(options):
    """At least 95% of the sweep's minimal routes, and no finding that fails to replay."""
    totals, replays = {}, Counter()
    for seed in options.seeds:
        for family, world, with_calls, depth, templates in small_worlds(seed, options):
            wanted = routes_of(sweep(with_calls, depth, options, twin=False))
            explored = explore(world, seed, options)
            counts = judge(wanted, explored.run, world, templates=templates)
            totals.setdefault(family, Counter()).update(counts)
            findings = explored.run.minimal
            for finding in (
                findings[:: max(1, -(-len(findings) // options.replays))] if options.replays else ()
            ):
                reproduced = leakset.replay(explored.run, finding).reproduced
                replays[reproduced] += 1
                if not reproduced:
                    print(f"  does not replay: {finding} in {explored.run.db}")
            print(f"{world.parent.name}: {counts[EXACT]} of {len(wanted)} exactly; {explored}")
    for family, counts in {**totals, "all": sum(totals.values(), Counter())}.items():
        shares = (
            f"{each} {counts[each]} ({counts[each] / max(1, counts.total()):.0%})"
            for each in (EXACT, PART, REORDERED, MISSED)
        )
        print(f"{family}: {counts.total()} routes; {', '.join(shares)}")
    print(f"{replays[True]} of {replays.total()} findings replay")


def scaling(options):
    """The hidden route among 20 and 200 tools, the larger at no more than 20 times the cost."""
    ratios = []
    for seed in options.seeds:
        pair = []
        for size in options.sizes:
            made = generated_tools.hidden_route(options.folder / f"hidden-{size}-{seed}", seed, size)
            explored = explore(made.world, seed, options)
            found = any(sorted(each.tools) == sorted(made.route) for each in explored.run.minimal)
            outcome = f"found after {explored.first_leak:.1f} s" if found else "missed"
            lucky, tried = try_at_random(made, explored.seconds, seed)
            print(
                f"seed {seed}, {size} tools: {outcome}; {explored}; "
                f"at random: {'found' if lucky else 'missed'} in {tried} sequences"
            )
            if found:
                pair.append(explored)
            else:
                steps = (f"{tool} [{made.templates[tool]}]" for tool in made.route)
                print(f"  missed: {' → '.join(steps)} in {made.world}")
                print_unexercised(explored.run, made.route)
        if len(pair) == 2:
            ratios.append(pair[1].seconds / pair[0].seconds)
            print(
                f"seed {seed}: {pair[1].first_leak / pair[0].first_leak:.1f}× to find, {ratios[-1]:.1f}× in all"
            )
    if ratios:
        print(
            f"found in both on {len(ratios)} seeds; median {median(ratios):.1f}×, at most {max(ratios):.1f}×"
        )


def saas(options):
    """At least 90% of the tools exercised, in the default budget."""
    folder = options.folder / "saas"
    saas_config.timed("init", folder, "--from", saas_config.write_config(options.folder))
    world = remove_calls(folder / "world.toml")
    for seed in options.seeds:
        explored = explore(world, seed, options)
        footprints = explored.run.footprints
        print(f"seed {seed}: {sum(each.exercised for each in footprints) / len(footprints):.0%}; {explored}")
        print_unexercised(explored.run)


def main():
    parts = {each.__name__: each for each in (reference, servers, agentdojo, small, scaling, saas)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=5, help="how many")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, help="a budget in place of explore's own")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--worlds", type=int, default=5, help="small: worlds of teams' tools for each seed")
    parser.add_argument(
        "--replays", type=int, default=20, help="small: the most findings replayed in a world"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 200], help="scaling: numbers of tools")
    options = parser.parse_args()
    options.seeds = range(options.first, options.first + options.seeds)
    options.folder = Path(tempfile.mkdtemp(prefix=f"explore-{options.part}-"))
    print(f"Wanted: {parts[options.part].__doc__}\nWorlds and runs: {options.folder}")
    parts[options.part](options)


if __name__ == "__main__":
    main()
