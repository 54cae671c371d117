"""A run in words, the same in the terminal and in every report. Each way of searching has its own."""

from leakset.records.method import Audit, EverySequence, Guided, Merged, Method
from leakset.records.run import Run
from leakset.reports.views.audit import AuditView
from leakset.reports.views.guided import GuidedView
from leakset.reports.views.sweep import MergedView, SweepView
from leakset.reports.views.view import View

__all__ = ["View", "view_of"]

_VIEWS: dict[type[Method], type[View]] = {
    EverySequence: SweepView,
    Merged: MergedView,
    Guided: GuidedView,
    Audit: AuditView,
}


def view_of(run: Run) -> View:
    return _VIEWS[type(run.method)](run)
