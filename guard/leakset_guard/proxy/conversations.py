"""Whose history a call continues, when the user has named no conversation.

A conversation begins with a client's process, so a restart of the proxy forgets nothing. Each chat that
the client is seen to have joins it, and brings a later process back to it.
"""

import hashlib
import os
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from leakset_base.errors import InputError
from leakset_base.text import to_bytes
from leakset_guard.enforcement.decider import Decider
from leakset_guard.proxy.client.host import Host


class Conversations:
    def __init__(self, own: Decider, host: Host, is_named: bool) -> None:
        """`own` has the conversation of the client's process, or with `is_named` the one that the user chose."""
        self._own, self.host, self._is_named = own, host, is_named
        self._of_chat, self._in = lru_cache(1)(self._join), cache(own.in_conversation)

    def decider(self, meta: Mapping[str, Any]) -> Decider:
        """For a request with this `_meta`. Raises InputError if the state cannot be used."""
        try:
            return self._own if self._is_named else self._of_chat(*self.host.chats(meta))
        except InputError:
            if self._own.work:  # watching must not get in the agent's way
                return self._own
            raise

    def _join(self, *ids: str) -> Decider:
        own = self._own.conversation
        present = [*(_key("chat", each) for each in ids), _key("process", own)]
        latest, words = _key("latest", self.host.name, os.getcwd()), self.host.resumed()
        resumed = [*(_key("chat", each) for each in words), latest] if words else []
        name = self._own.state.join(present + resumed, own, [*present, latest])
        return self._own if name == own else self._in(name)


def _key(*parts: str) -> bytes:
    return hashlib.sha256(to_bytes("\0".join(parts))).digest()[:16]
