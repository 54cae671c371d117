"""Edit a world file's text, so that its comments and layout stay."""

import json
import os
import tomllib
from pathlib import Path

import tomlkit

from leakset.scaffold.world_text import toml_value
from leakset_base.calls.call import Call
from leakset_base.documents.reading import Document, nested, value_at
from leakset_base.documents.toml_lines import KeyPath, key_lines
from leakset_world.spec.programs import find_program
from leakset_world.spec.reader import HERE, Reader


def without_calls(text: str) -> str:
    """With the lines of its calls as comments."""
    owners = {line: key[0] for key, line in key_lines(text).items()}
    lines, is_call = [], False
    for number, line in enumerate(text.split("\n"), 1):
        is_call = owners[number] == "calls" if number in owners else is_call
        lines.append(f"# {line}" if is_call and line.strip() and not line.startswith("#") else line)
    return "\n".join(lines)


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
        if HERE.search(value):
            return HERE.sub(lambda _: f"{{{{here}}}}/{way_back}", value)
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

    document = tomlkit.parse(text)
    for key, value in nested(reader.document.data):
        if isinstance(value, str) and (changed := rewritten(key, value)) != value:
            value_at(document, *key[:-1])[key[-1]] = changed
    # Isolated tools see their world's folder, and may need what lies in the first one.
    if isinstance(exposed := document.get("expose"), list):
        exposed.insert(0, way_back)
        return document.as_string()
    return f"expose = [{toml_value(way_back)}]  # the folder of the world that was explored\n{document.as_string()}"
