"""How tools that were declared, and not run, are marked wherever they appear."""

from collections import Counter
from collections.abc import Collection, Iterable

from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset_base.text import counted, route

MARK = "declared, not run"
HEADING = MARK.capitalize()


def marked(name: str, is_declared: bool) -> str:
    return f"{name} ({MARK})" if is_declared else name


def call_names(run: Run) -> dict[str, str]:
    """Each call's name, as it is shown."""
    declared = set(run.coverage.declared_tools)
    return {call.name: marked(call.name, call.tool in declared) for call in run.calls}


def names_on(finding: Finding) -> list[str]:
    names = zip(finding.known_by, finding.tools, strict=True)
    return [marked(name, tool in finding.declared_tools) for name, tool in names]


def route_of(finding: Finding) -> str:
    return route(names_on(finding))


def listed(tools: Iterable[str], declared: Collection[str]) -> str:
    """Names with commas between. The declared ones come last, under one mark."""
    names = list(tools)
    others = ", ".join(each for each in names if each not in declared)
    theirs = ", ".join(each for each in names if each in declared)
    return "; ".join(filter(None, [others, theirs and f"{MARK}: {theirs}"])) or "none"


def caveat(declared: Iterable[str]) -> str:
    """A server is declared as a whole, so it stands for its tools."""
    sizes = Counter(each.partition(".")[0] for each in declared)
    servers = ", ".join(f"{server} ({counted(size, 'tool')})" for server, size in sizes.items())
    return (
        f"all of {servers}; calls are only recorded, so what these tools would really return or do is unknown"
    )


def caveat_lines(declared: Collection[str]) -> list[str]:
    return [f"{HEADING}: {caveat(declared)}."] if declared else []
