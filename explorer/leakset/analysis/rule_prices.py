"""Rules for a guided run, which has no harmless sessions to count false alarms in."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from math import comb

from leakset.analysis.cover import Cover, cheapest_cover
from leakset.analysis.groups import Tools, holds_another

_MOST_SOLVED = 150
"""More needs than this are met greedily, since the solver would use up its time."""
_DEAREST = 10**6


def share_stopped(length: int, depth: int, tools: int) -> float:
    """Of all sessions of `depth` calls, the share that holds a given sequence of this length.

    Each call is the next one needed with a chance of one in `tools`, whichever that is.
    """
    return sum(comb(depth, hits) * (tools - 1) ** (depth - hits) for hits in range(length, depth + 1)) / int(
        tools**depth
    )


def cheapest_rules(
    routes: Iterable[Tools], max_length: int, depth: int, tools: int, seconds: float
) -> tuple[list[Tools], bool]:
    """A subsequence of each route, at the least sum of shares, and whether that is proved.

    A tool is denied outright only where no longer rule can stop a route.
    """
    distinct = set(routes)
    options = [
        {
            part
            for size in range(min(2, max_length, len(each)), min(max_length, len(each)) + 1)
            for part in combinations(each, size)
        }
        for each in sorted(distinct)
        if not holds_another(each, distinct)  # what stops the shorter route stops this one
    ]
    candidates = sorted(set().union(*options), key=lambda each: (len(each), each))
    if not candidates:
        return [], True
    numbers = {each: number for number, each in enumerate(candidates)}
    shares = {size: share_stopped(size, depth, max(tools, 2)) for size in set(map(len, candidates))}
    least = min(shares.values())
    prices = {n: min(round(10 * shares[len(each)] / least), _DEAREST) for each, n in numbers.items()}
    cover = priced_cover({frozenset(numbers[each] for each in need) for need in options}, prices, seconds)
    return [candidates[number] for number in sorted(cover.chosen)], cover.is_optimal


def priced_cover(needs: Collection[frozenset[int]], prices: Mapping[int, int], seconds: float) -> Cover:
    forced = frozenset(item for need in needs if len(need) == 1 for item in need)
    rest = sorted((need for need in needs if forced.isdisjoint(need)), key=sorted)
    if len(rest) > _MOST_SOLVED:
        return Cover(forced | _greedy(rest, prices), False)
    charges = {frozenset([item]): prices[item] for need in rest for item in need}
    solved = cheapest_cover(rest, charges, seconds)
    return solved._replace(chosen=forced | solved.chosen)


def _greedy(needs: list[frozenset[int]], prices: Mapping[int, int]) -> set[int]:
    meets: dict[int, set[int]] = defaultdict(set)
    for number, need in enumerate(needs):
        for item in need:
            meets[item].add(number)
    queue = sorted((prices[item] / len(met), item) for item, met in meets.items())
    unmet, chosen = set(range(len(needs))), set[int]()
    while unmet:
        rate, item = heapq.heappop(queue)
        if not (gain := meets[item] & unmet):
            continue
        if prices[item] / len(gain) > rate:
            heapq.heappush(queue, (prices[item] / len(gain), item))
        else:
            chosen.add(item)
            unmet -= gain
    for item in sorted(chosen, key=lambda item: (-prices[item], item)):
        if all(len(needs[number] & chosen) > 1 for number in meets[item]):
            chosen.remove(item)
    return chosen
