"""Set a world up in a worker, return it to its pristine state, and look at its outlets."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from leakset_base.calls.call import Call, ToolInfo
from leakset_base.calls.templates import fill
from leakset_base.calls.trace import Leak
from leakset_base.detection import Detector
from leakset_base.errors import CannotCheckError
from leakset_base.processes import set_environment
from leakset_world.isolation.escapes import Escapes
from leakset_world.isolation.notices import Notice
from leakset_world.outlets.outlet import Contents, Surroundings
from leakset_world.sandbox import building
from leakset_world.sandbox.bounds import Bounds
from leakset_world.sandbox.sandbox import Sandbox
from leakset_world.sandbox.watched import WatchedSandbox
from leakset_world.session.agent import Memory
from leakset_world.session.observer import Observer
from leakset_world.session.pristine import Pristine, base_environment
from leakset_world.spec.world import Values, World
from leakset_world.tools.activity import MOST_STARVED_SECONDS
from leakset_world.tools.source import LAST_PATIENCE_SECONDS, SourceContext
from leakset_world.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from leakset_world.isolation.system_log import SystemLog
    from leakset_world.network.stand_in import StandIn
    from leakset_world.postgres.database import Postgres

END_SECONDS = 5 + 2 * (LAST_PATIENCE_SECONDS + MOST_STARVED_SECONDS)
_FIRST_PORT = 18080  # with a network of its own, each worker's sinks can have the same addresses

Beat = Callable[[Call | None, float], None]
"""Told which call is under way, if any, and how many seconds may pass before the next word."""


class Stage:
    """One world, set up in a folder of its own. It takes over the process's folder and environment."""

    def __init__(
        self, world: World, folder: str, built_at: int, beat: Beat, is_isolated: bool, bounds: Bounds
    ) -> None:
        self.world, self._beat, self.escapes = world, beat, Escapes()
        for each in ("scratch", "sandbox/root", "sandbox/home", "sandbox/tmp"):
            os.makedirs(f"{folder}/{each}", exist_ok=True)
        context = SourceContext(
            world,
            folder,
            is_isolated,
            self.escapes,
            lambda *call: self.observer.record(*call),
            lambda *file: self.observer.note_removal(*file),
            lambda: self.network.messages if self.network else [],
            lambda since: self.network.forget_repeats(since) if self.network else None,
        )
        self.network: StandIn | None = None
        if world.has_network:
            from leakset_world.network import ports as stand_in_ports

            assert is_isolated
            sockets = stand_in_ports.listen(world)
        self.toolbox = Toolbox(context)  # before any thread, and before the authority has a key
        if world.has_network:
            from leakset_world.network import stand_in

            self.network = stand_in.StandIn(world, sockets, self.escapes)
        self.postgres: Postgres | None = None
        if world.postgres is not None:
            from leakset_world.postgres import database

            self.postgres = database.Postgres(world.limits, self.escapes)
        self._log: SystemLog | None = None
        if is_isolated and self.toolbox.has_processes:
            from leakset_world.isolation import system_log

            self._log = system_log.SystemLog()
        self.sandbox = (Sandbox if self.toolbox.has_processes else WatchedSandbox)(f"{folder}/sandbox")
        ports = itertools.count(_FIRST_PORT) if is_isolated else itertools.repeat(0)
        self.surroundings = Surroundings(
            f"{folder}/sandbox/root",
            f"{folder}/scratch",
            world.limits.decoded_bytes,
            ports,
            self.network,
            self.postgres,
        )
        self.observer: Observer = Observer(world, self.surroundings, self.escapes)
        self._environment = base_environment(self.sandbox.folder, built_at, world.has_network)
        self._empty, self._built_at, self._bounds = self.sandbox.capture(), built_at, bounds
        self._pristine: Pristine | None = None
        self.at_start: list[Contents] = []
        self.memory = Memory()

    @property
    def pristine(self) -> Pristine:
        """The build that is in use."""
        assert self._pristine
        return self._pristine

    def build(self, canaries: Mapping[str, str], starts_tools: bool = True) -> Pristine:
        if self._pristine:
            self._bounds.allow_another_build()
        self.end()
        self._beat(None, self.world.limits.start_seconds * (2 + len(self.world.setup)))
        placeholders = {
            "root": self.surroundings.root,
            "here": str(self.world.path.parent),
            **{f"outlet.{outlet.spec.name}": outlet.address for outlet in self.observer.outlets},
            **{f"secret.{name}": canary for name, canary in canaries.items()},
        }
        values = Values(canaries, placeholders, {**self._environment, **fill(self.world.env, placeholders)})
        for source in self.toolbox.sources:
            source.give_up(None)
        self._use(values)
        self.sandbox.restore(self._empty)
        if self.postgres:
            with building.blame(self.world, "postgres"):
                self.postgres.build(fill(self.world.postgres, placeholders))
        building.build(self.world, self.surroundings.root, placeholders)
        self.escapes.look(start="a setup command")
        for source in self.toolbox.sources if starts_tools else ():
            source.start(values)
        # One time for all files, so that workers and twins start from equal worlds.
        image = {
            path: each._replace(mtime_ns=self._built_at) for path, each in self.sandbox.capture().items()
        }
        self.escapes.expect(each.data or b"" for each in image.values())
        detector = Detector(canaries, self.world.limits.decoded_bytes)
        self.reset(Pristine(values, image, detector, self.postgres.snapshot() if self.postgres else None))
        return self.pristine

    def _use(self, values: Values) -> None:
        set_environment(values.environment)
        if self.network:
            self.network.use(values.placeholders)

    def reset(self, pristine: Pristine) -> None:
        """Return to the pristine world, with no tool loaded."""
        self.end()
        self.sandbox.restore(pristine.image)
        if self.postgres and pristine.postgres:
            self.postgres.reset(pristine.postgres)
        os.chdir(self.surroundings.root)
        self.observer.clear()
        if pristine is not self._pristine:
            self._use(pristine.values)
            self._pristine, self.at_start = pristine, self.observer.read_all()
        self.memory, self.observer.contents = Memory(), self.at_start.copy()

    def begin(self, pristine: Pristine, calls: Sequence[Call] | None, fresh: bool = False) -> None:
        """Get ready to make these calls, or any. With `fresh`, they go to processes that have served no other."""
        if fault := self._begin(pristine, calls, fresh):
            self.recover(None)  # a server that outlasts sessions may have written it just then
            if again := self._begin(pristine, calls, fresh):
                raise CannotCheckError(" puts ".join(again))
            self.escapes.add(Notice(f"a tool put {fault[1]} after its session had ended", "late"))

    def _begin(self, pristine: Pristine, calls: Sequence[Call] | None, fresh: bool) -> tuple[str, str] | None:
        """Gives the start during which a secret reached an outlet, and those two, in words."""
        if fresh:
            self.sandbox.look_at_everything()
        self.reset(pristine)
        tools = None if calls is None else [call.tool for call in calls]
        if start := self.toolbox.reset(pristine.values, tools, fresh):  # what that writes is no call's doing
            for leak in self._look()[1]:
                return start, f"secret '{leak.secret}' in outlet '{leak.outlet}'"
            self.observer.forget_traffic()
        return None

    def end(self) -> None:
        self._beat(None, self.world.limits.start_seconds + END_SECONDS)
        self.toolbox.end(linger=False)
        self.escapes.latest_call = ""

    def recover(self, tool: str | None) -> None:
        """After a fault of this tool, or of any, stop the processes that it may have left broken."""
        self._beat(None, self.world.limits.start_seconds)
        for source in self.toolbox.sources:
            source.give_up(tool)

    def list_tools(self, pristine: Pristine) -> list[ToolInfo]:
        self.begin(pristine, None)
        return self.toolbox.list_tools([call.tool for call in self.world.calls])

    def _look(self) -> tuple[tuple[str, ...], tuple[Leak, ...]]:
        detector = self.pristine.detector
        for message in self._log.take() if self._log else ():
            for secret in detector.find(message):
                where = "the system log, which no outlet can watch; keep it out of there"
                who = f"call '{call}'" if (call := self.escapes.latest_call) else "a tool's start"
                self.escapes.add(Notice(f"{who} wrote secret '{secret}' to {where}", f"{who} log"))
        return self.observer.look(self.sandbox.changes(), detector)
