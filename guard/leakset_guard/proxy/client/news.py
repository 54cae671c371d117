"""Tell the client what has changed, in the way of its revision."""

from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared import subscriptions as events

from leakset_guard.proxy.client.callers import Downstream

_CHANGES: dict[str, events.ServerEvent] = {
    "tools": events.ToolsListChanged(),
    "resources": events.ResourcesListChanged(),
    "prompts": events.PromptsListChanged(),
}


class News:
    def __init__(self, downstream: Downstream) -> None:
        self._downstream = downstream
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)

    def list_changed(self, capability: str) -> None:
        self._publish(_CHANGES[capability])

    def updated(self, uri: str) -> None:
        self._publish(events.ResourceUpdated(uri))

    def _publish(self, event: events.ServerEvent) -> None:
        self._downstream.notify(events.event_to_notification(event, {}))
        self._downstream.spawn(self._bus.publish(event))
