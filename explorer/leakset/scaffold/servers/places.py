"""Give a server the variables, files and tables that it looks for, and watch those that it writes."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leakset.calls.forms import Form
from leakset.scaffold.credentials import looks_like_a_token
from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.guessed_calls import DraftTool
from leakset.scaffold.places import names
from leakset.scaffold.places.finder import PlaceFinder
from leakset.scaffold.python_source import PythonSource
from leakset.scaffold.runner import DraftRunner
from leakset_base.errors import InputError


def add_places(
    tools: list[DraftTool], server: DraftServer, draft: DraftWorld, runner: DraftRunner
) -> list[DraftTool]:
    """Gives the tools with what their calls showed about them."""
    code, keys = None, list[tuple[str, ...]]()
    for script in [Path(each) for each in server.args if re.search(r"^/.*\.(py|[cm]?[jt]s)$", each)][:1]:
        with suppress(InputError, OSError):
            code = PythonSource(script) if script.suffix == ".py" else None
            fields = re.findall(r"\.([A-Za-z]\w*)", script.read_text(errors="replace"))
            keys = [(e,) for e in dict.fromkeys(fields) if names.is_private(e) and not looks_like_a_token(e)]
    uses, keys = (code.uses, code.keys) if code else ([], keys)
    finder = PlaceFinder(draft, server, runner, lambda *_: tools, uses, keys)
    layout, own_names = finder.add_to_draft(), [each.own_name for each in tools]
    finder.note_private_uses(layout, lambda spot: bool(code and code.mentions(own_names, spot.uses)))
    for secret, spot in layout.spots.items():
        if spot.kind == "token" or finder.hosts_shown(secret, spot):
            server.tokens[secret] = (spot.place, "")
    for tool in tools:  # even the client of an API may upload a file
        if any(slot.kind in ("path", "shell", "code") for slot in Form(tool.offer).slots):
            draft.secret_file(tool.folder)
    return [finder.informed(replace(each, table=layout.secret_table)) for each in tools]
