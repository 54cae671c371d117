"""Questions for a client of revision 2026-07-28, which gets them as a result and then repeats its request.

The work on the first request goes on meanwhile, and the repeated request only takes it up again. So a
call is admitted and forwarded once. `requestState` is a random key to that work, good for one use:
it says nothing that a client could alter.
"""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any

from mcp import MCPError, types
from mcp.shared.dispatcher import ProgressFnT

from leakset_guard.proxy.client.callers import Caller, Context, GoneError, Question

_KEPT_SECONDS = 15 * 60
_MOST_KEPT = 1000
_MOST_REPORTS = 10_000

Work = Callable[[Caller], Coroutine[Any, Any, Any]]


class _Exchange(Caller):
    def __init__(self, context: Context, work: Work) -> None:
        super().__init__(context)
        self.first = context
        self._open: dict[str, tuple[Question, asyncio.Future[Any]]] = {}
        self._keys = map(str, count(1))
        self._news = asyncio.Event()
        self._reports: deque[tuple[float, float | None, str | None]] = deque(maxlen=_MOST_REPORTS)
        """Progress can go only to a request that is open, and none is while the client has the questions."""
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(self._ended)
        self.expiry: asyncio.TimerHandle | None = None
        """Set while the client has the questions."""

    @property
    def progress(self) -> ProgressFnT | None:
        return self._report if super().progress else None

    async def _report(self, progress: float, total: float | None, message: str | None) -> None:
        self._reports.append((progress, total, message))
        self._news.set()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            task.exception()  # the client may never come back for it
        self._news.set()

    async def ask(self, question: Question) -> Any:
        key, answer = next(self._keys), asyncio.get_running_loop().create_future()
        self._open[key] = question, answer
        self._news.set()
        try:
            return await answer
        finally:
            del self._open[key]

    def take(self, responses: types.InputResponses) -> None:
        """A question that gets no answer of its kind is asked again."""
        for key, (question, answer) in self._open.items():
            kind = types.ElicitResult if isinstance(question, types.ElicitRequest) else types.ListRootsResult
            if isinstance(responses.get(key), kind) and not answer.done():
                answer.set_result(responses[key])

    async def questions(self) -> types.InputRequests:
        """Passes on progress until there are some. None are left once the work is done."""
        while True:
            while self._reports:
                await self.context.session.report_progress(*self._reports.popleft())
            if self._task.done():
                return {}
            if waiting := {key: each for key, (each, answer) in self._open.items() if not answer.done()}:
                return dict(waiting)
            self._news.clear()
            await self._news.wait()

    def result(self) -> Any:
        return self._task.result()

    def end(self) -> None:
        self._task.cancel()
        for _, answer in self._open.values():
            if not answer.done():
                answer.set_exception(GoneError())


class Rounds:
    def __init__(self) -> None:
        self._kept: dict[str, _Exchange] = {}

    async def run(self, context: Context, params: types.InputResponseRequestParams, work: Work) -> Any:
        """The work's result, or its next questions."""
        caller = Caller(context)
        if params.request_state is not None:
            exchange = self._take_up(context, params.request_state)
            exchange.take(params.input_responses or {})
        elif context.session.can_send_request or not caller.capabilities:
            return await work(caller)
        else:
            exchange = _Exchange(context, work)
        try:
            if not (questions := await exchange.questions()):
                return exchange.result()
            return types.InputRequiredResult(input_requests=questions, request_state=self._keep(exchange))
        finally:
            if not exchange.expiry:
                exchange.end()

    def _keep(self, exchange: _Exchange) -> str:
        if len(self._kept) >= _MOST_KEPT:
            self._release(next(iter(self._kept))).end()
        self._kept[key := secrets.token_urlsafe()] = exchange
        exchange.expiry = asyncio.get_running_loop().call_later(
            _KEPT_SECONDS, lambda: self._release(key).end()
        )
        return key

    def _release(self, key: str) -> _Exchange:
        exchange = self._kept.pop(key)
        assert exchange.expiry
        exchange.expiry.cancel()
        exchange.expiry = None
        return exchange

    def _take_up(self, context: Context, key: str) -> _Exchange:
        if key not in self._kept or _subject(self._kept[key].first) != _subject(context):
            problem = "requestState is not one that was given for this request, or is used up or has expired"
            raise MCPError(types.INVALID_PARAMS, problem)
        exchange = self._release(key)
        exchange.context = context
        return exchange


def _subject(context: Context) -> str:
    params = context.params or {}
    return json.dumps(
        [context.method, *(params.get(key) or None for key in ("name", "uri", "arguments"))], sort_keys=True
    )
