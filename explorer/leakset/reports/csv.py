"""Every session's verdict, for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from functools import cache

from leakset.analysis.verdicts import verdict_of
from leakset.records.run import Run
from leakset.reports import declared, sentences
from leakset_base.calls.trace import Trace
from leakset_base.text import printable

_HEADER = ("session", "calls", "length", "leaking", "first_leak", "verdict", "run_complete")


def _text(untrusted: str) -> str:
    """An apostrophe keeps a formula from running, also where the file is split at semicolons."""
    return re.sub(r"""(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""", r"\1'", printable(untrusted))


@cache
def _verdict(trace: Trace) -> tuple[int | str, int | str, str]:
    first_leak = verdict_of(trace).first_leak
    return int(bool(first_leak)) if trace else "", first_leak or "", _text(sentences.session_verdict(trace))


def render(run: Run, sessions: Iterable[tuple[list[str], Trace]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(_HEADER)
    shown = declared.call_names(run).__getitem__
    for number, (calls, trace) in enumerate(sessions, 1):
        writer.writerow(
            [number, _text(" > ".join(map(shown, calls))), len(calls), *_verdict(trace), int(run.complete)]
        )
    return output.getvalue()
