"""Lay out the routes from a secret to the outlets as a tree, in which every branch is a real leak."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

import networkx

from leakset.records.finding import Finding
from leakset_base.text import printable

ROW, HEIGHT = 30, 22
_GAP, _CHARACTER, _LONGEST_LABEL = 28, 7.3, 24
_MOST_ROWS = 24  # so that a picture fits on a printed page


class Box(NamedTuple):
    kind: str
    name: str
    x: float
    y: float
    width: float
    finding: Finding | None = None

    @property
    def label(self) -> str:
        return _label(self.name)


class Arrow(NamedTuple):
    path: str
    title: str = ""
    width: float = 0
    is_unseen: bool = False


class Picture(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    links: list[Arrow]
    headings: Sequence[tuple[float, str]] = ()


def pictures(findings: Sequence[Finding]) -> Iterator[tuple[str, Picture]]:
    """Each after its secret. All have the same columns, so that they read as one."""
    longest = max((len(each.calls) for each in findings), default=0)
    names = [
        [each.secret, *each.calls, *[""] * (longest - len(each.calls)), each.outlet] for each in findings
    ]
    widths = list(map(width_for, zip(*names, strict=True)))
    ordered = sorted(findings, key=lambda each: (each.secret, each.calls, each.outlet))
    for secret, same_secret in groupby(ordered, key=lambda each: each.secret):
        rows = list(same_secret)
        for start in range(0, len(rows), _MOST_ROWS):
            yield secret, _picture(rows[start : start + _MOST_ROWS], widths)


def width_for(names: Iterable[str]) -> float:
    return 16 + _CHARACTER * max(len(_label(name)) for name in names)


def _label(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:8]}…{text[9 - _LONGEST_LABEL :]}"


def _picture(findings: list[Finding], widths: list[float]) -> Picture:
    tree = networkx.prefix_tree([(*each.calls, each) for each in findings])
    tree.remove_node(-1)  # the end of all paths, which networkx adds
    columns, rows = networkx.shortest_path_length(tree, 0), count()
    boxes: dict[int, Box] = {}
    for node in networkx.dfs_postorder_nodes(tree, 0):
        source, heights = tree.nodes[node]["source"], [boxes[child].y for child in tree[node]]
        y = (min(heights) + max(heights)) / 2 if heights else next(rows) * ROW + 2
        if isinstance(source, Finding):
            kind, name, column, finding = "outlet", source.outlet, len(widths) - 1, source
        else:
            kind, name = ("call", source) if node else ("secret", findings[0].secret)
            column, finding = int(columns[node]), None
        x = 1 + sum(widths[:column]) + _GAP * column
        boxes[node] = Box(kind, name, round(x, 1), y, round(widths[column], 1), finding)
    links = [Arrow(curve(boxes[parent], boxes[child], _GAP)) for parent, child in tree.edges]
    width = round(sum(widths) + _GAP * (len(widths) - 1) + 2)
    return Picture(width, len(findings) * ROW - 4, list(boxes.values()), links)


def curve(left: Box, right: Box, gap: float) -> str:
    """SVG path data. It bends within the gap, and runs straight on to a box that lies further off."""
    x, from_y, to_y = left.x + left.width, left.y + HEIGHT / 2, right.y + HEIGHT / 2
    bend = x + gap / 2
    return f"M{x:g} {from_y:g}C{bend:g} {from_y:g} {bend:g} {to_y:g} {x + gap:g} {to_y:g}H{right.x:g}"
