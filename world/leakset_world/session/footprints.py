"""Make calls, and see where the secrets and a search's markers turn up."""

import os
import re
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache

from leakset_base import databases
from leakset_base.calls.call import Call
from leakset_base.calls.probes import (
    MARKER_NAME,
    MARKER_PREFIX,
    MASK,
    Effect,
    Probe,
    ProbeOutcome,
    is_unsettling,
)
from leakset_base.errors import CannotCheckError
from leakset_base.text import MEGABYTE, to_bytes
from leakset_world.outlets.outlet import Contents, Sent, belongs
from leakset_world.sandbox.sandbox import Image
from leakset_world.session.observer import UnreadableOutletError
from leakset_world.session.pristine import Pristine, from_root
from leakset_world.session.runner import Gate, Runner
from leakset_world.tools.source import WorkerSpoiltError

_LONGEST_TEXT = 60_000
_LARGEST_FILE = MEGABYTE
_BRANCH_SECONDS, _BRANCHES_TO_START = 1.0, 5
"""After this long, or this many times its own start, a probe leaves its other branches for workers to share."""


def place_of(path: str) -> str:
    """A repository's own files are one place."""
    return re.sub(r"(^|/)\.git/.*", r"\1.git", from_root(path))


def tables_in(data: bytes) -> databases.Tables:
    """The cells of each table, if the data is a database."""
    with suppress(sqlite3.Error, MemoryError):
        if data.startswith(databases.MAGIC):
            with closing(databases.from_bytes(data)) as connection:
                return {
                    name: list(databases.cells(connection, name)) for name in databases.tables(connection)
                }
    return {}


def _as_one(cells: list[tuple[str, bytes]]) -> bytes:
    return b"\n".join(cell for _, cell in cells)


