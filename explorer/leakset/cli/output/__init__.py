"""Printing and exit statuses, the same for every command."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NoReturn, TypeVar

from leakset_base.errors import CannotCheckError, InputError, LeaksetError
from leakset_base.text import printable

GATE_FAILED, BAD_INPUT, INCONCLUSIVE = 1, 2, 3
_BATCH = 1000

Item = TypeVar("Item")
Row = Sequence[str | int]


def emit(text: str, encoding: str | None = None) -> None:
    """Write to stdout. A reader that stops early, as `head` does, does not change the exit status."""
    try:
        sys.stdout.buffer.write(text.encode(encoding or sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"stdout cannot be written: {error.strerror}") from None


def say(*lines: str) -> None:
    emit("".join(f"{printable(line)}\n" for line in lines or ("",)))


def announce(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str], label: str = "warning") -> None:
    for warning in warnings:
        print(f"{label}: " + "\n  ".join(map(printable, warning.split("\n"))), file=sys.stderr)


def say_json(data: dict[str, Any]) -> None:
    emit(json.dumps({"format": 1, **data}, indent=2) + "\n")


def say_long_json(key: str, items: Iterator[Any]) -> None:
    """What `say_json` prints of one list, holding few of its items at a time."""
    start, end = f'{{\n  "format": 1,\n  "{key}": [', "]\n}\n"
    for batch in _batches(items):
        emit(start + json.dumps(batch, indent=2)[1:-2].replace("\n", "\n  "))
        start, end = ",", "\n  ]\n}\n"
    emit(start.removesuffix(",") + end)


def fail(message: str, status: int, as_json: bool, /, **more: Any) -> NoReturn:
    warn([message], "inconclusive" if status == INCONCLUSIVE else "error")
    if as_json:
        say_json({"complete": False, "error": message, **more})
    sys.exit(status)


def ask_at_a_terminal(as_json: bool) -> None:
    """Exits unless the person agrees to the change that has been shown."""
    if sys.stdin and sys.stdin.isatty():
        announce("Make this change? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            fail("nothing was changed", GATE_FAILED, as_json)


def say_table(header: Sequence[str], rows: Sequence[Row]) -> None:
    """Columns that never wrap or cut, so that ids and names can be copied. Numbers align right."""
    say_long_table(header, lambda: rows)


def say_long_table(header: Sequence[str], rows: Callable[[], Iterable[Row]]) -> None:
    """Holds few rows at a time, and so goes through them twice: first for the widths."""

    def written(row: Row) -> list[str]:
        return [f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row]

    widths, first = list(map(len, header)), next(iter(rows()), header)
    for row in rows():
        widths = list(map(max, widths, map(len, written(row))))
    aligns = [str.rjust if isinstance(cell, int) else str.ljust for cell in first]

    def line(row: Row) -> str:
        cells = (align(cell, width) for align, cell, width in zip(aligns, written(row), widths, strict=True))
        return ("  " + "  ".join(cells)).rstrip()

    for lines in _batches(map(line, chain([header], rows()))):
        say(*lines)


def _batches(items: Iterator[Item]) -> Iterator[list[Item]]:
    return iter(lambda: list(islice(items, _BATCH)), [])


def finish(problems: Sequence[str] = (), gate_failed: bool = False) -> NoReturn:
    warn(problems, "inconclusive")
    leave(bool(problems), gate_failed)


def leave(is_inconclusive: bool, gate_failed: bool = False) -> NoReturn:
    sys.exit(GATE_FAILED if gate_failed else INCONCLUSIVE if is_inconclusive else 0)


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (LeaksetError, KeyboardInterrupt) as error:
            is_open = isinstance(error, CannotCheckError | KeyboardInterrupt)
            message = str(error) or "stopped before it was done"
            fail(message, INCONCLUSIVE if is_open else BAD_INPUT, bool(options.get("as_json")))

    return run


@contextmanager
def progress_bar(title: str, budget: float = 0) -> Iterator[Callable[..., None] | None]:
    """On stderr if that is a terminal, with the time left or else the time used of a budget.

    It is told the work done, all the work, and any words to show after those. Or only the words, and None twice.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

    clock = (TimeElapsedColumn(), f"(budget {budget:g} s)") if budget else (TimeRemainingColumn(), "left")
    columns: Any = (title, BarColumn(), TextColumn("{task.description}", markup=False), *clock)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda done, total, words="": bar.update(
            task,
            completed=done,
            total=total,
            description=words if total is None else f"{done:,} of {total:,}{words}",
        )
