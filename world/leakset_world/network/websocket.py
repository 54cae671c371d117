"""WebSocket messages. Each gets the body of the reply that the opening request matched."""

from wsproto import ConnectionType, WSConnection, events

from leakset_base.detection.matching import SHORTEST
from leakset_base.text import to_bytes
from leakset_world.network.messages import Message, Protocol, Transport


class WebSocket(Protocol):
    def __init__(self, client: Transport, request: Message) -> None:
        self._client, self._request, self._parser = client, request, WSConnection(ConnectionType.SERVER)
        self._message: Message | None = None
        self._parser.initiate_upgrade_connection(request.headers, request.target.encode("latin-1"))
        offer = next(self._parser.events())
        assert isinstance(offer, events.Request)
        client.answer(request, "GET", request.target)
        # With no extension agreed, nothing is compressed.
        client.send(self._parser.send(events.AcceptConnection(next(iter(offer.subprotocols), None))))

    def receive(self, data: bytes) -> None:
        self._parser.receive_data(data)
        for event in self._parser.events():
            if isinstance(event, events.Message):
                message = self._message = self._message or self._begin()
                message.body += to_bytes(event.data) if isinstance(event.data, str) else event.data
                if event.message_finished:
                    self._message, body = None, self._client.answer(message, "GET", self._request.target).body
                    self._client.send(self._parser.send(events.TextMessage(body.decode())))
            elif isinstance(event, events.CloseConnection):
                if self._parser.state.name != "REMOTE_CLOSING":  # how wsproto tells of a broken frame
                    raise ValueError(event.reason)
                self._keep(to_bytes(event.reason or ""))
                self._client.send(self._parser.send(event.response()))
                self._client.finish()
            elif isinstance(event, events.Ping | events.Pong):
                self._keep(event.payload)
                self._client.send(
                    self._parser.send(event.response()) if isinstance(event, events.Ping) else b""
                )

    def _begin(self) -> Message:
        message = self._client.begin("a WebSocket message")
        message.title = f"a WebSocket message after {self._request.title}"
        return message

    def _keep(self, payload: bytes) -> None:
        """A heartbeat comes at any time, so one too short to hold a secret is no call's doing."""
        if len(payload) >= SHORTEST:
            message = self._begin()
            message.other, message.is_finished = bytearray(payload), True
