"""Read JSON as editors keep it, with comments and trailing commas, and remember each key's line."""

import json
import re
from bisect import bisect
from pathlib import Path

from leakset_base.documents import jsonc
from leakset_base.documents.reading import Document, read_text
from leakset_base.documents.toml_lines import KeyPath
from leakset_base.errors import InputError

_FIXES = {
    "Invalid \\": "double each backslash in a path, or use '/'",
    "Expecting ','": "a comma or a closing bracket is missing before this place",
    "Expecting property": 'put each key between straight double quotes (")',
    "Extra data": "the whole file must be one object between '{' and '}'",
}


def read_json(path: Path, unique_keys: bool = False) -> Document:
    """Of a key that is written twice the last counts, as in the clients, unless `unique_keys` forbids it."""
    return json_document(read_text(path), path, unique_keys)


def json_document(text: str, path: Path, unique_keys: bool = False) -> Document:
    text = jsonc.plain(text.removeprefix("\ufeff"))
    if not text.strip():
        raise InputError(f"{path}: is empty; it should hold a JSON object")
    try:
        return Document(str(path), json.loads(text), _key_lines(text, path if unique_keys else None))
    except json.JSONDecodeError as error:
        fixes = (fix for start, fix in _FIXES.items() if error.msg.startswith(start))
        fix = next(fixes, "check the quotes there")
        if not text[: error.pos].strip():
            fix = "remove all that is outside '{' and '}'"
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"{path}:{error.lineno}: is not valid JSON: {problem}; {fix}") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply") from None
    except ValueError:
        raise InputError(f"{path}: holds a number that is too long; put it in quotes") from None


def _key_lines(text: str, strict_file: Path | None) -> dict[KeyPath, int]:
    """Map each key and array item of *valid* JSON to its line."""
    lines: dict[KeyPath, int] = {}
    breaks = [each.start() for each in re.finditer("\n", text)]

    def add(parent: jsonc.JsonNode, path: KeyPath) -> None:
        for node in parent.inside:
            key, line = (*path, node.key), bisect(breaks, node.start) + 1
            if strict_file and key in lines:
                name = json.dumps(node.key, ensure_ascii=False)
                raise InputError(f"{strict_file}:{line}: the key {name} is written twice; keep one")
            lines[key] = line
            add(node, key)

    add(jsonc.parse(text), ())
    return lines
