"""What could set a route off: the tools by which an injected instruction arrives, in words."""

from collections import Counter

from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports import declared
from leakset.reports.sentences import some_of

HEADING = "Could be set off by"
_NONE = "a prompt, or a file that the agent reads; no tool was seen to hand it text from outside"


def set_off_by(run: Run, finding: Finding, width: int = 200) -> str:
    """Any entrance can tell the agent to take any route. The route's own come first, then one of each server."""
    if not run.entrances:
        return _NONE
    reading = {each.name for each in run.footprints if each.shows or each.read_only}
    turns, counts = dict[str, int](), Counter[str]()
    for tool in sorted(run.entrances, key=lambda each: (each not in finding.tools, each not in reading)):
        counts[server := tool.rpartition(".")[0]] += 1
        turns[tool] = 0 if tool in finding.tools else counts[server]
    names = [
        declared.marked(each, each in run.coverage.declared_tools)
        for each in sorted(turns, key=turns.__getitem__)
    ]
    start = "text from outside, which arrives by "
    return start + some_of(names, width - len(start))


def note(run: Run) -> tuple[str, str]:
    """All of them."""
    names = declared.listed(run.entrances, run.coverage.declared_tools)
    return "Entrances for text from outside", names if run.entrances else "none was seen"
