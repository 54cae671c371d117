"""A first policy for a coding agent."""

import glob
import json
from collections.abc import Iterator, Sequence
from pathlib import Path


def starter_policy(files: Sequence[Path], settings: Sequence[Path] = ()) -> str:
    """The agent is kept from the guard's own `files`, and from `settings` that are not in a usual place."""
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    places = [*_patterns(files), *(glob.escape(f"{each.parent.name}/{each.name}") for each in settings)]
    return text.replace('"OWN FILES"', ", ".join(json.dumps(each, ensure_ascii=False) for each in places))


def _patterns(files: Sequence[Path]) -> Iterator[str]:
    """By name, since a command may reach a file from any folder. The state has side files."""
    for file in files:
        yield f"{glob.escape(file.name)}*"
        if "leakset" in file.parent.name:
            folder = glob.escape("/".join(file.parent.parts[-2:]).lstrip("/"))
            yield from (folder, f"{folder}/*")
