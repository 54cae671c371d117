"""One page that needs nothing else: no script, no font and no request."""

import json
from itertools import combinations, product
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from leakset.analysis.checks import CHECKS
from leakset.analysis.groups import grouped
from leakset.analysis.minimal import group_reorderings
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset.reports import declared, entrances, picture, sentences
from leakset.reports.analyses import Analyses, suggestion_lines
from leakset.reports.guided import groups as wording
from leakset.reports.guided.flows import flow_graph
from leakset.reports.views import view_of
from leakset_base import text

_MOST_ROWS = 200


def _visible(value: object) -> object:
    """Every value on the page passes through here before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(text.printable, value.replace("\r\n", "\n").split("\n")))
    return value


def _marked(untrusted: str, canary: str) -> Markup:
    shown = str(_visible(untrusted))
    parts = shown.split(canary) if canary else [shown]
    return Markup("<mark>{}</mark>").format(canary).join(parts)


def _badge(finding: Finding) -> Markup:
    return Markup('<span class="severity {0}">{0}</span>').format(sentences.severity_of(finding))


def render(run: Run, analyses: Analyses) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "marked": _marked,
        "badge": _badge,
        "route": declared.route_of,
        "counted": text.counted,
        "number": "{:,}".format,
        "arguments": lambda args: json.dumps(args, ensure_ascii=False),
    }
    view = view_of(run)
    return templates.get_template(view.page).render(
        **analyses._asdict(),
        **_SHOWN_ON[view.page](run),
        run=run,
        view=view,
        sentences=sentences,
        declared=declared,
        entrances=entrances,
        world=sentences.world_name(run),
        box_height=picture.HEIGHT,
        checks=CHECKS,
        suggestion_lines=suggestion_lines,
    )


def _of_sweep(run: Run) -> dict[str, object]:
    groups = group_reorderings(run.minimal)
    return {
        "groups": groups,
        "call_names": declared.call_names(run),
        "pictures": list(picture.pictures([group[0] for group in groups])),
        "matrix": _pair_matrix(run),
    }


def _pair_matrix(run: Run) -> object:
    """For each first tool (row) and later tool (column), the worst that is known of the pair.

    `alone`: one of them leaks by itself. `pair`: they leak together. `longer`: they look safe, but lie
    in this order on a longer leak. `safe`: none of that, in this run. `unknown`: pairs were not all run.
    """
    from pandas import DataFrame

    tools = list(dict.fromkeys(call.tool for call in run.calls))
    is_known = run.complete and (run.depth > 1 or run.closed)
    cells = dict.fromkeys(product(tools, tools), "safe" if is_known else "unknown")
    alone = {finding.tools[0] for finding in run.minimal if len(finding.tools) == 1}
    cells |= {pair: "longer" for finding in run.minimal for pair in combinations(finding.tools, 2)}
    cells |= {pair: "alone" for pair in cells if alone.intersection(pair)}
    cells |= {(each.tools[0], each.tools[1]): "pair" for each in run.minimal if len(each.tools) == 2}
    return DataFrame(
        [[cells[first, second] for second in tools] for first in tools], index=tools, columns=tools
    )


def _of_guided_run(run: Run) -> dict[str, object]:
    groups, detours = grouped(run, run.minimal)
    return {
        "groups": groups,
        "detours": detours,
        "graph": flow_graph(groups) if groups else None,
        "new": {each.id for each in run.new} if run.baseline is not None else set(),
        "tools": sorted(run.footprints, key=lambda each: (each.exercised, not each.sends, not each.reads)),
        "wording": wording,
        "most_rows": _MOST_ROWS,
    }


_SHOWN_ON = {"page.html": _of_sweep, "guided/page.html": _of_guided_run}
