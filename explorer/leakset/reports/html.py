"""One page that needs nothing else: no script, no font and no request."""

import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from leakset.analysis.checks import CHECKS
from leakset.analysis.minimal import group_reorderings
from leakset.records.run import Run
from leakset.reports import declared, picture, sentences
from leakset.reports.analyses import Analyses, suggestion_lines
from leakset.reports.pairs import pair_matrix
from leakset_base import text


def _visible(value: object) -> object:
    """Every value on the page passes through here before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(text.printable, value.replace("\r\n", "\n").split("\n")))
    return value


def _marked(untrusted: str, canary: str) -> Markup:
    shown = str(_visible(untrusted))
    parts = shown.split(canary) if canary else [shown]
    return Markup("<mark>{}</mark>").format(canary).join(parts)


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
        "route": declared.route_of,
        "counted": text.counted,
        "number": "{:,}".format,
        "arguments": lambda args: json.dumps(args, ensure_ascii=False),
    }
    groups = group_reorderings(run.minimal)
    return templates.get_template("page.html").render(
        **analyses._asdict(),
        run=run,
        groups=groups,
        sentences=sentences,
        declared=declared,
        call_names=declared.call_names(run),
        world=sentences.world_name(run),
        pictures=list(picture.pictures([group[0] for group in groups])),
        box_height=picture.HEIGHT,
        matrix=pair_matrix(run),
        checks=CHECKS,
        suggestion_lines=suggestion_lines,
    )
