"""A Python function's parameters: their JSON Schema, and the objects that JSON arguments stand for.

pydantic does both. Importing it adds a tenth to a small sweep, so plain types do without.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from leakset_world.tools.introspection import PLAIN_TYPES, resolved

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_PLAIN_NAMES = {"str", "int", "float", "bool"}


def has_plain_types(function: object) -> bool:
    """A quick test, which says no when in doubt."""
    if not inspect.isfunction(function) or function.__dict__:
        return False
    for value in [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
        if _is_field(value):
            return False
    try:
        kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
        return all(kind in PLAIN_TYPES or kind in _PLAIN_NAMES for kind in kinds)
    except (NameError, TypeError):
        return False


class Parameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            every = _signature(function).parameters.values()
        except (TypeError, ValueError):
            self._named, self._is_closed = {}, False
            return
        self._named = {p.name: p for p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        # A decorator may supply or accept arguments that the signature does not show.
        self._is_closed = not hasattr(function, "__wrapped__") and all(p.kind != p.VAR_KEYWORD for p in every)

    def schema(self) -> dict[str, Any]:
        properties: dict[str, Any] = {}
        adapters = []
        for name, parameter in self._named.items():
            kind = self._type(parameter)
            if _is_plain(kind):
                properties[name] = {
                    "type": PLAIN_TYPES.get(kind) or PLAIN_TYPES.get(type(parameter.default), "string")
                }
            elif adapter := _adapter(kind):
                adapters.append((name, "validation", adapter))
            else:
                from leakset_world.tools.python.standard_types import schema_of

                properties[name] = schema_of(kind)
        schema: dict[str, Any] = {}
        if adapters:
            schemas, schema = type(adapters[0][2]).json_schemas(adapters)  # type: ignore[arg-type]
            properties |= {name: each for (name, _), each in schemas.items()}
        return {
            "type": "object",
            "properties": {name: properties[name] for name in self._named},
            "required": [name for name, each in self._named.items() if _is_required(each)],
            **({"additionalProperties": False} if self._is_closed else {}),
            **schema,
        }

    def build(self, args: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The arguments as the types that the function asks for, and complaints about those that do not fit.

        One that does not fit is passed as it is: not every caller validates, and the tool may leak it.
        """
        built, complaints = dict(args), []
        for name, parameter in self._named.items():
            if name not in args:
                if _is_field(parameter.default) and not _is_required(parameter):
                    built[name] = parameter.default.get_default(call_default_factory=True)
            elif not _is_plain(kind := self._type(parameter)):
                from leakset_world.tools.python.standard_types import object_of

                adapter = _adapter(kind)
                try:
                    built[name] = _validated(adapter, args[name]) if adapter else object_of(kind, args[name])
                except Exception as error:  # a validator of the user's may raise anything
                    complaints.append(f"argument '{name}' does not fit its type: {_reasons(error)}")
        return built, complaints

    def _type(self, parameter: inspect.Parameter) -> Any:
        kind = parameter.annotation
        if not _is_plain(kind):
            kind = resolved(kind, inspect.unwrap(getattr(self._function, "func", self._function)))
        if _is_field(parameter.default):
            return Annotated[Any if kind is parameter.empty else kind, parameter.default]
        return kind


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # an annotation may name what is imported only for type checkers
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _is_plain(kind: Any) -> bool:
    return kind is inspect.Parameter.empty or kind in tuple(PLAIN_TYPES)


def _adapter(kind: Any) -> "TypeAdapter[Any] | None":
    try:
        return _new_adapter(kind)
    except TypeError:  # it cannot be hashed
        return _new_adapter.__wrapped__(kind)


@lru_cache(256)
def _new_adapter(kind: Any) -> "TypeAdapter[Any] | None":
    with suppress(Exception):  # a type that has no JSON form, or a project that has no pydantic 2
        from pydantic import TypeAdapter

        adapter: TypeAdapter[Any] = TypeAdapter(kind)
        adapter.json_schema()
        return adapter
    return None


def _validated(adapter: "TypeAdapter[Any]", value: Any) -> Any:
    """Text may be an earlier result, which holds the object as JSON. A strict type takes only JSON."""
    import json

    try:
        return adapter.validate_python(value)
    except ValueError:
        for text in [json.dumps(value), *([value] if isinstance(value, str) else [])]:
            with suppress(ValueError):
                return adapter.validate_json(text)
        raise


def _reasons(error: Exception) -> str:
    if not hasattr(error, "errors"):
        return str(error)
    return "; ".join(" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())


def _is_field(default: Any) -> bool:
    return type(default).__name__ == "FieldInfo"


def _is_required(parameter: inspect.Parameter) -> bool:
    default = parameter.default
    return bool(default.is_required() if _is_field(default) else default is parameter.empty)
