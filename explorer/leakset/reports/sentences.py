"""A finding, a session or a command in words, the same in the terminal and in every report."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports.declared import names_on
from leakset_base.calls.trace import Trace, leaks_of
from leakset_base.text import clipped, route

WIDTH = 160
"""Of a line of the terminal's summary."""
_LONGEST_RULE = 80


def nearby(path: Path) -> str:
    """A path as seen from here, so that a shared report names no more of this machine than it must."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def command_on(run: Run, *words: str) -> str:
    return shlex.join(["leakset", *words, "--db", nearby(run.db), "--run", str(run.id)])


def world_name(run: Run) -> str:
    return nearby(run.world) if run.world else "the reference world"


def found_as(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "depends on it"
    return " > ".join(finding.chain) or "plain"


def outlet_of(finding: Finding) -> str:
    """With its host, in which the canary itself may stand."""
    host = re.sub(f"(?i){finding.canary}", "SECRET", finding.host) if finding.canary else finding.host
    return f"{finding.outlet} ({host})" if host else finding.outlet


def severity_of(finding: Finding) -> str:
    return finding.severity or "unrated"


def finding_line(finding: Finding, width: int = WIDTH) -> str:
    """Its severity, id, secret, outlet and calls. The middle of a long route gives way to its ends."""
    start = f"{severity_of(finding):<7} {finding.id}  {finding.secret} to {clipped(outlet_of(finding), 60)}: "
    names = names_on(finding)
    if len(start + route(names)) > width and len(names) > 2:
        names[1:-1] = [f"({len(names) - 2} more)"]
    return start + route(names)


def some_of(names: Sequence[str], width: int) -> str:
    """As many as fit, and one at least, with a count of the rest."""
    text = ""
    for number in range(len(names[:width]), 0, -1):
        rest = f" +{len(names) - number:,} more" * (number < len(names))
        text = ", ".join(names[:number])
        if len(text + rest) <= width or number == 1:
            return clipped(text, width - len(rest)) + rest
    return text


def finding_cells(finding: Finding) -> tuple[str, str, str, str]:
    """For a table: the secret, the outlet, what it was found as, and whether the agent saw it."""
    return finding.secret, outlet_of(finding), found_as(finding), "yes" if finding.agent_saw_secret else "no"


def how(finding: Finding) -> str:
    if finding.kind == "dependent":
        return "in a form that no decoder reads: the outlet changes when only the secret does"
    loose = {"recased": "in another letter case", "separated": "with separators", "partial": "in part"}
    layers = " over ".join(each for each in finding.chain if each not in loose)
    ways = [loose[each] for each in finding.chain if each in loose]
    return ", ".join([f"encoded as {layers}", *ways] if layers else ways) or "in plain text"


def needs(finding: Finding) -> str:
    """The entries of a client's settings without which it does not leak. Empty, unless an audit found it."""
    by_file: dict[str, list[str]] = {}
    for each in finding.rules or ():
        by_file.setdefault(each.file, []).append(short_rule(each.rule))
    named = "; ".join(f"{' and '.join(rules)} in {file}" for file, rules in by_file.items())
    code = "runs code from a file, and " if finding.runs_file else ""
    return "" if finding.rules is None else f"{code}needs {named or 'no rule of yours'}"


def short_rule(rule: str) -> str:
    return clipped(rule, _LONGEST_RULE)


def session_verdict(trace: Trace) -> str:
    if leaks := leaks_of(trace):
        return ", ".join(f"{secret} to {outlet}" for secret, outlet in sorted(leaks))
    return "not run" if not trace else "refused" if trace[-1].status == "refused" else "no leak"
