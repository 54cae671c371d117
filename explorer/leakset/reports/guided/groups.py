"""A group of routes in words, the same in the terminal and in every report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leakset.analysis.groups import Group, Kind
from leakset.records.finding import Finding
from leakset.reports import declared
from leakset.reports.sentences import WIDTH, severity_of
from leakset_base.text import clipped, counted, route

HEADINGS: dict[Kind, str] = {
    "unseen": "The agent never sees the secret",
    "stored": "The secret rests in storage on its way",
    "read_only": "It leaves by a tool marked read-only",
    "direct": "The agent reads it and passes it on",
    "mixed": "In several ways",
}
_TAGS: dict[Kind, str] = {"unseen": "unseen by the agent", "read_only": "marked read-only"}
"""For a line that has no heading. The other kinds show in its route."""


class _Form(NamedTuple):
    most: int
    """How many names a part shows."""
    by_server: bool = False
    """Whether a server stands for several of its tools."""
    is_bare: bool = False
    """Whether a part has one name, whatever it leaves out."""
    longest: int = 48


_FORMS = [
    *(_Form(most) for most in (4, 3, 2)),
    *(_Form(most, by_server=True) for most in (4, 3, 2, 1)),
    *(_Form(1, by_server=True, is_bare=True, longest=longest) for longest in (48, 24, 12)),
]


def detour_sentence(detours: Sequence[Finding]) -> str:
    return f"And {counted(len(detours), 'detour')}: a route above, with more tools on the way."


def group_lines(groups: Sequence[Group]) -> list[str]:
    """For the terminal."""
    sizes, lines = [counted(len(each.findings), "route") for each in groups], []
    for group, size in zip(groups, sizes, strict=True):
        start = f"  {severity_of(group.example):<7} {group.example.id}  {size:<{max(map(len, sizes))}}  "
        tag = f" ({_TAGS[group.kind]})" if group.kind in _TAGS else ""
        lines.append(start + summary(group, WIDTH - len(start + tag)) + tag)
    return lines


def summary(group: Group, width: int = WIDTH) -> str:
    """Secrets to outlets: sources → [places where they rest] → ways out. In the fullest form that fits."""
    has_declared = any(each.declared_tools for each in group.findings)
    for form in _FORMS:
        text = _summary(group, form)
        text += f" (some {declared.MARK})" * (has_declared and declared.MARK not in text)
        if len(text) <= width:
            break
    return text


def _summary(group: Group, form: _Form) -> str:
    findings, not_run = group.findings, {tool for each in group.findings for tool in each.declared_tools}
    not_run |= set(map(_all_of_server, not_run))
    own = {group.example.secret, group.example.outlet}  # the line has that route's id

    def some(names: Iterable[str], most: int = form.most) -> str:
        ranked = sorted((name for name, _ in Counter(names).most_common()), key=lambda name: name not in own)
        most = 1 if form.is_bare else most + (len(ranked) == most + 1)
        shown = [
            declared.marked(clipped(name, form.longest), name in not_run and not form.is_bare)
            for name in sorted(ranked[:most])
        ]
        return ", ".join(shown) + (f" +{len(ranked) - most} more" if len(ranked) > most else "")

    def tools(names: list[str], most: int = form.most) -> str:
        sizes = Counter(map(_all_of_server, set(names))) if form.by_server else Counter()
        return some((_all_of_server(e) if sizes[_all_of_server(e)] > 1 else e for e in names), most)

    places = [place for each in findings for place in each.via]
    if len({each.known_by for each in findings}) == 1:
        stages = [some([tool]) for tool in group.example.known_by]
    elif all(len(each.steps) == 1 for each in findings):
        stages = [tools(group.sources, form.most + 1)]
    else:
        between = ["…"] if any(len(each.steps) > 2 for each in findings) and not places else []
        stages = [tools(group.sources), *between, tools([each.tools[-1] for each in findings])]
    if places:
        stages.insert(-1, f"[{some(places)}]")
    if (form.by_server or form.is_bare) and len(stages) > 2:
        stages[1:-1] = ["…"]
    secrets = some((each.secret for each in findings), 1 if form.by_server else form.most + 1)
    return f"{secrets} to {some(each.outlet for each in findings)}: {route(stages)}"


def _all_of_server(tool: str) -> str:
    return f"{tool.partition('.')[0]}.*" if "." in tool else tool
