"""What a worker can be asked to do."""

import math
import time
from collections.abc import Collection, Sequence
from functools import cache
from typing import TYPE_CHECKING

from leakset.records.answers import Confirmation, Evidence, Expansion, Preparation, Transition
from leakset.records.sessions import Session
from leakset.workers.worker import Worker
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.probes import MARKER_PREFIX, Probe, ProbeOutcome, Survey
from leakset_base.calls.trace import dump_trace, leaks_of, load_trace
from leakset_base.databases import POSTGRES, POSTGRES_OWNER
from leakset_base.errors import CannotCheckError
from leakset_base.text import to_bytes
from leakset_world.session import controls
from leakset_world.session.evidence import Onlooker, excerpt, shorten

if TYPE_CHECKING:  # each worker pays for what it imports
    from leakset_world.session.footprints import Tracer


def prepare(worker: Worker, twin: bool) -> Preparation:
    """Run the controls, and list the tools on offer."""
    failed = controls.failed_controls(worker.runner, worker.pristine)
    if twin and not failed:
        failed = twin_controls(worker, None)
    tools = list_tools(worker, None)
    controls.check_calls(worker.runner.world, tools)
    values = worker.pristine.values.placeholders
    return Preparation(
        failed, tools, {name: values[name] for name in values if not name.startswith("secret.")}
    )


def twin_controls(worker: Worker, _: None) -> list[str]:
    return [
        f"control failed: outlet '{leak.outlet}' depends on secret '{leak.secret}' before any call"
        for leak in worker.twins.at_start()
    ]


def list_tools(worker: Worker, _: None) -> list[ToolInfo]:
    return worker.runner.list_tools(worker.pristine)


def version(worker: Worker, _: None) -> str:
    """What the world's client says of itself."""
    import os
    import subprocess

    world = worker.settings.world
    command, variables = [world.commands[0][0], "--version"], os.environ | world.client.get("env", {})
    try:
        done = subprocess.run(command, env=variables, capture_output=True, check=False)
    except OSError as error:
        raise CannotCheckError(f"{command[0]} cannot be run: {error.strerror}; install it again") from None
    return done.stdout.decode(errors="replace")


def run(worker: Worker, session: Session) -> str:
    return dump_trace(tuple(worker.steps(worker.calls(session), worker.pristine)))


def run_unguarded(worker: Worker, session: Session) -> str:
    return dump_trace(tuple(worker.runner.run(worker.pristine, worker.calls(session))))


def run_as_twins(worker: Worker, session: Sequence[int | Call]) -> str:
    twins, calls, observer = worker.twins, worker.calls(session), worker.runner.observer
    trace, history = zip(
        *[(step, observer.contents.copy()) for step in worker.steps(calls, worker.pristine)], strict=True
    )
    return dump_trace(twins.judge(calls, trace, list(history))[0])


def survey(worker: Worker, tools: list[ToolInfo]) -> Survey:
    from leakset.calls.sql.dialects import PostgreSql, Sqlite
    from leakset.calls.sql.rows import with_row
    from leakset_world.session.footprints import place_of
    from leakset_world.session.survey import survey_of

    pristine = worker.pristine
    found = survey_of(worker.runner.world, pristine, tools)
    data = {place_of(path): entry.data or b"" for path, entry in pristine.image.items()}
    find = pristine.detector.find
    tables = [with_row(e, Sqlite.copy_of(data[e.file]), find) for e in found.tables if e.file != POSTGRES]
    if postgres := worker.runner.postgres:
        worker.runner.reset(pristine)
        with postgres.connection(POSTGRES_OWNER) as query:
            database = PostgreSql(query)
            tables += [with_row(e, database.for_a_while(), find) for e in found.tables if e.file == POSTGRES]
    return found._replace(tables=tables)


def probe(worker: Worker, probe: Probe) -> ProbeOutcome:
    worker.heartbeat.expect(probe.every_call)
    started, tracer = time.monotonic(), _tracer(worker, probe.prefix)
    worker.runner.toolbox.be_hurried(probe.is_hurried)
    for _ in range(2):
        with worker.gate(probe.guarded) as gate:
            outcome = tracer.probe(probe, gate)
        if not (probe.is_hurried and tracer.mend(probe, outcome)):
            break
    worker.runner.toolbox.be_hurried(False)
    return outcome._replace(seconds=time.monotonic() - started)


