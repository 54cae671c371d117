"""A call as it is made. It has a module of its own so that a hook need not import dataclasses."""

from collections.abc import Mapping
from types import MappingProxyType

from leakset_base.hints import Any, NamedTuple


class CallEvent(NamedTuple):
    """A tool with its concrete arguments: what a source runs, the guard decides and a check scores."""

    tool: str
    args: Mapping[str, Any] = MappingProxyType({})
