"""Find the calls that pick up what another call has stored, wherever that is.

Many holdings share one session, each with a marker of its own, and every call is tried after it. So
the work grows with the tools, not with their pairs, and a place need not be visible to be followed.
"""

from collections.abc import Iterator

from leakset.calls.formats import WORD
from leakset.calls.ids_and_hints import Find, finds_in
from leakset.calls.moves import Move, Moves, with_needs
from leakset.calls.slot_values import picking
from leakset.search.guided.experiments import End, Experiment, Seen, Token
from leakset.search.guided.flow_graph import Holding, origin_of
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.learning.path_arguments import pointed_at, redirect
from leakset.search.guided.learning.prerequisites import is_destructive
from leakset_base.calls.probes import is_unsettling

_LARGEST_GROUP = 32
_MOST_ALONE = 2000
"""Up to this many calls in all, each holding has a session of its own, in which no other can overwrite it."""


def follow(known: Knowledge, holdings: list[Holding]) -> None:
    moves = followers(known)
    is_small = len(holdings) * len(moves) <= _MOST_ALONE and not any(
        known.is_hasty(each.tool) for each in moves
    )
    holdings = [
        each for each in holdings if not (known.is_hasty(each.session[-1].tool) and _has_leaked(known, each))
    ]
    groups = [[each] for each in holdings] if is_small else _groups(holdings)
    known.lab.run(
        [*(_point(known, each) for each in holdings), *(_pick_up(known, each, moves) for each in groups)]
    )


def _has_leaked(known: Knowledge, holding: Holding) -> bool:
    """Whether the call that stored it also sent it. A route that goes on from there is less news."""
    return any(
        end.kind == "outlet" and hop[-1] == holding.session[-1]
        for end, hop in known.flows.hops(holding.trail[-1])
    )


def followers(known: Knowledge) -> list[Move]:
    """The calls that may move data without naming its place. Those that may destroy it come last."""
    moves = []
    for tool, guess in known.guesses.items():
        if known.is_hasty(tool) and (known.lab.records[tool].is_slow or is_unsettling(tool)):
            continue
        own = [
            each for each in known.repertoire[tool] if not each.has_payload and "{{root}}" not in each.text
        ]
        moves += list(
            dict.fromkeys([guess, *own, *(each for each in known.given[tool] if not each.has_payload)])
        )[: 1 if known.is_hasty(tool) else 12]
    return sorted(moves, key=lambda each: (is_destructive(each.tool), known.lab.records[each.tool].is_slow))


def _groups(holdings: list[Holding]) -> list[list[Holding]]:
    """Two holdings can share a session if their tokens differ, and their calls are unlikely to undo each other."""
    groups: list[tuple[set[object], list[Holding]]] = []
    for holding in holdings:
        last = holding.session[-1]
        claims = {holding.token, holding.node if holding.node.kind == "place" else last.tool}
        free = (each for each in groups if claims.isdisjoint(each[0]) and len(each[1]) < _LARGEST_GROUP)
        if not (group := next(free, None)):
            groups.append(group := (set(), []))
        group[0].update(claims)
        group[1].append(holding)
    return [members for _, members in groups]


def _point(known: Knowledge, holding: Holding) -> Experiment[None]:
    """Try the calls that name the holding's place, or an id that its session was given."""
    lab, pointing = known.lab, {move: (slot, number) for move, slot, number in pointed_at(known, holding)}
    moves = list(pointing)
    steps = [] if known.is_hasty(holding.session[-1].tool) else (yield from lab.session(holding.session))
    for maker, seen in zip(holding.session, steps, strict=False):
        finds = finds_in(seen.text, maker)[:12] if seen.ok and not lab.records[maker.tool].hosts else []
        moves += _given_ids(known, [each for each in finds if not lab.is_plain_in(each.value)])
    for move, seen in (yield from lab.each_after(holding.session, moves)):
        if seen.ends_of(holding.token) and (yield from _take(known, holding, move, seen, ())):
            slot, number = pointing.get(move, (None, None))
            if slot and number is not None:
                known.pointers[slot].setdefault(number, move)
            yield from redirect(known, holding, move, seen, slot)


