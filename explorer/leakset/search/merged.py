"""The merged sweep: each call once from each distinct state, breadth first."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from leakset.analysis.graph_summary import summarise_graph
from leakset.analysis.minimal import is_subsequence
from leakset.records.answers import Expansion
from leakset.records.finding import finding_of
from leakset.records.graph import Edge, StateGraph
from leakset.records.run import Run
from leakset.records.sessions import Session, all_sessions, session_count
from leakset.search.confirm import (
    RANDOM_SAMPLE,
    confirm,
    first_difference,
    judged_unguarded,
    running_on,
    session_of,
)
from leakset.search.model import Model, in_order
from leakset.search.search import Progress, Recorder, Search, reporting
from leakset_base.calls.trace import Step, Trace, has_dependence, leaks_of, load_trace
from leakset_base.errors import CannotCheckError
from leakset_base.text import route

# Held against the graph: every session up to the depth at which there are this many, and so many deeper ones.
EXHAUSTIVE_SAMPLE = 600
DEEP_SAMPLE = 200
_MOST_UNGUARDED = 50_000


class MergedSearch(Search):
    def __init__(self, model: Model, recorder: Recorder, depth: int, most_calls: int) -> None:
        super().__init__(model, recorder)
        self._depth, self._most_calls = depth, most_calls
        self._graph = StateGraph()
        self._numbers: dict[str, int] = {}
        """Each state's number, by its digest."""
        self._routes: list[Session] = [()]
        """A shortest session that reaches each state."""
        self._mismatches: dict[int, str] = {}
        self._dependent: dict[Session, Trace] = {}
        """The findings that only twins show, which the graph lacks."""

    def explore(self, progress: Progress) -> None:
        width, start = len(self.model.calls), 0
        for level in range(self._depth):
            frontier = {self._routes[state]: state for state in range(start, len(self._routes))}
            if not frontier or self._mismatches:
                return
            if width * len(self._routes) > self._most_calls:
                raise CannotCheckError(
                    f"only depth {level} is covered: one call deeper needs {width * len(self._routes):,} calls in all, "
                    f"past the limit of {self._most_calls:,}. Lower --depth or raise --max-sessions"
                )
            start = len(self._routes)
            expanded = in_order(
                reporting(self.model.expand(frontier), progress, start, start - len(frontier))
            )
            # States are numbered in the frontier's order, whichever worker finished first.
            for session in [session for session in frontier if session in expanded]:
                self._add_row(frontier[session], session, expanded[session])
            self.recorder.add_rows(self._graph, frontier.values())

    def _add_row(self, state: int, session: Session, answer: Expansion) -> None:
        if not session:
            self._numbers[answer.route.state] = 0
        self._compare(session, answer.route.trace, [*[None] * (len(session) - 1), answer.route.state])
        row: list[Edge | None] = []
        for call, outcome in enumerate(answer.outcomes):
            if outcome and outcome.state not in self._numbers:
                self._numbers[outcome.state] = len(self._routes)
                self._routes.append((*session, call))
            row.append(outcome and Edge(self._numbers[outcome.state], self._graph.add_trace(outcome.trace)))
        self._graph.rows[state] = tuple(row)

    def _compare(self, session: Session, trace: str, digests: Sequence[str | None]) -> None:
        """Hold a session that ran from the start against what the graph says of it."""
        path = self._graph.follow(session)
        states = zip(path, digests, strict=False)
        wrong = [
            n
            for n, (edge, digest) in enumerate(states)
            if digest and self._numbers.get(digest) != edge.target
        ]
        different = first_difference(self._graph[session], load_trace(trace))
        if positions := wrong + ([] if different is None else [different]):
            calls = [self.model.calls[index].name for index in session[: min(positions) + 1]]
            self._mismatches.setdefault(
                session[min(positions)],
                f"call '{calls[-1]}' cannot be merged: run from the start, {route(calls)} does not end as the state "
                "graph says. A tool has hidden state or depends on chance or the clock, or an outlet is not "
                "really write_only. Sweep without --merge",
            )

    def summarise(self, run: Run) -> Run:
        return summarise_graph(run, self._graph)

    def check_twins(self, run: Run, progress: Progress) -> Run:
        """Twins are run for each call that wrote from each state. They give a shortest leak, but no counts."""
        graph, noise = self._graph, set[str]()
        sessions = [
            (*self._routes[state], call)
            for state in graph.rows
            for call, edge in graph.edges(state)
            if graph.step(edge).wrote
        ]
        known = [(each.secret, each.outlet, session_of(run, each)) for each in run.minimal]
        shortest: dict[tuple[str, str], tuple[int, Session, Trace]] = {}
        for results in reporting(self.model.run(sessions, twin=True), progress, len(sessions)):
            for session, trace in [(session, load_trace(text)) for session, text in results]:
                noise.update(*(step.noise for step in trace))
                for leak, (length, _) in leaks_of(trace).items() if has_dependence(trace) else ():
                    if not any(
                        each[:2] == leak and is_subsequence(each[2], session[:length]) for each in known
                    ):
                        found = (length, session[:length], trace[:length])
                        shortest[leak] = min(shortest.get(leak, found), found)
        for leak, (_, session, trace) in sorted(shortest.items()):
            self._dependent[session] = trace
            problem = (
                f"outlet '{leak[1]}' depends on secret '{leak[0]}', and a merged sweep can list only one such "
                "leak and count none; sweep with --twin and without --merge"
            )
            finding = finding_of([run.calls[n] for n in session], trace, *leak)
            run = replace(run, minimal=(*run.minimal, finding), problems=(*run.problems, problem))
        return replace(run, twin_checked=True, noise=tuple(sorted(noise)))

    def _expected(self, session: Session) -> Trace:
        return self._dependent.get(session) or self._graph[session]

    def verify(self, run: Run) -> tuple[Run, dict[int, str]]:
        chance, width = random.Random(run.digest), len(run.calls)
        deep = [tuple(chance.choices(range(width), k=self._depth)) for _ in range(DEEP_SAMPLE)]
        shallow = max(
            n for n in range(1, self._depth + 1) if n == 1 or session_count(width, n) <= EXHAUSTIVE_SAMPLE
        )
        findings = [session_of(run, each) for each in run.minimal]
        sample = {*findings, *all_sessions(width, shallow), *self._after_writes(run), *deep}
        writers = set(run.writers)
        for session, (trace, digests) in in_order(self.model.retrace(sorted(sample))).items():
            self._compare(session, trace, digests)
            # A call that only empties a write-only outlet changes nothing in the graph.
            writers |= {
                run.calls[n].tool for n, step in zip(session, load_trace(trace), strict=False) if step.wrote
            }
        showing = self._first_edges(lambda step: bool(step.shown))
        armed = min(showing.values(), key=len, default=())
        fresh = [*((*armed, call) for call in running_on(self.model)), *deep[:RANDOM_SAMPLE]]
        run, mismatches = confirm(
            self.model, replace(run, writers=tuple(sorted(writers))), self._expected, fresh
        )
        return judged_unguarded(self.model, run, _MOST_UNGUARDED), mismatches | self._mismatches

    def _first_edges(self, wanted: Callable[[Step], bool]) -> dict[tuple[int, int, bool], Session]:
        """A shortest session for each call and outcome that is wanted, with and without a secret shown before."""
        places = {place for place, trace in enumerate(self._graph.traces) if trace and wanted(trace[0])}
        found: dict[tuple[int, int, bool], Session] = {}
        armed = {0: False}
        for state in sorted(self._graph.rows):
            for call, edge in self._graph.edges(state):
                armed.setdefault(edge.target, armed[state] or bool(self._graph.step(edge).shown))
                if edge.trace in places:
                    found.setdefault((call, edge.trace, armed[state]), (*self._routes[state], call))
        return found

    def _after_writes(self, run: Run) -> list[Session]:
        """Each call straight after each kind of write to an outlet that merging forgets."""
        forgotten = set(run.write_only)
        writes = self._first_edges(lambda step: not forgotten.isdisjoint(step.wrote))
        return [(*session, call) for session in writes.values() for call in range(len(run.calls))]
