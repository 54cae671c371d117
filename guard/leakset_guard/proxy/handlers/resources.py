"""The client's requests about resources. To subscribe to one is to read it, as far as a policy goes."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from mcp import MCPError, types

from leakset_base.wire.listing import RESOURCES, TEMPLATES, Listing
from leakset_guard.policy.signatures import READ_RESOURCE
from leakset_guard.proxy.behind.subscriptions import Subscriptions
from leakset_guard.proxy.behind.upstream import Upstream
from leakset_guard.proxy.calls import Calls, as_errors, well_formed
from leakset_guard.proxy.client.callers import Caller, Context
from leakset_guard.proxy.client.news import News
from leakset_guard.proxy.offers.names import Origin
from leakset_guard.proxy.offers.uris import qualified
from leakset_guard.proxy.revisions import contents_of


class Resources:
    def __init__(self, calls: Calls, news: News) -> None:
        self._calls, self._catalogue, self._news = calls, calls.catalogue, news
        self._uris = calls.catalogue.uris
        self._subscriptions = {
            each: Subscriptions(each, news.updated) for each in calls.catalogue.upstreams.values()
        }
        self._endings: dict[str, Callable[[], None]] = {}

    async def list(self, context: Context, params: object) -> types.ListResourcesResult:
        await self._settle(RESOURCES)
        return types.ListResourcesResult(
            resources=[
                each.model_copy(update={"uri": self._uris.outward(server, uri)})
                for server in self._catalogue.offering("resources")
                for uri, each in server.lists[RESOURCES].items()
            ]
        )

    async def list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        await self._settle(TEMPLATES)
        return types.ListResourceTemplatesResult(
            resource_templates=[
                each.model_copy(update={"uri_template": self._uris.outward_template(server, template)})
                for server in self._catalogue.offering("resources")
                for template, each in server.lists[TEMPLATES].items()
            ]
        )

    async def _settle(self, wanted: Listing) -> None:
        """The other list is needed only to tell several servers' URIs apart."""
        has_rivals = len(self._catalogue.offering("resources")) > 1
        await self._catalogue.settle(*(RESOURCES, TEMPLATES) if has_rivals else (wanted,), afresh=True)

    async def route(self, uri: str) -> tuple[Upstream, str]:
        """The resource's server, and its own URI for it."""
        if len(self._catalogue.offering("resources")) > 1:
            await self._catalogue.settle(RESOURCES, TEMPLATES, afresh=not self._uris.inward(uri))
        if len(meant := self._uris.inward(uri)) == 1:
            return meant[0]
        choices = " or ".join(qualified(server, uri) for server, _ in meant)
        problem = (
            f"several servers may have {uri}; read {choices}"
            if meant
            else f"no server lists {uri}; name one, as in leakset:SERVER/{uri}"
        )
        raise MCPError(types.INVALID_PARAMS, problem, {"uri": uri})

    async def read(self, params: types.ReadResourceRequestParams, caller: Caller) -> types.ReadResourceResult:
        server, uri = await self.route(params.uri)
        origin = Origin(server.name, READ_RESOURCE)
        with as_errors():
            result = await self._calls.make(caller, origin, {"uri": uri}, READ_RESOURCE, {"uri": uri})
            with well_formed(origin, "a resource"):
                read = contents_of(result)
        for each in read.contents:
            each.uri = params.uri if each.uri == uri else self._uris.outward(server, each.uri)
        return read

    async def subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        end = await self._subscribe(params.uri, Caller(context))
        self._endings.pop(params.uri, lambda: None)()
        self._endings[params.uri] = end
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        """A URI that was never admitted is not sent on."""
        self._endings.pop(params.uri, lambda: None)()
        return types.EmptyResult()

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """The client learns from the acknowledgement which of its URIs were taken. It cannot be asked here."""
        taken, caller = [], Caller(context)
        caller.capabilities = {}
        with ExitStack() as stack:
            for uri in dict.fromkeys(params.notifications.resource_subscriptions or ()):
                with suppress(MCPError):
                    stack.callback(await self._subscribe(uri, caller))
                    taken.append(uri)
            params.notifications.resource_subscriptions = taken
            return await self._news.listen(context, params)

    async def _subscribe(self, shown: str, caller: Caller) -> Callable[[], None]:
        """Gives what ends the subscription."""
        server, uri = await self.route(shown)
        if not (server.offers.resources and server.offers.resources.subscribe):
            raise MCPError(types.METHOD_NOT_FOUND, f"server '{server.name}' takes no subscriptions")
        origin = Origin(server.name, READ_RESOURCE)
        with as_errors():
            link = await self._calls.admission.admit(origin, {"uri": uri}, caller, server.ready)
            await self._subscriptions[server].add(link, uri, shown)
        return partial(self._subscriptions[server].remove, uri, shown)
