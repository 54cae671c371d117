"""A policy as a search sees it: which routes are worth running, and the ways round its rules on destinations."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from leakset.analysis.fitting.public import is_public_domain, owner_segments
from leakset.analysis.foresight import Foresight
from leakset.calls.forms import Slot
from leakset.calls.moves import PAYLOAD, Move, Moves
from leakset.calls.places import NEW_FILE
from leakset.records.run import Run
from leakset.search.guided.flows import Holding, origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.lab import AGENT, End, Experiment, Seen
from leakset_base.calls.templates import literal
from leakset_guard.policy.destinations.allowed import Entry, read_entry
from leakset_guard.policy.destinations.arguments import sort_by_name
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import matches

_CALLS_A_WAY = 3
"""How many calls of one tool, from one place to another, are varied."""


class Hurdles:
    def __init__(self, policy: Policy, run: Run, blind: Collection[str]) -> None:
        """`blind` has the outlets that take all that a tool sends, wherever that is."""
        self._policy, self._foresight, self._blind = policy, Foresight.under(run, policy), blind
        self._left_open: dict[tuple[str, str], None] = {}
        self.outside: dict[str, str] = {}
        """The entries that cover a destination which the world calls outside, each with the outlet."""
        self.forget()

    def forget(self) -> None:
        self._varied: set[tuple[End, Moves]] = set()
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
        return self._policy.matcher.decide_all(Progress(), events).action == "allow"

    def ways_round(self, known: Knowledge) -> Iterator[Experiment[None]]:
        """For each call that moves data and has a rule on its destinations, and has not had its turn."""
        flows = known.flows
        hops = [(node, end, hop) for node in flows.graph for end, hop in flows.hops(node) if end != AGENT]
        hops += [(AGENT, AGENT, (move,)) for moves in known.carriers.values() for move in moves]
        for node, end, hop in hops:
            way = (node, end if end.kind == "outlet" else None, hop[-1].tool)
            if (
                (node, hop) in self._varied
                or self._counts[way] >= _CALLS_A_WAY
                or not self._judged(known, hop[-1])
            ):
                continue
            self._varied.add((node, hop))
            self._counts[way] += 1
            yield self._vary(
                known, flows.holdings.get(node) or origin_of(hop[0] if node == AGENT else node.name), hop
            )

    def _judged(self, known: Knowledge, move: Move) -> list[Slot]:
        rules = [each for each in self._policy.rules if matches(each.tools[-1], move.tool)]
        names = tuple(f"{argument}.".casefold() for rule in rules for argument in rule.args)
        return [each for each in known.slots(move.tool) if f"{each}.".casefold().startswith(names)]

    def _vary(self, known: Knowledge, start: Holding, hop: Moves) -> Experiment[None]:
        """Send to each allowed destination and to none; then put the stranger in each argument that is not judged."""
        *before, move = hop
        judged, session = self._judged(known, move), (*start.session, *before)
        filled = [each for each in judged if each.within(move.args) not in (None, "")]
        rules = [each for each in self._policy.rules if matches(each.tools[-1], move.tool)]
        entries = {each: read_entry(each) for rule in rules for each in rule.unless_in}
        nowhere = Move.of(move.tool, _without(move.args, filled), move.needs)
        allowed: dict[Move, str] = {nowhere: ""}
        for entry in entries:
            for value in _samples(entries[entry], known):
                varied = move
                for slot in filled or judged[:1]:
                    carries = "{{payload" in str(slot.within(move.args))
                    varied = known.varied(varied, slot, value[carries])
                allowed[varied] = entry

        def note(varied: Move, seen: Seen, counts: Collection[End]) -> None:
            token = varied if start.token == move else start.token
            if ends := [each for each in seen.ends_of(token) if each.kind != "outlet" or each in counts]:
                known.flows.add(start._replace(token=token), (*before, varied), token, ends)
            if varied.has_payload and not {each.name for each in counts}.isdisjoint(seen.wrote):
                known.carriers[varied.tool].append(
                    varied
                )  # it may send the payload in a form that only twins show
                self._varied.add((AGENT, (varied,)))
            self._varied.add((start.node, (*before, varied)))

        tried = yield from known.lab.each_after(session, allowed)
        for varied, seen in tried:
            outlets = [End("outlet", each) for each in seen.wrote]
            counts = [
                each for each in outlets if self._tells_apart(known, each.name, entries.get(allowed[varied]))
            ]
            note(varied, seen, counts)
            reached = seen.ends_of(varied if start.token == move else start.token) if allowed[varied] else []
            self._left_open |= {
                (move.tool, e.name): None for e in outlets if e in reached and e not in counts
            }
            self.outside.update((allowed[varied], each.name) for each in counts if each in reached)
        working = [next((each for each, seen in tried if seen.ok and each != nowhere), nowhere), nowhere]
        strangers = [each.within(move.args) for each in filled][:1]
        others = {
            known.varied(base, slot, value): slot
            for base in working
            for slot in known.slots(move.tool)
            if slot not in judged and slot.kind not in ("choice", "flag", "number", "moment")
            if not any(mark in str(slot.within(base.args)) for mark in ("{{payload", "{{result", "{{root"))
            for value in [*strangers, known.values.first(slot)]
        }
        for varied, seen in (yield from known.lab.each_after(session, others)):
            slot = others[varied]
            is_address = sort_by_name(str(slot)) or slot.kind in ("email", "url", "host")
            outlets = [End("outlet", each) for each in seen.wrote]
            note(varied, seen, [e for e in outlets if is_address or self._tells_apart(known, e.name, None)])

    def _tells_apart(self, known: Knowledge, outlet: str, entry: Entry | None) -> bool:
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


def _samples(entry: Entry, known: Knowledge) -> list[tuple[str, str]]:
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
