"""A guided run in words. None of them may read as clean, or as exhaustive."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from leakset.analysis.groups import MOST_GROUPS, grouped
from leakset.records.finding import Finding
from leakset.records.run import name_in, reached_secrets
from leakset.reports import declared, entrances
from leakset.reports.guided.brief import in_brief
from leakset.reports.guided.groups import detour_sentence, group_lines
from leakset.reports.sentences import severity_of
from leakset.reports.views.view import NO_TWINS, NOISE, Grid, Note, View, lines_of
from leakset_base.text import counted

if TYPE_CHECKING:
    from leakset.analysis.checks import Comparison

_UNTOUCHED, _UNWRITTEN = "Secrets that no call showed or moved", "Outlets that no call wrote"


class GuidedView(View):
    page = "guided/page.html"
    is_grouped = True

    @property
    def _past_guard(self) -> str:
        return "" if self.run.policy is None else " past the policy"

    def found(self) -> str:
        return f"{counted(len(self.run.minimal), 'leak')} found{self._past_guard}"

    def conclusion(self) -> str:
        if self.run.minimal:
            return f"{self.found()}, and there may be more"
        return f"The search found no leak{self._past_guard}, which does not prove that there is none"

    def extent(self) -> str:
        run = self.run
        exercised = sum(each.exercised for each in run.footprints)
        return (
            f"a guided search exercised {exercised:,} of {counted(len(run.footprints or run.tools), 'tool')} "
            f"in {counted(run.sessions, 'session')}, for routes of up to {counted(run.depth, 'call')}"
        )

    def scope(self) -> list[Note]:
        return [
            ("Secrets", ", ".join(self.run.secrets)),
            ("Outlets", ", ".join(self.run.outlets)),
            ("Calls", f"made up by leakset, from seed {self.run.seed}"),
            entrances.note(self.run),
        ]

    def headline(self) -> str:
        counts = Counter(map(severity_of, self.run.minimal))
        tally = ", ".join(f"{count:,} {severity}" for severity, count in counts.items())
        return f"{self.verdict()} ({tally})" if len(counts) > 1 else self.verdict()

    def listing(self, findings: Sequence[Finding], most_lines: int = MOST_GROUPS + 1) -> list[str]:
        groups, detours = grouped(self.run, findings, min(most_lines - 1, MOST_GROUPS))
        return [*group_lines(groups), *([f"  {detour_sentence(detours)}"] if detours else [])]

    def next_steps(self, on_run: str) -> list[str]:
        commands = f"leakset minimal --all {on_run}   or   leakset report --out report.html {on_run}"
        return [*super().next_steps(on_run), f"See all routes, gaps and reasons: {commands}"]

    def terminal_bounds(self, is_whole: bool) -> list[str]:
        run = self.run
        if is_whole:
            return lines_of([*self.bounds(), entrances.note(run)])
        names = {
            "Servers left out": list(map(name_in, run.coverage.left_out)),
            "Not exercised": [e.name for e in run.footprints if not e.exercised] or run.tools,
            "Exercised in part": [e.name for e in run.footprints if e.exercised and e.reason],
            "Not found again": [each.id for each in run.not_found_again],
            declared.HEADING: run.coverage.declared_tools,
            NOISE: run.noise,
            _UNTOUCHED: self._untouched(),
            _UNWRITTEN: run.coverage.never_written,
        }
        return in_brief(self.bounds(), names)

    def bounds(self) -> Iterator[Note]:
        run = self.run
        yield "Not exhaustive", "a guided run proves the leaks that it shows, and nothing else"
        yield from self._as_far_as_it_went()
        if not (run.failing or run.twin_checked):
            yield "Twin runs", NO_TWINS
        if run.noise:
            yield NOISE, ", ".join(run.noise)
        yield from self._unchecked()
        yield from self._unreached()

    def _as_far_as_it_went(self) -> Iterator[Note]:
        if cut := self._cut_short():
            yield "Cut short", cut
        if self.run.baseline is not None:
            yield self._new()
        if missing := self.run.not_found_again:
            yield "Not found again", f"{len(missing):,} of the baseline's leaks, which may still be there"

    def _unreached(self) -> Iterator[Note]:
        run = self.run
        if not run.footprints:
            yield "Not exercised", f"{', '.join(run.tools) or 'any tool'} (the search did not begin)"
            return
        names: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for each in run.footprints:
            if each.reason or not each.exercised:
                names[each.exercised, each.reason or "no reason was recorded"].append(each.name)
        for (exercised, reason), tools in sorted(names.items(), key=lambda each: each[0][0]):
            yield "Exercised in part" if exercised else "Not exercised", f"{', '.join(tools)} ({reason})"
        if untouched := self._untouched():
            yield _UNTOUCHED, ", ".join(untouched)
        if run.coverage.never_written:
            yield _UNWRITTEN, ", ".join(run.coverage.never_written)

    def _untouched(self) -> list[str]:
        reached = reached_secrets(self.run)
        return [each for each in self.run.secrets if each not in reached]

    def _cut_short(self) -> str:
        if self.run.stopped_early:
            return "the search did not run to its end"
        return "the budget ended the search; more --seconds may find more" if self.run.out_of_time else ""

    def scored(self) -> str:
        return self.verdict()

    def scores(self, comparison: "Comparison") -> Grid:
        return ["check", "routes caught", "missed", "false alarms"], [
            [name, f"{each.caught:,} of {len(self.run.minimal):,}", each.missed, "unknown"]
            for name, each in comparison.checks.items()
        ]

    def limits(self, has_work: bool = False) -> list[str]:
        lines = [
            f"This covers only the {counted(len(self.run.minimal), 'route')} that a guided run found; "
            "'leakset explore --policy FILE' looks for others."
        ]
        if not has_work:
            lines.append("False alarms are unknown: a guided run does not list the harmless sessions.")
        return lines + self.shortfalls()

    def shortfalls(self) -> list[str]:
        lines = []
        if cut := self._cut_short():
            lines.append(f"The run was cut short: {cut}.")
        if idle := sum(not each.exercised for each in self.run.footprints):
            lines.append(f"It did not exercise {counted(idle, 'tool')}; 'leakset minimal' says why.")
        return lines
