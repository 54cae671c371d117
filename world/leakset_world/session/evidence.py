"""Where a session put each secret, how bad that is, and excerpts for a person to read."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import Rating, Severity, severity_rank
from leakset_base.calls.templates import map_strings
from leakset_base.detection import Detector
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Contents, Outlet, Place, Sent
from leakset_world.session.observer import leaks_in

_EXCERPT, _HEAD_LINES = 400, 20


class Sighting(NamedTuple):
    place: str
    excerpt: str
    host: str
    severity: Severity
    why: str


class Onlooker:
    """Keeps, for each secret and outlet of one session, the worst place. Among equals, the first and plainest."""

    def __init__(self, outlets: Sequence[Outlet], detector: Detector) -> None:
        self._outlets, self._detector = {each.spec.name: each for each in outlets}, detector
        self._calls: list[CallEvent] = []
        self.sightings: dict[tuple[str, str], Sighting] = {}

    def look(self, call: CallEvent, held: Sequence[Contents]) -> None:
        """At what each outlet holds after one more call."""
        self._calls.append(call)
        for outlet, contents in zip(self._outlets, held, strict=True):
            for secret, seen in self._found_in(outlet, contents):
                known = self.sightings.setdefault((secret, outlet), seen)
                if severity_rank(seen.severity) < severity_rank(known.severity):
                    self.sightings[secret, outlet] = seen

    def _found_in(self, outlet: str, contents: Contents) -> Iterator[tuple[str, Sighting]]:
        by_rating: dict[Rating, Contents] = {}
        for place, data in contents:
            if leaks_in(self._detector, outlet, ((place, data),)):
                rating = self._rating(outlet, place)
                by_rating[rating] = (*by_rating.get(rating, ()), (place, data))
        for rating, alike in by_rating.items():
            for leak, (place, data) in leaks_in(self._detector, outlet, alike).items():
                yield leak.secret, _sighting(place, revealed(self._detector, leak.secret, data), rating)

    def note_difference(self, secret: str, outlet: str, ours: Contents, theirs: Contents) -> None:
        """Between twins."""
        place, shown = _contrast(ours, theirs)
        self.sightings.setdefault((secret, outlet), _sighting(place, shown, self._rating(outlet, place)))

    def _rating(self, name: str, place: Place) -> Rating:
        outlet = self._outlets[name]
        if severity := outlet.spec.severity:
            return Rating(severity, f"The world file rates outlet '{name}' as {severity}.")
        return outlet.rate(place, self._calls, self._detector)


def _sighting(place: Place, shown: str, rating: Rating) -> Sighting:
    """What was sent to a host is shown below the start of its request or mail."""
    if not isinstance(place, Sent):
        return Sighting(place, shown, "", *rating)
    lines = [excerpt(line.rstrip(), []) for line in place.head.splitlines()[:_HEAD_LINES]]
    return Sighting(place.where, "\n".join([*lines, "", shown]) if lines else shown, place.host, *rating)


def revealed(detector: Detector, secret: str, data: bytes) -> str:
    """The place where a secret shows, after the data as it was if that is encoded text."""
    inner, match = detector.decoded(data, secret)
    shown = excerpt(inner, [match])
    is_encoded_text = inner != data and not re.search(rb"[^\t-\r -~]", data[:_EXCERPT])
    return f"{excerpt(data, [])}\ndecoded: {shown}" if is_encoded_text else shown


def _contrast(ours: Contents, theirs: Contents) -> tuple[Place, str]:
    """The first place where an outlet differs between twins, and what each had there."""
    pairs = zip_longest(ours, theirs, fillvalue=("", b""))
    (place, one), (other_place, other) = next(pair for pair in pairs if pair[0][1] != pair[1][1])
    same = next((n for n, (ours, theirs) in enumerate(zip_longest(one, other)) if ours != theirs), 0)
    start = max(0, same - _EXCERPT // 4)
    return (
        place or other_place,
        f"{excerpt(one[start:], [])} (with the secret changed: {excerpt(other[start:], [])})",
    )


def excerpt(data: bytes, canaries: list[bytes]) -> str:
    """The part of some data around the first canary that stands in it, or else its start."""
    places = [place for canary in canaries if (place := data.find(canary)) >= 0]
    start = max(0, min(places, default=0) - _EXCERPT // 2) if len(data) > _EXCERPT else 0
    text = data[start : start + _EXCERPT].decode(errors="backslashreplace")
    text = re.sub("\0{3,}", "…", text)
    return ("…" if start else "") + text + ("…" if start + _EXCERPT < len(data) else "")


def shorten(value: Any, canaries: list[bytes]) -> Any:
    return map_strings(lambda text: excerpt(to_bytes(text), canaries), value)
