"""The leaks that rules must stop, each with its arguments."""

from collections.abc import Sequence
from typing import NamedTuple

from leakset.analysis.call_arguments import SECRET, Foresight
from leakset.analysis.groups import Tools
from leakset.records.finding import Finding
from leakset.records.run import Run
from leakset_base.calls.event import CallEvent


class Leaking(NamedTuple):
    finding: Finding
    calls: list[CallEvent]
    """Up to the first that leaks. Paths in the sandbox start with `root`."""
    root: str

    @property
    def tools(self) -> Tools:
        return tuple(each.tool for each in self.calls)

    @property
    def source(self) -> int:
        """The position of the call that gets at the secret."""
        steps = self.finding.steps[: len(self.calls) - 1]
        return next((n for n, step in enumerate(steps) if self.finding.secret in step.shown), 0)

    @property
    def place(self) -> str:
        """Where in the outlet the secret was found."""
        return self.finding.place.removeprefix("the name of ").replace(self.finding.canary or SECRET, SECRET)

    @property
    def sending(self) -> list[CallEvent]:
        """The calls that changed the outlet."""
        steps = zip(self.calls, self.finding.steps, strict=False)
        return [call for call, step in steps if step.leaks or (step.wrote and not step.shown)]

    def is_filler(self, value: str, call: CallEvent) -> bool:
        """A path of the sandbox, in a call that takes the secret to a host as text. It names neither end of the leak."""
        is_local = value.startswith(f"{self.root}/") and SECRET not in value
        return is_local and bool(self.finding.host) and SECRET in str(call.args)


def routes_of(runs: Sequence[Run]) -> list[Leaking]:
    """All of a sweep's sessions must be stopped, so the values of the one that was recorded do not count."""
    sights = [(run, Foresight(run)) for run in runs]
    return [
        Leaking(each, sight.route(each, as_recorded=each.is_guided), run._placeholders.get("root", "/"))
        for run, sight in sights
        for each in run.minimal
    ]
