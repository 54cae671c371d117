"""Have the tools of a trial load recorders, which note what they do from inside their own processes."""

import os
import sys
from pathlib import Path

from leakset.scaffold.draft import DraftWorld
from leakset.workers.uses import NOTES
from leakset_base.calls.templates import literal


def add_recorders(draft: DraftWorld, folder: Path) -> None:
    """`folder` holds `sitecustomize.py` and `node.cjs`."""
    env = draft.servers[0].env if draft.servers else draft.env
    env["LEAKSET_USES"] = NOTES
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [literal(str(folder)), env.get("PYTHONPATH")]))
    recorder = literal(f'--require "{folder / "node.cjs"}"')
    env["NODE_OPTIONS"] = " ".join(filter(None, [env.get("NODE_OPTIONS"), recorder]))
    if draft.tools:  # only a new interpreter loads the recorder
        draft.python = draft.python or sys.executable
