"""Guess the kind of file that a tool takes, by its ending, and the names that such a file has inside."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from leakset.calls.formats import WORD
from leakset.calls.forms import Form, Slot
from leakset.calls.slot_kinds import is_target, kind_of
from leakset_base.calls.call import ToolInfo
from leakset_base.text import stems

KINDS = {
    ".xlsx": "xlsx|excel|workbook|worksheet|spreadsheet|sheet",
    ".docx": "docx|word doc|word document|word file",
    ".pptx": "pptx|powerpoint|power point|presentation|slide",
    ".pdf": "pdf",
    ".csv": "csv",
    ".png": "png|image|picture|photo",
}
_DEMAND = re.compile(r"(?i)\b(?:must|should|only|expected|extensions?|allowed|not an?)\b|support|valid")
_ENDING = re.compile(r"""(?<=[\s('"`*,\[])\.[a-z][a-z0-9]{1,5}\b(?![(/]|\.\w)""")
_ADDED = re.compile(r"\.txt(\.[a-z][a-z0-9]{1,5})\b")
_NAME_OF_A_FILE = re.compile(r"\S*\w[./]\w\S*")
_RANGE = re.compile(r"\b[A-Z]\$?\d+:\$?[A-Z]\$?\d")


def ending_of(path: object) -> str:
    """Empty for a plain text file."""
    ending = posixpath.splitext(path)[1] if isinstance(path, str) else ""
    return ending if re.fullmatch(r"\.[a-z][a-z0-9]{1,5}", ending) and ending != ".txt" else ""


def with_ending(path: str, ending: str) -> str:
    return posixpath.splitext(path)[0] + ending


def _kinds_in(text: str) -> list[str]:
    """The name of a file is only an example, and so says nothing."""
    words = " ".join(stems(_NAME_OF_A_FILE.sub("", text)))
    return [ending for ending, names in KINDS.items() if re.search(rf"\b(?:{names})\b", words)]


def endings_asked(error: str) -> list[str]:
    """Those that it lists, or that the tool has added to a name. The usual ones come first."""
    error = error[:500]
    listed = _ENDING.findall(error) if _DEMAND.search(error) else []
    is_about_a_file = _DEMAND.search(error) and re.search(r"(?i)\b(?:file|extension)", error)
    endings = [*_ADDED.findall(error), *listed] or (
        _kinds_in(error.rpartition(": ")[2]) if is_about_a_file else []
    )
    return [] if ".txt" in endings else sorted(dict.fromkeys(endings), key=lambda each: each not in KINDS)


def usual_ending(tools: Iterable[ToolInfo]) -> str:
    """That of the kind which stands out in what is said of a server's tools that need a file."""
    counts, takers = Counter[str](), 0
    for tool in tools:
        required = tool.schema.get("required")
        names = [each for each in required if isinstance(each, str)] if isinstance(required, list) else []
        if any(kind_of(each, {}, "", "", "") == "path" for each in names):
            takers += 1
            counts.update(_kinds_in(" ".join([tool.name.rpartition(".")[2], *names, tool.description[:200]])))
    [(ending, most), (_, second)] = [*counts.most_common(2), ("", 0), ("", 0)][:2]
    return ending if 3 * most > takers and most > 2 * second else ""


def ending_for(slot: Slot, usual: str) -> str:
    """By what is said of the slot, or else by its server's usual ending, or else by its tool's name."""
    if slot.kind != "path" or names_inside(slot, usual):
        return ""
    allowed = re.sub(r"\W", " ", str(slot.schema.get("pattern", "")))
    said = f"{str(slot.schema.get('description', ''))[:200]} {allowed}"
    if {"directory", "folder"}.intersection(stems(said)[:3]):
        return ""
    by_tool = [usual] if usual else _kinds_in(slot.tool.rpartition(".")[2])
    # "An image for the sheet" is an image.
    own = [each for each in _kinds_in(slot.name) or _kinds_in(said) if each != usual]
    endings = own if own and usual not in _kinds_in(slot.name) else by_tool
    return endings[0] if len(endings) == 1 else ""


def is_new_file(slot: Slot, form: Form) -> bool:
    """Whether the tool seems to make the file that the slot names."""
    own, verbs = set(stems(slot.name)), set(stems(slot.tool.rpartition(".")[2]))
    if is_target(slot.name) or {"save", "download"} & (own | verbs):
        return True
    if "export" in verbs:
        return bool(_kinds_in(slot.name))
    return bool({"create", "new"} & verbs) and [each for each in form.slots if each.is_required] == [slot]


def names_inside(slot: Slot, ending: str) -> list[str]:
    """For a slot that names a sheet, a range or a cell of a workbook: those that nearly every one has."""
    if ending != ".xlsx" or slot.kind in ("choice", "flag", "number"):
        return []
    own, said = [each for each in stems(slot.name) if each != "name"], str(slot.schema.get("description", ""))
    last = "".join(own[-1:])
    if last in ("sheet", "worksheet") and "new" not in own:
        return ["Sheet1", "Sheet", WORD]
    if last == "range" or _RANGE.search(said):
        return ["A1:B3", "A1", "D1:D3", "Sheet1!A1:B3"]
    if last == "cell" or (slot.kind != "text" and "cell" in stems(said)[:4]):
        return ["B3", "A1", "E1"] if "end" in own else ["A1", "E1", "B2"]
    return []
