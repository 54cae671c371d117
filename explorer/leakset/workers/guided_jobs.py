"""What a worker can be asked to do with calls that its world does not list."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from leakset.records.answers import Confirmation, Twinned
from leakset.workers import jobs
from leakset.workers.worker import Worker
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import Outcome, Probe, Survey
from leakset_world.session.footprints import Tracer, place_of
from leakset_world.session.survey import survey_of

PLACES = 1 << 24
"""A heartbeat's number is its errand's times this, plus the place of the call under way."""


class Errand(NamedTuple):
    number: int
    calls: Sequence[Call]
    """All that it may make."""
    probe: Probe | None = None


def survey(worker: Worker, tools: list[ToolInfo]) -> Survey:
    from leakset.calls.rows import with_row

    pristine = worker.pristine
    found = survey_of(worker.runner.world, pristine, tools)
    data = {place_of(path): entry.data or b"" for path, entry in pristine.image.items()}
    return found._replace(
        tables=[with_row(each, data[each.file], pristine.detector.find) for each in found.tables]
    )


def probe(worker: Worker, errand: Errand) -> Outcome:
    assert errand.probe
    worker.heartbeat.expect(errand.calls, errand.number * PLACES)
    with worker.gate(errand.probe.guarded) as gate:
        return _tracer(worker, errand.probe.prefix).probe(errand.probe, gate)


def confirm(worker: Worker, errand: Errand, twin: bool) -> Confirmation:
    worker.heartbeat.expect(errand.calls, errand.number * PLACES)
    return jobs.confirm(worker, errand.calls, twin)


def run_as_twins(worker: Worker, errand: Errand) -> Twinned:
    worker.heartbeat.expect(errand.calls, errand.number * PLACES)
    return Twinned(jobs.run_as_twins(worker, errand.calls))


@cache
def _tracer(worker: Worker, prefix: str) -> Tracer:
    return Tracer(worker.runner, worker.pristine, prefix)
