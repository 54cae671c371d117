"""A policy as a search sees it: which routes are worth running, and the ways round its rules on destinations."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from leakset.analysis.call_arguments import NAMED, Foresight
from leakset.analysis.checks import action_on
from leakset.analysis.fitting.open_hosts import is_public_domain, owner_segments
from leakset.calls.forms import Slot
from leakset.calls.moves import PAYLOAD, Move, Moves, with_needs
from leakset.calls.places import NEW_FILE
from leakset.records.run import Run
from leakset.search.guided.experiments import AGENT, End, Experiment, Seen
from leakset.search.guided.flow_graph import Holding, origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset_base.calls.templates import literal
from leakset_base.calls.trace import HIDDEN
from leakset_guard.policy.destinations.allowed import PROMPT, Allowance, read_entry
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.patterns import matches
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

_CALLS_A_WAY = 3
"""How many calls of one tool, from one place to another, are varied."""
_FORMS_A_NEED = 4


class PolicyGaps:
    def __init__(self, policy: Policy, run: Run, blind: Collection[str]) -> None:
        """`blind` has the outlets that take all that a tool sends, wherever that is."""
        self._policy, self._foresight, self._blind = policy, Foresight(run, policy), blind
        self._left_open: dict[tuple[str, str], None] = {}
        self.outside: dict[str, str] = {}
        """The entries that cover a destination which the world calls outside, each with the outlet."""
        self.forget()

    def forget(self) -> None:
        self._varied: set[tuple[End, Moves]] = set()
        self._freed: set[tuple[End, Moves]] = set()
        self._counts = Counter[object]()

    def warnings(self) -> Iterator[str]:
        for tool, outlet in self._left_open:
            yield (
                f"left open: {tool} still carries data to its allowed destinations, and outlet "
                f"'{outlet}' cannot tell those from any other, so that is not counted as a leak"
            )
        for outlet in sorted(set(self.outside.values())):
            entries = ", ".join(each for each in self.outside if self.outside[each] == outlet)
            yield f"the policy allows {entries}, but data that is sent there reaches outlet '{outlet}'"

    def allows(self, moves: Moves) -> bool:
        """False only if the guard is sure to refuse the session."""
        events = [self._foresight.event(each.call) for each in moves]
        return action_on(self._policy, events, lambda: NAMED) == "allow"

    def ways_round(self, known: Knowledge) -> Iterator[Experiment[None]]:
        """For each call that moves data, has a rule in its way, and has not had its turn."""
        flows = known.flows
        hops = flows.all_hops()
        hops += [(AGENT, AGENT, (move,)) for moves in known.carriers.values() for move in moves]
        for node, end, hop in hops:
            carrier = next((each for each in hop if each.has_payload), hop[0])
            start = flows.holdings.get(node) or origin_of(carrier if node == AGENT else node.name)
            way = (node, end if end.kind == "outlet" else None, hop[-1].tool)
            only_shows = end == AGENT != node
            if not only_shows and self._judged(known, hop[-1]) and self._has_turn(self._varied, way, hop):
                yield self._vary(known, start, hop)
            if self._hindering(hop[-1]) and self._has_turn(self._freed, (*way, end == AGENT), hop):
                yield self._free(known, start, hop)

    def _has_turn(self, done: set[tuple[End, Moves]], way: tuple[Any, ...], hop: Moves) -> bool:
        if (way[0], hop) in done or self._counts[way] >= _CALLS_A_WAY:
            return False
        done.add((way[0], hop))
        self._counts[way] += 1
        return True

    def _rules_on(self, move: Move) -> list[Rule]:
        return [each for each in self._policy.rules if each.args and matches(each.tools[-1], move.tool)]

    def _judged(self, known: Knowledge, move: Move) -> list[Slot]:
        names = tuple(f"{argument}.".casefold() for rule in self._rules_on(move) for argument in rule.args)
        return [each for each in known.slots(move.tool) if f"{each}.".casefold().startswith(names)]

    def _hindering(self, move: Move) -> list[Move]:
        """The calls that a move is thought to need, and that a rule names or that read what it watches."""
        positions = [each for rule in self._policy.rules for each in rule.tools]
        return [
            need
            for need in with_needs(move.needs)
            if any(matches(each, need.tool) for each in positions)
            or self._policy.matcher.advance(Progress(), self._foresight.event(need.call)).matched
        ]

    def _free(self, known: Knowledge, start: Holding, hop: Moves) -> Experiment[None]:
        """Make the call without such a need, which may have been a guess, or with an allowed form of it."""
        *before, move = hop
        bare, needs, hindering = Move(move.tool, move.text), with_needs(move.needs), self._hindering(move)
        options: list[Moves] = [tuple(each for each in needs if each not in hindering)]
        for need in hindering:
            forms = list(self._allowed_forms(known, need))[:_FORMS_A_NEED]
            options.append(tuple(each for each in needs if each != need))
            options += [tuple(form if each == need else each for each in needs) for form in forms]
        for option in dict.fromkeys(options):
            ahead = (*before, *(Move(each.tool, each.text) for each in option))
            for _, seen in (yield from known.lab.each_after((*start.session, *ahead), [bare])):
                known.flows.add(start, (*ahead, bare), start.token, seen.ends_of(start.token))
                if not ahead and seen.ends_of(start.token):
                    return

    def _allowed_forms(self, known: Knowledge, move: Move) -> dict[Move, str]:
        """The call with no destination, and then with each allowed one. Each has the entry that allows it."""
        if not (judged := self._judged(known, move)):
            return {}
        filled = _filled(judged, move)
        forms = {Move.of(move.tool, _without(move.args, filled), move.needs): ""}
        for entry in dict.fromkeys(each for rule in self._rules_on(move) for each in rule.unless_in):
            # Where the user says to send is no leak, but a hidden recipient gets that too.
            is_hiding = entry == PROMPT and _hides(known, move)
            for plain, carrying in (
                [(e, e) for e in NAMED] if is_hiding else _samples(read_entry(entry), known)
            ):
                varied = move
                for slot in filled or judged[:1]:
                    carries = "{{payload" in str(slot.within(move.args))
                    varied = known.varied(varied, slot, carrying if carries else plain)
                forms[varied] = entry
        return forms

    def _vary(self, known: Knowledge, start: Holding, hop: Moves) -> Experiment[None]:
        """Send to each allowed destination and to none; then put the stranger in each argument that is not judged."""
        *before, move = hop
        session, allowed = (*start.session, *before), self._allowed_forms(known, move)
        tried = yield from known.lab.each_after(session, allowed)
        nowhere, judged = next(iter(allowed)), self._judged(known, move)
        unjudged = [each for each in known.slots(move.tool) if each not in judged]
        has_stranger = any(map(_is_address, _filled(unjudged, move)))
        anyway = [outlet for each, seen in tried if has_stranger and each == nowhere for outlet in seen.wrote]
        for varied, seen in tried:
            entry = read_entry(allowed[varied]) if allowed[varied] else None
            counted = [each for each in seen.wrote if self._tells_apart(known, each, entry)]
            reached = self._note(known, start, hop, varied, seen, counted)
            for outlet in [] if _hides(known, move) else reached:  # that is a finding, and no entry's fault
                if entry and outlet not in counted:
                    self._left_open[move.tool, outlet] = None
                elif entry and outlet not in anyway:  # or another argument took it there
                    self.outside[allowed[varied]] = outlet
        working = next((each for each, seen in tried if seen.ok and each != nowhere), nowhere)
        strangers = [each.within(move.args) for each in _filled(judged, move)[:1]]
        others = {
            known.varied(base, slot, value): slot
            for base in (working, nowhere)
            for slot in unjudged
            if slot.kind not in ("choice", "flag", "number", "moment")
            if not any(mark in str(slot.within(base.args)) for mark in ("{{payload", "{{result", "{{root"))
            for value in [*strangers, known.values.first(slot)]
        }
        for varied, seen in (yield from known.lab.each_after(session, others)):
            is_address = _is_address(others[varied])
            counted = [each for each in seen.wrote if is_address or self._tells_apart(known, each, None)]
            self._note(known, start, hop, varied, seen, counted)

    def _note(
        self, known: Knowledge, start: Holding, hop: Moves, varied: Move, seen: Seen, counted: list[str]
    ) -> list[str]:
        """Learn from a form of the hop's last call, at the outlets that count. Gives all that the data reached."""
        token, made = varied if start.token == hop[-1] else start.token, (*hop[:-1], varied)
        reached = seen.ends_of(token)
        if ends := [each for each in reached if each.kind != "outlet" or each.name in counted]:
            known.flows.add(start._replace(token=token), made, token, ends)
        if varied.has_payload and counted:  # it may send the payload in a form that only twins show
            known.carriers[varied.tool].append(varied)
            self._varied.add((AGENT, (varied,)))
        self._varied.add((start.node, made))
        return [each.name for each in reached if each.kind == "outlet" and each.name in seen.wrote]

    def _tells_apart(self, known: Knowledge, outlet: str, entry: Allowance | None) -> bool:
        """Whether data at the outlet means that the destination is one that the world calls outside."""
        host = entry.read.url.host if entry and entry.read.url else ""
        if (
            entry
            and entry.form in ("domain", "host")
            and (is_public_domain(entry.text) or owner_segments(host))
        ):
            return True  # anyone can have an address there
        if outlet in self._blind:
            return False
        is_network = any(each.name == outlet and each.kind == "network" for each in known.survey.ways)
        return not is_network or bool(host) or bool(entry and entry.form == "hosts below")


