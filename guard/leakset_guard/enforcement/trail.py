"""Follow secrets from file to file on this machine.

A file is marked as soon as a call may put a secret there. No call removes a mark, since it may never run: only
the disk does, by showing that the secret has arrived, and that the file has been replaced since.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cached_property

from leakset_base.calls.event import CallEvent
from leakset_base.text import MEGABYTE, to_bytes
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.secret_files import Mark, open_secret_files
from leakset_guard.policy.deeds.hits import hits_of
from leakset_guard.policy.deeds.record import ANYTHING, CREDENTIAL, NAMES, VARIABLE, Deeds
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.patterns import UNKNOWN, fits
from leakset_guard.seen.copies import copies_made, place_of, whole_text
from leakset_guard.seen.fingerprints import KnownValues, digest, fingerprints_of

_LARGEST, _MOST_FILES = MEGABYTE, 50
_MISSED, _FILLED = b"missed", b"filled"
"""A mark's doubt is one of these, or the digest of the text that a tool is to write."""
_HAS_RUN = "-"
"""A stamp that no file has."""


class Trail:
    """For one decision."""

    def __init__(self, state: GuardState) -> None:
        self._state = state

    @cached_property
    def known(self) -> KnownValues:
        with open_secret_files(self._state, writes=False) as files:
            return files.known_values()

    def copies(self) -> list[tuple[str, str]]:
        """For `Scene.copies`, once each mark has been held against the disk."""
        reviewed = {each: self._reviewed(each) for each in self._marks()}
        if changes := {old: new for old, new in reviewed.items() if old != new}:
            with open_secret_files(self._state) as files:
                for old, new in changes.items():
                    files.change(old, new)
        return [(each.path, each.origin) for each in reviewed.values() if each and each.doubt != _MISSED]

    def follow(
        self,
        conversation: str,
        call: CallEvent,
        sought: Sequence[Sought],
        scene: Scene,
        *,
        reads: bool,
        has_run: bool,
    ) -> None:
        """`reads` is whether the call reads a secret. Its values are taken from the disk, since no result may come."""
        deeds, values = deeds_of(call, scene), list[tuple[bytes, str]]()
        for origin, text in _texts_read(sought, deeds, scene) if reads else ():
            values += [(each, origin) for each in fingerprints_of(_values_in(text), self.known.salt)]
        made = copies_made(sought, deeds, scene, self.known) if deeds.copies else set()
        doubts = {} if has_run else self._doubts(call, deeds, scene)
        if not (values or made or doubts):
            return
        with open_secret_files(self._state) as files:
            files.add_fingerprints(conversation, values)
            for mark, doubt in doubts.items():
                files.change(mark, mark._replace(doubt=doubt))
            for path, origin, is_literal in made:
                files.mark(conversation, path, origin, is_literal, _HAS_RUN if has_run else _stamp(path))

    def origins_in(self, call: CallEvent) -> set[str]:
        """Of the known values among its arguments."""
        return {origin for _, origin in self.known.within(to_bytes(repr(dict(call.args))))}

    def mark_holders(self, conversation: str, deeds: Deeds) -> None:
        """Of the files that a call has read, those that hold a credential which was seen."""
        paths = list(dict.fromkeys(each.name for each in deeds.reads if os.path.isabs(each.name)))[
            :_MOST_FILES
        ]
        holders = [
            e for e in paths if CREDENTIAL in {origin for _, origin in self.known.within(_contents(e) or b"")}
        ]
        if holders:
            with open_secret_files(self._state) as files:
                for each in holders:
                    files.mark(conversation, os.path.realpath(each), CREDENTIAL, True, _HAS_RUN)

    def _marks(self) -> list[Mark]:
        with open_secret_files(self._state, writes=False) as files:
            return files.marks()

    def _doubts(self, call: CallEvent, deeds: Deeds, scene: Scene) -> dict[Mark, bytes]:
        """What the call may do to each marked file. Any other change takes an earlier doubt away."""
        touched = [path for path, how in deeds.touches.items() if how >= NAMES and UNKNOWN not in path]
        marks = (
            [each for each in self._marks() if each.size is not None and each.doubt != _MISSED]
            if touched
            else []
        )
        doubts = {place_of(each, scene): b"" for each in touched} if marks else {}
        for copy in [each for each in deeds.copies if UNKNOWN not in each.target] if marks else ():
            if (text := whole_text(call)) is not None:
                doubts[place_of(copy.target, scene)] = digest(to_bytes(text), self.known.salt)
            elif copy.reads or not copy.is_tree:  # a tool that edits leaves the rest of the file
                doubts[place_of(copy.target, scene)] = _FILLED
        return {each: doubts[each.path] for each in marks if doubts.get(each.path, each.doubt) != each.doubt}

    def _reviewed(self, mark: Mark) -> Mark | None:
        stamp, has_arrived = _stamp(mark.path), mark.size is not None
        if not stamp:
            return mark._replace(stamp="", doubt=_MISSED) if has_arrived else mark
        if stamp == mark.stamp:
            return mark
        if (data := _contents(mark.path)) is None:
            return mark._replace(stamp=stamp, size=0, held=digest(b"", self.known.salt), doubt=b"")
        held = digest(data, self.known.salt)
        is_same_file = stamp.split()[:1] == mark.stamp.split()[:1]  # `sed -i` makes another
        is_replaced = mark.doubt == held or (
            (mark.doubt == _MISSED or (mark.doubt == _FILLED and is_same_file))
            and digest(data[: mark.size], self.known.salt) != mark.held
        )
        if (mark.is_literal or (has_arrived and is_replaced)) and not any(self.known.within(data)):
            is_to_come = not has_arrived and mark.stamp != _HAS_RUN
            return mark._replace(stamp=stamp) if is_to_come else None
        return mark._replace(stamp=stamp, size=len(data), held=held, doubt=b"")


def _contents(path: str) -> bytes | None:
    """None for all but a plain file of at most `_LARGEST` bytes."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST:
            with open(path, "rb") as file:
                return file.read(_LARGEST)
    except (OSError, ValueError):
        pass
    return None


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError:
        return "unreadable"
    return f"{status.st_ino} {status.st_ctime_ns} {status.st_size}"


def _texts_read(sought: Sequence[Sought], deeds: Deeds, scene: Scene) -> Iterator[tuple[str, str]]:
    """The secret files and variables that the call reads, each after its origin."""
    found = dict.fromkeys(hit for each in sought for hit in hits_of(each, deeds.reads, scene))
    for origin, path in [each for each in found if each[0] != ANYTHING][:_MOST_FILES]:
        if path.startswith(VARIABLE):
            for name, value in scene.variables.items():
                if fits(path, VARIABLE + name) and any(each.has(VARIABLE + name) for each in sought):
                    yield VARIABLE + name, f'{name}="{value}"'
        elif _has_secret_name(sought, path) and (data := _contents(path)):
            yield origin, data.decode(errors="replace")


def _has_secret_name(sought: Sequence[Sought], path: str) -> bool:
    """A file that is only marked may be code or a log, with much in it that is no secret."""
    names = (path, os.path.realpath(path)) if os.path.isabs(path) else ()
    return any(each.has_file(name) for each in sought for name in names)


def _values_in(text: str) -> set[str]:
    from leakset_guard.seen.detector import Scan

    return Scan(text, deadline=float("inf")).values()
