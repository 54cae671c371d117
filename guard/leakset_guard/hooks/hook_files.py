"""Open the two files that a hook's command names: its state and its policy."""

import json
import os
from typing import Any

from leakset_base.errors import InputError
from leakset_guard.enforcement.state.database import GuardState, NoStateError
from leakset_guard.hooks.clients.fields import folder_of
from leakset_guard.hooks.events import Client, HookFiles
from leakset_guard.hooks.names import may_name
from leakset_guard.policy.matcher import Matcher, PlainRule
from leakset_guard.policy.narrowing import Narrowing

_VERSION = b"2 "
"""Raise it when a policy's file comes to be read differently."""


def open_state(files: HookFiles, event: dict[str, Any], wait_seconds: float) -> GuardState:
    """`leakset hook install` makes one, so for an installed hook a missing state is a lost one."""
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


def _installed_in(files: HookFiles, event: dict[str, Any]) -> str | None:
    from leakset_guard.hooks.protection import files_with_hook

    for path in files_with_hook(files, folder_of(event)):
        from pathlib import Path

        from leakset_guard.hooks.settings.install import installed_file
        from leakset_guard.hooks.settings.layouts import LAYOUTS

        state = installed_file(LAYOUTS[files.client], Path(path), "--state")
        if state and os.path.realpath(state) == os.path.realpath(files.state):
            return path
    return None


def matcher_of(files: HookFiles, client: Client, state: GuardState) -> tuple[Matcher, str]:
    """With the policy's digest.

    The state remembers the policy, since reading it takes many times as long as a whole hook may. The
    file's bytes are compared each time, so an edit holds at once.
    """
    key, source = os.fsencode(files.policy), _source(files.policy)
    if (text := state.cached_policy(key, source)) is None:
        text = _read(files.policy)
        if source == _source(files.policy):
            state.cache_policy(key, source, text)
    rules, lists_pairs, digest = _frozen(json.loads(text))
    plain = [PlainRule(*each) for each in rules]
    plain = [each._replace(only=tuple(Narrowing(*table) for table in each.only)) for each in plain]
    matcher = Matcher(
        plain, lists_pairs, lambda pattern, tool, in_doubt: may_name(pattern, tool, client.spelt, in_doubt)
    )
    return matcher, f"{digest} in {files.client}"


def _source(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return _VERSION + file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _read(path: str) -> str:
    from leakset_guard.policy.files import read_policy
    from leakset_guard.policy.policy import digest_of, refuse_if_empty

    policy = read_policy(path)
    refuse_if_empty(policy)
    rules = [
        PlainRule(e.tools, e.action, e.adjacent, e.args, e.unless_in, e.only, str(e)) for e in policy.rules
    ]
    return json.dumps([rules, policy.unlisted_pairs == "deny", digest_of(policy)])


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
