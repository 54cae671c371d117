"""The MCP server that the client sees: which request goes where."""

from collections.abc import Awaitable, Callable, Collection, Coroutine
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server

from leakset_base.wire.listing import TOOLS, Listing
from leakset_guard.proxy.behind.upstream import Upstream
from leakset_guard.proxy.calls import Calls
from leakset_guard.proxy.client.callers import Caller, Context, Downstream
from leakset_guard.proxy.client.news import News
from leakset_guard.proxy.client.rounds import Rounds
from leakset_guard.proxy.handlers.completions import complete
from leakset_guard.proxy.handlers.prompts import Prompts
from leakset_guard.proxy.handlers.resources import Resources
from leakset_guard.proxy.handlers.tools import Tools
from leakset_guard.proxy.offers.catalogue import Catalogue
from leakset_guard.proxy.relay import Relay


def sdk_server(
    calls: Calls, downstream: Downstream, relays: Collection[Relay], latecomers: Callable[[], Awaitable[None]]
) -> Server[Any]:
    catalogue, rounds, news = calls.catalogue, Rounds(), News(downstream)
    tools, prompts, resources = Tools(calls, latecomers), Prompts(calls), Resources(calls, news)

    def in_rounds(
        work: Callable[[Any, Caller], Coroutine[Any, Any, Any]],
    ) -> Callable[[Context, Any], Awaitable[Any]]:
        return lambda context, params: rounds.run(context, params, partial(work, params))

    async def on_initialized(context: Context, params: object) -> None:
        if context.session.client_params:  # a client of revision 2026-07-28 has no session
            downstream.caller = Caller(context)
            for each in relays:
                each.client_has_arrived()

    async def on_new_roots(context: Context, params: object) -> None:
        for each in relays:
            each.tell_of_new_roots()

    handlers: dict[str, Any] = {
        "on_list_tools": tools.list,
        "on_call_tool": in_rounds(tools.call),
        "on_subscriptions_listen": resources.listen,
    }
    may_come = any(not (each.has_started or each.is_given_up) for each in catalogue.upstreams.values())
    if may_come or catalogue.offering("prompts"):
        handlers |= {"on_list_prompts": prompts.list, "on_get_prompt": in_rounds(prompts.get)}
    if may_come or catalogue.offering("resources"):
        handlers |= {
            "on_list_resources": resources.list,
            "on_list_resource_templates": resources.list_templates,
            "on_read_resource": in_rounds(resources.read),
            "on_subscribe_resource": resources.subscribe,
            "on_unsubscribe_resource": resources.unsubscribe,
        }
    if may_come or catalogue.offering("prompts") or catalogue.offering("resources"):
        handlers["on_completion"] = partial(complete, calls, prompts, resources)
    told = [f"{name}: {each.instructions}" for name, each in catalogue.upstreams.items() if each.instructions]
    server: Server[Any] = Server(
        "leakset", version=version("leakset"), instructions="\n\n".join(told) or None, **handlers
    )
    server.add_notification_handler("notifications/initialized", types.NotificationParams, on_initialized)
    server.add_notification_handler(
        "notifications/roots/list_changed", types.NotificationParams, on_new_roots
    )
    server.middleware.clear()  # tracing, which costs time on every call
    for each in catalogue.upstreams.values():
        each.on_start.append(partial(_started, catalogue, news, each))
        each.on_change.append(partial(_changed, catalogue, news, each))
    return server


def _started(catalogue: Catalogue, news: News, server: Upstream) -> None:
    kinds = ("tools", "resources", "prompts")
    before = [server in catalogue.offering(kind) for kind in kinds]
    catalogue.update(server)
    for kind, was_offered in zip(kinds, before, strict=True):
        if was_offered != (server in catalogue.offering(kind)):
            news.list_changed(kind)


def _changed(catalogue: Catalogue, news: News, server: Upstream, listing: Listing) -> None:
    if listing == TOOLS:
        catalogue.update(server)
    catalogue.warn_of_listed()
    if server in catalogue.offering(listing.capability):
        news.list_changed(listing.capability)
