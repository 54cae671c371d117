"""The rules for vendors' tokens, which are made once for an installation and kept as its bytecode is."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_guard import places

VendorRule = tuple[list[str], str, int, list[str]]
"""Keywords of which a match holds one, its pattern, the group of the token or 0, and patterns for samples."""
_NAME = "vendor-rules.json"


@cache
def vendor_rules() -> list[VendorRule]:
    """A hook keeps the agent from both places. The second serves where leakset's own folder cannot be written."""
    folders = os.path.join(os.path.dirname(__file__), "__pycache__"), places.state_folder()
    for folder in folders:
        with suppress(OSError, ValueError, LookupError), open(os.path.join(folder, _NAME), "rb") as file:
            kept = json.load(file)
            if kept["sources"] == _stamps(kept["sources"]):
                return list(kept["rules"])
    try:
        from leakset_guard.seen.catalogue import SOURCES, plain_rules
    except ImportError as error:
        raise InputError(f"the detector's rules cannot be loaded ({error}); install leakset again") from None
    rules: list[Any] = plain_rules()
    _keep(json.dumps({"sources": _stamps(SOURCES), "rules": rules}), folders)
    return rules


def _stamps(paths: Iterable[str]) -> dict[str, int]:
    return {each: os.stat(each).st_mtime_ns for each in paths}


def _keep(text: str, folders: Iterable[str]) -> None:
    from pathlib import Path

    from leakset_base.documents.saving import write_text

    for folder in folders:
        with suppress(InputError):
            return write_text(Path(folder, _NAME), text)
    return None
