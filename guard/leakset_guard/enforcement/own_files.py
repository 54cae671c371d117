"""Keep an agent from the files on which its guard depends, whatever the policy says."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_guard import places
from leakset_guard.policy.deeds.record import (
    ANYTHING,
    ANYWHERE,
    BELOW,
    CONTROLS,
    NAMES,
    READS,
    REPLACES,
    WRITES,
)
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.matcher import Decision
from leakset_guard.policy.patterns import fits

_PACKAGES = ("leakset", "leakset_base", "leakset_guard", "leakset_world")
_RUN_AT_START = (*_PACKAGES, "sitecustomize", "usercustomize")
ON_SETTINGS = Decision("ask", "ask before a change to a coding agent's settings")
_CODE = Decision("deny", "deny a change to the guard's code")


class Kept:
    """A file, or a folder with all that is below it. A call that does `least` or more to it gets the decision."""

    def __init__(
        self, path: str, least: int, decision: Decision, only: Callable[[str], bool] | None = None
    ) -> None:
        """With `only`, just such paths inside the folder are kept. `ANYWHERE` may begin the path."""
        self.path, self.least, self.decision, self.only = path, least, decision, only


def guards_own(policy: str | None, state: str, folder: str) -> Iterator[Kept]:
    """For a client that works in `folder`. The state holds other chats' prompts, so it is not even read."""
    on_state = Decision("deny", "deny any use of the guard's state")
    yield from (Kept(state + ending, READS, on_state) for ending in ("", "-wal", "-shm", "-journal"))
    yield Kept(places.state_folder(), READS, on_state)
    if policy:
        yield Kept(policy, NAMES, Decision("deny", "deny a change to the guard's policy"))
    on_folders = Decision("deny", "deny a change to the guard's folders")
    own = (places.policy_folder(), places.proxies_folder())
    yield from (Kept(each, NAMES, on_folders) for each in own)
    yield from _code()
    for client, name in places.FOLDERS.items():
        yield Kept(places.managed_folder(client), NAMES, ON_SETTINGS)
        for at in [f"{ANYWHERE}/{name}", *places.settings_folders(client, folder)]:
            yield from (Kept(f"{at}/{each}", NAMES, ON_SETTINGS) for each in places.settings_names(client))
    for at in (ANYWHERE, os.path.expanduser("~")):
        yield Kept(f"{at}/.claude.json", NAMES, ON_SETTINGS)
    yield Kept(places.user_folder("codex"), NAMES, ON_SETTINGS, lambda path: path.endswith(".config.toml"))


def _code() -> Iterator[Kept]:
    library = os.path.dirname(os.__file__)
    is_ahead = library in sys.path
    for folder in filter(os.path.isabs, sys.path):
        is_ahead &= folder != library
        is_site = os.path.basename(folder) in ("site-packages", "dist-packages")
        modules = {*_RUN_AT_START, *(sys.stdlib_module_names if is_ahead else ())}
        yield Kept(folder, NAMES, _CODE, _is_run_from_site if is_site else partial(_is_one_of, modules))
        if is_site or folder == library or os.path.basename(folder) == "lib-dynload":
            yield Kept(
                folder, WRITES, Decision("ask", "ask before a change to the Python that runs the guard")
            )
    for name in _PACKAGES:
        if module := sys.modules.get(name):
            yield Kept(module.__path__[0], NAMES, _CODE)
    yield from (
        Kept(each, WRITES, _CODE) for each in (sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"))
    )
    yield Kept(os.path.join(os.path.dirname(sys.executable), "leakset"), NAMES, _CODE)
    if os.path.basename(sys.argv[0]) == "leakset":
        yield Kept(sys.argv[0], NAMES, _CODE)
    if sys.prefix == sys.base_prefix and (site := sys.modules.get("site")):
        yield Kept(site.getusersitepackages(), NAMES, _CODE, _is_run_from_site)


def _is_run_from_site(path: str) -> bool:
    return path.startswith(_RUN_AT_START) or (path.endswith(".pth") and "/" not in path)


def _is_one_of(modules: set[str], path: str) -> bool:
    """Whether Python would import it under one of these names."""
    file = path.replace("/__init__.", ".")
    return "/" not in file and file.partition(".")[0] in modules and file.endswith((".py", ".pyc", ".so"))


def objection(call: CallEvent, scene: Scene, kept: Iterable[Kept]) -> Decision | None:
    """The strictest decision for what the call may do."""
    most = (deeds := deeds_of(call, scene)).touches
    if deeds.is_too_large or most.get(ANYTHING, READS) > READS:
        raise InputError("the call names too many files, or has too many words that could name one")
    if CONTROLS in most:
        return Decision(
            "deny", "deny a command that grants a request, forgets a history or removes the guard"
        )
    if not most:
        return None

    @cache
    def real(path: str) -> str:
        """As `realpath`, which would look at the same folders again for each path."""
        folder, name = os.path.split(path)
        if folder == path:
            return path
        own = f"{real(folder).rstrip('/')}/{name}"
        own = os.path.normpath(own) if name in ("", ".", "..") else own
        return os.path.realpath(own) if os.path.islink(own) else own

    named = [(how, form) for path, how in most.items() for form in _forms(path, real)]
    linked = {_identity(path): how for path, how in sorted(most.items(), key=lambda each: each[1])}
    linked.pop(None, None)
    worst, found = max(most.values()), None
    for each in [each for each in kept if each.least <= worst]:
        is_linked = linked and linked.get(_identity(each.path), -1) >= each.least
        spots = {*_forms(each.path, real), os.path.normpath(each.path).casefold()}
        if is_linked or any(_reaches(how, path, each, place) for how, path in named for place in spots):
            if each.decision.action == "deny":
                return each.decision
            found = each.decision
    return found


def _forms(path: str, real: Callable[[str], str]) -> set[str]:
    """A link itself, and what it leads to. In lower case, since a disk may not tell cases apart."""
    if BELOW in path:
        folder, _, name = path.partition(BELOW)
        return {each + BELOW + name.casefold() for each in _forms(folder, real)}
    if ANYWHERE in path:
        return {ANYWHERE + os.path.normpath(path.rpartition(ANYWHERE)[2]).casefold()}
    try:
        folder, name = os.path.split(path := os.path.join(os.getcwd(), path) if path[:1] != "/" else path)
        return {os.path.normpath(os.path.join(real(folder), name)).casefold(), real(path).casefold()}
    except ValueError:  # no file has such a name
        return set()


def _identity(path: str) -> tuple[int, int] | None:
    """Of a file that has hard links."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_nlink > 1 and not os.path.isdir(path) else None


def _reaches(how: int, path: str, kept: Kept, place: str) -> bool:
    if how < kept.least:
        return False
    if BELOW in path:
        folder, _, name = path.partition(BELOW)
        is_inside = place.startswith(f"{folder.rstrip('/')}/") and not kept.only
        return is_inside and fits(name, os.path.basename(place)) and os.path.exists(kept.path)
    if place.startswith(ANYWHERE):
        folder = os.path.dirname(place[1:])
        return f"{place[1:]}/" in f"{path}/" or (how == REPLACES and folder != "/" and path.endswith(folder))
    if path.startswith(ANYWHERE):
        return (
            kept.decision.action == "deny"
            and place.endswith(path[1:])
            and os.path.isfile(kept.path)
            and "." in path[2:]
        )
    if kept.only:
        return path.startswith(f"{place}/") and kept.only(path[len(place) + 1 :])
    return f"{path}/".startswith(f"{place}/") or (
        how == REPLACES and place.startswith(f"{path.rstrip('/')}/")
    )
