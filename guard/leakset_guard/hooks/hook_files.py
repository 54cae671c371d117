"""Open the files on which a hook decides: its state, its policy and the table of programs."""

import json
import os
from collections.abc import Callable
from functools import cache

import leakset_base
from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_guard.enforcement.state.database import GuardState, NoStateError
from leakset_guard.hooks.clients.fields import folder_of
from leakset_guard.hooks.events import Client, HookFiles, ToolUse
from leakset_guard.hooks.names import may_name
from leakset_guard.policy.deeds.record import ANYWHERE
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.matcher import Matcher, PlainRule
from leakset_guard.policy.narrowing import Narrowing

_VERSION = b"3 "
"""Raise it when one of these files comes to be read differently."""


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
    """With the policy's digest."""
    rules, lists_pairs, digest = _frozen(_remembered(files.policy, _read, state))
    plain = [PlainRule(*each) for each in rules]
    plain = [each._replace(only=tuple(Narrowing(*table) for table in each.only)) for each in plain]
    return matcher_in(client, plain, lists_pairs), f"{digest} in {files.client}"


def matcher_in(client: Client, rules: list[PlainRule], lists_pairs: bool) -> Matcher:
    """It knows tools by the names that this client gives them."""
    return Matcher(
        rules, lists_pairs, lambda pattern, tool, in_doubt: may_name(pattern, tool, client.spelt, in_doubt)
    )


def scene_of(event: dict[str, Any], use: ToolUse | None, state: GuardState) -> Scene:
    is_unsure = bool(use and (use.hides_folder or "." in use.call.tool))  # a server has a folder of its own
    table = os.path.join(leakset_base.__path__[0], "programs", "programs.toml")
    return Scene(
        [folder_of(event), *[ANYWHERE] * is_unsure], cache(lambda: _remembered(table, _synopses, state))
    )


def _remembered(path: str, read: Callable[[str], Any], state: GuardState) -> Any:
    """The state remembers what was read, since that takes many times as long as a whole hook may.

    The file's bytes are compared each time, so an edit holds at once.
    """
    key, source = os.fsencode(path), _source(path)
    if (text := state.cached_policy(key, source)) is None:
        text = json.dumps(read(path))
        if source == _source(path):
            state.cache_policy(key, source, text)
    return json.loads(text)


def _synopses(_: str) -> Any:
    from leakset_base.programs import synopses

    return synopses()


def _source(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return _VERSION + file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _read(path: str) -> Any:
    from leakset_guard.policy.files import read_policy
    from leakset_guard.policy.policy import digest_of, refuse_if_empty
    from leakset_guard.policy.rules import plain

    policy = read_policy(path)
    refuse_if_empty(policy)
    return [list(map(plain, policy.rules)), policy.unlisted_pairs == "deny", digest_of(policy)]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
