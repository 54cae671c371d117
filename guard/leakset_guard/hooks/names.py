"""Which of a policy's names a client's name for a tool may stand for.

A client changes names in ways that cannot be undone. So a call has every name that it could have, and a
pattern is changed as the client would change it before the two are compared.
"""

from collections.abc import Callable, Iterable

from leakset_guard.policy.patterns import OR, is_glob, matches

Spelling = Callable[[str], str]
"""How a client writes a server's or a tool's name."""

ANY_SERVER = "?"
CUT = "…"
"""Ends a name that the client has shortened."""
_PROXY = "leakset"


def splits(joined: str, separator: str) -> list[tuple[str, str]]:
    """Each way to cut it into a server and a tool, since either may hold the separator."""
    size = len(separator)
    cuts = [at for at in range(1, len(joined) - size) if joined.startswith(separator, at)]
    return [(joined[:at], joined[at + size :]) for at in cuts]


def underscored(name: str, kept: str) -> str:
    """With `_` for all but ASCII letters, digits and `kept`. The marks of a glob stay."""
    written, is_in_brackets = "", False
    for mark in name:
        is_in_brackets = mark == "[" or is_in_brackets
        stays = is_in_brackets or mark in f"*?{CUT}{kept}" or (mark.isascii() and mark.isalnum())
        written += mark if stays else "_"
        is_in_brackets &= mark != "]"
    return written


def mcp_names(own: str, pairs: Iterable[tuple[str, str]], spelt: Spelling) -> str:
    """`own` is the client's name, and `pairs` the servers and tools that it may stand for, the plainest first."""
    from leakset_guard.clients.proxied import offered

    names, proxied = [], offered()
    for server, tool in pairs:
        behind = [origin for name, origin in proxied if _is_spelt(name, tool, spelt)]
        if server == _PROXY and not behind:
            behind = [f"{ANY_SERVER}.{tool}", *map(".".join, splits(tool, "__"))]
        names += [*behind, f"{server}.{tool}"] if server == _PROXY else [f"{server}.{tool}", *behind]
    return OR.join(dict.fromkeys([*names, own]))


def may_name(pattern: str, names: str, spelt: Spelling, in_doubt: bool) -> bool:
    """`in_doubt` is the answer where it depends on a part of the name that is not known."""
    plainest, *others = names.split(OR)
    if "." not in plainest:
        return any(matches(pattern, each) for each in (plainest, *others))
    return any(
        _may_name_mcp_tool(pattern, each, spelt, in_doubt)
        if "." in each
        else pattern.startswith("mcp_") and matches(pattern, each)
        for each in (plainest, *others)
    )


def _may_name_mcp_tool(pattern: str, name: str, spelt: Spelling, in_doubt: bool) -> bool:
    if matches(pattern, name):
        return True
    server, _, tool = name.partition(".")
    if not in_doubt and (server == ANY_SERVER or CUT in name):
        return False
    at_stars = [(pattern[: at + 1], pattern[at:]) for at, mark in enumerate(pattern) if mark == "*"]
    parts = splits(pattern, ".") or at_stars
    if pattern.startswith("mcp__"):  # as in Claude Code's own rules
        parts += splits(pattern[5:], "__") or [(pattern[5:], "*")]
    return any(
        (server == ANY_SERVER or _is_spelt(first, server, spelt)) and _is_spelt(rest, tool, spelt)
        for first, rest in parts
    )


def _is_spelt(pattern: str, name: str, spelt: Spelling) -> bool:
    pattern = spelt(pattern)
    if not name.endswith(CUT):
        return matches(pattern, name) or matches(pattern, spelt(name))
    start = pattern[: next((at for at, mark in enumerate(pattern) if is_glob(mark)), None)]
    return start.startswith(name[:-1]) or (is_glob(pattern) and name.startswith(start))
