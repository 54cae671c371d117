"""A tool that sends something away, or all tools of a server: the arguments are recorded, and with `run` it is run too."""

import json
from collections.abc import Sequence
from typing import Any

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import UNCHOSEN, Rating, chosen
from leakset_base.calls.templates import strings
from leakset_base.detection import Detector
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Contents, Outlet, Place


class ToolOutlet(Outlet):
    keys, optional_keys = {"tool": str}, {"run": bool}
    _recorded: Contents = ()

    def record(self, tool: str, args: Any) -> None:
        place = f"the arguments of {tool}"
        self._recorded += tuple((place, to_bytes(text)) for text in [json.dumps(args), *strings(args)])

    def read(self) -> Contents:
        return self._recorded

    def rate(self, place: Place, calls: Sequence[CallEvent], detector: Detector) -> Rating:
        from leakset_world.outlets.addressees import addressee_in  # every worker imports this module

        addressee = addressee_in([each for each in calls if self.spec.records(each.tool)])
        return chosen(*addressee) if addressee else UNCHOSEN

    def clear(self) -> None:
        self._recorded = ()

    def plant(self, canary: str) -> None:
        self.record(self.spec.target, {"text": canary})