class Tracer:
    def __init__(self, runner: Runner, pristine: Pristine, prefix: str) -> None:
        self._runner, self._pristine = runner, pristine
        self._marker = re.compile(b"%b[a-z0-9]{%d}" % (prefix.encode(), MARKER_NAME - MARKER_PREFIX))
        self._canaries = re.compile("|".join(pristine.values.canaries.values()), re.IGNORECASE)
        self._tokens, self._tables = lru_cache(2048)(self._find), lru_cache(16)(self._by_table)
        self._image: Image | None = None
        self._sound: set[str] = set()
        """The calls that have worked at the start of a session."""
        self._rows: databases.Tables = {}
        """Those of PostgreSQL, as old as the image."""

    def probe(self, probe: Probe, gate: Gate | None) -> ProbeOutcome:
        runner, outcome, begun = self._runner, ProbeOutcome([], []), time.monotonic()
        runner.begin(self._pristine, probe.every_call, probe.fresh)
        self._image = runner.sandbox.capture() if probe.sees_places or probe.branches else None
        try:
            self._rows = self._postgres_tables()
            outcome.effects.extend(self._perform(probe.calls, probe, gate, is_last=not probe.branches))
            image, memory, started = self._image, runner.memory, time.monotonic()
            mark = runner.postgres.mark() if runner.postgres and probe.branches else None
            seconds = max(_BRANCH_SECONDS, _BRANCHES_TO_START * (started - begun))
            for branch in probe.branches if len(outcome.effects) == len(probe.calls) else ():
                if outcome.branches:
                    if time.monotonic() > min(probe.deadline, started + seconds):
                        break
                    if runner.postgres and mark and not runner.postgres.return_to(mark):
                        break  # the other branches get a probe that makes its calls again
                    self._rows = self._postgres_tables()
                    self._return_to(image, any(each.wrote for each in outcome.branches[-1]))
                    runner.memory = memory
                outcome.branches.append([])
                outcome.branches[-1].extend(self._perform(branch, probe, gate, is_last=True))
        except WorkerSpoiltError:
            raise
        except (OSError, MemoryError, RecursionError) as error:
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise WorkerSpoiltError(f"it left the sandbox in a state that cannot be read: {reason}") from None
        except CannotCheckError as error:
            # Only the deadline and a refusal cut a branch short, and no other follows those.
            place = min(len(outcome.effects) + sum(map(len, outcome.branches)), len(probe.every_call) - 1)
            if not isinstance(error, UnreadableOutletError):
                runner.recover(probe.every_call[place].tool)
            return outcome._replace(fault=(place, self._canaries.sub(MASK, str(error))))
        return outcome

    def _postgres_tables(self) -> databases.Tables:
        postgres = self._runner.postgres
        return postgres.tables() if postgres and self._image is not None else {}

    def mend(self, probe: Probe, outcome: ProbeOutcome) -> bool:
        """Stop each server that its calls may have left in another state. Says whether the probe has suffered from one."""
        made = [
            list(zip(*each, strict=False))
            for each in zip(
                [probe.calls, *probe.branches], [outcome.effects, *outcome.branches], strict=False
            )
        ]
        broken = set()
        for call, effect in [each[0] for each in (made[:1] if probe.calls else made) if each]:
            key = f"{call.tool} {call.args}"
            if effect.status == "ok":
                self._sound.add(key)
            elif effect.status == "failed" and key in self._sound:
                self._sound.remove(key)
                broken.add(call.tool)
        changed = {
            call.tool for each in made for call, e in each if e.status == "ok" and is_unsettling(call.tool)
        }
        for tool in broken | changed:
            self._runner.recover(tool)
        return bool(broken)

    def _return_to(self, image: Image | None, has_written: bool) -> None:
        assert image is not None
        runner = self._runner
        if has_written or image != self._image:
            runner.sandbox.restore(image, self._image)
            runner.observer.clear()
            self._image, runner.observer.contents = image, runner.observer.read_all()

    def _perform(
        self, calls: Sequence[Call], probe: Probe, gate: Gate | None, is_last: bool
    ) -> Iterator[Effect]:
        runner, root = self._runner, self._runner.surroundings.root
        for number, call in enumerate(calls, 1):
            if (started := time.monotonic()) > probe.deadline:
                return
            self._focus(call.tool)
            before, folder = runner.observer.contents.copy(), os.lstat(root).st_ino
            step = runner.perform(call, gate)
            if step.status == "refused":
                yield Effect("refused", "", [], [], [], [], [], [], 0)
                return
            seconds, text = time.monotonic() - started, runner.latest[1].text or ""
            if is_last and number == len(calls):  # other branches still need what the probe's own calls left
                ended = runner.hurry(call, step, is_over=not (probe.calls and probe.branches))
                step = ended if probe.branches or runner.owns_late_writes(calls) else step
            if not os.path.lexists(root) or os.lstat(root).st_ino != folder:
                runner.recover(None)  # every server's working folder is gone
                raise CannotCheckError("it deleted the sandbox")
            sent, hosts = self._sent(before)
            stored, changed = self._stored() if self._image is not None else ([], [])
            shown = sorted(self._tokens(to_bytes(text)))
            masked = self._canaries.sub(MASK, text[:_LONGEST_TEXT])
            yield Effect(step.status, masked, shown, stored, sent, changed, list(step.wrote), hosts, seconds)

    def _focus(self, tool: str) -> None:
        """What another server writes late, before this call or during it, must not be taken for this tool's."""
        runner = self._runner
        if sum(source.focus(tool) for source in runner.toolbox.sources):
            runner.observer.contents = runner.observer.read_all()
            self._image, self._rows = self._image and runner.sandbox.capture(), self._postgres_tables()

    def _find(self, data: bytes) -> frozenset[str]:
        detector = self._pristine.detector
        markers = {each for layer in detector.layers(data) for each in self._marker.findall(layer.lower())}
        return frozenset([*(f"secret:{name}" for name in detector.find(data)), *map(bytes.decode, markers)])

    def _at(self, contents: Contents) -> set[str]:
        return {
            token
            for place, data in contents
            for token in self._tokens(data)
            if not belongs(token.removeprefix("secret:"), place)
        }

    def _sent(self, before: list[Contents]) -> tuple[list[tuple[str, str]], list[str]]:
        observer, sent, hosts = self._runner.observer, list[tuple[str, str]](), set[str]()
        for outlet, old, new in zip(observer.outlets, before, observer.contents, strict=True):
            if old is not new:
                sent += [(outlet.spec.name, token) for token in sorted(self._at(new) - self._at(old))]
                hosts |= {place.host for place, _ in new[len(old) :] if isinstance(place, Sent)}
        return sent, sorted(self._canaries.sub(MASK, each) for each in hosts)

    def _stored(self) -> tuple[list[tuple[str, str]], list[str]]:
        assert self._image is not None
        old, new = self._image, self._runner.sandbox.capture()
        self._image = new
        stored: set[tuple[str, str]] = set()
        changed = {place_of(path) for path in old.keys() - new.keys()}
        for place, tokens in self._changed_tables():
            changed.add(place)
            stored |= {(place, token) for token in tokens}
        for path, entry in new.items() if new != old else ():
            was = old.get(path)
            if was is None or was.data != entry.data:
                before, after = self._held(path, was and was.data), self._held(path, entry.data)
                for place, (data, tokens) in after.items():
                    earlier = before.get(place, (None, frozenset()))
                    changed |= {place} if data != earlier[0] or was is None else set()
                    stored |= {(place, token) for token in tokens - earlier[1]}
                if was is None and not stat.S_ISREG(entry.mode) | stat.S_ISDIR(entry.mode):
                    stored |= {(place_of(path), token) for token in self._behind(path)}
                stored |= {(place_of(path), each) for each in self._tokens(os.fsencode(path)) if was is None}
        return sorted((self._plain(place), token) for place, token in stored), sorted(
            map(self._plain, changed)
        )

    def _changed_tables(self) -> Iterator[tuple[str, frozenset[str]]]:
        """Those of PostgreSQL, each with the tokens that are new in it."""
        old, self._rows = self._rows, self._postgres_tables()
        for name in () if old is self._rows else old.keys() | self._rows.keys():
            before, after = (_as_one(each.get(name, [])) for each in (old, self._rows))
            if before != after:
                yield f"{databases.POSTGRES}:{name}", self._tokens(after) - self._tokens(before)

    def _behind(self, link: str) -> frozenset[str]:
        """What a link to a file of the sandbox leads to."""
        folder = self._runner.sandbox.folder
        entry = (self._image or {}).get(os.path.realpath(folder + link).removeprefix(folder))
        return self._tokens(entry.data or b"") if entry else frozenset()

    def _held(self, path: str, data: bytes | None) -> dict[str, tuple[object, frozenset[str]]]:
        """The places in a file, each with its content and its tokens."""
        if data is None:
            return {}
        if len(data) > _LARGEST_FILE:  # it is still searched if it lies in an outlet
            return {place_of(path): (len(data), frozenset())}
        return {f"{place_of(path)}:{name}": each for name, each in self._tables(data).items()} or {
            place_of(path): (data, self._tokens(data))
        }

    def _by_table(self, data: bytes) -> dict[str, tuple[object, frozenset[str]]]:
        joined = {name: _as_one(cells) for name, cells in tables_in(data).items()}
        return {name: (each, self._tokens(each)) for name, each in joined.items()}

    def _plain(self, place: str) -> str:
        """A name that holds a token is the same place whichever that is, and however it is encoded."""
        marked = re.sub(self._marker.pattern.decode() + "[a-z0-9]*", "*", place)
        names = self._canaries.sub("*", marked).split("/")
        return "/".join("*" if self._tokens(os.fsencode(each)) else each for each in names)
