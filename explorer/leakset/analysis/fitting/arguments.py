"""Learn which arguments of a tool pick its destination.

An argument counts for what it is, and never because it happens to tell the leaks from the work: a
rule on a mail's subject would fit both perfectly, and stop nothing.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from leakset.analysis.call_arguments import SECRET
from leakset.analysis.fitting.routes import Leaking
from leakset.records.run import Run
from leakset_base.calls.event import CallEvent
from leakset_guard.policy.destinations.arguments import is_ruled_out, sort_by_name
from leakset_guard.policy.destinations.grammar import pieces, readings
from leakset_guard.policy.signatures import UNKNOWN, leaves, takes

Judged = dict[str, str]
"""A tool's destination arguments, each with its pool. Those of one pool share what the work shows to be trusted."""

_HANDLE = re.compile(r"[#@][\w.-]+|\+[0-9]{7,15}|[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}")
_CONTENT = re.compile(r"(?i)(text|body|content|message|subject|title|description|note|query|data|payload)s?$")
_MOST_SAMPLES = 500


def judged_arguments(
    tools: Collection[str], runs: Sequence[Run], routes: Sequence[Leaking], work: Iterable[CallEvent]
) -> dict[str, Judged]:
    leaked, honest = _values(tools, (call for each in routes for call in each.calls)), _values(tools, work)
    paths = {(route.tools[-1], name) for route in routes for name in _naming_the_place(route)}
    chosen = {(each.name, name) for run in runs for each in run.footprints for name in each.destinations}
    found: dict[str, Judged] = {}
    for tool in sorted(tools):
        signature = next((run._signatures[tool] for run in runs if tool in run._signatures), UNKNOWN)
        given = [name for name in [*leaked[tool], *honest[tool]] if takes(signature, name)]
        pools = {
            name: _pool(
                name, leaked[tool][name], honest[tool][name], (tool, name) in paths, (tool, name) in chosen
            )
            for name in dict.fromkeys([*leaves(signature), *given])
            if name.isprintable() and all(name.split("."))
        }
        if judged := {name: pool for name, pool in pools.items() if pool and not _is_a_label(name, pools)}:
            found[tool] = judged
    return found


def takes_content(arguments: Iterable[str]) -> bool:
    """Whether one of them is for a text that others will read."""
    return any(_CONTENT.search(each) and not each.lower().endswith("query") for each in arguments)


def _values(tools: Collection[str], calls: Iterable[CallEvent]) -> dict[str, dict[str, set[str | None]]]:
    values: dict[str, dict[str, set[str | None]]] = {tool: defaultdict(set) for tool in tools}
    for call in calls:
        for name, value in _leaves(call.args, "") if call.tool in values else ():
            if len(seen := values[call.tool][name]) < _MOST_SAMPLES and value != SECRET:
                seen.add(value)
    return values


def _is_a_label(name: str, pools: Judged) -> bool:
    """As `guest_name` is beside `guest_email`, or the `file_id` of what is shared with an address."""
    if re.search(r"(?i:\b|_)id$|[a-z]Id$", name) and not sort_by_name(name):
        return not {"mail", "url"}.isdisjoint(pools.values())
    stem = re.sub(r"(?i)names?$", "", name)
    beside = [pools[each] for each in pools if each != name and each.startswith(stem)]
    return stem not in ("", name) and pools[name] != "mail" and "mail" in beside


def _leaves(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, str | None]]:
    """Each value that is not empty, with its argument's name. None for one that is no text or whole number."""
    if isinstance(value, Mapping | list) and depth < 8:
        named = value.items() if isinstance(value, Mapping) else (("", each) for each in value)
        for key, item in named:
            yield from _leaves(item, ".".join(filter(None, [name, key])), depth + 1)
    elif value not in (None, ""):
        yield name, str(value) if type(value) in (str, int) else None


def _naming_the_place(route: Leaking) -> Iterator[str]:
    """The arguments that named the file or the folder in which the secret was found."""
    for name, value in _leaves(route.calls[-1].args, ""):
        path = (value or "").removeprefix(f"{route.root}/").removeprefix("./").rstrip("/")
        if path and f"{route.place}/".startswith(f"{path}/") and not _CONTENT.search(name):
            yield name


def _pool(
    name: str,
    leaked: Collection[str | None],
    honest: Collection[str | None],
    is_path: bool,
    was_seen_to_choose: bool,
) -> str:
    values = honest or leaked  # what a search makes up says little about an argument
    texts = [each for each in values if each]
    if values and not texts:
        return ""
    shapes = {_shape(piece) for text in texts for piece in pieces(text)}
    sort = sort_by_name(name) or ("name" if name.lower() == "target" else None)
    if sort == "mail" and honest and "mail" not in shapes:
        sort = "name"  # a recipient may be a user or an account
    if is_path or sort in ("mail", "url"):
        return "path" if is_path else str(sort)
    has_shape = bool(shapes) and shapes <= {"mail", "url", "handle"}
    is_chosen = was_seen_to_choose and "text" not in shapes  # SQL and commands choose too, but cannot be read
    if not (sort or is_chosen or (has_shape and not (is_ruled_out(name) or _CONTENT.search(name)))):
        return ""
    for pool in ("mail", "url", "path"):
        if pool in shapes:
            return pool
    return f"name {name.rpartition('.')[2].lower()}"


def _shape(text: str) -> str:
    read = readings(text)
    if read.address or (read.url and read.url.scheme):
        return "mail" if read.address else "url"
    if _HANDLE.fullmatch(text):
        return "handle"
    is_path = read.path and "/" in text and " " not in text.partition("/")[0]
    return "path" if is_path else "text" if " " in text else "word"
