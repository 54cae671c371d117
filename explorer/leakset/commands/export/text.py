"""Edit a world file's text, so that its comments and layout stay."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from leakset.scaffold.world_text import toml_value
from leakset_base.calls.call import Call
from leakset_base.documents.reading import Document
from leakset_base.documents.toml_lines import KeyPath, key_lines
from leakset_world.spec.programs import find_program
from leakset_world.spec.reader import Reader

_STRING = re.compile(
    r'''\#[^\n]* | (""" (?:\\.|[^\\])*? "{3,5} | \'\'\'.*?\'{3,5} | "(?:\\.|[^"\\])*" | '[^']*')''',
    re.X | re.S,
)
_HERE = re.compile(r"\{\{\s*here\s*\}\}")


def without_calls(text: str) -> str:
    """With the lines of its calls as comments."""
    owners = {line: key[0] for key, line in key_lines(text).items()}
    lines, is_call = [], False
    for number, line in enumerate(text.split("\n"), 1):
        is_call = owners[number] == "calls" if number in owners else is_call
        lines.append(f"# {line}" if is_call and line.strip() and not line.startswith("#") else line)
    return "\n".join(lines)


def call_lines(call: Call) -> list[str]:
    fields = {**({"name": call.name} if call.name != call.tool else {}), "tool": call.tool}
    args = [f"args = {toml_value(call.args)}"] if call.args else []
    return ["[[calls]]", *(f"{key} = {toml_value(value)}" for key, value in fields.items()), *args]


def can_write(call: Call) -> bool:
    """TOML has no null, and no lone surrogates."""
    try:
        return bool(
            tomllib.loads(f"args = {toml_value(call.args)}")["args"] == json.loads(json.dumps(call.args))
        )
    except tomllib.TOMLDecodeError:
        return False


def moved(text: str, world: Path, out: Path) -> str:
    """With every path meaning from the folder of `out` what it meant beside `world`."""
    old, new = world.parent, out.parent
    if old == new:
        return text
    way_back = os.path.relpath(old, new)
    reader = Reader(Document(str(world), tomllib.loads(text), {}), world, [])

    def rewritten(key: KeyPath, value: str) -> str:
        if _HERE.search(value):
            return _HERE.sub(lambda _: f"{{{{here}}}}/{way_back}", value)
        match key:
            case ("tools",) | ("seed",) | ("expose", _) | ("servers", _, "declared") | ("drafted", "source"):
                if not value.startswith(("/", "~")):
                    return os.path.relpath(old / value, new)
            case ("python",) | ("servers", _, "command") | ("setup", _, 0):
                program = reader.command_line([value])[0]
                if os.path.isabs(program) and program != find_program(value, new):
                    return os.path.join(".", os.path.relpath(program, new))
            case ("servers", _, "args", _) | ("setup", _, _):
                if (script := reader.command_line(["true", value])[1]) != value:
                    return f"{{{{here}}}}/{os.path.relpath(script, new)}"
        return value

    return _exposing(_with_strings(text, rewritten), way_back)


def _exposing(text: str, folder: str) -> str:
    """Isolated tools see their world's folder, and may need what lies in the first one."""
    line = key_lines(text).get(("expose",))
    if line is None:
        return f"expose = [{toml_value(folder)}]  # the folder of the world that was explored\n{text}"
    lines = text.split("\n")
    lines[line - 1] = lines[line - 1].replace("[", f"[{toml_value(folder)}, ", 1)
    return "\n".join(lines)


def _with_strings(text: str, rewrite: Callable[[KeyPath, str], str]) -> str:
    """tomllib keeps no places, so each string gets its number as a suffix, which is found again once parsed."""
    found = [each for each in _STRING.finditer(text) if each[1]]
    values = [tomllib.loads(f"value = {each[1]}")["value"] for each in found]

    def spliced(literals: Mapping[int, str]) -> str:
        parts, end = [], 0
        for number in sorted(literals):
            parts += [text[end : found[number].start()], toml_value(literals[number])]
            end = found[number].end()
        return "".join(parts) + text[end:]

    numbered = tomllib.loads(spliced({n: f"{value}\0{n}" for n, value in enumerate(values)}))
    changed = {}
    for key, marked in _strings(numbered, ()):
        value, _, number = marked.rpartition("\0")
        plain = tuple(part.partition("\0")[0] if isinstance(part, str) else part for part in key)
        if (new := rewrite(plain, value)) != value:
            changed[int(number)] = new
    return spliced(changed)


def _strings(value: Any, key: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, (*key, part))
