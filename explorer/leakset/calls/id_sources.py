"""Guess which tool gives what another one needs. This only orders the tries."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from leakset.calls.forms import Slot
from leakset.calls.ids_and_hints import Find
from leakset_base.calls.call import ToolInfo
from leakset_base.text import stems

LIKELY = 3
ID_WORDS = {"id", "key", "name", "handle", "ref", "token", "number", "code", "slug", "uuid"}
_NAMED = 4


@cache
def _stems(text: str) -> frozenset[str]:
    return frozenset(stems(text))


def _own_name(tool: str) -> str:
    return tool.partition(".")[2] or tool


class IdSources:
    def __init__(self, tools: Iterable[ToolInfo]) -> None:
        self._words = {
            each.name: _terms(f"{_own_name(each.name)} {each.description[:200]}") for each in tools
        }
        counts = Counter(word for words in self._words.values() for word in words)
        size = len(self._words) + 1
        self._weights = {word: math.log(size / count) / math.log(size) for word, count in counts.items()}
        self.of_tools = cache(self._of_tools)

    def _of_tools(self, tool: str, error: str, other: str) -> float:
        """By the rare words that they share. An error that names the other tool counts most."""
        said = _terms(error[:300])
        shared = self._words[other] & (self._words[tool] | said)
        is_named = _own_name(other) in re.findall(r"[\w-]+", error[:300])
        is_near = other.partition(".")[0] == tool.partition(".")[0] or "." not in tool + other
        weight = sum(self._weights[each] * (1 + (each in said)) for each in sorted(shared))
        return min(weight, _NAMED) + _NAMED * is_named - (not is_near)

    def of(self, slot: Slot, find: Find, error: str = "") -> float:
        """How likely a value from a result is to be what a slot wants. Below 0, it is not."""
        if slot.kind in ("choice", "flag", "sql", "shell", "code", "javascript") or (
            slot.kind == "number" and not find.value.isdigit()
        ):
            return -1
        own, key, maker = _stems(slot.name), _stems(find.key), _stems(_own_name(find.source.tool))
        looks_like_one = key & ID_WORDS or re.search(r"\d", find.value)
        return (
            bool(own & key)
            + 2 * bool((own - ID_WORDS) & (maker | key))
            + (1 if looks_like_one else -1)
            + self.of_tools(slot.tool, error, find.source.tool)
        )

    def ids_for(self, slot: Slot, finds: Iterable[Find], error: str = "", least: float = -0.5) -> list[Find]:
        """The likeliest first. Of the values under one key, only the first can be picked out reliably."""
        firsts: dict[tuple[str, str], Find] = {}
        for each in finds:
            if each.placeholder and each.source.tool != slot.tool:
                firsts.setdefault((each.source.tool, each.key), each)
        distinct = {(each.source.tool, each.value): each for each in reversed(firsts.values())}
        scored = [(self.of(slot, each, error), each) for each in reversed(distinct.values())]
        return [each for score, each in sorted(scored, key=lambda pair: -pair[0]) if score >= least]


@cache
def _terms(text: str) -> frozenset[str]:
    """Words, and pairs of them: "fleet batch" says more than either."""
    words = stems(text)
    return frozenset([*words, *map(" ".join, pairwise(words))])
