"""Replace the credentials in a setting or a hook's script, and leave the rest as it works."""

import os
import re
from collections.abc import Mapping
from typing import Any

from leakset.scaffold.credentials import (
    has_vendor_prefix,
    is_credential_itself,
    is_harmless,
    names_a_credential,
)

REDACTED = "REDACTED"
_VALUE = r"""(?P<value>"[^"]+"|'[^']+'|[^\s"'&;|)]+)"""
_NAMED = re.compile(
    rf"""(?P<name>[A-Za-z][\w-]*)(?:\\?["']?\s*[=:]\s*\\?|(?<=[a-z])\s+(?!-))(?:(?i:bearer|basic|token|bot)\s+)?{_VALUE}"""
)
_NAMED_IN_CODE = re.compile(
    r"""(?P<name>[A-Za-z][\w-]*)["']?\s*[=:]\s*(?P<value>["']?[\w+/=@!#.-]{6,}["']?)(?![\w(\[])"""
)
_BY_POSITION = re.compile(
    r"""(://[^\s/:@]*:|(?i:\bbearer|\bbasic)\s+(?=\S{8})|\s(?:-u|--user)[ =]?["']?[^\s:]+:|"""
    r"""\b(?:mysql\w*|mariadb)\b[^|;&]*?\s-p|\bsshpass\s+-p\s*|\bredis-cli\b[^|;&]*?\s-a\s+|\blogin\b[^|;&]*?\s-p\s+)"""
    r"""(?!\$|\*)("[^"]+"|'[^']+'|[^\s"')]+(?=@)|[^\s"')]+?(?=:\*|[\s"')]|$))"""
)
_WORD = re.compile(r"[\w+=.-]{8,}")


def redacted(text: str, is_code: bool = False) -> str:
    """In code only a literal counts as a named value, since `token = event["token"]` holds no credential."""
    for value in sorted(_own_credentials(), key=len, reverse=True):
        text = text.replace(value, REDACTED)
    text = _BY_POSITION.sub(rf"\1{REDACTED}", text)
    position, pattern = 0, _NAMED_IN_CODE if is_code else _NAMED
    while found := pattern.search(text, position):
        position = found.end("name")
        if _is_named_credential(text, found, is_code):
            parts = re.fullmatch(r"""(?s)(["']?).*?(\\?["']?(?::\*)?)""", found["value"])
            assert parts
            text = f"{text[: found.start('value')]}{parts[1]}{REDACTED}{parts[2]}{text[found.end('value') :]}"
    return _WORD.sub(lambda word: REDACTED if _is_token(text, word) else word[0], text)


def redacted_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Any value may be a credential, whatever its name."""
    return {name: each if is_harmless(str(each)) else REDACTED for name, each in variables.items()}


def _own_credentials() -> list[str]:
    values = [value for name, value in os.environ.items() if names_a_credential(name)]
    return [each for each in values if len(each) >= 8 and not (is_harmless(each) or each.startswith("/"))]


def _is_named_credential(text: str, found: re.Match[str], is_code: bool) -> bool:
    name, value, gap = found["name"], found["value"], text[found.end("name") : found.start("value")]
    if not (names_a_credential(name) and is_credential_itself(name)) or name.lower() == "header":
        return False
    if is_code:
        return value[0] in "\"'" or (name.isupper() and gap == "=")
    if gap == ":" and re.search(r"\b(run|yarn|pnpm|rake|artisan|task) \S*$", text[: found.start()]):
        return False  # a script's name
    is_option = text[: found.start()].endswith("--")
    return bool(is_option or gap.strip()) and value.strip("\"'")[:1] not in ("$", "*", "")


def _is_token(text: str, word: re.Match[str]) -> bool:
    """It has a vendor's prefix, or many changes between letters and digits. A path of this machine is none."""
    start = max(text.rfind(each, 0, word.start()) for each in " \"'(=\n") + 1
    if text[start : start + 1] == "/" and os.path.exists(text[start : word.end()]):
        return False
    runs = re.findall(r"[A-Za-z0-9]{16,}|[0-9a-f-]{32,}", word[0])
    return has_vendor_prefix(word[0]) or any(len(re.findall(r"\d+", run)) > 2 for run in runs)
