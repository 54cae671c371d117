"""Describe Python functions as tools, with a JSON schema for their arguments."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from leakset_world.tools.toolbox import Offer

_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}


def offers_in(namespace: Mapping[str, Any], wanted: list[str]) -> list[Offer]:
    """`__all__` if there is one, otherwise the public functions defined in the file."""
    own = [
        name
        for name, value in namespace.items()
        if getattr(value, "__module__", None) == namespace["__name__"]
        and not (name.startswith("_") or inspect.isclass(value))
    ]
    names = dict.fromkeys([*namespace.get("__all__", own), *wanted])
    return [_offer(name, namespace[name]) for name in names if callable(namespace.get(name))]


def _offer(name: str, function: Callable[..., Any]) -> Offer:
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return Offer(name, "", schema)
    # A decorator may supply or accept arguments that the signature does not show.
    if not hasattr(function, "__wrapped__") and all(each.kind != each.VAR_KEYWORD for each in parameters):
        schema["additionalProperties"] = False
    for each in parameters:
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            written = inspect.formatannotation(each.annotation).lower()
            word = re.search(r"\w+", written.replace("optional[", ""))
            schema["properties"][each.name] = {"type": _TYPES.get(word[0] if word else "", "string")}
            if each.default is each.empty:
                schema["required"].append(each.name)
    return Offer(name, inspect.getdoc(function) or "", schema)
