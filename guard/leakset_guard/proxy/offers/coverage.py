"""Hold a policy against what the servers offer: rules that are dead, and ways that no rule names."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from leakset_base.errors import InputError, nearest
from leakset_base.text import some_of
from leakset_guard.policy.dead_rules import check_arguments, check_names, spared_tools
from leakset_guard.policy.patterns import is_glob, matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import arguments_of, patterns_of, place_of, positions_of
from leakset_guard.policy.signatures import READINGS, Signature, names_a_reading, takes
from leakset_guard.proxy.offers.names import Origin

_MOST_NAMED = 5


def dead_rules(
    policy: Policy,
    offered: Collection[Origin],
    signatures: Mapping[Origin, Signature],
    servers: Collection[str],
    absent: Collection[str],
) -> list[str]:
    """Like `check_names` and `check_arguments`, but only warns of a hidden tool, an absent server or a plan's step.

    `signatures` has the hidden tools too.
    """
    names, known = list(map(str, offered)), {str(origin): each for origin, each in signatures.items()}
    prefixes = ("plan.", *(f"{server}." for server in absent))
    exact = [name for rule in policy.rules for name in patterns_of(rule) if not is_glob(name)]
    check_names(policy, [*known, *(name for name in exact if name.startswith(prefixes))])
    return [
        *_dead_readings(policy, names, servers),
        *check_names(replace(policy, imported=True), names),
        *check_arguments(policy, known, has_every_tool=not absent),
    ]


def _dead_readings(policy: Policy, names: Collection[str], servers: Collection[str]) -> Iterator[str]:
    for rule in policy.rules:
        for pattern in filter(names_a_reading, patterns_of(rule)):
            place, server = place_of(rule), pattern.rpartition(".")[0]
            if any(matches(pattern, name) for name in names):
                continue
            if not (server in servers or policy.imported or is_glob(pattern)):
                raise InputError(f"{place}: '{pattern}' names no server; {nearest(server, servers)}")
            yield f"{place}: '{pattern}' matches nothing that is offered"


def lost_arguments(policy: Policy, tool: str, before: Signature, now: Signature) -> list[str]:
    """Those that a rule looked at. A schema that took any argument has lost only what a rule names it for."""
    return [
        each
        for rule in policy.rules
        for position, args in arguments_of(rule)
        if matches(position, tool)
        for each in args
        if (each in before or (tool in position and takes(before, each))) and not takes(now, each)
    ]


def open_readings(
    policy: Policy, offered: Collection[Origin], readings: Collection[Origin]
) -> Iterator[tuple[Origin, str]]:
    """A rule on a server's tools may have been written with no thought of its resources and prompts."""
    positions = [each for rule in policy.rules if rule.action != "allow" for each in positions_of(rule)]
    positions += [("*",) for rule in policy.rules if rule.sends]
    for reading in readings:
        name, own = str(reading), [each for each in offered if each.server == reading.server]
        tools = [str(each) for each in own if each.tool not in READINGS]
        naming = [each for each in positions if matches(each, name)]
        passing = [
            each for each in positions if each not in naming and any(matches(each, tool) for tool in tools)
        ]
        is_considered = any(
            names_a_reading(pattern) and matches(pattern, name) for each in naming for pattern in each
        )
        if not (is_considered or (naming and not passing) or _is_unlisted(policy, name)):
            partly = f"some rules on the tools of '{reading.server}' leave it out"
            problem = f"{name} is offered and {partly if naming else 'no rule names it'}"
            fix = f"name it in the policy, or put {reading.tool} in the server's excludeTools"
            yield reading, f"{problem}, though it can bring a secret in or take one out; {fix}"


def open_tools(policy: Policy, tools: Collection[Origin], why: str) -> list[str]:
    """For tools that whoever wrote the policy may not have seen."""
    patterns = [each for rule in policy.rules if rule.action != "allow" for each in patterns_of(rule)]
    names = [
        name
        for name in map(str, tools)
        if not (matches(tuple(patterns), name) or _is_way_out(policy, name) or _is_unlisted(policy, name))
    ]
    return [f"no rule names {some_of(names, _MOST_NAMED)}, {why}"] if names else []


def _is_way_out(policy: Policy, name: str) -> bool:
    """Whether there are rules with `sends`, and none of them spares it."""
    sending = [each for each in policy.rules if each.sends]
    return bool(sending) and not any(matches(tuple(spared_tools(each)), name) for each in sending)


def _is_unlisted(policy: Policy, name: str) -> bool:
    return policy.unlisted_pairs == "deny" and not any(
        matches(tuple(patterns_of(rule)), name) for rule in policy.rules
    )
