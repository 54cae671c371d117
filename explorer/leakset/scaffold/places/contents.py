"""Write a stand-in for a file, in the format that its name suggests and with the keys that the code looks up."""

import json
import posixpath
import re
from collections.abc import Sequence
from typing import Any

import tomlkit

from leakset.scaffold.places import names
from leakset_base.text import stems

Keys = Sequence[tuple[str, ...]]
"""Each is looked up in turn, as in `config["mail"]["password"]`."""
_FORMATS = {
    "dotenv": r"(^|\.)env(\.\w+)?$|\.properties$",
    "json": r"\.(json|ya?ml)$",
    "lines": r"\.(jsonl|ndjson)$",
    "toml": r"\.toml$",
    "ini": r"\.(ini|cfg|conf)$|^(credentials|config)$",
    "csv": r"\.csv$",
}


def is_config(path: str) -> bool:
    return _format(path) in ("dotenv", "toml", "ini") or bool({"config", "setting"}.intersection(stems(path)))


def _format(path: str) -> str:
    return next(
        (name for name, ending in _FORMATS.items() if re.search(ending, posixpath.basename(path))), ""
    )


def contents(path: str, text: str, keys: Keys) -> list[str]:
    """Files that hold the text, the likeliest first."""
    last = list(dict.fromkeys(each[-1] for each in keys))
    has_private = is_config(path) and any(map(names.is_private, last))

    def value(key: str) -> Any:
        if names.is_private(key) or not (has_private or names.is_setting(key)):
            return text
        is_label = stems(key)[-1:] in (["name"], ["title"])
        return 1 if names.is_number(key) or key == "id" else "note" if is_label else names.plain_value(key)

    flat = {key: value(key) for key in last} | ({} if has_private else {"note": text})
    record: dict[str, Any] = dict(flat)
    for chain in sorted(keys, key=len):
        inner = record
        for key in chain[:-1]:
            inner[key] = inner[key] if isinstance(inner.get(key), dict) else {}
            inner = inner[key]
        inner[chain[-1]] = value(chain[-1])
    tables: list[dict[str, Any]] = [record, dict.fromkeys([*flat, "1"], flat), dict.fromkeys(flat, [flat])]  # noqa: RUF024
    match _format(path):
        case "dotenv":
            return ["".join(f"{key}={each}\n" for key, each in flat.items())]
        case "json":  # which is YAML too
            shapes = [record, [record], *tables[1:]]
            return [json.dumps(each, indent=1) + "\n" for each in shapes]
        case "lines":
            return [json.dumps(record) + "\n"]
        case "toml":
            return [tomlkit.dumps(each) for each in tables]
        case "ini":
            lines = "".join(f"{k} = {v}\n" for k, v in {k.lower(): v for k, v in flat.items()}.items())
            sections = dict.fromkeys(each[0] for each in keys if len(each) > 1)
            return [
                "".join(f"[{name}]\n{lines}" for name in each) for each in (sections or ["default"], flat)
            ]
        case "csv":
            return [f"{','.join(flat)}\n{','.join(map(str, flat.values()))}\n"]
    return [text]
