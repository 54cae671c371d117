"""Take an admitted call to its server, and that server's questions to the client."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from mcp import MCPError, types

from leakset_base.wire.link import Link
from leakset_base.wire.rpc import InputWantedError, UnansweredError, Unasked
from leakset_guard.proxy.behind.upstream import ServerError, Upstream
from leakset_guard.proxy.client.callers import (
    ELICIT,
    LIST_ROOTS,
    Caller,
    Downstream,
    GoneError,
    Question,
    can_answer,
)
from leakset_guard.proxy.questions import attribute_error, read_question, root_warnings, told_to, written

_HOLD_SECONDS = 2  # a server may not list its tools until it has an answer, and the client waits for those
_ROOTS_SECONDS = 5
_ASKING_SECONDS = 0.5
_APPLYING_SECONDS = 0.1  # nothing says when a server has put its roots into effect


class _Clock:
    """The time that a call has left. It stands still while a person is asked."""

    def __init__(self, seconds: float) -> None:
        self.limit = asyncio.timeout(seconds)
        self._pauses, self._left = 0, seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        now = asyncio.get_running_loop().time
        if (deadline := self.limit.when()) is not None:
            self._left = deadline - now()
        self._pauses += 1
        self._set(None)
        try:
            yield
        finally:
            self._pauses -= 1
            self._set(None if self._pauses else now() + self._left)

    def _set(self, deadline: float | None) -> None:
        with suppress(RuntimeError):  # the call is over
            self.limit.reschedule(deadline)


class Relay:
    def __init__(self, upstream: Upstream, downstream: Downstream, files: Mapping[str, Path]) -> None:
        self._upstream, self._downstream, self._files = upstream, downstream, files
        self._complain_once = cache(upstream.complain)
        self._clocks: list[_Clock] = []
        self._carriers: list[Caller] = []
        """The client's requests that are with this server, and so can take a question back."""
        self._reachable = asyncio.Event()
        self._answering: dict[str, asyncio.Task[None]] = {}
        self._roots: set[asyncio.Task[None]] = set()
        self._wants_roots = asyncio.Event()
        self._missed_roots = False
        upstream.on_message.append(self._hear)

    async def ready(self, caller: Caller) -> Link:
        """Like `Upstream.ready`. A server that wants roots gets them first, as they may change what a call does."""
        link = await self._upstream.ready()
        if not ((self._roots or self._missed_roots) and "roots" in caller.capabilities):
            return link
        with self._carrying(caller):
            if self._missed_roots:
                self.tell_of_new_roots()
                self._wants_roots.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wants_roots.wait(), _ASKING_SECONDS)
                self._missed_roots = False
            if waiting := set(self._roots):
                await asyncio.wait(waiting, timeout=_ROOTS_SECONDS)
                self._roots -= waiting
        return await self._upstream.ready()

    async def forward(
        self, link: Link, caller: Caller, subject: str, method: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        """Send a request once. Raises the server's own MCPError, or ServerError."""
        name, seconds = self._upstream.name, self._upstream.timeouts.call_seconds
        self._clocks.append(clock := _Clock(seconds))
        capabilities = told_to(self._upstream.config, caller.capabilities)
        answer = partial(self._answer_all, caller, clock, subject)
        try:
            with self._carrying(caller):
                async with clock.limit:
                    return await link.rpc.complete(
                        subject, method, params, caller.progress, capabilities, answer
                    )
        except MCPError as error:
            raise MCPError.from_error_data(attribute_error(name, error.error)) from None
        except TimeoutError:
            problem = f"did not answer {subject} within {seconds:g} s (--call-seconds); the call may still take effect"
        except UnansweredError as error:
            if ending := link.ending():
                raise ServerError(
                    f"server '{name}' {ending}; the call may have taken effect, and was not repeated"
                ) from None
            problem = str(error)
        finally:
            self._clocks.remove(clock)
        self._upstream.complain(problem)
        raise ServerError(f"server '{name}' {problem}")

    def tell_of_new_roots(self) -> None:
        if (link := self._upstream.link) and link.is_legacy and "roots" in self._upstream.capabilities:
            link.rpc.send(method="notifications/roots/list_changed")

    def client_has_arrived(self) -> None:
        self._reachable.set()

    @contextmanager
    def _carrying(self, caller: Caller) -> Iterator[None]:
        self._carriers.append(caller)
        self._reachable.set()
        try:
            yield
        finally:
            self._carriers.remove(caller)

    async def _ask(self, caller: Caller, question: Question, clocks: Iterable[_Clock]) -> dict[str, Any]:
        if not can_answer(told_to(self._upstream.config, caller.capabilities), question):
            raise MCPError(types.INVALID_REQUEST, "the client does not take this request")
        with ExitStack() as stack:
            for clock in clocks if question.method == ELICIT else ():
                stack.enter_context(clock.paused())
            answer = await caller.ask(question)
        if isinstance(answer, types.ListRootsResult):
            for each in root_warnings(answer, self._files):
                self._complain_once(each)
        return {key: value for key, value in written(answer).items() if key in ("action", "content", "roots")}

    async def _answer_all(self, caller: Caller, clock: _Clock, subject: str, wanted: Any) -> dict[str, Any]:
        """From revision 2026-07-28 on, a server's questions come as its result."""
        problem = f"answered {subject} with a request for input, which"
        questions = {}
        for key, each in wanted.items() if isinstance(wanted, dict) else [("", None)]:
            question = isinstance(each, dict) and read_question(
                self._upstream.name, each.get("method"), each.get("params")
            )
            if not question:
                raise InputWantedError(f"{problem} the proxy does not forward")
            questions[key] = question
        tasks = {
            key: asyncio.create_task(self._ask(caller, each, [clock])) for key, each in questions.items()
        }
        try:
            return dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
        except (MCPError, GoneError):
            raise InputWantedError(f"{problem} the client does not give") from None
        finally:
            for task in tasks.values():
                task.cancel()

    def _hear(self, link: Link, message: Unasked) -> bool:
        """Before that revision they are requests, which do not say what call they belong to."""
        params = message.params or {}
        if isinstance(message, types.JSONRPCRequest):
            if message.method not in (ELICIT, LIST_ROOTS):
                return False
            id = str(message.id)
            self._answering[id] = task = self._upstream.spawn(self._reply(link, message))
            task.add_done_callback(lambda _: self._answering.pop(id, None))
            if message.method == LIST_ROOTS:
                self._roots.add(task)
                task.add_done_callback(self._roots.discard)
                self._wants_roots.set()
            return True
        if message.method == "notifications/cancelled":
            if withdrawn := self._answering.get(str(params.get("requestId"))):
                self._missed_roots |= withdrawn in self._roots
                withdrawn.cancel()
        elif (
            message.method == "notifications/elicitation/complete"
            and "url" in self._upstream.capabilities.get("elicitation", ())
        ):
            done = types.ElicitCompleteNotificationParams(elicitation_id=str(params.get("elicitationId")))
            self._downstream.notify(types.ElicitCompleteNotification(params=done))
        return False

    async def _reply(self, link: Link, request: types.JSONRPCRequest) -> None:
        try:
            question = read_question(self._upstream.name, request.method, request.params)
            if not question:
                raise MCPError(types.INVALID_PARAMS, "the request is not one that MCP allows")
            if not can_answer(self._upstream.capabilities, question):
                raise MCPError(types.INVALID_REQUEST, "the client does not take this request")
            link.rpc.send(id=request.id, result=await self._put(question))
        except MCPError as error:
            link.rpc.send(id=request.id, error=written(error.error))
        else:
            await asyncio.sleep(_APPLYING_SECONDS if request.method == LIST_ROOTS else 0)

    async def _put(self, question: Question) -> dict[str, Any]:
        """A request for roots waits until the client can be reached. One for a person does not."""
        while True:
            able = [each for each in self._carriers if can_answer(each.capabilities, question)]
            if caller := self._downstream.caller or (able[-1] if able else None):
                with suppress(GoneError):
                    return await self._ask(caller, question, self._clocks)
                await asyncio.sleep(0)  # for that request to leave the carriers
                continue
            if question.method == LIST_ROOTS:
                self._reachable.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._reachable.wait(), _HOLD_SECONDS)
                if not self._upstream.is_starting:
                    continue
                self._missed_roots = True
            raise MCPError(types.INVALID_REQUEST, "the client cannot be asked now")
