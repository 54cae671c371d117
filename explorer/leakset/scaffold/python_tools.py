"""Bring the tools of a Python file into a draft."""

import os
from collections.abc import Callable
from pathlib import Path

from leakset.scaffold.draft import Draft
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.schema_calls import add_guesses, draft_call
from leakset_base.calls.call import unusable
from leakset_base.errors import InputError

_ENTRY_POINTS = ("main", "serve", "cli")


def add_python(source: Path, draft: Draft, runner: DraftRunner, announce: Callable[[str], None]) -> list[str]:
    code = PythonSource(source)
    draft.tools = os.path.relpath(source.resolve(), runner.world.parent.resolve())
    code.add_to(draft)
    announce(f"Importing {source}" + ("" if runner.isolation else " without isolation"))
    offers = [offer for offer in runner.offers(draft) if offer.name not in _ENTRY_POINTS]
    uncovered, offers = unusable(offers), [offer for offer in offers if not offer.obstacle]
    if uncovered and not offers:
        raise InputError(
            "\n".join([f"{source}: none of its tools can be run; call them from functions", *uncovered])
        )
    if not offers:
        raise InputError(f"{source}: defines no public function; add one, or list the tools in __all__")
    add_guesses([draft_call(each, each.name, code.context(each.name), draft) for each in offers], draft)
    return [offer.name for offer in offers]