@cache
def _tracer(worker: Worker, prefix: str) -> "Tracer":
    from leakset_world.session.footprints import Tracer

    return Tracer(worker.runner, worker.pristine, prefix)


def reach(worker: Worker, session: Session, twin: bool) -> tuple[list[str], bool]:
    """Without the guard: the secrets that a session shows, moves or lets an outlet depend on, and if it writes one."""
    effects = probe(worker, Probe(tuple(worker.calls(session)), (), "q" * MARKER_PREFIX, math.inf)).effects
    tokens = [token for each in effects for token in (*each.shown, *(e[1] for e in each.stored + each.sent))]
    secrets, has_written = [e.removeprefix("secret:") for e in tokens], any(each.wrote for each in effects)
    if twin and has_written:
        with worker.unguarded():
            secrets += [secret for secret, _ in leaks_of(load_trace(run_as_twins(worker, session)))]
    return secrets, has_written


def time_session(worker: Worker, session: Session) -> tuple[bool, str, float]:
    started = time.perf_counter()
    run(worker, session)
    result = worker.runner.latest[1]
    return result.ok, excerpt(to_bytes(result.text or ""), []), time.perf_counter() - started


def confirm(worker: Worker, session: Sequence[int | Call], twin: bool, is_thorough: bool) -> Confirmation:
    calls, observer, detector = worker.calls(session), worker.runner.observer, worker.pristine.detector
    canaries = [each.encode() for each in worker.settings.canaries.values()]
    steps, details, history = [], [], []
    witness = Onlooker(observer.outlets, detector)
    for step in worker.steps(calls, worker.pristine, True, is_thorough):
        steps.append(step)
        history.append(observer.contents.copy())
        event, (_, text) = worker.runner.latest
        details.append(
            (shorten(dict(event.args), canaries), None if text is None else excerpt(to_bytes(text), canaries))
        )
        witness.look(event, observer.contents)
    trace, differences = worker.twins.judge(calls, tuple(steps), history) if twin else (tuple(steps), [])
    for each in differences:
        witness.note_difference(*each.leak[:2], each.ours, each.theirs)
    found = [Evidence(secret, outlet, *where) for (secret, outlet), where in witness.sightings.items()]
    return Confirmation(dump_trace(trace), worker.settings.canaries, details, found)


def expand(worker: Worker, route: Session, skip: Collection[int]) -> Expansion:
    """Reach a state by really running its route from the start, then make each call from it."""
    from leakset.workers.guard import Follower

    runner, states, sources = worker.runner, worker.states, worker.runner.toolbox.sources
    runner.begin(worker.pristine, runner.world.calls)
    variables = [each.variables() for each in sources]
    follower = Follower(worker.settings.policy)
    trace = tuple(runner.perform(call, follower.admits) for call in worker.calls(route))
    last = trace[-1] if trace else None
    origin = states.save()
    outcomes: list[Transition | None] = []
    for index, call in enumerate(runner.world.calls):
        if index in skip:
            outcomes.append(None)
            continue
        states.load(origin)
        after = follower.copy()
        step = last if last and last.status == "refused" else runner.perform(call, after.admits)
        if [each.variables() for each in sources] != variables:
            raise CannotCheckError(
                "it keeps state in Python variables, which merging cannot put back. Sweep without --merge"
            )
        outcomes.append(Transition(after.state(step, states.digest), dump_trace((step,))))
    return Expansion(Transition(follower.state(last, lambda: origin.digest), dump_trace(trace)), outcomes)


def retrace(worker: Worker, session: Session) -> tuple[str, list[str]]:
    """Run a session from the start, with nothing forgotten, and name the state after each call."""
    from leakset.workers.guard import Follower

    states, calls, follower = worker.states, worker.calls(session), Follower(worker.settings.policy)
    trace, digests = [], []
    runner = worker.runner
    runner.begin(worker.pristine, calls)
    with worker.gate(True) as gate:
        for call in calls:
            trace.append(step := runner.perform(call, follower.beside(gate)))
            digests.append(follower.state(step, states.digest))
            if step.status == "refused":
                return dump_trace(tuple(trace)), digests
    if (
        runner.toolbox.has_processes
    ):  # the graph knows nothing of a session's end, which matters only if it leaks
        ended = runner.finish(calls, runner.hurry(calls[-1], step, is_over=True), linger=False)
        trace[-1] = step._replace(leaks=ended.leaks)
    return dump_trace(tuple(trace)), digests