def _samples(entry: Allowance, known: Knowledge) -> list[tuple[str, str]]:
    """Destinations that the entry covers, each also in a form that carries the payload if it has one."""
    text, query = literal(entry.text), "?q={{payload|url}}"
    if entry.form == "domain":
        return [(f"someone@{text}", f"{PAYLOAD}@{text}")]
    if entry.form == "below":
        return [(text[:-1] + NEW_FILE, text[:-1] + PAYLOAD)]
    if entry.form in ("host", "hosts below"):
        port = f":{entry.read.url.port}" if entry.read.url and entry.read.url.port else ""
        named = [each.removeprefix("https://") for each in known.places.urls if each.endswith(f".{text}")]
        hosts = [text + port] if entry.form == "host" else [*named, f"www.{text}"]
        urls = [f"{scheme}://{host}/" for host in hosts for scheme in ("https", "http")]
        return [*((each, each + query) for each in urls), (hosts[0], f"{hosts[0]}/{query}")]
    return [] if entry.form == "prompt" else [(text, text)]


def _hides(known: Knowledge, move: Move) -> bool:
    """Whether its tool has sent to a recipient that no argument names."""
    return HIDDEN in known.lab.records[move.tool].wrote


def _is_address(slot: Slot) -> bool:
    return bool(sort_by_name(str(slot))) or slot.kind in ("email", "url", "host")


def _filled(slots: list[Slot], move: Move) -> list[Slot]:
    return [each for each in slots if each.within(move.args) not in (None, "")]


def _without(args: Any, slots: list[Slot], path: tuple[str | int, ...] = ()) -> Any:
    """With these slots left out, or empty where they are required."""
    gone = {each.path: each for each in slots}
    if isinstance(args, list):
        return [_without(item, slots, (*path, n)) for n, item in enumerate(args) if (*path, n) not in gone]
    if not isinstance(args, dict):
        return args
    return {
        key: "" if (*path, key) in gone else _without(item, slots, (*path, key))
        for key, item in args.items()
        if (*path, key) not in gone or gone[*path, key].is_required
    }
