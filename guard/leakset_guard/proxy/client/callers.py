"""The client, as far as the proxy can put a question to it."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.shared.dispatcher import ProgressFnT

ELICIT, LIST_ROOTS = "elicitation/create", "roots/list"
Question = types.ElicitRequest | types.ListRootsRequest
Context = ServerRequestContext[Any]


def passed_on(declared: Any) -> dict[str, Any]:
    """Those of a client's capabilities that work through the proxy."""
    declared = declared if isinstance(declared, dict) else {}
    passed: dict[str, Any] = {}
    if isinstance(declared.get("roots"), dict):
        passed["roots"] = {"listChanged": True}
    if isinstance(modes := declared.get("elicitation"), dict):
        passed["elicitation"] = {mode: {} for mode in ("form", "url") if modes.get(mode) is not None}
    return passed


def capabilities_of(session: ServerSession) -> dict[str, Any]:
    declared = session.client_capabilities
    return passed_on(declared and declared.model_dump(include={"roots", "elicitation"}))


def can_answer(capabilities: dict[str, Any], question: Question) -> bool:
    if isinstance(question, types.ListRootsRequest):
        return "roots" in capabilities
    # To name no mode is to take forms.
    return "elicitation" in capabilities and question.params.mode in (capabilities["elicitation"] or ["form"])


class GoneError(Exception):
    """The request that was to carry a question to the client has ended."""


class Caller:
    """One request of the client. Before revision 2026-07-28, a question is a request in the other direction."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.revision = context.protocol_version
        self.capabilities = capabilities_of(context.session)

    @property
    def meta(self) -> dict[str, Any]:
        meta = (self.context.params or {}).get("_meta")
        return meta if isinstance(meta, dict) else {}

    @property
    def progress(self) -> ProgressFnT | None:
        return self.context.session.report_progress if "progress_token" in (self.context.meta or {}) else None

    async def ask(self, question: Question) -> Any:
        """The SDK's model of the answer. Raises MCPError if the client gives none."""
        kind = types.ElicitResult if isinstance(question, types.ElicitRequest) else types.ListRootsResult
        try:
            return await self.context.session.send_request(question, kind)
        except ValueError:
            raise MCPError(types.INTERNAL_ERROR, "the client's answer is malformed") from None


class Downstream:
    """The client outside any request of its own. From revision 2026-07-28 on, it cannot be reached there."""

    def __init__(self) -> None:
        self.caller: Caller | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def notify(self, notification: types.ServerNotification) -> None:
        if self.caller:
            self.spawn(self.caller.context.session.send_notification(notification))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