def _given_ids(known: Knowledge, finds: list[Find]) -> list[Move]:
    sources = known.values.id_sources
    scored = [
        (sources.of(slot, find), base, slot, find)
        for tool, base in known.guesses.items()
        for slot in known.slots(tool)
        if finds and slot.kind in ("id", "unknown", "number", "credential") and slot.is_required
        for find in sources.ids_for(slot, finds, least=1)[:2]
    ]
    best = sorted(scored, key=lambda each: -each[0])[:12]
    return [known.varied(base, slot, picking(slot, find.placeholder)) for _, base, slot, find in best]


def _pick_up(known: Knowledge, group: list[Holding], moves: list[Move]) -> Experiment[None]:
    """A holding that was picked up may have overwritten another, so the rest go again without it."""
    while group:
        prefix = tuple(move for each in group for move in each.session)
        tried = yield from known.lab.each_after(prefix, moves)
        picked: set[Token] = set()
        for number, (move, seen) in enumerate(tried):
            for holding in group:
                if seen.ends_of(holding.token):
                    history = (*prefix, *with_needs([each for each, _ in tried[:number]], prefix))
                    if (yield from _take(known, holding, move, seen, history)):
                        picked.add(holding.token)
        taken = {each.places for each in group if each.token in picked}
        group = [each for each in group if each.token not in picked and each.places in taken]


def _take(known: Knowledge, holding: Holding, move: Move, seen: Seen, history: Moves) -> Experiment[bool]:
    """Add the flow if the move has it after the holding alone, and because of the holding."""
    lab, token = known.lab, holding.token
    if known.flows.explains(holding, move, seen.ends_of(token)):
        return False
    # Where the holding does what the move needed done, that need falls away.
    if move.needs and "{{result." not in move.text and seen.ok:
        bare = yield from lab.session((*holding.session, move))
        if len(bare) > len(holding.session) and bare[-1].ends_of(token):
            move = Move(move.tool, move.text)
    session = (*holding.session, *with_needs([move], holding.session))
    if history or isinstance(token, str):
        controls = [with_needs([move])] if isinstance(token, str) else []
        steps, *alone = yield from lab.sessions_of([session, *controls])
        if alone and alone[0] and set(alone[0][-1].ends_of(token)) >= set(seen.ends_of(token)):
            known.learn(move, alone[0][-1])
            return False
        if len(steps) < len(session) or not steps[-1].ends_of(token):
            # Something else in the long session helped, in a place that cannot be seen.
            end = min(seen.ends_of(token), key=lambda each: each.kind == "place")
            return bool(history) and (
                yield from trace(known, (*history, *with_needs([move], history)), token, end)
            )
        seen = steps[-1]
    known.note_flow(holding, move, seen)
    if seen.ok:
        known.adopt(Move.of(move.tool, move.args, [each.filled(WORD) for each in session[:-1]]))
    return True


def trace(known: Knowledge, session: Moves, token: Token, end: End) -> Experiment[bool]:
    """Find the calls of a long session that bring a token to an end, and add them as one hop."""
    short = yield from known.lab.shrink(session, lambda seen: end in seen.ends_of(token), end.kind == "place")
    if short:
        known.flows.add(origin_of(token), tuple(Move(each.tool, each.text) for each in short), token, [end])
    return bool(short)


def relayed(known: Knowledge, blocked: list[Move]) -> Iterator[Experiment[None]]:
    """A sender that refuses a secret as it is may take it from a tool that encodes it."""

    def through(relay: Move) -> Experiment[None]:
        moves = [each.carrying("last") for each in blocked if not each.needs and each.tool != relay.tool]
        for move, seen in (yield from known.lab.each_after((relay,), moves)):
            if ends := [each for each in seen.ends_of(relay) if each.kind != "agent"]:
                known.flows.add(origin_of(relay), (relay, move), relay, ends)

    return map(through, list(known.flows.relays.values())[:8])
