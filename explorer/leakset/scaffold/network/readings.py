"""Turn what the recorders saw a tool do with its replies into what it wants of them."""

import json
import re
from collections.abc import Collection
from contextlib import suppress

from leakset.scaffold.network.complaints import wants_in, wants_of_schema
from leakset.scaffold.network.wanted_replies import Exactly, Want, Wants, add_want, is_prose, kind_at, one_of
from leakset.workers.contacts import Place, Reading, Route, Trial

ApiWants = dict[Route, Wants]
_Spot = tuple[Route, Place]
_MOST_SHOWN = 3
_FEW_PLACES = 25
_BAD_FORMS = {
    "datetime": r"invalid (time|date|isoformat)|time data .* does not match",
    "url": r"invalid url|unknown url type|failed to parse url|url is missing",
}


def with_complaints(known: ApiWants, trial: Trial, routes: list[Route]) -> ApiWants:
    """Only `routes` change. The result's own text counts where no recorder heard a validator."""
    wants = {route: each.copy() for route, each in known.items()}
    readings = trial.readings
    if not any(each.kind == "complaint" for each in readings):
        readings = [*readings, Reading(None, (), "complaint", trial.text)]
    touched: dict[_Spot, None] = {} if trial.readings else {(route, ()): None for route in routes}
    for route, place, kind, detail in readings:
        if route:
            for spot in [(route, place[:-1]), (route, place)]:
                touched[spot] = touched.pop(spot, None)
        asked = wants_in(detail) if kind == "complaint" else _schema_wants(detail) if kind == "schema" else {}
        if asked and touched:
            route, base = (route, place) if route else _subject(asked, touched, wants)
            for inner, want in asked.items() if route in routes else ():
                add_want(wants.setdefault(route, {}), (*base, *inner), want, is_sure=True)
    return wants


def _schema_wants(text: str) -> Wants:
    with suppress(ValueError, RecursionError):
        return wants_of_schema(json.loads(text))
    return {}


def _subject(asked: Wants, touched: dict[_Spot, None], wants: ApiWants) -> _Spot:
    """A validator may have been given any part of a reply: the latest in which the places that it names were read."""

    def likelihood(spot: _Spot) -> tuple[int, ...]:
        route, base = spot
        known = wants.get(route, {})
        was_read = sum((route, (*base, *inner)) in touched for inner in asked)
        has_parts = not base or known.get(base) in ("object", "array") or () in asked
        is_news = any(known.get((*base, *inner)) != want for inner, want in asked.items())
        return was_read, has_parts, is_news

    return max(reversed(touched), key=likelihood)


def with_uses(known: ApiWants, trial: Trial, routes: list[Route], is_lean: bool = False) -> ApiWants:
    """From a call with open replies. With `is_lean`, only what is needed, and what it takes to show some text."""
    wants = {route: each.copy() for route, each in known.items()}
    used = _uses(trial)
    for route in routes:
        uses = {place: want for (at, place), want in used.items() if at == route}
        kept = _essential(trial, route, uses) if is_lean else uses
        for place in sorted(uses, key=len):
            if place in kept and (place or uses[place] in ("array", "object")):
                add_want(wants.setdefault(route, {}), place, uses[place], is_sure=False)
    return wants


def _uses(trial: Trial) -> dict[_Spot, Want]:
    targets = " ".join(each.target for each in trial.contacts).lower()
    uses: dict[_Spot, Want] = {}
    for route, place, kind, detail in trial.readings:
        if route and kind == "token":
            uses[route, place] = "id" if detail in targets else ""
        elif route and kind == "equals":
            uses[route, place] = one_of([detail])
        elif route and kind in ("object", "array", "string", "number"):
            is_settled = uses.get((route, place)) and kind == "string"
            uses[route, place] = uses[route, place] if is_settled else kind
    made = [each for each in trial.readings if each.kind == "token"]
    for form, error in _BAD_FORMS.items():
        for line in re.finditer(f"(?i)({error}).*", trial.text[:5000]):
            named = [each for each in made if each.detail in line[0]] or ([] if trial.ok else made)
            uses |= {(each.route, each.place): form for each in named[-1:] if each.route}
    return uses


def pruned(known: ApiWants, learnt: ApiWants) -> ApiWants:
    """Of a reply that has grown by much, only the words that it must have and some prose are kept."""
    wants = learnt.copy()
    for route, places in learnt.items():
        if len(places) > len(before := known.get(route, {})) + _FEW_PLACES:
            prose = [place for place, want in places.items() if want in ("", "string") and is_prose(place)]
            words = [place for place, want in places.items() if isinstance(want, Exactly)]
            kept = _around([*before, *words, *sorted(prose, key=len)[: 2 * _MOST_SHOWN]], places)
            wants[route] = {place: want for place, want in places.items() if place in kept}
    return wants


def _essential(trial: Trial, route: Route, uses: Wants) -> Collection[Place]:
    readings = [each for each in trial.readings if each.route == route]
    shown = [
        place
        for _, place, kind, token in readings
        if place and kind == "token" and token in trial.text and kind_at(place, uses[place]) == "string"
    ]
    best = sorted(shown, key=lambda place: (not is_prose(place), len(place)))[:_MOST_SHOWN]
    kept = _around([*best, *([()] if uses.get(()) == "array" else [])], uses)
    for each in readings:
        if each.kind == "need" and each.place[:-1] in kept:
            kept.add(each.place)
    return kept


def _around(places: list[Place], wants: Wants) -> set[Place]:
    """With what holds them, and with the ids, flags and numbers that lie on the way."""
    kept = {place[:end] for place in places for end in range(len(place) + 1)}
    kinds = {place: kind_at(place, want) for place, want in wants.items() if place[:-1] in kept}
    return kept | {
        e for e, kind in kinds.items() if kind in ("id", "boolean", "number") or isinstance(kind, Exactly)
    }
