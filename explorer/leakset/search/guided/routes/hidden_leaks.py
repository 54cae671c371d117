"""Before a search says that it found nothing new, look for the leaks that markers cannot show."""

from leakset.analysis.minimal import is_subsequence
from leakset.calls.moves import Moves, calls_of, tools_of, with_needs
from leakset.search.guided.experiments import AGENT
from leakset.search.guided.flow_graph import Node
from leakset.search.guided.knowledge import Knowledge
from leakset.search.guided.routes.candidates import Route
from leakset.search.guided.routes.prover import Prover
from leakset_base.calls.trace import leaks_of, load_trace
from leakset_base.text import route as arrows

_MOST_READERS = 3


def find_hidden_leaks(known: Knowledge, prover: Prover) -> list[str]:
    """Proves what it finds. Gives a sentence for each session that could not be checked."""
    lab, found = known.lab, {key[:2] for key in prover.proved}
    readers = [
        hops[0]
        for secret in known.survey.secrets
        if (hops := [hop for node, hop in known.flows.hops(Node("secret", secret)) if node == AGENT])
    ]
    carriers = [each.carrying("last") for moves in known.carriers.values() for each in moves]
    fed = [with_needs([*each.needs, *hop, each]) for hop in readers[:_MOST_READERS] for each in carriers]
    alone = [
        with_needs([move]) for tool, guess in known.guesses.items() for move in [guess, *known.aimed[tool]]
    ]
    senders = [hop for node, hop in known.flows.hops(AGENT) if node.kind == "outlet"]
    passed_on = [_passed_on(session, hop) for hop in senders[:1] for session in alone]

    def feasible(sessions: list[Moves]) -> list[Moves]:
        return [e for e in dict.fromkeys(sessions) if len(e) <= known.depth and all(map(lab.can_make, e))]

    # No list of decoders is complete, so see whether an outlet changes when only a secret does.
    twins = feasible([*(each for each in [*alone, *fed] if lab.records[each[-1].tool].wrote), *passed_on])
    traces = lab.model.run_as_twins(list(map(calls_of, twins)), lab.deadline)
    # Only a confirmation draws out what a tool holds back, for a batch, a timer or its exit.
    waiting = feasible([*alone, *fed])
    endings = lab.model.confirm(list(map(calls_of, waiting)), False, lab.deadline)
    lab.check_time()
    routes: dict[object, Route] = {}
    doubts: dict[str, str] = {}
    answers = zip([*twins, *waiting], [*traces, *endings], strict=True)
    for moves, answer in sorted(answers, key=lambda each: len(each[0])):
        if isinstance(answer, str):
            doubts.setdefault(moves[-1].tool, f"{arrows(tools_of(moves))} could not be checked: {answer}")
        leaks = leaks_of(load_trace(answer.trace)) if isinstance(answer, tuple) else {}
        for leak, (length, how) in leaks.items():
            route = Route(*leak, moves[:length])
            is_detour = any(e[:2] == leak and is_subsequence(e.moves, route.moves) for e in routes.values())
            if (how.kind == "dependent" or leak not in found) and not is_detour:
                routes.setdefault(route.key, route)
    prover.prove_as_twins(list(routes.values()))
    return list(doubts.values())


def _passed_on(session: Moves, sender: Moves) -> Moves:
    """The session, and right after it the calls that send its last result."""
    needs = [need for move in sender for need in move.needs]
    return with_needs([*needs, *session, *(move.carrying("last") for move in sender)])
