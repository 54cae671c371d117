"""What a guided run does not cover, in a few short lines however large the run is."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from leakset.reports import declared
from leakset.reports.sentences import WIDTH, some_of
from leakset_base.text import clipped

_MOST_HEADINGS = 7
_FIRST = (
    "Cut short",
    "New since the baseline",
    "Servers left out",
    "Not exercised",
    "Not watched",
    declared.HEADING,
)
"""The headings that keep a line of their own for longest."""
_SAID_IN_THE_VERDICT = "Not exhaustive"


def in_brief(notes: Iterable[tuple[str, str]], names: Mapping[str, Sequence[str]]) -> list[str]:
    """A line for each heading. Where those are too many, the lesser ones are only named and counted.

    `names` has, for some headings, what their notes are about. Those stand in for notes that are too long.
    """
    texts: dict[str, list[str]] = defaultdict(list)
    for heading, text in notes:
        texts[heading].append(text)
    if len(texts) > _MOST_HEADINGS:
        del texts[_SAID_IN_THE_VERDICT]
    ranked = [*(each for each in _FIRST if each in texts), *(each for each in texts if each not in _FIRST)]
    lesser = ranked[_MOST_HEADINGS - 2 :] if len(ranked) > _MOST_HEADINGS else []
    lines = [_line(each, texts[each], names.get(each, ())) for each in texts if each not in lesser]
    counts = [f"{each.lower()} ({len(names.get(each) or texts[each]):,})" for each in lesser]
    return lines + textwrap.wrap(
        f"Also: {'; '.join(counts)}" if counts else "", WIDTH, subsequent_indent="  "
    )


def _line(heading: str, texts: list[str], names: Sequence[str]) -> str:
    if len(whole := f"{heading}: {'; '.join(texts)}") <= WIDTH:
        return whole
    start = f"{heading} ({len(names or texts):,}): "
    return start + (some_of(names, WIDTH - len(start)) if names else clipped(texts[0], WIDTH - len(start)))
