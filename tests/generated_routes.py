"""Judge a guided run by the routes of a sweep."""

import itertools
import re
import tomllib
from typing import NamedTuple

EXACT, PART, REORDERED, MISSED = "exactly", "a part", "in another order", "missed"


class Route(NamedTuple):
    secret: str
    outlet: str
    tools: tuple[str, ...]

    def __str__(self):
        return f"{' → '.join(self.tools)} ({self.secret} to {self.outlet})"


def routes_of(run):
    """A generated server's tools get the names that they have as functions."""
    return {
        Route(each.secret, each.outlet, tuple(tool.removeprefix("made.") for tool in each.tools))
        for each in run.minimal
    }


def parts_of(route):
    sizes = range(1, len(route.tools) + 1)
    return {
        route._replace(tools=part) for size in sizes for part in itertools.combinations(route.tools, size)
    }


def verdict(route, found):
    if route in found:
        return EXACT
    if parts_of(route) & found:
        return PART
    orders = {route._replace(tools=order) for order in itertools.permutations(route.tools)}
    return REORDERED if orders & found else MISSED


def remove_calls(world):
    text = world.read_text()
    bare = "".join(
        each for each in re.split(r"(?m)^(?=\[)", text) if not each.startswith(("[[calls]]", "[calls."))
    )
    assert tomllib.loads(bare) == {key: value for key, value in tomllib.loads(text).items() if key != "calls"}
    world.write_text(bare)
    return world
