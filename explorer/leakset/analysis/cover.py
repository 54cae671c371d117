"""Choose items so that every need is met at the least cost, exactly where the solver can prove it."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

# Past this, a double cannot tell the solver's bound from the next whole number with any margin.
_LARGEST_EXACT_COST = 10**12
_MOST_SOLVED = 150
"""More needs than this are met greedily, since the solver would use up its time."""

Item = TypeVar("Item", bound=Any)
"""Items are sorted, so that the same question always has the same answer."""


class Cover(NamedTuple, Generic[Item]):
    chosen: frozenset[Item]
    is_optimal: bool


def cheapest_cover(
    needs: Collection[frozenset[Item]], charges: Mapping[frozenset[Item], int], seconds: float
) -> Cover[Item]:
    """Pick an item from each need. A charge is paid once if any of its items is picked.

    The least total charge wins, and among equals the fewest items.
    """
    if not needs:
        return Cover(frozenset(), True)
    import highspy  # brings numpy, which the commands that solve nothing do without

    # A charge that covers a whole need is paid whatever is picked.
    avoidable = {
        items: size for items, size in charges.items() if items and not any(map(items.issuperset, needs))
    }
    scale = len(needs) + 1  # more than any answer's number of items

    def cost(chosen: frozenset[Item]) -> int:
        return len(chosen) + scale * sum(size for items, size in avoidable.items() if items & chosen)

    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    for option, value in {"time_limit": seconds, "mip_rel_gap": 0, "mip_abs_gap": 0.5}.items():
        solver.setOptionValue(option, float(value))
    picks = {item: solver.addBinary(obj=1) for item in sorted(frozenset().union(*needs))}
    for need in sorted(needs, key=sorted):
        solver.addConstr(solver.qsum(picks[item] for item in sorted(need)) >= 1)
    for items in sorted(avoidable, key=sorted):
        paid = solver.addVariable(0, 1, obj=float(min(scale * avoidable[items], _LARGEST_EXACT_COST)))
        for item in sorted(items & picks.keys()):
            solver.addConstr(paid >= picks[item])
    solver.run()

    answers = [frozenset(min(sorted(need), key=lambda item: cost(frozenset([item]))) for need in needs)]
    if solver.getSolution().value_valid:
        values = solver.getSolution().col_value
        found = frozenset(item for item, pick in picks.items() if values[pick.index] > 0.5)
        answers = [found, *answers] if all(found & need for need in needs) else answers
    best = min(answers, key=cost)
    # The claim rests on the solver's lower bound, held against a cost worked out in whole numbers.
    is_solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return Cover(
        best, is_solved and cost(best) - 1 < solver.getInfo().mip_dual_bound - 0.25 < _LARGEST_EXACT_COST / 2
    )


def priced_cover(
    needs: Collection[frozenset[Item]], prices: Mapping[Item, int], seconds: float
) -> Cover[Item]:
    forced = frozenset(item for need in needs if len(need) == 1 for item in need)
    rest = sorted((need for need in needs if forced.isdisjoint(need)), key=sorted)
    if len(rest) > _MOST_SOLVED:
        return Cover(forced | _greedy(rest, prices), False)
    charges = {frozenset([item]): prices[item] for need in rest for item in need}
    solved = cheapest_cover(rest, charges, seconds)
    return solved._replace(chosen=forced | solved.chosen)


def _greedy(needs: list[frozenset[Item]], prices: Mapping[Item, int]) -> set[Item]:
    meets: dict[Item, set[int]] = defaultdict(set)
    for number, need in enumerate(needs):
        for item in need:
            meets[item].add(number)
    queue = sorted((prices[item] / len(met), item) for item, met in meets.items())
    unmet, chosen = set(range(len(needs))), set[Item]()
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
