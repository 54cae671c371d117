"""A group of routes in words, the same in the terminal and in every report."""

from collections import Counter
from collections.abc import Iterable, Sequence

from leakset.analysis.groups import Group, Kind
from leakset.records.finding import Finding
from leakset.reports import declared
from leakset_base.text import counted, route

HEADINGS: dict[Kind, str] = {
    "unseen": "The agent never sees the secret",
    "stored": "The secret rests in storage on its way",
    "read_only": "It leaves by a tool marked read-only",
    "direct": "The agent reads it and passes it on",
}
_LONGEST_NAME, _WIDTH = 48, 100


def detour_sentence(detours: Sequence[Finding]) -> str:
    return f"And {counted(len(detours), 'detour')}: a route above, with more tools on the way."


def summary(group: Group) -> str:
    """Secrets to outlets: sources → [places where they rest] → ways out."""
    texts = [_summary(group, most) for most in (4, 3, 2, 1)]
    return next((each for each in texts if len(each) <= _WIDTH), texts[-1])


def _summary(group: Group, most: int) -> str:
    findings, not_run = group.findings, {tool for each in group.findings for tool in each.declared_tools}

    def some(names: Iterable[str], most: int = most) -> str:
        ranked = [name for name, _ in Counter(names).most_common()]
        most += len(ranked) == most + 1
        shown = [declared.marked(_short(name), name in not_run) for name in sorted(ranked[:most])]
        return ", ".join(shown) + (f" +{len(ranked) - most} more" if len(ranked) > most else "")

    places = [place for each in findings for place in each.via]
    if len({each.known_by for each in findings}) == 1:
        stages = [some([tool]) for tool in group.example.known_by]
    elif all(len(each.steps) == 1 for each in findings):
        stages = [some(group.sources, most + 1)]
    else:
        between = ["…"] if any(len(each.steps) > 2 for each in findings) and not places else []
        stages = [some(group.sources), *between, some(each.tools[-1] for each in findings)]
    if places:
        stages.insert(-1, f"[{some(places)}]")
    secrets, outlets = some((e.secret for e in findings), most + 1), some(e.outlet for e in findings)
    return f"{secrets} to {outlets}: {route(stages)}"


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
