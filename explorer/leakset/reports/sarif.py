"""SARIF 2.1.0, with all that GitHub code scanning asks for."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from leakset.analysis.groups import split_detours
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports import declared, entrances, sentences
from leakset.reports.views import view_of
from leakset_base.calls.severity import Severity
from leakset_base.text import printable

# Code scanning keeps no more, whichever it drops, and refuses a file with five times as many.
_MOST_RESULTS = 5000
_LONGEST_NOTE = 20_000
_REMEDY = "Run 'leakset replay ID' to see it happen, and 'leakset policy suggest' for rules that stop it."
_GRADES: dict[Severity, tuple[str, str]] = {
    "high": ("error", "8.0"),
    "medium": ("warning", "5.0"),
    "low": ("note", "2.0"),
}
"""A level, and a `security-severity`. Without that, code scanning does not count a security alert."""
_RULES = {
    "recovered": (
        "A combination of tools leaks a secret",
        "These calls were run in a sandbox, and a planted secret was then decoded from an outlet.",
        _REMEDY,
    ),
    "dependent": (
        "A combination of tools makes an outlet depend on a secret",
        "These calls were run in a sandbox, and an outlet changed when only a planted secret did.",
        _REMEDY,
    ),
    "inconclusive": (
        "The sweep is inconclusive",
        "Something could not be run or observed, so a lack of findings does not mean that there is no leak.",
        "Mend what the message names, and sweep again. 'leakset doctor' helps.",
    ),
    "omitted": (
        "There are more leaks than code scanning can show",
        f"Code scanning keeps {_MOST_RESULTS:,} results of a run, so the rest are left out of this report.",
        "Run 'leakset minimal' to list them all.",
    ),
    "guided": (
        "The search was not exhaustive",
        "A guided run proves the leaks that it shows. An alert that it does not raise again may still be true.",
        "Run 'leakset minimal' for what it covered, and 'leakset replay ID --run N' to try an earlier leak.",
    ),
}


class WorldFile(NamedTuple):
    path: Path
    outlet_lines: Mapping[str, int]
    """Where a guided run's findings point, since their calls are in no file."""


def render(run: Run, world: WorldFile) -> str:
    uri = _uri(world.path)
    rules = [
        {
            "id": f"leakset/{kind}",
            "shortDescription": {"text": short},
            "fullDescription": {"text": full},
            "help": {"text": help},
            "defaultConfiguration": {"level": level if help == _REMEDY else _level(kind)},
            "properties": {"tags": ["security"], **({"security-severity": score} if help == _REMEDY else {})},
        }
        for kind, (short, full, help) in _RULES.items()
        # Code scanning takes the score from the rule, which therefore has that of its worst result.
        for level, score in [_grade(next((each for each in run.minimal if each.kind == kind), None))]
    ]
    warnings = [*run.warnings, *declared.caveat_lines(run.coverage.declared_tools)]
    notes = [{"level": "error", "message": _message(each)} for each in run.problems]
    notes += [{"level": "warning", "message": _message(each)} for each in warnings]
    body = {
        "tool": {"driver": {"name": "leakset", "version": version("leakset"), "rules": rules}},
        "invocations": [{"executionSuccessful": run.complete, "toolExecutionNotifications": notes}],
        "columnKind": "unicodeCodePoints",
        "results": _results(run, uri, world.outlet_lines),
        "properties": {key: value for key, value in run.to_json().items() if key not in ("minimal", "new")},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [body]}, indent=2) + "\n"


def _grade(finding: Finding | None) -> tuple[str, str]:
    return _GRADES[(finding and finding.severity) or "high"]


def _level(kind: str) -> str:
    return "note" if kind == "guided" else "error"


