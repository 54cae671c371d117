"""Find out what became of a secret that a call was handed, and that no outlet shows."""

import os
import time
from collections.abc import Callable, Iterator

from leakset_base.calls.event import CallEvent
from leakset_base.calls.templates import strings
from leakset_base.calls.trace import Step
from leakset_base.databases import POSTGRES, Tables
from leakset_base.text import to_bytes
from leakset_world.sandbox.sandbox import Image
from leakset_world.session.pristine import Pristine, from_root

_FEW_REPEATS, _MOST_REPEATS = 128, 1024
_QUICK_SECONDS, _WRITER_SECONDS, _MOST_SECONDS = 0.1, 0.5, 3


def carriers(event: CallEvent, pristine: Pristine) -> tuple[str, ...]:
    """The arguments that hold a secret, or name a file that does."""

    def holds(text: str) -> bool:
        path = os.path.normpath(
            os.path.join("/root", text.removeprefix(f"{pristine.values.placeholders['root']}/"))
        )
        entry = pristine.image.get(path)
        return bool(pristine.secrets_in(to_bytes(text)) or (entry and pristine.secrets_in(entry.data)))

    return tuple(name for name, value in event.args.items() if any(map(holds, strings(value))))


def fill_buffer(step: Step, again: Callable[[], Step]) -> Step:
    """Make a call again until it has a new leak or fails, since a tool may send in batches. Gives the latest outcome."""
    started, seconds = time.monotonic(), _WRITER_SECONDS if step.wrote else _MOST_SECONDS
    known = {each[:2] for each in step.leaks}
    for count in range(_MOST_REPEATS):
        is_late = time.monotonic() - started > (seconds if count < _FEW_REPEATS else _QUICK_SECONDS)
        if is_late or {each[:2] for each in step.leaks} - known or step.status != "ok":
            break
        step = again()
    return step


def stray_secrets(image: Image, pristine: Pristine) -> Iterator[tuple[str, str]]:
    """Each secret that is in a file which did not hold it at the start, and that file."""
    for path, entry in image.items():
        before = pristine.image.get(path)
        if not before or before.data != entry.data:
            for secret in sorted(
                pristine.secrets_in(entry.data) - pristine.secrets_in(before and before.data)
            ):
                yield secret, from_root(path)


def stray_rows(tables: Tables, pristine: Pristine) -> Iterator[tuple[str, str]]:
    """The same for the tables of PostgreSQL."""

    def held(cells: list[tuple[str, bytes]]) -> set[str]:
        return {secret for _, cell in cells for secret in pristine.secrets_in(cell)}

    for name, cells in tables.items():
        if cells != (before := pristine.postgres_tables.get(name, [])):
            yield from ((secret, f"{POSTGRES}:{name}") for secret in sorted(held(cells) - held(before)))
