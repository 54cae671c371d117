"""One real server behind the proxy, through all its starts and ends."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import anyio
from mcp import Client, MCPError, types

from leakset_base.errors import InputError, LeaksetError
from leakset_base.wire.connection import Connection
from leakset_base.wire.link import Link
from leakset_base.wire.listing import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Listing, list_all
from leakset_base.wire.remote import RemoteLink
from leakset_base.wire.rpc import LISTEN, UnansweredError, Unasked, Warn
from leakset_guard.clients.server import ServerConfig
from leakset_guard.proxy.behind.links import new_link
from leakset_guard.proxy.behind.lists import Lists

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_LISTINGS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)
_POLL_SECONDS = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60
_WORTH_WAITING_SECONDS = 2


@dataclass(frozen=True)
class Timeouts:
    start_seconds: float
    call_seconds: float

    def __post_init__(self) -> None:
        for option, seconds in (("start", self.start_seconds), ("call", self.call_seconds)):
            if not seconds > 0:
                raise InputError(f"--{option}-seconds must be a positive number, not {seconds:g}")


class ServerError(LeaksetError):
    """The server gave no result. The message is fit to show to the agent: it quotes no output."""


class BackOff:
    """Each pause is twice the last, until something has lasted for as long as the longest."""

    def __init__(self) -> None:
        self._next = _FIRST_PAUSE

    def pause(self, lasted: float) -> float:
        pause = _FIRST_PAUSE if lasted >= _LONGEST_PAUSE else self._next
        self._next = min(2 * pause, _LONGEST_PAUSE)
        return pause


class Upstream:
    def __init__(
        self,
        config: ServerConfig,
        inherited: Mapping[str, str],
        variables: Callable[[], Mapping[str, str]],
        timeouts: Timeouts,
        warn: Warn,
    ) -> None:
        self.config, self.name, self.timeouts = config, config.name, timeouts
        self._inherited, self._variables, self._warn = inherited, variables, warn
        self._complain_once = cache(self.complain)
        self._link: Link | None = None
        self._client: Client | None = None
        """Set while the server can be used."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._back_off, self._up_since, self._due, self._failure = BackOff(), math.inf, 0.0, ""
        self._is_trying = self._has_announced = False
        self.settled = asyncio.Event()
        """Set once the next or current try to start it has come to an end, good or bad."""
        self.tried = self.settled
        """Set once the first try has."""
        self.has_started = False
        self.capabilities: dict[str, Any] = {}
        """The client's, as far as this server is told of them."""
        self.offers = types.ServerCapabilities()
        self.instructions: str | None = None
        self.lists = Lists(self._fetch, self._tell_change, self._complain_once)
        self.on_start: list[Callable[[], None]] = []
        self.on_change: list[Callable[[Listing], None]] = []
        self.on_message: list[Callable[[Link, Unasked], bool]] = []
        """Each says whether it will answer a request."""

    @property
    def pid(self) -> int | None:
        return self._link.pid if isinstance(self._link, Connection) else None

    @property
    def is_starting(self) -> bool:
        return self._is_trying and not self._client

    @property
    def is_given_up(self) -> bool:
        return self._due == math.inf

    @property
    def link(self) -> Link | None:
        """None unless the server can be used."""
        if self._client and self._link and (ending := self._link.ending()):
            self._fail(ending)
        return self._link if self._client else None

    async def ready(self) -> Link:
        """Waits only for a restart that is about to happen. Raises ServerError."""
        if not self.link and self._due - time.monotonic() <= _WORTH_WAITING_SECONDS:
            await self.settled.wait()
        if link := self.link:
            return link
        raise ServerError(f"server '{self.name}' {self._failure}; {self._outlook()}")

    def complain(self, problem: str) -> None:
        self._warn(f"server '{self.name}' {problem}")

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """It is cancelled when the present link ends."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def introduce(self, capabilities: dict[str, Any]) -> None:
        """A running server of an earlier revision learns of new capabilities only by starting afresh."""
        is_news, self.capabilities = capabilities != self.capabilities, capabilities
        if is_news and (link := self.link) and link.is_legacy:
            self._client, self._is_trying, self._due, self.settled = None, False, 0, asyncio.Event()

    async def run(self) -> None:
        """Keep the server running until this is cancelled. Its failure is never the proxy's."""
        while not self.is_given_up:
            await asyncio.sleep(self._due - time.monotonic())
            self._is_trying, self._up_since = True, math.inf
            was_legacy = bool(
                self.has_started and self._link and self._link.is_legacy and not self.config.remote
            )
            try:
                self._link = new_link(
                    self.config, self._inherited, self._variables(), self._complain_once, self
                )
            except InputError as error:
                self._link = None
                self._fail(f"could not be started: {error}")
            else:
                self._link.is_legacy = was_legacy
                self._fail(await self._serve(self._link))

    async def _serve(self, link: Link) -> str:
        """Gives what ended it."""
        seconds = self.timeouts.start_seconds
        try:
            with anyio.move_on_after(seconds) as starting:
                async with link.client() as client:
                    self._has_announced = False
                    tools = await link.tools(client, starting.deadline - anyio.current_time())
                    starting.deadline = math.inf
                    self._begin(link, client, tools)
                    while self.link:
                        await anyio.sleep(_POLL_SECONDS)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            return link.failure or (
                str(error) if isinstance(error, UnansweredError) else f"broke the protocol: {error}"
            )
        finally:
            for task in self._tasks:
                task.cancel()
        return (
            link.failure or f"did not start within {seconds:g} s (if it is only slow, raise --start-seconds)"
        )

    def _begin(self, link: Link, client: Client, tools: list[dict[str, Any]]) -> None:
        if self._failure:
            self.complain("is running again" if self.has_started else "has been reached")
        self._client, self._up_since, self._failure, self.has_started = client, time.monotonic(), "", True
        self.offers, self.instructions = client.server_capabilities, client.instructions
        self.lists.keep(TOOLS, tools)
        changing = {}
        for listing in _LISTINGS:
            if listing != TOOLS:
                self.lists.renew(listing)
            elif self._has_announced:
                self.lists.outdate(listing)
            if (offer := getattr(self.offers, listing.capability)) and offer.list_changed:
                changing[f"{listing.capability}ListChanged"] = True
        if changing and not link.is_legacy:
            self.spawn(listen(link, changing))
        for tell in self.on_start:
            tell()
        self.settled.set()

    def _fail(self, problem: str) -> None:
        """Only the first word on a try counts."""
        if not self._is_trying:
            return
        # A command that has never worked is not run again and again: it may open a browser, for one.
        may_recover = self.has_started or (isinstance(self._link, RemoteLink) and not self._link.is_refused)
        pause = self._back_off.pause(time.monotonic() - self._up_since) if may_recover else math.inf
        self._client, self._is_trying, self._due = None, False, time.monotonic() + pause
        if problem != self._failure:
            self.complain(f"{problem}; {self._outlook()}")
        self._failure = problem
        self.settled.set()
        if may_recover:
            self.settled = asyncio.Event()

    def _outlook(self) -> str:
        if self.is_given_up:
            return "its tools are not offered"
        action = "contacted" if self.config.remote else "started"
        return f"it is {action} again in {max(1, math.ceil(self._due - time.monotonic()))} s"

    def hear(self, message: Unasked) -> bool:
        assert self._link
        params = message.params or {}
        heeded = params.get("notifications") if message.method == ACKNOWLEDGED else None
        for listing in _LISTINGS:
            # What changed before the server began to announce it would be missed.
            is_heeded = isinstance(heeded, dict) and heeded.get(f"{listing.capability}ListChanged")
            if is_heeded or message.method == f"notifications/{listing.capability}/list_changed":
                self._has_announced |= listing == TOOLS
                self.lists.outdate(listing)
        return any(each(self._link, message) for each in self.on_message)

    def _tell_change(self, listing: Listing) -> None:
        for tell in self.on_change:
            tell(listing)

    async def _fetch(self, listing: Listing) -> list[dict[str, Any]] | None:
        if not ((link := self.link) and self._client):
            return None
        seconds = self.timeouts.start_seconds
        async with asyncio.timeout(seconds):
            if listing == TOOLS:
                return await link.tools(self._client, seconds)
            if getattr(self.offers, listing.capability) is None:
                return []
            return await list_all(link.rpc, listing, seconds / 2, self._complain_once)


async def listen(link: Link, wanted: dict[str, Any]) -> None:
    """From revision 2026-07-28 on, a server announces changes only while it is asked to. Never returns."""
    back_off = BackOff()
    while True:
        began = time.monotonic()
        with suppress(MCPError, UnansweredError):
            await link.rpc.request(LISTEN, {"notifications": wanted})
        await asyncio.sleep(back_off.pause(time.monotonic() - began))
