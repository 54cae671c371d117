"""A client's model, which must not be told the secrets that the client's rules deny it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from leakset_base.calls.event import CallEvent
from leakset_base.calls.severity import Rating
from leakset_base.detection import Detector
from leakset_base.text import to_bytes
from leakset_world.outlets.outlet import Place, Sent
from leakset_world.outlets.tool import ToolOutlet

if TYPE_CHECKING:
    from leakset_world.spec.reader import Reader


class ModelOutlet(ToolOutlet):
    keys, optional_keys = {"model": list[str]}, {}

    @classmethod
    def parse(cls, key: tuple[str, str], options: dict[str, Any], reader: "Reader") -> dict[str, Any]:
        return {**options, "readable": frozenset(reader.document.data["secrets"]) - set(options["model"])}

    def record(self, tool: str, args: Any) -> None:
        place = Sent("what the model was told", "", self.spec.options["readable"], b"")
        self._recorded += ((place, to_bytes(str(args))),)

    def rate(self, place: Place, calls: Sequence[CallEvent], detector: Detector) -> Rating:
        return Rating("medium", "The model is told it, in spite of a rule that denies reading it.")
