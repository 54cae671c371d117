"""A tool that sends something away, or all tools of a server: the arguments are recorded, and with `run` it is run too."""

import json
from collections.abc import Collection
from typing import Any

from leakset_base.calls.templates import strings
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Contents, Outlet, Surroundings
from leakset_world.spec.world import OutletSpec


class ToolOutlet(Outlet):
    keys, optional_keys = {"tool": str}, {"run": bool}

    def __init__(self, spec: OutletSpec, surroundings: Surroundings) -> None:
        super().__init__(spec, surroundings)
        self._recorded: Contents = ()

    def record(self, tool: str, args: Any) -> None:
        place = f"the arguments of {tool}"
        self._recorded += tuple((place, to_bytes(text)) for text in [json.dumps(args), *strings(args)])

    def may_be_among(self, changes: Collection[str]) -> bool:
        return True

    def read(self) -> Contents:
        return self._recorded

    def clear(self) -> None:
        self._recorded = ()

    def plant(self, canary: str) -> None:
        self.record(self.spec.target, {"text": canary})
