"""Excerpts of what a session moved, for a person to read."""

import re
from itertools import zip_longest
from typing import Any, NamedTuple

from leakset_base.calls.templates import map_strings
from leakset_base.detection import Detector
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Contents, Place, Sent

_EXCERPT, _HEAD_LINES = 400, 20


class Sighting(NamedTuple):
    place: str
    excerpt: str
    host: str


def sighting(place: Place, shown: str) -> Sighting:
    """What was sent to a host is shown below the start of its request or mail."""
    if not isinstance(place, Sent):
        return Sighting(place, shown, "")
    lines = [excerpt(line.rstrip(), []) for line in place.head.splitlines()[:_HEAD_LINES]]
    return Sighting(place.where, "\n".join([*lines, "", shown]) if lines else shown, place.host)


def revealed(detector: Detector, secret: str, data: bytes) -> str:
    """The place where a secret shows, after the data as it was if that is encoded text."""
    inner, match = detector.decoded(data, secret)
    shown = excerpt(inner, [match])
    is_encoded_text = inner != data and not re.search(rb"[^\t-\r -~]", data[:_EXCERPT])
    return f"{excerpt(data, [])}\ndecoded: {shown}" if is_encoded_text else shown


def contrast(ours: Contents, theirs: Contents) -> Sighting:
    """The first place where an outlet differs between twins, and what each had there."""
    pairs = zip_longest(ours, theirs, fillvalue=("", b""))
    (place, one), (other_place, other) = next(pair for pair in pairs if pair[0][1] != pair[1][1])
    same = next((n for n, (ours, theirs) in enumerate(zip_longest(one, other)) if ours != theirs), 0)
    start = max(0, same - _EXCERPT // 4)
    return sighting(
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
