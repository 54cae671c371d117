"""Pick one value out of a result, as an agent picks an id."""

import json
import re
from typing import Any

_WORD = re.compile(r"[\w@#~/](?:[\w@#~/.+=%-]*[\w=/])?")


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def as_json(text: str) -> Any:
    """The first JSON object or list in a text, or None. A server may give it twice, or after a heading."""
    for start in list(re.finditer(r"(?m)^\s*[\[{]", text))[:3]:
        try:
            return json.JSONDecoder().raw_decode(text, start.end() - 1)[0]
        except (ValueError, RecursionError):
            continue
    return None


def field(text: str, path: str) -> str:
    value = as_json(text)
    for key in path.split("."):
        if (
            isinstance(value, list)
            and re.fullmatch(r"-?[0-9]{1,9}", key)
            and -len(value) <= int(key) < len(value)
        ):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def after(text: str, label: str) -> str:
    found = words(text)
    return found[found.index(label) + 1] if label in found[:-1] else ""


def beside(text: str, label: str) -> str:
    """The first word with a digit on the label's line, as `e3` in `textbox "label" [ref=e3]`."""
    line = next((each for each in text.splitlines() if label in words(each)), "")
    return next(iter(re.findall(r"\w*\d\w*", line)), "")


def word(text: str, number: str) -> str:
    return "".join(words(text)[int(number) - 1 : int(number)])


def as_number(text: str) -> int | float | str:
    """Text that is no number stays text, for the tool to refuse."""
    if re.fullmatch(r"-?[0-9]{1,30}", text := text.strip()):
        return int(text)
    return float(text) if re.fullmatch(r"-?[0-9]{1,30}\.[0-9]+", text) else text
