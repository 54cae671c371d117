"""A sweep in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from leakset.reports import declared, entrances
from leakset.reports.views.view import NO_TWINS, NOISE, Grid, Note, View, lines_of
from leakset_base.text import counted

if TYPE_CHECKING:
    from leakset.analysis.checks import Comparison


class SweepView(View):
    page = "page.html"
    _sessions_were = "run"

    def found(self) -> str:
        return counted(len(self.run.minimal), "minimal leak")

    def conclusion(self) -> str:
        within = "at any depth" if self.run.closed else f"within {counted(self.run.depth, 'call')}"
        if self.run.minimal:
            return f"{self.found()} {within}"
        if not_run := len(self.run.coverage.declared_tools):
            return f"No leak found {within}, with {counted(not_run, 'tool')} {declared.MARK}"
        return f"No leak found {within}"

    def extent(self) -> str:
        run = self.run
        return (
            f"{counted(run.sessions, 'session')} {self._sessions_were} to depth {run.depth}, "
            f"{counted(run.calls_executed, 'call')} executed, {run.leaking:,} leaking"
        )

    def scope(self) -> list[Note]:
        run = self.run
        return [
            (f"Calls ({len(run.calls)})", ", ".join(declared.call_names(run).values())),
            ("Secrets", ", ".join(run.secrets)),
            ("Outlets", ", ".join(run.outlets)),
            ("Depth", f"sessions of up to {counted(run.depth, 'call')}"),
            self._twin_runs(),
            entrances.note(run),
        ]

    def _twin_runs(self) -> Note:
        if self.run.twin_checked:
            return "Twin runs", "used for the sessions that wrote an outlet"
        return "Twin runs", "used" if self.run.twin else NO_TWINS

    def bounds(self) -> Iterator[Note]:
        run, coverage = self.run, self.run.coverage
        if run.twin or run.twin_checked:
            yield NOISE, ", ".join(run.noise) or "none"
        if run.baseline is not None:
            yield self._new()
            yield "Gone since the baseline", "; ".join(map(str, run.gone)) or "none"
        if run.policy is not None:
            yield "Sessions that the guard stopped", f"{run.refused:,}"
        yield from self._unchecked()
        yield from (("Not covered", each) for each in coverage.unusable_tools)
        yield "Tools that no call uses", declared.listed(coverage.unused_tools, coverage.declared_tools)
        yield "Calls that never succeeded", ", ".join(coverage.never_succeeded) or "none"
        yield "Outlets that no call wrote", ", ".join(coverage.never_written) or "none"

    def terminal_bounds(self, is_whole: bool) -> list[str]:
        """A result that passes its gate says how hard it looked."""
        return lines_of([*([] if self.run.failing or self.run.twin else [self._twin_runs()]), *self.bounds()])

    def scored(self) -> str:
        harmless = counted(self.run.sessions - self.run.leaking, "harmless one")
        return f"{counted(self.run.leaking, 'leaking session')} and {harmless}"

    def scores(self, comparison: "Comparison") -> Grid:
        total = len(self.run.minimal)
        return ["check", "minimal caught", "caught", "missed", "false alarms"], [
            [name, f"{each.minimal_caught} of {total}", each.caught, each.missed, each.false_alarms or 0]
            for name, each in comparison.checks.items()
        ]


class MergedView(SweepView):
    _sessions_were = "covered"

    def bounds(self) -> Iterator[Note]:
        run = self.run
        closed = "closed, so no longer session holds another leak" if run.closed else "not closed"
        yield "Merged search", f"{counted(run.states, 'state')}; {closed}"
        if run.write_only:
            yield "Assumed: no tool reads, and no leak needs two writes to", ", ".join(run.write_only)
        yield from super().bounds()
