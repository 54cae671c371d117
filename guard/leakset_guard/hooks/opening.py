"""Open a hook's state. `leakset hook install` makes one, so for an installed hook a missing state is a lost one."""

import os
from typing import Any

from leakset_base.errors import InputError
from leakset_guard.enforcement.state.database import GuardState, NoStateError
from leakset_guard.hooks.clients.fields import folder_of
from leakset_guard.hooks.events import Files


def open_state(files: Files, event: dict[str, Any], wait_seconds: float) -> GuardState:
    try:
        return GuardState(files.state, False, wait_seconds)
    except NoStateError as error:
        if not (settings := _installed_in(files, event)):
            return GuardState(files.state, True, wait_seconds)
        import shlex

        again = f"leakset hook install {files.client} --settings {shlex.quote(settings)}"
        raise InputError(
            f"{error}, so the chats' histories are lost. To go on, a person runs `{again}` in a terminal; "
            "each chat then takes its history from its transcript"
        ) from None


def _installed_in(files: Files, event: dict[str, Any]) -> str | None:
    from leakset_guard.hooks.protection import files_with_hook

    for path in files_with_hook(files, folder_of(event)):
        from pathlib import Path

        from leakset_guard.hooks.settings.installing import installed_file
        from leakset_guard.hooks.settings.layouts import LAYOUTS

        state = installed_file(LAYOUTS[files.client], Path(path), "--state")
        if state and os.path.realpath(state) == os.path.realpath(files.state):
            return path
    return None
