"""Whose history a call continues, when the user has named no conversation.

A conversation begins with a client's process, so a restart of the proxy forgets nothing. Each chat that
the client is seen to have joins it, and brings a later process back to it.
"""

import hashlib
import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from leakset_base.text import to_bytes
from leakset_guard.enforcement.state import State
from leakset_guard.proxy.client.host import Host


class Conversations:
    def __init__(self, state: State, host: Host, own: str) -> None:
        """`own` is the conversation of the client's process."""
        self._state, self._host, self._own = state, host, own
        self._of_chat = lru_cache(1)(self._join)

    def current(self, meta: Mapping[str, Any]) -> str:
        """For a request with this `_meta`. Raises InputError if the state cannot be used."""
        return self._of_chat(*self._host.chats(meta))

    def _join(self, *ids: str) -> str:
        present = [*(_key("chat", each) for each in ids), _key("process", self._own)]
        latest, words = _key("latest", self._host.name, os.getcwd()), self._host.resumed()
        resumed = [*(_key("chat", each) for each in words), latest] if words else []
        with self._state.transaction() as connection:
            query = "SELECT conversation FROM joined WHERE key = ?"
            known = [name for key in present + resumed for (name,) in connection.execute(query, [key])]
            conversation: str = known[0] if known else self._own
            rows = [(key, conversation) for key in (*present, latest)]
            connection.executemany("REPLACE INTO joined VALUES (?, ?)", rows)
        return conversation


def _key(*parts: str) -> bytes:
    return hashlib.sha256(to_bytes("\0".join(parts))).digest()[:16]
