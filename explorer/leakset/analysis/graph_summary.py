"""Counts and minimal leaks of a merged sweep, from its graph and without listing sessions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from leakset.analysis.summary import with_coverage
from leakset.analysis.verdicts import Verdict, VerdictGraph
from leakset.records.finding import finding_of
from leakset.records.graph import StateGraph
from leakset.records.method import Merged
from leakset.records.run import Run
from leakset.records.sessions import Session
from leakset_base.calls.event import CallEvent
from leakset_guard.policy.matcher import Progress
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule

MOST_FINDINGS = 10_000

Position = tuple[int, Progress]


def summarise_graph(run: Run, graph: StateGraph) -> Run:
    bounded, is_closed = graph.within(run.depth), graph.is_closed
    sessions = leaking = refused = 0
    layer = Counter({(0, False): 1})
    while layer:
        previous, layer = layer, Counter()
        for (state, leaked), count in previous.items():
            for _, edge in bounded.edges(state):
                layer[edge.target, leaked or bool(graph.step(edge).leaks)] += count
                refused += count * (graph.step(edge).status == "refused")
        sessions += layer.total()
        leaking += sum(count for (_, leaked), count in layer.items() if leaked)

    outcomes = Counter(
        (call, edge.trace) for row in graph.rows.values() for call, edge in enumerate(row) if edge
    )
    steps = [(call, graph.traces[trace_id][0]) for call, trace_id in outcomes]
    leaks = sorted({leak[:2] for _, step in steps for leak in step.leaks})
    found = {leak: _minimal_sessions(graph if is_closed else bounded, leak) for leak in leaks}
    ordered = sorted((len(session), session, leak) for leak in leaks for session in found[leak])
    states = {0, *(edge.target for row in graph.rows.values() for edge in row if edge)}
    is_cut = any(len(each) > MOST_FINDINGS for each in found.values())
    cut = f"one secret and outlet have more than {MOST_FINDINGS:,} minimal leaks, and not all are listed"
    return replace(
        with_coverage(run, steps),
        sessions=sessions,
        leaking=leaking,
        calls_executed=sum(n for (_, id), n in outcomes.items() if graph.traces[id][0].status != "refused"),
        refused=refused,
        method=Merged(len(states), is_closed),
        minimal=tuple(
            finding_of([run.calls[n] for n in each], graph[each], *leak) for _, each, leak in ordered
        ),
        problems=tuple(dict.fromkeys([*run.problems, *[cut] * is_cut])),
    )


def _minimal_sessions(graph: StateGraph, leak: tuple[str, str]) -> list[Session]:
    """The shortest leaking sessions that hold no known minimal one are minimal. Repeat until none is left.

    That ends even on a graph with cycles: in any endless list of sequences, one holds another.
    """
    known: list[Session] = []
    while len(known) <= MOST_FINDINGS:
        more = list(islice(_shortest_new(graph, leak, known), MOST_FINDINGS + 1))
        if not more:
            break
        known += more
    return known


def _shortest_new(graph: StateGraph, leak: tuple[str, str], known: list[Session]) -> Iterator[Session]:
    """Search states × progress through the known leaks, which is what a policy that denies them tracks.

    Only the part of that product which is reached is ever made. networkx would need all of it first,
    and takes 400 million instructions to import.
    """
    matcher = Policy(tuple(Rule(tuple(map(str, each))) for each in known)).matcher
    has_leak = [any(each[:2] == leak for step in trace for each in step.leaks) for trace in graph.traces]

    @cache
    def after(progress: Progress, call: int) -> Progress | None:
        is_new = matcher.decide(progress, CallEvent(str(call))).action == "allow"
        return matcher.advance(progress, CallEvent(str(call))) if is_new else None

    layer: dict[Position, list[tuple[Position, int]]] = {(0, Progress()): []}
    ways_in, ends = dict(layer), list[tuple[Position, int]]()
    while layer and not ends:
        previous, layer = layer, {}
        for position in previous:
            for call, edge in graph.edges(position[0]):
                if (progress := after(position[1], call)) is None:
                    continue
                if has_leak[edge.trace]:
                    ends.append((position, call))
                elif (edge.target, progress) not in ways_in:
                    layer.setdefault((edge.target, progress), []).append((position, call))
        ways_in |= layer
    pending: list[tuple[Position, Session]] = [(position, (call,)) for position, call in ends]
    while pending:
        position, rest = pending.pop()
        if not ways_in[position]:
            yield rest
        pending += [(earlier, (call, *rest)) for earlier, call in ways_in[position]]


def verdicts_of_graph(graph: StateGraph, depth: int) -> VerdictGraph:
    verdicts, bounded = VerdictGraph(), graph.within(depth)

    @cache
    def node(state: int, length: int, verdict: Verdict) -> int:
        children = []
        for edge in bounded.rows[state]:
            if edge is None:
                children.append(verdicts.add(None, ()))
            else:
                step = graph.step(edge)
                first_leak = verdict.first_leak or (length + 1 if step.leaks else 0)
                shown = verdict.shown or bool(step.shown)
                children.append(node(edge.target, length + 1, Verdict(first_leak, shown)))
        return verdicts.add(verdict if length else None, tuple(children))

    node(0, 0, Verdict(0, False))
    return verdicts
