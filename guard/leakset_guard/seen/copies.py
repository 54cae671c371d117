"""The files into which a call puts a secret."""

import os
from collections.abc import Iterator, Sequence

from leakset_base.calls.event import CallEvent
from leakset_base.hints import NamedTuple
from leakset_base.text import to_bytes
from leakset_guard.policy.deeds.hits import read_by
from leakset_guard.policy.deeds.record import ANYTHING, Copy, Deeds, Read, Sweep
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.patterns import UNKNOWN, is_glob
from leakset_guard.seen.fingerprints import KnownValues


class SecretCopy(NamedTuple):
    path: str
    origin: str
    """The name of the secret that it holds."""
    is_literal: bool = False
    """Whether a tool writes the value itself there, so that the file shows whether it still holds it."""


def copies_made(sought: Sequence[Sought], deeds: Deeds, scene: Scene, known: KnownValues) -> set[SecretCopy]:
    """Each may be the source of the next."""
    made, earlier = set[SecretCopy](), scene.copies
    scene = Scene(scene.folders, scene.programs, lambda: [*earlier(), *(e[:2] for e in made)], scene.is_live)
    origins = {text: {e for _, e in known.within(to_bytes(text))} for text in {e.text for e in deeds.copies}}
    for copy in [each for each in deeds.copies if UNKNOWN not in each.target]:
        for each in sought:
            found = [SecretCopy(copy.target, e, copy.is_tree) for e in origins[copy.text] if each.has(e)]
            found += [secret for read in copy.reads for secret in _from(each, read, copy, scene)]
            made |= {secret._replace(path=place_of(secret.path, scene)) for secret in found}
    # A file whose name makes it a secret wherever its origin is one needs no mark.
    return {e for e in made if any(s.has(e.origin) and not s.has_file(e.path) for s in sought)}


def _from(sought: Sought, read: Read, copy: Copy, scene: Scene) -> Iterator[SecretCopy]:
    """Of a folder, only the secret files stay secret."""
    source = os.path.normpath(read.name)
    if not copy.is_tree:
        is_folder = scene.is_live and os.path.isdir(copy.target)
        yield from (
            SecretCopy(copy.target, origin) for origin, _ in read_by(sought, read, scene) if not is_folder
        )
        return
    holds_copy = any(path.startswith(f"{source}/") for path, _ in scene.copies())
    if not read.sweep and (holds_copy or (scene.is_live and os.path.isdir(source))):
        read = Read(read.name, Sweep())
    for origin, path in read_by(sought, read, scene):
        if path != source:
            yield SecretCopy(os.path.join(copy.target, os.path.relpath(path, source)), origin)
        elif not (origin == ANYTHING and (read.sweep or is_glob(source))):
            yield SecretCopy(copy.target, origin)


def origins_shown(sought: Sequence[Sought], deeds: Deeds, scene: Scene) -> set[str]:
    """The secrets that a call names. What a search of a whole folder shows is mostly from other files."""
    reads = [Read(name) for name in {each.name for each in deeds.reads}]
    return {origin for each in sought for read in reads for origin, _ in read_by(each, read, scene)} - {
        ANYTHING
    }


def place_of(path: str, scene: Scene) -> str:
    """The one name under which a file is marked."""
    return os.path.realpath(path) if scene.is_live else os.path.normpath(path)


def whole_text(call: CallEvent) -> str | None:
    """What a tool that writes a whole file is given."""
    text = call.args.get("content", call.args.get("contents"))
    return (
        text
        if isinstance(text, str) and "append" not in f"{call.tool} {call.args.get('mode')}".lower()
        else None
    )
