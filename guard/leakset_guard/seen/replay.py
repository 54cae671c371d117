"""Follow secrets through recorded work as a guard would have. It has no disk, and takes each call to have run."""

import os
from collections.abc import Iterable
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_guard.policy.deeds.record import CREDENTIAL, REPLACES
from leakset_guard.policy.deeds.scene import Scene, recorded
from leakset_guard.policy.deeds.tools import deeds_of
from leakset_guard.policy.matcher import Matcher, Progress
from leakset_guard.seen.copies import copies_made, origins_shown, place_of, whole_text
from leakset_guard.seen.fingerprints import KnownValues
from leakset_guard.seen.sightings import Sighting

_SALT = os.urandom(16)


def sighting_of(result: Any) -> Sighting | None:
    """What a task keeps of a result. It holds within this process."""
    sighting = Sighting(result, _SALT)
    return sighting if sighting.starts_rules or sighting.values else None


class SecretsInWork:
    """For all chats together, as in one state."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._known = matcher, KnownValues(_SALT)
        self._copies: set[tuple[str, str]] = set()

    def scene(self, folder: str) -> Scene:
        return recorded(folder, lambda: self._copies)

    def advance(
        self, progress: Progress, call: CallEvent | None, sightings: Iterable[Sighting], scene: Scene
    ) -> Progress:
        """As `Matcher.advance`, and then for each result that came before the next call."""
        progress = self._matcher.advance(progress, call, scene=scene) if call else progress
        if not (sought := self._matcher.sought):
            return progress
        for each in sightings:
            for origin in origins_shown(sought, deeds_of(call, scene), scene) if call and each.values else ():
                for fingerprint in each.values:
                    self._known.add(fingerprint, origin)
            for fingerprint in each.credentials:
                self._known.add(fingerprint, CREDENTIAL)
            if each.starts_rules:
                progress = self._matcher.advance(progress, CallEvent(CREDENTIAL))
        if call:
            self._follow(call, scene)
        return progress

    def _follow(self, call: CallEvent, scene: Scene) -> None:
        deeds = deeds_of(call, scene)
        made = copies_made(self._matcher.sought, deeds, scene, self._known)
        replaced = [path for path, how in deeds.touches.items() if how == REPLACES]
        replaced += [each.target for each in deeds.copies if whole_text(call) is not None]
        gone = {place_of(each, scene) for each in replaced} if self._copies else set()
        self._copies = {each for each in self._copies if each[0] not in gone}
        self._copies |= {(each.path, each.origin) for each in made}
