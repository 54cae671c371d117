"""Find the parts of a policy that can never do what they were written for."""

import re
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher

from leakset_base.errors import InputError, nearest
from leakset_guard.policy.built_in_tools import BUILT_IN, NAMES, SEEN_AS
from leakset_guard.policy.claude_names import covers
from leakset_guard.policy.deeds.record import PROGRAM, PROJECT, TOOL
from leakset_guard.policy.destinations.allowed import PROMPT, read_entry
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.patterns import is_glob, matches
from leakset_guard.policy.policy import Policy, warnings_if_empty
from leakset_guard.policy.rules import Rule, arguments_of, patterns_of, place_of, positions_of
from leakset_guard.policy.signatures import Signature, leaves, names_a_reading, takes


def policy_warnings(policy: Policy) -> list[str]:
    """What to tell whoever is about to enforce a policy."""
    return [*own_warnings(policy), *(f"not enforced: {each}" for each in policy.uninterpreted)]


def own_warnings(policy: Policy) -> list[str]:
    """Those that need no tools."""
    forms = f"the patterns are *@domain, *.host, folder/* and {PROMPT}"
    return warnings_if_empty(policy) + [
        f"{place_of(rule)}: '{each}' covers only exactly that value; {forms}"
        for rule in policy.rules
        for each in rule.unless_in
        if _looks_like_a_pattern(each) and not (rule.sends and each.startswith((PROJECT, PROGRAM, TOOL)))
    ]


def _looks_like_a_pattern(entry: str) -> bool:
    is_odd = re.search(r"\*|^\$|^@.*\.|/$|://[^/]*$", entry)
    return bool(is_odd) and read_entry(entry).form == "word"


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
            place = place_of(rule)
            own = [each.rpartition(".")[2].lower() for each in tools]
            # A name such as read_file may well be meant for a tool of the user's.
            is_misspelt = pattern.lower() in own or (pattern.islower() and _meant(pattern, own))
            if pattern in NAMES and not (is_misspelt or rule._entry):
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


def misspellings(policy: Policy, client: str) -> Iterator[str]:
    """Of a coding agent's own tools. No list has them all, so a name that is like none of them passes."""
    for rule in policy.rules:
        for position in positions_of(rule):
            for name in position:
                if name.endswith(")") and name.partition("(")[0] in NAMES:
                    yield f"{place_of(rule)}: '{name}' never fires; name the tool alone, and its argument under only or args"
                elif (meant := _meant_tool(name, client)) and not _meant(name, NAMES & {*position}):
                    yield f"{place_of(rule)}: no tool is called '{name}' in a hook; did you mean '{meant}'?"
        for position, args in arguments_of(rule):
            place = place_of(rule).removesuffix(".tools")
            yield from (f"{place}: {each}" for each in _wrong_arguments(position, args, client))


def _meant_tool(name: str, client: str) -> str | None:
    if name in NAMES or is_glob(name) or "." in name or name.startswith("mcp_"):
        return None
    own = BUILT_IN[client]
    if not (meant := SEEN_AS.get(name) or _meant(name, own) or _meant(name, NAMES)):
        return None
    return meant if meant in own else next((each for each in own if _bare(meant) in _bare(each)), meant)


def _wrong_arguments(position: Collection[str], args: Collection[str], client: str) -> Iterator[str]:
    """Clients share names, so an argument counts if any of them gives it to a tool of that name."""

    def signature(tool: str) -> Signature:
        listed = [each for tools in BUILT_IN.values() for each in tools.get(tool, ()) if each != "*"]
        return (*listed, *(each for each in BUILT_IN[client].get(tool, ("*",)) if each == "*"))

    for tool in position:
        if not any(takes(signature(tool), each) for each in args):
            hint = nearest(next(iter(args)), leaves(signature(tool)))
            yield f"{tool} has no argument {' or '.join(map(repr, args))}, so the rule never stops it; {hint}"
            return
    known = [each for tool in position for each in signature(tool)]
    for argument in [each for each in args if not takes(known, each)]:
        if (meant := _meant(argument, leaves(known))) and meant not in args:
            yield f"{' or '.join(position)} has no argument '{argument}'; did you mean '{meant}'?"


def _meant(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that differs only by case, by separators or by one slip of the hand."""
    written = _bare(name)
    close = []
    for each in names:
        right = _bare(each)
        edits = [op for op in SequenceMatcher(None, written, right).get_opcodes() if op[0] != "equal"]
        letters = sum(max(end - start, to - since) for _, start, end, since, to in edits)
        if letters <= 1 or (letters == 2 and sorted(written) == sorted(right)):
            close.append((letters, each))
    return min(close)[1] if close else None


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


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
    named = [(rule, *each) for rule in policy.rules for each in arguments_of(rule)]
    for rule, last, args in named:
        place = place_of(rule).removesuffix(".tools")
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
        if each.args and matches(each.tools[-1], tool) and each.tools[:-1] in (rule.tools[:-1], ())
        for argument in each.args
    }
    for name in leaves(signature):
        if (sort_by_name(name) or name in seen) and not f"{name}.".startswith(tuple(judged)):
            yield name
