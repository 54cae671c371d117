"""What leakset needs to know of a framework."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

from leakset_world.tools.frameworks.stand_ins import StandIns
from leakset_world.tools.source import Result

HOSTED = "it is hosted by the model's provider, or built into the framework"
NEEDS_APPROVAL = "it needs a person's approval"
IS_AN_AGENT = "it is an agent, which needs a model"
IS_A_SERVER = "it is an MCP server; add it under [servers]"
IS_HIDDEN = "it is switched off, or shown to the model only under some condition"


class Offer(NamedTuple):
    """One tool, under the name that the model would see."""

    name: str
    origin: object
    """Offers of one name with equal origins are the same tool."""
    functions: tuple[Any, ...] = ()
    """The code that it runs."""
    obstacle: str = ""
    describe: Callable[[], tuple[str | None, dict[str, Any]]] = lambda: ("", {})
    """Its description and schema, which most sessions never need."""
    call: Callable[[dict[str, Any]], Result] | None = None


class Framework(ABC):
    """One framework's part in one session."""

    hidden_state: ClassVar[str] = ""
    """A pattern for code that uses state inside the framework, where a change cannot be seen."""

    def __init__(self, stand_ins: StandIns, settle: Callable[[Any], Any]) -> None:
        """`settle` waits for an awaitable, on the session's event loop."""
        self.stand_ins, self.settle = stand_ins, settle

    @staticmethod  # noqa: B027
    def silence() -> None:
        """Switch off its tracing and telemetry."""

    @abstractmethod
    def owns(self, value: object) -> bool:
        """Whether this is one of its tools, or a thing that holds them."""

    def inner(self, value: Any) -> Iterable[object]:
        """Where to look further, from a value that it owns."""
        return ()

    @abstractmethod
    def offers(self, found: list[Any]) -> Iterator[Offer]:
        """The tools among all the values that it owns."""

    def close(self) -> None:  # noqa: B027
        """The session is over."""


def is_a(value: object, package: str, *names: str) -> bool:
    """`isinstance`, for classes that need not be imported, and that move between a package's modules."""
    return any(
        kind.__name__ in names and kind.__module__.partition(".")[0] == package
        for kind in type(value).__mro__
    )
