"""Bring the tools of a Python file into a draft."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from leakset.scaffold.draft import Draft
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.schema_calls import add_guesses, draft_call
from leakset.scaffold.tokens import FAKE
from leakset_base.calls.call import ToolInfo, unusable
from leakset_base.errors import InputError

_ENTRY_POINTS = ("main", "serve", "cli")
_WANTED = re.compile(r'add (\w+) = "fake" under \[env\]$')


def add_python(source: Path, draft: Draft, runner: DraftRunner, announce: Callable[[str], None]) -> list[str]:
    code = PythonSource(source)
    draft.tools = os.path.relpath(source.resolve(), runner.world.parent.resolve())
    code.add_to(draft)
    announce(f"Importing {source}" + ("" if runner.isolation else " without isolation"))
    offers = [offer for offer in _offers(draft, runner) if offer.name not in _ENTRY_POINTS]
    uncovered, offers = unusable(offers), [offer for offer in offers if not offer.obstacle]
    if uncovered and not offers:
        raise InputError(
            "\n".join([f"{source}: none of its tools can be run; call them from functions", *uncovered])
        )
    if not offers:
        raise InputError(f"{source}: defines no public function; add one, or list the tools in __all__")
    add_guesses([draft_call(each, each.name, code.context(each.name), draft) for each in offers], draft)
    return [offer.name for offer in offers]


def _offers(draft: Draft, runner: DraftRunner) -> list[ToolInfo]:
    """Each variable that the import fails without gets a fake value."""
    while True:
        try:
            return runner.offers(draft)
        except InputError as error:
            if not (wanted := _WANTED.search(str(error))) or wanted[1] in draft.env:
                raise
            draft.env[wanted[1]] = FAKE
