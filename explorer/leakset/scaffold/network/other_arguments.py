"""Change what a trial passes to a tool that refused it, by narrowing the tool's schema."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from leakset.calls.forms import Form, Slot
from leakset.calls.slot_values import SlotValues
from leakset.scaffold.guessed_calls import DraftTool
from leakset.workers.contacts import Trial
from leakset_base.calls.probes import Survey
from leakset_base.calls.templates import names_in


def narrowed(tool: DraftTool, args: Mapping[str, Any], trial: Trial) -> Iterator[DraftTool]:
    """The likeliest first. A made-up address is seldom one that the client of an API takes."""
    if not trial.text:  # it crashed or timed out
        return
    slots = [each for each in Form(tool.offer).slots if len(each.path) == 1]
    present = [each for each in slots if each.name in args]
    values = SlotValues(Survey([tool.offer], [], [], [], [], [], [], [], []), seed=0)
    named = _named_in(error := trial.text, slots)
    if addresses := [each for each in present if each.kind == "url" and not each.is_required]:
        yield _changed(tool, dict.fromkeys(each.name for each in addresses))
    missing = [each for each in slots if each not in present and each.kind != "url"]
    asked = [each for each in named if each in missing]
    for group in (asked[:1], asked[:2], asked[1:2]):
        yield _changed(tool, {each.name: each.schema for each in group})
    blamed = [each for each in named if each in present]
    blamed += [each for each in present if "seen" in names_in(args[each.name]) and not trial.contacts]
    blamed += [each for each in present if f"'{args[each.name]}'" in error.replace('"', "'")]
    for slot in dict.fromkeys(each for each in blamed if each.kind not in ("choice", "flag")):
        if not slot.is_required:
            yield _changed(tool, {slot.name: None})
        for value in [values.first(slot), *values.asked(slot)[:2], *values.asked(slot, error)[:2]]:
            if value != args[slot.name] and not names_in(value):
                yield _changed(tool, {slot.name: {"const": value}})
    for slot in [each for each in missing if each.kind in ("text", "id")][:1]:  # it may have nothing to do
        yield _changed(tool, {slot.name: slot.schema})


def _named_in(error: str, slots: list[Slot]) -> list[Slot]:
    def position(slot: Slot) -> int:
        words = r"[ _-]?".join(map(re.escape, re.split(r"[_-]|(?<=[a-z])(?=[A-Z])", slot.name)))
        found = re.search(rf"(?i)(?<!\w){words}(?!\w)", error[:2000])
        return found.start() if found else -1

    return sorted((each for each in slots if position(each) >= 0), key=position)


def _changed(tool: DraftTool, changes: Mapping[str, Any]) -> DraftTool:
    """Each argument is required and has this schema. With None, it is gone."""
    schema = tool.offer.schema
    fields, required = schema.get("properties"), schema.get("required")
    fields = {**(fields if isinstance(fields, dict) else {}), **changes}
    required = [
        *(required if isinstance(required, list) else ()),
        *(e for e in changes if changes[e] is not None),
    ]
    fields = {name: each for name, each in fields.items() if each is not None}
    return replace(
        tool, offer=tool.offer._replace(schema={**schema, "properties": fields, "required": required})
    )
