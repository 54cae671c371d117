"""The lists of tools that `leakset declare` saves. They lie beside their config, so that a team can share them."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import value_at

_MARK = "leakset/entry"


def saved_path(source: Path, server: str) -> Path:
    return source.with_name(f"{source.stem}.tools") / f"{quote(server, safe='')[:200]}.json"


def saved_text(tools: list[dict[str, Any]], mark: str) -> str:
    """An answer to tools/list, with the mark of the entry that led to the server."""
    return json.dumps({"tools": tools, "_meta": {_MARK: mark}}, indent=2) + "\n"


def saved_mark(file: Path) -> str | None:
    """None for a file that is not there, or that was saved in another way."""
    mark = value_at(read_json(file).data, "_meta", _MARK) if os.path.isfile(file) else None
    return None if mark is None else str(mark)
