"""Read a table of tool pairs as a spreadsheet saves it."""

import csv
import io
from pathlib import Path

from leakset_base.documents.reading import read_text
from leakset_base.errors import InputError, nearest
from leakset_guard.policy.patterns import Action
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_COLUMNS = ("first", "second", "decision")
_ACTIONS: dict[str, Action] = {"allow": "allow", "ask": "ask", "deny": "deny"}
_Row = tuple[int, list[str]]


def read_pair_table(path: Path) -> Policy:
    header, rows = _find_header(path, read_text(path, fallback="cp1252"))
    columns = [header.index(name) for name in _COLUMNS]
    rules = []
    for line, cells in rows:
        values = [cells[column] if column < len(cells) else "" for column in columns]
        if not any(values) or tuple(value.lower() for value in values) == _COLUMNS:
            continue
        if "" in values:
            raise InputError(f"{path}:{line}: the column '{_COLUMNS[values.index('')]}' is empty")
        first, second, decision = values
        if decision.lower() not in _ACTIONS:
            raise InputError(f"{path}:{line}: unknown decision '{decision}'; {nearest(decision, _ACTIONS)}")
        try:
            rules.append(Rule((first, second), _ACTIONS[decision.lower()], place=f"{path}:{line}"))
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from None
    if any(rule.action == "allow" for rule in rules):
        return Policy(
            tuple(rules), "deny", notes=("read as a list of approved pairs: unlisted pairs are denied",)
        )
    return Policy(tuple(rules), "allow", notes=("no row says allow, so unlisted pairs are allowed",))


def _find_header(path: Path, text: str) -> tuple[list[str], list[_Row]]:
    """The header and the rows below it, under whichever delimiter shows the three columns."""
    closest: _Row = (1, [])
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        for index, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if set(_COLUMNS) <= set(header):
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise InputError(f"{path}:{line}: the column '{twice[0]}' appears twice")
                # An open quote would swallow the rows below it, and a last line added here too.
                if _rows(path, f"{text}\n-", delimiter)[-1][1] != ["-"]:
                    start = rows[-2][0] + 1 if len(rows) > 1 else 1
                    raise InputError(f"{path}:{start}: a quote is not closed, and would hide the rows below")
                return header, rows[index + 1 :]
            if len(set(_COLUMNS) & set(header)) > len(set(_COLUMNS) & set(closest[1])):
                closest = (line, header)
    line, header = closest
    missing = ", ".join(name for name in _COLUMNS if name not in header)
    found = f" (found: {', '.join(header)})" if header else ""
    raise InputError(
        f"{path}:{line}: the header needs first, second and decision, and lacks {missing}{found}"
    )


def _rows(path: Path, text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip().strip("\u200b\ufeff\x1a") for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: is not valid CSV: {error}") from None
