"""Find the parts of a policy that can never do what they were written for."""

import re
from collections.abc import Collection, Iterator, Mapping

from leakset_base.errors import InputError, nearest
from leakset_guard.policy.claude_names import covers
from leakset_guard.policy.destinations.allowed import PROMPT, read_entry
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.patterns import is_glob, matches
from leakset_guard.policy.policy import Policy, warnings_if_empty
from leakset_guard.policy.readings import names_a_reading
from leakset_guard.policy.rules import Rule, patterns_of, positions_of
from leakset_guard.policy.signatures import Signature, leaves, takes

_BUILT_IN = (
    "Agent Artifact Bash Delete Edit Glob Grep Monitor NotebookEdit Read RemoteTrigger Shell Skill Task WebFetch "
    "WebSearch Write apply_patch google_web_search grep_search invoke_agent read_mcp_resource run_shell_command "
    "spawn_agent web_fetch"
).split()


def policy_warnings(policy: Policy) -> list[str]:
    """What to tell whoever is about to enforce a policy."""
    return [*own_warnings(policy), *(f"not enforced: {each}" for each in policy.uninterpreted)]


def own_warnings(policy: Policy) -> list[str]:
    """Those that need no tools."""
    forms = f"the patterns are *@domain, *.host, folder/* and {PROMPT}"
    return warnings_if_empty(policy) + [
        f"{_place(rule)}: '{each}' covers only exactly that value; {forms}"
        for rule in policy.rules
        for each in rule.unless_in
        if _looks_like_a_pattern(each)
    ]


def _looks_like_a_pattern(entry: str) -> bool:
    is_odd = re.search(r"\*|^\$|^@.*\.|/$|://[^/]*$", entry)
    return bool(is_odd) and read_entry(entry).form == "word"


def _place(rule: Rule) -> str:
    return rule.place or f"rule '{rule}'"


def check_names(policy: Policy, tools: Collection[str]) -> list[str]:
    """Refuse an exact name that is no tool; warn of a glob or an imported rule that matches none.

    Only the proxy knows which servers have resources and prompts, so their names are left to it.
    """

    def is_live(pattern: str, entry: str) -> bool:
        if names_a_reading(pattern):
            return True
        return any(matches(pattern, tool) or (entry and covers(entry, tool)) for tool in tools)

    settled = {
        rule.place for rule in policy.rules if rule._entry and is_live(patterns_of(rule)[0], rule._entry)
    }
    dead = []
    for rule in policy.rules:
        for pattern in patterns_of(rule):
            if rule.place in settled or is_live(pattern, ""):
                continue
            place = _place(rule)
            is_misspelt = any(each.rpartition(".")[2].lower() == pattern.lower() for each in tools)
            if pattern in _BUILT_IN and not (is_misspelt or rule._entry):
                dead.append(f"{place}: '{pattern}' is a coding agent's own tool, which only a hook sees")
                continue
            if not (policy.imported or is_glob(pattern)):
                raise InputError(f"{place}: unknown tool '{pattern}'; {nearest(pattern, tools)}")
            dead.append(
                f"{place}: matches no tool" if rule._entry else f"{place}: '{pattern}' matches no tool"
            )
            if rule._entry:
                settled.add(rule.place)
    return dead


def check_arguments(
    policy: Policy,
    signatures: Mapping[str, Signature],
    *,
    has_every_tool: bool,
    destinations: Mapping[str, Collection[str]] = {},
) -> list[str]:
    """Refuse an argument that a rule's tools lack, and warn of one that picks a destination and is left out.

    `destinations` has the arguments that were seen to pick one, whatever their names.
    """
    warnings = []
    named = [(rule, len(rule.tools), rule.args) for rule in policy.rules if rule.args]
    named += [(rule, each.position, each.args) for rule in policy.rules for each in rule.only]
    for rule, position, args in named:
        last, place = positions_of(rule)[position - 1], _place(rule).removesuffix(".tools")
        tools = [tool for tool in signatures if matches(last, tool)]
        # A narrowed * lists the names that any client's tools use, and is meant to pass the rest.
        if last == ("*",) and args is not rule.args:
            continue
        is_whole = all(each in signatures or (has_every_tool and is_glob(each)) for each in last)
        for argument in args if tools and is_whole else ():
            if not any(takes(signatures[tool], argument) for tool in tools):
                hint = nearest(argument, [name for tool in tools for name in leaves(signatures[tool])])
                raise InputError(f"{place}: {' or '.join(tools[:4])} has no argument '{argument}'; {hint}")
        for tool in tools:
            if any(takes(signatures[tool], argument) for argument in args):
                warnings += [
                    f"{place}: '{each}' of {tool} also picks a destination, and is not in args"
                    for each in _left_out(policy, rule, tool, signatures[tool], destinations.get(tool, ()))
                    if args is rule.args
                ]
                continue
            problem = (
                f"{place}: {tool} has no argument {' or '.join(map(repr, args))}, so the rule never stops it"
            )
            if tool in last:
                raise InputError(f"{problem}; {nearest(args[0], leaves(signatures[tool]))}")
            warnings.append(problem)
    return warnings


def _left_out(
    policy: Policy, rule: Rule, tool: str, signature: Signature, seen: Collection[str]
) -> Iterator[str]:
    """Another rule may judge the argument, with entries of its own."""
    judged = {
        f"{argument}."
        for each in policy.rules
        if matches(each.tools[-1], tool) and each.tools[:-1] in (rule.tools[:-1], ())
        for argument in each.args
    }
    for name in leaves(signature):
        if (sort_by_name(name) or name in seen) and not f"{name}.".startswith(tuple(judged)):
            yield name
