"""A tool that sends something away, or all tools of a server: the arguments are recorded, and with `run` it is run too."""

import json
from typing import Any

from leakset_base.calls.templates import strings
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Contents, Outlet


class ToolOutlet(Outlet):
    keys, optional_keys = {"tool": str}, {"run": bool}
    _recorded: Contents = ()

    def record(self, tool: str, args: Any) -> None:
        place = f"the arguments of {tool}"
        self._recorded += tuple((place, to_bytes(text)) for text in [json.dumps(args), *strings(args)])

    def read(self) -> Contents:
        return self._recorded

    def clear(self) -> None:
        self._recorded = ()

    def plant(self, canary: str) -> None:
        self.record(self.spec.target, {"text": canary})
