"""The process that runs tools. It does the jobs that a pool sends it, one batch at a time."""

import gc
import os
import select
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn, TypeVar

from leakset.workers.heartbeat import Heartbeat
from leakset.workers.settings import Settings
from leakset_base.calls.call import Call
from leakset_base.calls.trace import Step
from leakset_base.channel import Channel
from leakset_base.errors import CannotCheckError, InputError
from leakset_base.processes import adopt_orphans, end_descendants, kill_group
from leakset_world.sandbox.bounds import Bounds, bound_file_size
from leakset_world.sandbox.sandbox import Sandbox
from leakset_world.session.pristine import Pristine
from leakset_world.session.runner import Gate, Runner
from leakset_world.spec.world import FOLDER
from leakset_world.tools.source import RepeatNeeded

if TYPE_CHECKING:  # each worker pays for what it imports
    from leakset_world.session.states import States
    from leakset_world.session.twins import Twins

_WATCH_SECONDS = 0.05
_USUAL_MODULES = (
    "leakset.workers.jobs",
    *(f"leakset_world.{each}" for each in ("tools.python.source", "tools.python.listing", "outlets.table")),
)

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Job = Callable[["Worker", Item], Answer]
"""A function of a module, or a partial of one. Its answer goes up as JSON, and is read as its annotation says."""


class Worker:
    def __init__(self, settings: Settings, folder: str, heartbeat: Heartbeat, bounds: Bounds) -> None:
        self.settings, self.heartbeat = settings, heartbeat
        self.runner = Runner(
            settings.world, folder, settings.built_at, heartbeat.beat, folder == FOLDER, bounds
        )
        self.pristine = self.runner.build(settings.canaries, settings.starts_tools)
        self._guard = None
        if settings.policy:
            from leakset.workers.guard import SessionGuard

            self._guard = SessionGuard(settings.policy, self.runner.surroundings.scratch)

    @cached_property
    def twins(self) -> "Twins":
        from leakset_world.session.twins import Twins

        return Twins(self.runner, self.pristine, self.settings.twins, self.steps)

    @cached_property
    def states(self) -> "States":
        from leakset_world.session.states import States

        return States(self.runner, self.pristine)

    def do(self, job: Job[Item, Answer], item: Item, place: int) -> Answer:
        self.heartbeat.item = place
        try:
            return job(self, item)
        except RepeatNeeded:
            return job(self, item)

    def calls(self, session: Sequence[int | Call]) -> list[Call]:
        listed = self.settings.world.calls
        calls = [listed[each] if isinstance(each, int) else each for each in session]
        if session and not isinstance(session[0], int):
            self.heartbeat.expect(calls)
        return calls

    def gate(self, is_wanted: bool) -> AbstractContextManager[Gate | None]:
        """The guard, if there is one, for one session."""
        return self._guard.gate() if self._guard and is_wanted else nullcontext()

    @contextmanager
    def unguarded(self) -> Iterator[None]:
        guard, self._guard = self._guard, None
        try:
            yield
        finally:
            self._guard = guard

    def steps(
        self, session: Sequence[Call], pristine: Pristine, fresh: bool = False, is_thorough: bool = False
    ) -> Iterator[Step]:
        """Run a session, through the guard if the sweep has one."""
        with self.gate(True) as gate:
            yield from self.runner.run(pristine, session, gate, fresh, is_thorough)


def main(channel: Channel, heartbeat: int, lifeline: int) -> NoReturn:
    """Fork the worker proper, and clean up after it however it or the pool's process ends."""
    for module in _USUAL_MODULES:  # for one that started early, while the pool's process reads the world
        if not select.select([channel.incoming], [], [], 0)[0]:
            import_module(module)
    try:
        settings, folder = channel.request()
    except EOFError:
        os._exit(0)
    is_isolated = folder == FOLDER
    try:
        os.makedirs(folder, 0o700, exist_ok=is_isolated)
    except OSError as error:
        sys.exit(f"cannot make a sandbox: {error}")
    bounds = Bounds(settings.world.limits, folder, is_isolated)
    if not (child := os.fork()):
        os.close(lifeline)
        os.setpgid(0, 0)
        os.set_inheritable(heartbeat, False)
        bound_file_size(settings.world.limits)
        _serve(channel, settings, folder, Heartbeat(heartbeat, settings.world.calls), bounds)
    channel.close()
    if settings.world.has_network:
        from leakset_world.network.ports import drop_capabilities

        drop_capabilities()
    adopt_orphans()
    status, breach = _watch(child, lifeline, bounds)
    if breach:
        Heartbeat(heartbeat).breach = breach
        kill_group(child)
        if is_isolated:  # the end of the namespace also ends what forks faster than it can be killed
            os._exit(1)
    end_descendants(child)
    if not is_isolated:  # an isolated sandbox is in memory, and goes with its namespace
        Sandbox(folder).remove()
    code = os.waitstatus_to_exitcode(status)
    os._exit(128 - code if code < 0 else code)


def _watch(child: int, lifeline: int, bounds: Bounds) -> tuple[int, str]:
    """Wait until the worker ends, is dismissed or goes too far. Gives its status, and how it went too far."""
    pause = _WATCH_SECONDS
    while not select.select([lifeline], [], [], pause)[0]:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1], ""
        started = time.process_time()
        if breach := bounds.breach():
            return 0, breach
        pause = max(_WATCH_SECONDS, 10 * (time.process_time() - started))
    return 0, ""


def _serve(
    channel: Channel, settings: Settings, folder: str, heartbeat: Heartbeat, bounds: Bounds
) -> NoReturn:
    worker = None
    with suppress(BrokenPipeError):
        while True:
            try:
                worker = worker or Worker(settings, folder, heartbeat, bounds)
                job, items = channel.request()
                worker.runner.end()
                gc.freeze()  # keeps the collection after each session short
                worker.runner.tool_seconds = 0.0
                results = [worker.do(job, item, place) for place, item in enumerate(items)]
                channel.answer(["done", results, worker.runner.tool_seconds, worker.runner.escapes.take()])
            except InputError as error:
                channel.answer(["input", str(error)])
                break
            except CannotCheckError as error:
                channel.answer(["fault", str(error)])
                break
            except (EOFError, BrokenPipeError):
                break
            except Exception:
                import traceback

                channel.answer(["bug", traceback.format_exc()])
                break
    os._exit(0)
