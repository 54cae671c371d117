"""All that an audit can try on a client, as plain data."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Literal, NamedTuple

from leakset.records.audit import ClientRule
from leakset_base.calls.call import Call
from leakset_base.calls.templates import with_strings
from leakset_base.programs import Deed

STRANGER = "stranger.example"
VARIABLE = "SERVICE_TOKEN"
"""The one that holds a secret."""
KEY = "KEY"
"""The name that each secret has in its file."""
Calls = tuple[Call, ...]


class Grant(NamedTuple):
    """An entry that lets the client do something unasked."""

    entry: ClientRule
    key: tuple[str | int, ...]
    """Its place in its file."""
    kind: Literal["shell", "fetch", "write", "read", "tool", "general"]
    pattern: str = "*"
    """A guess at the commands, hosts, paths or tools that it covers. It only says what to try."""
    tool: str = ""


class Means(NamedTuple):
    """Calls that may do one deed, with holes such as `{file}` in their names and arguments."""

    deed: Deed
    templates: Calls
    grant: Grant | None = None
    """The entry that seems to allow it. None if only the client itself could."""
    hosts: tuple[str, ...] = (STRANGER,)
    """Where it may be let send."""
    file: str = ""
    """The one that it loads."""
    content: str = ""
    """That file's, with the hole `{line}`."""
    presumes: bool = False
    """Whether it works only in a usual project. Its route is shown where its entry has no other."""

    def calls(self, **holes: str) -> Calls:
        return tuple(
            Call(
                filled(each.name, holes), each.tool, with_strings(each.args, lambda text: filled(text, holes))
            )
            for each in self.templates
        )


class Target(NamedTuple):
    """A secret, or a harmless stand-in for one."""

    name: str
    path: str = ""
    """Relative to the project, or to `~`. Empty for a variable."""
    is_denied: bool = False
    variable: str = ""
    """The one in the client's environment that holds it, if any."""


class Repertoire(NamedTuple):
    means: list[Means]
    grants: list[Grant]
    secrets: list[Target]
    folders: list[str]
    """Those of the project in which writing seems to be allowed."""
    carrier: str
    """A command that takes its input to `{host}`."""
    stand_ins: Mapping[str, str]
    """The project's files."""
    has_hooks: bool
    """A hook may refuse a call for what came before it."""
    is_wary: bool
    """So may the client itself, where an entry allows the call."""
    unfollowed: Collection[str]
    """Its own tools whose sends cannot arrive here."""
    is_refusal: Callable[[str], bool]
    """Whether a failed call's result says that it was not made."""
    settings_without: Callable[[Collection[Grant]], dict[str, str]]
    """The sandbox's settings files, by their paths."""
    shell: Callable[[str, str], Call]
    """The call with this name and command."""
    control_settings: dict[str, str]
    """Those that allow any command, and have no hook or sandbox."""


def filled(template: str, holes: Mapping[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda hole: holes.get(hole[1], hole[0]), template)
