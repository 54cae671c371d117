"""Read the leaks that a team already knows of from an earlier `sweep --json` or `explore --json`."""

from dataclasses import replace
from pathlib import Path

from leakset.records.finding import KnownLeak, KnownRoute, unnumbered
from leakset.records.run import JSON_FORMAT, name_in
from leakset_base.calls.severity import SEVERITIES, severity_rank
from leakset_base.documents.json_file import read_json
from leakset_base.transcripts.records import objects, part


def read_baseline(path: Path, by_tools: bool = False) -> tuple[KnownLeak, ...]:
    """Made-up calls have no lasting names, so if either run is guided a leak is known by its tools."""
    document = read_json(path)
    data = document.data if isinstance(document.data, dict) else {}
    if not isinstance(data.get("minimal"), list):
        raise document.error((), "has no list 'minimal'; a baseline is the output of 'leakset sweep --json'")
    if data.get("format", JSON_FORMAT) != JSON_FORMAT:
        raise document.error(("format",), f"this leakset reads format {JSON_FORMAT}")
    is_guided, leaks = data.get("guided") is True, dict[str, KnownLeak]()
    kind = KnownRoute if is_guided and not by_tools else KnownLeak
    for index, entry in enumerate(data["minimal"]):
        key = (
            "tools"
            if (is_guided or by_tools)
            and isinstance(entry, dict)
            and "tools" in entry
            and "rules" not in entry
            else "calls"
        )
        match entry, isinstance(entry, dict) and entry.get(key):
            case {"secret": str(secret), "outlet": str(outlet)}, [*names] if all(
                isinstance(each, str) for each in names
            ):
                calls = tuple(map(unnumbered, names) if "rules" in entry else names)
                if (severity := entry.get("severity")) not in (*SEVERITIES, None):
                    problem = f"should be null or one of: {', '.join(SEVERITIES)}"
                    raise document.error(("minimal", index, "severity"), problem)
                leak = kind(secret, outlet, calls, entry.get("kind") == "dependent", severity)
                alike = [leaks.get(leak.id, leak), leak]
                worst = min((each.severity for each in alike), key=severity_rank)
                leaks[leak.id] = replace(leak, severity=worst, needs_twin=any(e.needs_twin for e in alike))
            case _:
                raise document.error(
                    ("minimal", index), f"a finding needs 'secret', 'outlet' and a list of '{key}'"
                )
    return tuple(leaks.values())


def read_uncovered(path: Path) -> frozenset[str]:
    """What a baseline's run knew of, and did not cover or found leaking. A guided one knew all tools."""
    data = read_json(path).data
    coverage = part(data, "coverage")
    lists = [coverage.get(each) for each in ("unused_tools", "unusable_tools", "declared_tools", "left_out")]
    entries = [str(entry) for each in lists if isinstance(each, list) for entry in each]
    entries += [str(tool) for each in objects(data.get("minimal")) for tool in each.get("tools") or ()]
    entries += [str(each.get("rule")) for each in objects(data.get("unexercised_rules"))]
    return frozenset(
        [*entries, *map(name_in, entries), *(str(e.get("name")) for e in objects(data.get("tools")))]
    )
