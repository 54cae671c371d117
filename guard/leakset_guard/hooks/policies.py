"""A policy as the state remembers it, since reading its file takes many times as long as a whole hook may."""

import json
import os
from typing import Any

from leakset_base.errors import InputError
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.hooks.events import Client, Files
from leakset_guard.hooks.names import may_name
from leakset_guard.policy.matcher import Matcher, PlainRule
from leakset_guard.policy.narrowing import Narrowing

_VERSION = b"2 "
"""Raise it when a file comes to be read differently."""


def matcher_of(files: Files, client: Client, state: GuardState) -> tuple[Matcher, str]:
    """With the policy's digest. The file's bytes are compared each time, so an edit holds at once."""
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
