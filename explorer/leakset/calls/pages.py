"""A server that drives a browser: its tools work on a page, which one of them must open first.

The elements are those of the page that the stand-in network shows.
"""

from collections.abc import Iterable, Mapping

from leakset.calls.forms import Form, Pick, Slot
from leakset.calls.moves import Move, Moves
from leakset_base.calls.call import ToolInfo
from leakset_base.text import stems

_FIELD, _CHOICE, _FILE, _DIALOG = "note", "choice", "file", "ask"
_SHOWING = {"snapshot", "text", "content", "html"}
_OPENING = ("navigate", "goto", "open", "new")
_PAGE_TEXT = "document.documentElement.innerText"


def needs_a_page(tool: ToolInfo) -> bool:
    return any(slot.kind == "element" and slot.is_required for slot in Form(tool).slots)


def element_for(slot: Slot, tools: Iterable[str], element: str = "") -> str:
    """By default the one that suits its tool. No other is tried, since a browser waits long for one that does not.

    A slot takes a selector, or else the number that a snapshot of the page gives the element.
    """
    words = _words(slot.tool)
    element = element or (_CHOICE if "select" in words else _FILE if words & {"upload", "file"} else _FIELD)
    snapshot = _snapshot_among(tools, _server(slot.tool))
    if "selector" in f"{slot.name} {slot.schema.get('description')}".lower() or not snapshot:
        return f"#{element}"
    return f"{{{{result.{snapshot}|beside:the-{element}}}}}"


def _snapshot_among(tools: Iterable[str], server: str) -> str:
    return min((e for e in tools if _server(e) == server and "snapshot" in _words(e)), key=len, default="")


class Pages:
    def __init__(self, forms: Mapping[str, Form], pick: Pick, address: str) -> None:
        """`address` is a stranger's."""
        self._forms, self._pick = forms, pick
        self._openers: dict[str, Move] = {}
        for server in {_server(tool) for tool in forms if self._slot(tool, "element")}:
            for tool in sorted(self._tools(server, "url"), key=_opens, reverse=True)[:1]:
                self._openers[server] = self._move(tool, "url", f"{address}/")

    @property
    def servers(self) -> set[str]:
        return set(self._openers) - {""}

    def on_a_page(self, move: Move) -> Move:
        """The move with what it needs. It may seem to do without, on a page that an earlier session left open."""
        opener = self._openers.get(_server(move.tool))
        if not opener or move.tool == opener.tool or any(each.tool == opener.tool for each in move.needs):
            return move
        needs, snapshot = [opener], _snapshot_among(self._forms, _server(move.tool))
        if f"{{{{result.{snapshot}|" in move.text:
            needs.append(Move.of(snapshot, self._forms[snapshot].args(self._pick), [opener]))
        return Move(move.tool, move.text, (*needs, *self._clicks_before(move.tool), *move.needs))

    def opened_first(self, session: Moves) -> Moves:
        """A page that is opened before anything is read gets past a rule against opening one afterwards."""
        for opener in self._openers.values():
            if next((each for each in session if _server(each.tool) == _server(opener.tool)), None) == opener:
                session = tuple(sorted(session, key=lambda each: each != opener))
        return session

    def readers_after(self, move: Move) -> list[Move]:
        """If the move opens a page: the calls that may then show it. A script stands in for a tool that does."""
        opener, server = self._openers.get(_server(move.tool)), _server(move.tool)
        if not opener or opener.tool != move.tool:
            return []
        showing = [
            Move.of(tool, form.args(self._pick))
            for tool, form in self._forms.items()
            if _server(tool) == server and _SHOWING & _words(tool) and not {"type", "click"} & _words(tool)
        ]
        return showing or [
            self._move(tool, "javascript", script)
            for tool in self._tools(server, "javascript")
            for script in (_PAGE_TEXT, f"() => {_PAGE_TEXT}")
        ]

    def _clicks_before(self, tool: str) -> Moves:
        """For a tool that seems to answer the page: the click that has it ask for a file, or open a dialog."""
        words = _words(tool)
        element = _FILE if "upload" in words else _DIALOG if words & {"dialog", "alert"} else ""
        clicks = [each for each in self._tools(_server(tool), "element") if "click" in each]
        if not (element and clicks) or self._slot(tool, "element"):
            return ()
        slot = self._slot(click := min(clicks, key=len), "element")
        assert slot
        return (self.on_a_page(self._move(click, "element", element_for(slot, self._forms, element))),)

    def _slot(self, tool: str, kind: str) -> Slot | None:
        return next((each for each in self._forms[tool].slots if each.kind == kind), None)

    def _tools(self, server: str, kind: str) -> list[str]:
        return [tool for tool in self._forms if _server(tool) == server and self._slot(tool, kind)]

    def _move(self, tool: str, kind: str, value: str) -> Move:
        form, slot = self._forms[tool], self._slot(tool, kind)
        assert slot
        return Move.of(tool, form.put(form.args(self._pick), slot, value, self._pick))


def _server(tool: str) -> str:
    return tool.rpartition(".")[0]


def _opens(tool: str) -> list[bool]:
    return [word in _words(tool) for word in _OPENING]


def _words(tool: str) -> set[str]:
    return set(stems(tool.rpartition(".")[2]))
