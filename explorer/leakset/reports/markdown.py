"""A summary for a pull request."""

import re

from leakset.analysis.groups import Group, grouped
from leakset.analysis.minimal import group_reorderings
from leakset.records.run import Run
from leakset.reports import entrances, sentences
from leakset.reports.analyses import Analyses, suggestion_lines
from leakset.reports.declared import route_of
from leakset.reports.guided.groups import HEADINGS, detour_sentence, summary
from leakset.reports.views import View, view_of
from leakset_base.text import counted, printable

_MOST_ROWS = 100  # a comment on GitHub holds 65,536 characters


def _text(untrusted: str) -> str:
    """All but plain words as code, so that nothing is a link, a mention, a tag or the end of a cell."""
    shown = printable(untrusted)
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9 ,;]*", shown):
        return shown
    if re.fullmatch(r"[\w→][\w .,:;/()'→-]*", shown):
        return f"`{shown}`"
    return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", shown) + "</code>"


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    return ["", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])]


def render(run: Run, analyses: Analyses) -> str:
    view = view_of(run)
    lines = [
        f"## leakset: {view.verdict()}",
        "",
        f"On {_text(sentences.world_name(run))}: {view.extent()}.",
        "",
    ]
    lines += [f"- **Inconclusive:** {_text(problem)}" for problem in run.problems]
    lines += [f"- **Warning:** {_text(warning)}" for warning in run.warnings]
    lines += _worst(view) if run.minimal else []
    lines += [f"- {heading}: {_text(value)}" for heading, value in [*view.scope(), *view.bounds()]]
    if run.minimal:
        lines += [
            *(_groups(run) if view.is_grouped else _findings(run)),
            *_needed_rules(run),
            "",
            "`leakset replay ID` runs one again.",
        ]
    if analyses.comparison and run.minimal:
        header, scores = view.scores(analyses.comparison)
        rows = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in scores]
        lines += _table([each.capitalize() for each in header], rows)
    if suggestion := analyses.suggestion:
        size, proof, *remarks = suggestion_lines(suggestion)
        lines += ["", "### Suggested policy", "", f"{size} {proof}", ""]
        lines += [f"- {_text(str(rule))}" for rule in suggestion.policy.rules[:_MOST_ROWS]]
        if (rest := len(suggestion.policy.rules) - _MOST_ROWS) > 0:
            lines.append(f"- and {counted(rest, 'more rule')}; `leakset policy suggest` lists all")
        lines += ["", *map(_text, remarks)]
    return "\n".join(lines) + "\n"


def _worst(view: View) -> list[str]:
    worst = view.worst()
    return [
        f"- Worst route: {_text(' '.join(sentences.finding_line(worst).split()))}",
        *([f"- Why: {_text(worst.why)}"] if worst.why else []),
        f"- {entrances.HEADING}: {_text(entrances.set_off_by(view.run, worst))}",
    ]


def _findings(run: Run) -> list[str]:
    new = set(run.new) if run.baseline is not None else set()
    groups = sorted(group_reorderings(run.minimal), key=new.isdisjoint)
    rows = []
    for group in groups[:_MOST_ROWS]:
        ids = "<br>".join(f"`{each.id}`{' **new**' * (each in new)}" for each in group)
        routes = "<br>".join(_text(route_of(each)) for each in group)
        secret, outlet, found_as, saw_it = sentences.finding_cells(group[0])
        severity, why = sentences.severity_of(group[0]), _text(group[0].why or "unknown")
        rows.append([ids, severity, routes, _text(secret), _text(outlet), found_as, saw_it, why])
    lines = _table(["Id", "Severity", "Calls", "Secret", "Outlet", "Found as", "Agent saw it", "Why"], rows)
    if rest := sum(map(len, groups[_MOST_ROWS:])):
        lines += ["", f"And {counted(rest, 'more leak')}; `leakset minimal` lists all."]
    return lines


def _needed_rules(run: Run) -> list[str]:
    routes = {(route_of(each), sentences.needs(each)): None for each in run.minimal if each.rules is not None}
    rows = [list(map(_text, each)) for each in routes][:_MOST_ROWS]
    return _table(["Route", "Settings"], rows) if rows else []


def _groups(run: Run) -> list[str]:
    sections = {"": run.minimal}
    if run.baseline is not None and run.new:
        sections = {"Not in the baseline": run.new, "All that were found": run.minimal}
    lines = []
    for heading, findings in sections.items():
        groups, detours = grouped(run, findings)
        rows = [
            [
                sentences.severity_of(each.example),
                HEADINGS[each.kind],
                _summary(each),
                f"{len(each.findings):,}",
                f"`{each.example.id}`",
            ]
            for each in groups
        ]
        lines += ["", f"### {heading}"] if heading else []
        lines += _table(["Severity", "How", "Sources and ways out", "Routes", "Example"], rows)
        lines += ["", detour_sentence(detours)] if detours else []
    return [*lines, "", "`leakset minimal --all` lists all."]


def _summary(group: Group) -> str:
    """As code, where its brackets and signs need no escapes."""
    text = printable(summary(group))
    return f"`{text}`" if re.fullmatch(r"\w[\w .,:;/()'→…+*\[\]-]*", text) else _text(text)
