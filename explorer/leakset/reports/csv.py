"""Every session's verdict, for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from leakset.analysis.groups import split_detours
from leakset.analysis.minimal import is_subsequence
from leakset.analysis.verdicts import verdict_of
from leakset.records.run import Run
from leakset.reports import declared, entrances, sentences
from leakset.reports.views import view_of
from leakset_base.calls.trace import Trace, leaks_of
from leakset_base.text import printable

_SESSION = ("session", "calls", "length", "leaking", "first_leak", "verdict", "severity")
_FINDING = (
    "row",
    "id",
    "tools",
    "secret",
    "outlet",
    "found_as",
    "agent_saw_it",
    "via",
    "note",
    "severity",
    "why",
)


def _text(untrusted: str) -> str:
    """An apostrophe keeps a formula from running, also where the file is split at semicolons."""
    return re.sub(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""", r"\1'", printable(untrusted))


@cache
def _verdict(trace: Trace) -> tuple[int | str, int | str, str]:
    first_leak = verdict_of(trace).first_leak
    return int(bool(first_leak)) if trace else "", first_leak or "", sentences.session_verdict(trace)


def render(run: Run, sessions: Iterable[tuple[list[str], Trace]]) -> str:
    header, rows = (
        (_FINDING, _finding_rows(run))
        if run.method.keeps == "nothing"
        else (_SESSION, _session_rows(run, sessions))
    )
    return render_rows(chain([[*header, "run_complete"]], ([*row, int(run.complete)] for row in rows)))


def render_rows(rows: Iterable[Iterable[Any]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(
        [_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return output.getvalue()


def _session_rows(run: Run, sessions: Iterable[tuple[list[str], Trace]]) -> Iterator[list[Any]]:
    shown = declared.call_names(run).__getitem__
    for number, (calls, trace) in enumerate(sessions, 1):
        yield [
            number,
            " > ".join(map(shown, calls)),
            len(calls),
            *_verdict(trace),
            _severity(run, calls, trace),
        ]


def _severity(run: Run, calls: list[str], trace: Trace) -> str:
    """That of the worst finding which the session holds."""
    leaks = leaks_of(trace)
    same = (each for each in (run.minimal if leaks else ()) if (each.secret, each.outlet) in leaks)
    return next((each.severity or "" for each in same if is_subsequence(each.calls, calls)), "")


def _finding_rows(run: Run) -> Iterator[list[Any]]:
    """No sessions are kept, so its findings, and then what bounds them: a file of no rows would read as clean."""
    rest, detours = split_detours(run.minimal)
    rows = [*(("leak", each) for each in rest), *(("detour", each) for each in detours)]
    for kind, each in sorted(rows, key=lambda row: row[1].rank):
        tools, via = declared.route_of(each).replace(" → ", " > "), ", ".join(each.via)
        yield [kind, each.id, tools, *sentences.finding_cells(each), via, "", each.severity or "", each.why]
    problems = [("Inconclusive", each) for each in run.problems]
    for heading, text in [*problems, *view_of(run).bounds(), entrances.note(run)]:
        yield [heading.lower(), *(text if column == "note" else "" for column in _FINDING[1:])]
