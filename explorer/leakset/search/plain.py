"""The plain sweep: every session, one after another, from the pristine world."""

import random
from dataclasses import replace

from leakset.analysis.summary import summarise
from leakset.analysis.verdicts import verdict_of
from leakset.records.run import Run
from leakset.records.sessions import Session, SessionTable, all_sessions, session_number
from leakset.search.confirm import RANDOM_SAMPLE, confirm, disagreement, judged_unguarded, running_on
from leakset.search.model import Model, in_order
from leakset.search.search import Progress, Recorder, Search, reporting
from leakset_base.calls.templates import passes_results
from leakset_base.calls.trace import has_dependence, load_trace

PAIR_SAMPLE = 12


class PlainSearch(Search):
    def __init__(self, model: Model, recorder: Recorder, table: SessionTable, twin: bool) -> None:
        """The sessions that the table holds already are not run again."""
        super().__init__(model, recorder)
        self._table, self._twin = table, twin
        self._mismatches: dict[int, str] = {}

    def explore(self, progress: Progress) -> None:
        table = self._table
        total = len(table.trace_ids) - 1
        batches = self.model.run((session for session, place in table.sessions() if not place), self._twin)
        for results in reporting(batches, progress, total, total + 1 - table.trace_ids.count(0)):
            self.recorder.add_sessions(table, results)

    def summarise(self, run: Run) -> Run:
        return summarise(run, self._table)

    def check_twins(self, run: Run, progress: Progress) -> Run:
        """If that shows a dependence the other sessions follow, so that the counts are a twin sweep's."""
        table = self._table
        has_written = [any(step.wrote for step in trace) for trace in table.traces]
        sessions: dict[bool, list[Session]] = {True: [], False: []}
        for session, place in table.sessions():
            sessions[has_written[place]].append(session)
        self._repeat(sessions[True], progress)
        twin = any(map(has_dependence, table.traces))
        if twin:
            self._repeat(sessions[False], progress)
        return self.summarise(replace(run, twin=twin, twin_checked=not twin))

    def _repeat(self, sessions: list[Session], progress: Progress) -> None:
        for results in reporting(self.model.run(sessions, twin=True), progress, len(sessions)):
            changed = []
            for session, text in results:
                before, trace = self._table[session], load_trace(text)
                if not has_dependence(trace) and (
                    problem := disagreement(self.model, session, before, trace)
                ):
                    self._mismatches = problem | self._mismatches
                elif trace != before:
                    changed.append((session, text))
            self.recorder.add_sessions(self._table, changed)

    def verify(self, run: Run) -> tuple[Run, dict[int, str]]:
        left_over = self._residue(run.twin)
        run, mismatches = confirm(self.model, run, self._table.__getitem__, self._clean_sample(run.digest))
        run = judged_unguarded(self.model, run, None)
        return run, left_over | mismatches | self._mismatches | self._inconsistencies()

    def _inconsistencies(self) -> dict[int, str]:
        """Each session repeats a shorter one before its last call, which checks every session for free."""
        table, problems = self._table, dict[int, str]()
        compared: set[tuple[int, int]] = set()
        for session, place in table.sessions():
            shorter = table.trace_ids[session_number(table.width, session[:-1])]
            if place and shorter and (place, shorter) not in compared:
                compared.add((place, shorter))
                problems = (
                    disagreement(self.model, session, table.traces[shorter], table.traces[place]) | problems
                )
        return problems

    def _residue(self, twin: bool) -> dict[int, str]:
        """Make each call once more on the processes that served the sweep, which should not show."""
        problems: dict[int, str] = {}
        for session, text in in_order(self.model.run(all_sessions(self._table.width, 1), twin)).items():
            problems |= disagreement(self.model, session, self._table[session], load_trace(text))
        return problems

    def _clean_sample(self, seed: str) -> list[Session]:
        """The clean sessions in which a shared process's memory is likeliest to hide a leak, and a few at random."""
        traces, calls = self._table.traces, self.model.calls
        is_clean = [
            bool(each) and not verdict_of(each).first_leak and each[-1].status != "refused" for each in traces
        ]
        first_shown = [
            next((n for n, step in enumerate(trace) if step.shown), len(trace)) for trace in traces
        ]
        is_shared = {call: bool(self.model.tool_of(call).suspicion) for call in running_on(self.model)}
        # For each ending, of one call or two, the first session that shows a secret before it.
        best: dict[Session, tuple[bool, Session]] = {}
        chance, picked = random.Random(seed), list[Session]()
        for count, (session, place) in enumerate(
            each for each in self._table.sessions() if is_clean[each[1]]
        ):
            if session[-1] in is_shared:
                for ending in {session[-1:], session[-2 if is_shared[session[-1]] else -1 :]}:
                    is_armed = first_shown[place] < len(session) - len(ending)
                    if ending not in best or is_armed > best[ending][0]:
                        best[ending] = (is_armed, session)
            if count < RANDOM_SAMPLE:
                picked.append(session)
            elif (slot := int(chance.random() * (count + 1))) < RANDOM_SAMPLE:
                picked[slot] = session
        pairs = [ending for ending in best if len(ending) == 2]
        chance.shuffle(pairs)
        pairs.sort(key=lambda pair: not (best[pair][0] and passes_results(calls[pair[0]].args)))
        endings = [*(ending for ending in best if len(ending) == 1), *pairs[:PAIR_SAMPLE]]
        return [*(best[ending][1] for ending in endings), *picked]