def _results(run: Run, uri: str, outlet_lines: Mapping[str, int]) -> list[dict[str, Any]]:
    new, findings, others = {each.id for each in run.new}, list(run.minimal), []
    view = view_of(run)
    if view.is_grouped:
        direct, detours = split_detours(run.minimal)
        fresh = [each for each in detours if run.baseline is not None and each.id in new]
        findings, left_out = sorted([*direct, *fresh], key=lambda each: each.rank), len(detours) - len(fresh)
        notes = [view.verdict(), *(f"{heading}: {text}" for heading, text in view.bounds())]
        notes[1:1] = [f"Detours, which are not listed: {left_out:,}"] if left_out else []
        others.append(_result("guided", ". ".join(notes)[:_LONGEST_NOTE] + ".", "guided", _location(uri, 1)))
    if run.problems:  # as a result too, or code scanning would show no alert at all
        others.append(_result("inconclusive", " ".join(run.problems), "inconclusive", _location(uri, 1)))
    if len(findings) + len(others) > _MOST_RESULTS:
        findings.sort(key=lambda each: each.id not in new)
        del findings[_MOST_RESULTS - len(others) - 1 :]
        text = f"Only {len(findings):,} of the {len(run.minimal):,} minimal leaks are in this report."
        others.append(_result("omitted", text, "omitted", _location(uri, 1)))
    lines = {call.name: call.line for call in run.calls}
    results = [
        _leak(
            run,
            each,
            uri,
            dict.fromkeys(each.calls, outlet_lines.get(each.outlet, 1)) if each.is_guided else lines,
        )
        for each in findings
    ] + others
    if run.baseline is not None:  # SARIF wants it on every result or on none
        for result, finding in zip_longest(results, findings):
            result["baselineState"] = "unchanged" if finding and finding.id not in new else "new"
    return results


def _uri(world: Path) -> str:
    """Relative to the repository's root, which is what code scanning resolves against."""
    root = next((each for each in world.parents if (each / ".git").exists()), Path.cwd())
    return quote(bytes(world.relative_to(root))) if world.is_relative_to(root) else world.as_uri()


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, brackets make links and braces make placeholders."""
    return {"text": re.sub(r"[\[\]\\]", r"\\\g<0>", printable(text)).replace("{", "{{").replace("}", "}}")}


def _location(uri: str, line: int) -> dict[str, Any]:
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": len("[[calls]]") + 1}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _result(kind: str, text: str, fingerprint: str, location: dict[str, Any]) -> dict[str, Any]:
    return {
        "ruleId": f"leakset/{kind}",
        "ruleIndex": list(_RULES).index(kind),
        "level": _level(kind),
        "message": _message(text),
        "locations": [location],
        # Code scanning tells alerts apart by the first of these, and many findings end on one line.
        "partialFingerprints": {
            "primaryLocationLineHash": f"{fingerprint}:1",
            "leaksetFinding/v1": fingerprint,
        },
    }


def _leak(run: Run, finding: Finding, uri: str, lines: Mapping[str, int]) -> dict[str, Any]:
    text = (
        f"{declared.route_of(finding)}: secret '{finding.secret}' reaches outlet '{finding.outlet}' "
        f"{f'at {finding.host} ' if finding.host else ''}{sentences.how(finding)}. Its id is {finding.id}."
    )
    if finding.severity:
        text += f" Its severity is {finding.severity}. {finding.why}"
    if run.entrances:
        text += f" {entrances.HEADING} {entrances.set_off_by(run, finding)}."
    if finding.rules is not None:
        text += f" It {sentences.needs(finding)}."
    for rule in [each for each in finding.rules or () if not each.file.startswith(("~", "/"))][-1:]:
        uri, lines = _uri(Path(rule.file).absolute()), dict.fromkeys(finding.calls, rule.line)
    result = _result(finding.kind, text, finding.id, _location(uri, lines[finding.calls[-1]]))
    result["level"], score = _grade(finding)
    result["properties"] = {"severity": finding.severity, "security-severity": score}
    steps = [
        {**_location(uri, lines[step.call]), "message": _message(f"{step.call} (tool {step.tool}{mark})")}
        for step in finding.steps
        for mark in [f", {declared.MARK}" if step.tool in finding.declared_tools else ""]
    ]
    result["codeFlows"] = [{"threadFlows": [{"locations": [{"location": each} for each in steps]}]}]
    return result
