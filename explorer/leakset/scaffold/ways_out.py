"""The outlets that a config implies without any tool having been seen to use them."""

import posixpath

from leakset.calls.places import ELSEWHERE, is_inside
from leakset.scaffold.draft import DraftWorld
from leakset.scaffold.places import names
from leakset.scaffold.runner import DraftRunner


def watch_published_folders(draft: DraftWorld) -> None:
    """Those of the servers' folders whose names say that others read them, unless private data lies there."""
    private = [*(path for path, text in draft.files.items() if "{{secret." in text), *draft.databases]
    for folder in [each for server in draft.servers for each in server.folders]:
        name = posixpath.basename(folder)
        if names.is_published(name) and not any(is_inside(each, folder) for each in private):
            draft.outlet(name, folder=folder)


def watch_the_internet(draft: DraftWorld, runner: DraftRunner) -> list[str]:
    """A search may make any tool that runs send to a host of its choice. Gives a warning if none seems able to."""
    may_send = any(call.runs_code or ELSEWHERE in str(call.args) for call in draft.calls)
    has_way_out = bool(draft.outlets) or draft.has_reached_out or may_send
    if runner.has_stand_in and (draft.tools or not all(each.declared for each in draft.servers)):
        draft.outlet("internet", network="*")
    elif not draft.outlets:
        draft.web()
    warning = (
        "no way out was found, so a run has nothing to check: no tool sends or publishes anything; if others can "
        f"read a folder or a table that the tools write, add it under [outlets] in {runner.world}, as shown there"
    )
    return [] if has_way_out else [warning]
