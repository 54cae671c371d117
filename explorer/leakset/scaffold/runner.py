"""Run a draft, to learn what its tools are and which of its calls work."""

import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from leakset.scaffold.credentials import brief, scrub
from leakset.scaffold.draft import DraftCall, DraftServer, DraftWorld, ranked
from leakset.scaffold.world_text import world_text
from leakset.workers import jobs
from leakset.workers.diagnosis import Diagnosis, diagnose
from leakset.workers.pool import LocalPool, Pool
from leakset.workers.settings import new_settings
from leakset_base.calls.call import ToolInfo
from leakset_base.calls.templates import literal
from leakset_base.errors import InputError, LeaksetError
from leakset_world.isolation.bubblewrap import choose_isolation
from leakset_world.spec.world import never_matched
from leakset_world.world_file import load_world

CALLS = 12  # 1,884 sessions at depth 3
CALLS_WITH_RESTARTS = 9  # 819 sessions
_REFILLS, _MANY_CALLS = 3, 20


@dataclass(frozen=True)
class DraftRunner:
    world: Path
    isolation: bool
    warnings: list[str] = field(default_factory=list)
    """Those from listing tools and drafting their calls."""
    stop: Event = field(default_factory=Event)
    """Once it is set, whatever runs in another thread ends."""

    def apart(self) -> "DraftRunner":
        return replace(self, warnings=[])

    def relative(self, path: Path) -> str:
        """As the world file names it."""
        return os.path.relpath(path, self.world.parent.resolve())

    def check_isolation(self) -> None:
        """Refuse now, and not after the installs, if servers cannot be isolated."""
        with self._saved(DraftWorld(servers=[DraftServer("any", literal(sys.executable))])) as path:
            choose_isolation(load_world(path, draft=True), self.isolation)

    @cached_property
    def has_stand_in(self) -> bool:
        """Whether tools can be given the stand-in network, which needs isolation."""
        try:
            self.check_isolation()
        except InputError:
            return False
        return self.isolation

    @contextmanager
    def pool(self, draft: DraftWorld, starts_tools: bool = True) -> Iterator[Pool]:
        with self._saved(draft) as path:
            world = load_world(path, draft=True)
            limits = world.limits.for_made_up_calls()._replace(plain_starts=world.limits.plain_starts)
            settings = new_settings(world._replace(limits=limits))._replace(starts_tools=starts_tools)
            with LocalPool(settings, 1, self.isolation, self.stop) as pool:
                yield pool

    def offers(self, draft: DraftWorld) -> list[ToolInfo]:
        with self.pool(draft) as pool:
            offers = pool.one(jobs.list_tools, None)
        self.warnings.extend(pool.notices.warnings)
        return offers

    def choose_calls(self, draft: DraftWorld, is_hurried: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Switch on the best calls that work, each source's in turn. Gives problems and warnings.

        `is_hurried` says that a search follows, which runs the controls and every call anyway.
        """
        calls = ranked(draft.calls)
        is_large = len(draft.calls) > _MANY_CALLS and any(call.has_worked for call in calls)
        if is_large:  # it takes long to learn what the others need before them
            calls = _in_turns([call for call in calls if call.has_worked is not False])
        # However many sources there are, each has its best two calls.
        is_slow = any(each.restart or each.pause_seconds for each in draft.servers)
        room = max(CALLS_WITH_RESTARTS if is_slow else CALLS, sum(call.rank in (0, 1) for call in calls))
        if is_large and is_hurried and all(call.has_worked for call in calls[:room]):
            for call in calls[:room]:
                call.active = True
            return (), ()
        refills = _REFILLS
        while True:
            for call in [call for call in calls if not call.failure][: room if refills >= 0 else 0]:
                call.active = True
            active = {call.name: call for call in calls if call.active}
            if not (active and draft.outlets):
                return (), ()
            with self._saved(draft) as path:
                diagnosis = diagnose(load_world(path), self.isolation)
            failed = [each for each in diagnosis.calls if not (each.ok or active[each.name].may_fail)]
            if not failed:
                return _as_expected(diagnosis)
            for each in failed:
                call = active[each.name]
                call.active, call.failure = False, brief(each.message)
            refills -= 1

    @contextmanager
    def _saved(self, draft: DraftWorld) -> Iterator[Path]:
        """The draft in a file beside the world's, so that its relative paths mean the same."""
        with tempfile.NamedTemporaryFile(dir=self.world.parent, prefix=".draft-", suffix=".toml") as file:
            file.write(world_text(draft).encode())
            file.flush()
            try:
                yield Path(file.name)
            except LeaksetError as error:
                place = rf"\S*{Path(file.name).name}(:\d+)?: "
                raise type(error)(scrub(re.sub(place, "", str(error)))) from None


def _in_turns(calls: list[DraftCall]) -> list[DraftCall]:
    """With no gaps in the ranks of a source."""
    counts = Counter[str]()
    for call in calls:
        source = call.tool.rpartition(".")[0]
        call.rank = min(call.rank or 0, counts[source])
        counts[source] += 1
    return ranked(calls)


def _as_expected(diagnosis: Diagnosis) -> tuple[tuple[str, ...], tuple[str, ...]]:
    failing = [each.name for each in diagnosis.calls if not each.ok]
    starts = tuple(f"call '{name}': " for name in failing)
    advice = [f"call '{name}' sends and then fails; give it a reply that it accepts" for name in failing]
    problems = tuple(each for each in diagnosis.problems if not each.startswith(starts))
    # Most replies are there for the calls that are commented out.
    warnings = [each for each in diagnosis.warnings if not each.startswith(never_matched([""]))]
    return problems, (*warnings, *advice)
