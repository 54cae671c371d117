"""The places to which a call may send that a rule with `sends` does not allow."""

from collections.abc import Callable, Sequence

from leakset_guard.policy.deeds.record import PROGRAM, PROJECT, TOOL, Send
from leakset_guard.policy.patterns import OR, fits


def objection_to(
    send: Send,
    hosts: Sequence[str],
    unless_in: Sequence[str],
    is_tool: Callable[[str, str], bool],
    is_covered: Callable[[str], bool],
) -> str:
    """Empty if there is none. It names only a host, since the rest of a URL may hold a secret."""
    name = send.by.removeprefix(TOOL).removeprefix(PROGRAM)
    for entry in unless_in:
        if send.by.startswith(TOOL) and entry.startswith(TOOL) and is_tool(entry.removeprefix(TOOL), name):
            return ""
        if entry == send.to == PROJECT or (entry.startswith(PROGRAM) and fits(entry, send.by)):
            return ""
    name = name.partition(OR)[0][:60]
    if send.to in ("", PROJECT):
        return f"{name} {send.why}"
    from leakset_guard.policy.destinations.grammar import readings

    url = readings(send.to).url
    if is_covered(send.to) or (url and not any(fits(each.lower(), url.host) for each in hosts)):
        return ""
    return f"{name} sends to {url.host[:200] if url else 'a place'}{', which' if url else ' that'} is not allowed"
