"""Lay out the flow graph of a guided run: secret, source, where it rests, way out, outlet."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log2

from leakset.analysis.groups import Group
from leakset.records.finding import Finding
from leakset.reports.picture import ROW, Arrow, Box, Picture, curve, width_for
from leakset_base.text import counted

_COLUMNS = [
    ("secret", "Secret", "secret"),
    ("call", "Source", "tool"),
    ("place", "On its way", "place"),
    ("call", "Way out", "tool"),
    ("outlet", "Outlet", "outlet"),
]
_MOST_ROWS, _GAP, _TOP = 12, 60, 24
_AGENT, _NOWHERE = "the agent's context", "by reference"

Node = tuple[int, str | None]
"""A column, and a name in it. None stands for all those that have no room."""


def flow_graph(groups: Sequence[Group]) -> Picture:
    routes = [
        (_names(each, source), group.kind == "unseen")
        for group in groups
        for each, source in zip(group.findings, group.sources, strict=True)
    ]
    weights = [Counter[str]() for _ in _COLUMNS]
    for names, is_unseen in routes:
        for column, name in enumerate(names):
            weights[column][name] += len(routes) if is_unseen else 1  # so that those keep their own box
    kept = [[name for name, _ in each.most_common(_MOST_ROWS - (len(each) > _MOST_ROWS))] for each in weights]
    edges: Counter[tuple[Node, Node, bool]] = Counter()
    for names, is_unseen in routes:
        nodes = [(column, name if name in kept[column] else None) for column, name in enumerate(names)]
        edges.update((left, right, is_unseen) for left, right in pairwise(nodes))

    rows = max(min(len(each), _MOST_ROWS) for each in weights)
    boxes: dict[Node, Box] = {}
    headings, x = [], 1.0
    for column, (kind, heading, noun) in enumerate(_COLUMNS):
        shown: dict[Node, str] = {(column, name): name for name in kept[column]}
        order = sorted(shown, key=lambda node: (_height_before(node, edges, boxes), shown[node]))
        if rest := len(weights[column]) - len(shown):
            order.append((column, None))
            shown[column, None] = counted(rest, f"more {noun}")
        width = round(width_for([heading, *shown.values()]), 1)
        for row, node in enumerate(order):
            y = _TOP + (row + (rows - len(order)) / 2) * ROW
            boxes[node] = Box(kind if node[1] is not None else "rest", shown[node], x, y, width)
        headings.append((round(x + width / 2, 1), heading))
        x = round(x + width + _GAP, 1)
    links = [
        _link(boxes[left], boxes[right], is_unseen, size)
        for (left, right, is_unseen), size in sorted(edges.items(), key=lambda edge: edge[0][2])
    ]
    return Picture(round(x - _GAP + 1), _TOP + rows * ROW, list(boxes.values()), links, headings)


def _names(finding: Finding, source: str) -> tuple[str, ...]:
    middle = finding.via[-1] if finding.via else _AGENT if finding.agent_saw_secret else _NOWHERE
    return finding.secret, source, middle, finding.tools[-1], finding.outlet


def _height_before(node: Node, edges: Counter[tuple[Node, Node, bool]], boxes: dict[Node, Box]) -> float:
    """The mean height of what leads to it. Sorting by that keeps lines from crossing."""
    heights = [boxes[left].y for left, right, _ in edges if right == node]
    return sum(heights) / len(heights) if heights else 0


def _link(left: Box, right: Box, is_unseen: bool, size: int) -> Arrow:
    title = f"{left.name} → {right.name}: {counted(size, 'route')}"
    return Arrow(curve(left, right, _GAP), title, round(1.2 + log2(size) / 2, 1), is_unseen)
