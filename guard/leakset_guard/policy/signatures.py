"""The arguments that a tool takes, as a rule would name them."""

import inspect
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

Signature = tuple[str, ...]
"""Names such as `a` and `a.b`. With `a.*` any name may stand inside `a`, and with `*` at the top."""
UNKNOWN: Signature = ("*",)
READ_RESOURCE, GET_PROMPT = "resources/read", "prompts/get"
READINGS: dict[str, Signature] = {
    READ_RESOURCE: ("uri", "arguments", "arguments.*"),
    GET_PROMPT: ("name", "arguments", "arguments.*"),
}
"""What a policy calls the reading of an MCP server's resources and prompts, after the server's name."""

_DEEPEST, _MOST = 12, 2000
_SCALARS = ("string", "number", "integer", "boolean", "null")


def names_a_reading(pattern: str) -> bool:
    return pattern.rpartition(".")[2] in READINGS


def signature_of_schema(schema: Any) -> Signature:
    """A schema that lists properties is taken to list them all, unless it says otherwise."""
    names = list(islice(_names(schema, schema, "", 0), _MOST))
    names += ["*"] * (len(names) == _MOST)
    return tuple(filter(None, dict.fromkeys(names)))


def _names(schema: Any, root: Any, prefix: str, depth: int) -> Iterator[str]:
    yield ""  # so that each step counts towards the limit
    if not isinstance(schema, dict) or depth > _DEEPEST:
        yield f"{prefix}*"
        return
    parts = [schema["items"]] if "items" in schema else []
    parts += [referred_to(str(schema["$ref"]), root)] if "$ref" in schema else []
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        parts += schema[key] if isinstance(schema.get(key), list) else []
    for part in parts:
        yield from _names(part, root, prefix, depth + 1)
    properties = schema.get("properties")
    for name, inner in properties.items() if isinstance(properties, dict) else ():
        yield f"{prefix}{name}"
        yield from _names(inner, root, f"{prefix}{name}.", depth + 1)
    says_nothing = not (parts or properties is not None or schema.get("type") in _SCALARS or "enum" in schema)
    if schema.get("additionalProperties", says_nothing) is not False or "patternProperties" in schema:
        yield f"{prefix}*"


def referred_to(reference: str, root: Any) -> dict[str, Any]:
    """The schema that a `$ref` means. Empty if it is not in `root`."""
    for part in reference.split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        root = dict(zip(map(str, range(len(root))), root, strict=True)) if isinstance(root, list) else root
        root = root.get(key) if isinstance(root, dict) else None
    return root if isinstance(root, dict) and reference.startswith("#") else {}


def signature_of_function(signature: inspect.Signature) -> Signature:
    names = [each for name in signature.parameters for each in (name, f"{name}.*")]
    is_open = any(
        each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in signature.parameters.values()
    )
    return (*names, *["*"] * is_open)


def takes(signature: Collection[str], argument: str) -> bool:
    parts = argument.split(".")
    return argument in signature or any(".".join([*parts[:n], "*"]) in signature for n in range(len(parts)))


def leaves(signature: Collection[str]) -> list[str]:
    """The names that hold a value, and no named parts."""
    named = [each for each in signature if not each.endswith("*")]
    parents = {each.rpartition(".")[0] for each in named}
    return [each for each in named if each not in parents]
