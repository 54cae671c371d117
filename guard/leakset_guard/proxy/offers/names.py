"""What the proxy's tools are called: by the client, and by a policy."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

from leakset_base.errors import InputError

LONGEST = 48  # clients allow 64 characters, a prefix of their own included
_HASH = 8


class Origin(NamedTuple):
    server: str
    tool: str

    def __str__(self) -> str:
        """The name in a policy."""
        return f"{self.server}.{self.tool}"


def client_names(origins: Collection[Origin]) -> dict[Origin, str]:
    """Refuses two tools with one name in a policy, which would share their approvals."""
    seen: dict[str, Origin] = {}
    for origin in origins:
        if (other := seen.setdefault(str(origin), origin)) != origin:
            servers = f"servers '{other.server}' and '{origin.server}'"
            raise InputError(f"'{origin}' would name a tool of both the {servers}; rename one in the config")
    return distinct_names(origins)


def distinct_names(origins: Collection[Origin]) -> dict[Origin, str]:
    """A different name for each tool or prompt, whatever the order of the servers."""
    offered = Counter(each.tool for each in origins)
    names = {each: each.tool for each in origins if offered[each.tool] == 1}
    taken = set(offered)
    for origin in sorted(set(origins) - names.keys()):
        attempts = (_with_server(origin, attempt) for attempt in count())
        names[origin] = next(name for name in attempts if name not in taken)
        taken.add(names[origin])
    return names


def _with_server(origin: Origin, attempt: int) -> str:
    server, tool = (re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in origin)
    if attempt == 0 and (server, tool) == origin and len(name := f"{server}__{tool}") <= LONGEST:
        return name
    room = LONGEST - _HASH - 1
    stem = f"{server[: max(room // 2, room - len(tool) - 2)]}__{tool}"[:room]
    return f"{stem}_{hashlib.sha256(ascii((*origin, attempt)).encode()).hexdigest()[:_HASH]}"
