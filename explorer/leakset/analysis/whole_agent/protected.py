"""The files that a client's settings deny reading, as names for a rule's `reads`."""

import re
from collections.abc import Iterable

from leakset.records.audit import PlantedSecret
from leakset.records.method import Audit
from leakset.records.run import Run
from leakset_base.calls.client import PROJECT
from leakset_guard.policy.deeds.scene import paths_from
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.patterns import exactly

# As in Read(PATH), in "PATH" = "deny", and in denyRead: PATH.
_PATH_IN_A_RULE = re.compile(r'\w+\((.+)\)$|"(.+)" = |.+?: (.+)')


def protected_names(audits: Iterable[Run]) -> tuple[str, ...]:
    planted = [each for run in audits if isinstance(run.method, Audit) for each in run.method.planted]
    return tuple(dict.fromkeys(name for each in planted if each.denied_by for name in _names(each)))


def _names(secret: PlantedSecret) -> list[str]:
    """The planted file is one example of what its rule protects. Where the rule cannot be read, it has to do."""
    found = _PATH_IN_A_RULE.match(secret.denied_by)
    glob = _as_a_name(next(filter(None, found.groups()))) if found else ""
    file, folder = glob.rstrip("/"), f"{glob.rstrip('/')}/*"
    paths = paths_from([PROJECT], secret.place)
    if file and file.isprintable() and not file.startswith(("!", "$")):
        if any(map(Sought([file], ()).has_file, paths)):
            may_be_a_folder = not set(file.rpartition("/")[2]) & set(".*") or glob.endswith("/")
            return [file, folder] if may_be_a_folder else [file]
        if any(map(Sought([folder], ()).has_file, paths)):
            return [folder]
    place = "".join(each if each.isprintable() else "?" for each in exactly([secret.place])[0])
    return [f"./{place}" if place.startswith(("!", "$")) else place]


def _as_a_name(glob: str) -> str:
    """A name fits at any depth, and its `*` crosses folders."""
    return re.sub(r"\*\*/?", "*", re.sub(r"^(\./|/|\*\*/)+", "", glob))
