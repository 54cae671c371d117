"""Find the parts of a policy that can never do what they were written for."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from leakset_base.errors import InputError, nearest
from leakset_base.text import some_of
from leakset_guard.policy.built_in_tools import BUILT_IN, NAMES, SEEN_AS
from leakset_guard.policy.claude_names import covers
from leakset_guard.policy.deeds.record import PROGRAM, PROJECT, TOOL
from leakset_guard.policy.destinations.allowed import PROMPT, read_entry
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.patterns import is_glob, matches
from leakset_guard.policy.policy import Policy, warnings_if_empty
from leakset_guard.policy.rules import Rule, arguments_of, patterns_of, place_of, positions_of
from leakset_guard.policy.signatures import Signature, leaves, names_a_reading, takes

_MOST_NAMED = 4


def policy_warnings(policy: Policy) -> list[str]:
    """What to tell whoever is about to enforce a policy."""
    return [*own_warnings(policy), *(f"not enforced: {each}" for each in policy.uninterpreted)]


def own_warnings(policy: Policy) -> list[str]:
    """Those that need no tools."""
    forms = f"the patterns are *@domain, *.host, folder/* and {PROMPT}"
    return warnings_if_empty(policy) + [
        f"{place_of(rule)}: {_subject(map(repr, odd), 'covers', 'each cover')} only exactly that value; {forms}"
        for rule in policy.rules
        if (odd := [each for each in rule.unless_in if _looks_like_a_pattern(each, rule)])
    ]


def _subject(names: Iterable[str], singular: str, plural: str) -> str:
    """The start of one warning about them all, up to its verb."""
    listed = list(names)
    return f"{some_of(listed, _MOST_NAMED)} {singular if len(listed) == 1 else plural}"


def _looks_like_a_pattern(entry: str, rule: Rule) -> bool:
    if rule.sends and entry.startswith((PROJECT, PROGRAM, TOOL)):
        return False
    is_odd = re.search(r"\*|^\$|^@.*\.|/$|://[^/]*$", entry)
    return bool(is_odd) and read_entry(entry).form == "word"


def check_names(policy: Policy, tools: Collection[str], *, in_a_hook: bool = False) -> list[str]:
    """Refuse an exact name that is no tool; warn of a glob or an imported rule that matches none.

    Only the proxy knows which servers have resources and prompts, so their names are left to it.
    """

    def is_live(pattern: str, entry: str = "") -> bool:
        if names_a_reading(pattern):
            return True
        return any(matches(pattern, tool) or (entry and covers(entry, tool)) for tool in tools)

    settled = {
        rule.place for rule in policy.rules if rule._entry and is_live(patterns_of(rule)[0], rule._entry)
    }
    warnings = []
    for rule in policy.rules:
        place, unmatched = place_of(rule), [each for each in patterns_of(rule) if not is_live(each)]
        if rule.place in settled:
            continue
        built_in = [] if rule._entry else _built_in(rule, unmatched, tools)
        if built_in and not in_a_hook:
            what = _subject(
                map(repr, built_in), "is a coding agent's own tool", "are a coding agent's own tools"
            )
            warnings.append(f"{place}: {what}, which only a hook sees")
        dead = [each for each in dict.fromkeys(unmatched) if each not in built_in]
        if unknown := [each for each in dead if not (policy.imported or is_glob(each))]:
            raise InputError(f"{place}: unknown tool '{unknown[0]}'; {nearest(unknown[0], tools)}")
        if dead and rule._entry:
            warnings.append(f"{place}: matches no tool")
            settled.add(rule.place)
        elif dead:
            warnings.append(f"{place}: {_subject(map(repr, dead), 'matches', 'match')} no tool")
        if idle := [each for each in spared_tools(rule) if not (is_live(each) or _is_built_in(each))]:
            servers = {f"{each.partition('.')[0]}.*" for each in tools if "." in each}
            hint = nearest(idle[0], sorted({*servers, *tools, *NAMES}))
            what = _subject([f"'{TOOL}{each}'" for each in idle], "spares", "spare")
            warnings.append(f"{place.removesuffix('.tools')}: {what} no tool; {hint}")
    return warnings


def spared_tools(rule: Rule) -> list[str]:
    """The patterns of the tools that a rule with `sends` lets send."""
    return [each.removeprefix(TOOL) for each in rule.unless_in if rule.sends and each.startswith(TOOL)]


def _is_built_in(pattern: str) -> bool:
    return pattern in NAMES or (pattern[:1].isupper() and any(matches(pattern, each) for each in NAMES))


def _built_in(rule: Rule, patterns: Sequence[str], tools: Collection[str]) -> list[str]:
    """A name such as read_file may well be meant for a tool of the user's, unless it is listed with others such."""
    own = [each.rpartition(".")[2].lower() for each in tools]
    named = [each for each in dict.fromkeys(patterns) if _is_built_in(each)]
    sure = {each for each in named if not (each.lower() in own or (each.islower() and _meant(each, own)))}
    beside = {each for position in positions_of(rule) if sure.intersection(position) for each in position}
    return [each for each in named if each in beside]


def misspellings(policy: Policy, client: str) -> Iterator[str]:
    """Of a coding agent's own tools. No list has them all, so a name that is like none of them passes."""
    for rule in policy.rules:
        for position in [*positions_of(rule), tuple(spared_tools(rule))]:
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
        taking = [tool for tool in tools if any(takes(signatures[tool], each) for each in args)]
        left_out = [
            f"'{each}' of {tool}"
            for tool in (taking if args is rule.args else ())
            for each in _left_out(policy, rule, tool, signatures[tool], destinations.get(tool, ()))
        ]
        if left_out:
            what = _subject(left_out, "also picks a destination, and is", "also pick a destination, and are")
            warnings.append(f"{place}: {what} not in args")
        if lacking := [tool for tool in tools if tool not in taking]:
            for tool in [each for each in lacking if each in last]:
                hint = nearest(args[0], leaves(signatures[tool]))
                raise InputError(f"{place}: {_never_stopped([tool], args)}; {hint}")
            warnings.append(f"{place}: {_never_stopped(lacking, args)}")
    return warnings


def _never_stopped(tools: Sequence[str], args: Sequence[str]) -> str:
    return (
        f"{_subject(tools, 'has', 'have')} no argument {' or '.join(map(repr, args))}, "
        f"so the rule never stops {'it' if len(tools) == 1 else 'them'}"
    )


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
