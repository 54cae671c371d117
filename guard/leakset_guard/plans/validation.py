"""What a plan must look like before anything is done about it."""

import base64
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from leakset_base.documents.json_file import read_json
from leakset_base.documents.reading import Document
from leakset_base.errors import InputError, nearest
from leakset_guard.enforcement.decider import RefusedError
from leakset_guard.plans.plan import FORMAT, Plan, Step, plan_of
from leakset_guard.policy.dead_rules import check_arguments, check_names
from leakset_guard.policy.files import read_policy
from leakset_guard.policy.policy import Policy
from leakset_guard.policy.rules import Rule, patterns_of

MOST_STEPS = 10_000
MOST_BYTES = 64 << 20
IRREVERSIBLE = ("send", "call")
_REPLAY_KEY = re.compile(r"[!-~](?:[ -~]{0,253}[!-~])?")

# For each kind of step, its other keys with their defaults. None means that there is no default.
_KEYS: dict[str, dict[str, Any]] = {
    "sql": {"params": []},
    "write": {"text": None, "base64": None},
    "move": {"to": None},
    "delete": {},
    "send": {"body": "", "replay_key": None},
    "call": {"args": {}, "replay_key": None},
}


def kind_of(step: Step) -> str:
    return next(kind for kind in _KEYS if kind in step)


def too_large() -> RefusedError:
    return RefusedError(
        f"a plan may hold at most {MOST_BYTES >> 20} MB, with the files that it moves; split it"
    )


def load_plan(path: str | os.PathLike[str]) -> Plan:
    """Read a plan file."""
    try:
        if os.path.isfile(path) and os.path.getsize(path) > 4 * MOST_BYTES:
            raise too_large()
        document = read_json(Path(path), unique_keys=True)
    except InputError as error:
        raise RefusedError(str(error)) from None
    steps = validate(document)
    return plan_of(document.data["id"], steps)


def validate(document: Document) -> list[Step]:
    """The steps with their defaults filled in, so that equal plans are written equally."""

    def refused(problem: str, *key: str | int) -> RefusedError:
        return RefusedError(f"{document.place(*key)}: {problem}")

    if not isinstance(data := document.data, dict):
        raise refused('a plan is an object with "id" and "steps"')
    for key in data.keys() - {"format", "id", "steps"}:
        raise refused(f"unknown key '{key}'; {nearest(key, ['format', 'id', 'steps'])}", key)
    if data.get("format", FORMAT) != FORMAT:
        raise refused(f"this leakset reads format {FORMAT}, not {data['format']!r}", "format")
    id, written = data.get("id"), data.get("steps")
    if not (isinstance(id, str) and 0 < len(id) <= 200 and id.isprintable()):
        raise refused("should be 1 to 200 visible characters", "id")
    if not (isinstance(written, list) and written):
        raise refused("should be a list of one or more steps", "steps")
    if len(written) > MOST_STEPS:
        raise refused(f"a plan may have at most {MOST_STEPS:,} steps; split it", "steps")
    steps = []
    for index, step in enumerate(written):
        try:
            steps.append(_step(step))
        except (ValueError, RecursionError) as error:
            raise refused(str(error), "steps", index) from None
    irreversible = [index for index, step in enumerate(steps) if kind_of(step) in IRREVERSIBLE]
    if len(irreversible) > 1:
        problem = "a plan may have only one irreversible step; a person must split or run this one"
        raise refused(problem, "steps", irreversible[1])
    if irreversible and irreversible[0] != len(steps) - 1:
        raise refused(
            "an irreversible step must come last, since it cannot be undone", "steps", *irreversible
        )
    return steps


def _step(step: Any) -> Step:
    if not isinstance(step, dict) or not step:
        raise ValueError(f"a step is an object with one of: {', '.join(_KEYS)}")
    kinds = [kind for kind in _KEYS if kind in step]
    if len(kinds) != 1:
        first = next(iter(step))
        raise ValueError(
            f"has both {' and '.join(kinds)}" if kinds else f"unknown step '{first}'; {nearest(first, _KEYS)}"
        )
    kind, others = kinds[0], _KEYS[kinds[0]]
    for key in step.keys() - {kind, *others}:
        raise ValueError(f"unknown key '{key}'; {nearest(key, [kind, *others])}")
    return _checked(kind, {**{key: value for key, value in others.items() if value is not None}, **step})


def _checked(kind: str, step: Step) -> Step:
    if kind in IRREVERSIBLE and not _REPLAY_KEY.fullmatch(_text(step, "replay_key")):
        raise ValueError(
            "an irreversible step needs a replay_key of 1 to 255 ASCII characters, so that it can be repeated"
        )
    for key in (kind, "to") if kind == "move" else (kind,):
        if not _text(step, key).strip():
            raise ValueError(f"'{key}' is missing or empty")
    if kind == "write":
        content_of(step)
    elif kind == "sql":
        params_of(step)
    elif kind == "send":
        _check_url(step["send"])
    elif kind == "call" and (not isinstance(step["args"], dict) or "replay_key" in step["args"]):
        raise ValueError("'args' should be an object, without a replay_key of its own")
    json.dumps(step, ensure_ascii=False, allow_nan=False).encode()  # refuses NaN and lone surrogates
    return step


def _text(step: Step, key: str) -> str:
    value = step.get(key, "")
    if not isinstance(value, str):
        raise ValueError(f"'{key}' should be text")
    return value


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    has_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not has_address or re.search(r"[^!-~]", url):
        raise ValueError(f"{url!r} is not an http or https address in ASCII without spaces")
    if parts.username is not None:
        raise ValueError("an address with a user name or password is not sent; use a function for that")
    str(parts.hostname).encode("idna")


def content_of(step: Step) -> bytes:
    if ("text" in step) == ("base64" in step):
        raise ValueError("a write needs exactly one of 'text' and 'base64'")
    if "text" in step:
        return _text(step, "text").encode()
    try:
        return base64.b64decode("".join(_text(step, "base64").split()), validate=True)
    except ValueError as error:
        raise ValueError(f"'base64' is not valid: {error}") from None


def params_of(step: Step) -> list[Any] | dict[str, Any]:
    def value(item: Any) -> Any:
        if isinstance(item, dict) and item.keys() == {"base64"}:
            return content_of(item)
        if isinstance(item, dict | list):
            raise ValueError('a parameter is text, a number, null or {"base64": …}')
        return item

    params = step["params"]
    if not isinstance(params, list | dict):
        raise ValueError("'params' should be a list, or an object for named parameters")
    if isinstance(params, list):
        return list(map(value, params))
    return {key: value(each) for key, each in params.items()}


def plan_policy(path: Path) -> Policy:
    """Read a policy that may cover other tools too, but may not misspell a plan's."""
    policy, tools = read_policy(path), [f"plan.{kind}" for kind in _KEYS if kind != "call"]
    named = [
        (name, rule.place) for rule in policy.rules for name in patterns_of(rule) if name.startswith("plan.")
    ]
    if not policy.imported:
        check_names(Policy(tuple(Rule((name,), place=place) for name, place in named)), tools)
    keys = {f"plan.{kind}": (kind, *_KEYS[kind], "params.*") for kind in _KEYS}
    keys["plan.send"] += (*keys.pop("plan.call"), "args.*", "body.*")
    check_arguments(policy, keys, has_every_tool=False)
    return policy
