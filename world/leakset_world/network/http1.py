"""HTTP/1.0 and HTTP/1.1."""

import re

import h11

from leakset_world.network.messages import Message, Protocol, Transport

_CHUNK_EXTENSION = re.compile(rb"\n[0-9A-Fa-f]+[ \t]*(;.*)")


class Http1(Protocol):
    def __init__(self, client: Transport, limit: int) -> None:
        self._client, self._parser = client, h11.Connection(h11.SERVER, max_incomplete_event_size=limit)
        self._message: Message | None = None

    def receive(self, data: bytes) -> None:
        if self._message or (data := data.lstrip(b"\r\n")):
            self._parser.receive_data(data)
            self._read(data)

    def _read(self, data: bytes) -> None:
        """Until a request is whole, its bytes are kept as they came, since h11 may yet refuse them."""
        client, parser = self._client, self._parser
        while data:
            message = self._message = self._message or client.begin("a request")
            message.other += data
            while not isinstance(event := parser.next_event(), h11.EndOfMessage):
                if isinstance(event, h11.Request):
                    client.name_request(message, event.method, event.target, event.headers.raw_items())
                    if parser.they_are_waiting_for_100_continue:
                        self._send(h11.InformationalResponse(status_code=100, headers=[]))
                elif isinstance(event, h11.Data):
                    message.body += event.data
                else:
                    return
            message.headers += event.headers.raw_items()
            extensions = (
                _CHUNK_EXTENSION.findall(message.other) if message.header(b"transfer-encoding") else []
            )
            message.other[:] = b"\n".join(extensions)
            self._message, data = None, parser.trailing_data[0]
            self._respond(message)
            if data and client.protocol and client.protocol is not self:
                client.protocol.receive(data)
                return

    def _respond(self, message: Message) -> None:
        client, parser = self._client, self._parser
        if message.header(b"upgrade").lower() == b"websocket":
            from leakset_world.network.websocket import WebSocket

            client.protocol = WebSocket(client, message)
            return
        if message.method == "CONNECT":
            raise ValueError("a tunnel through a proxy")
        status, headers, body, _ = client.answer(message, message.method, message.target)
        content = [h11.Data(data=body)] if body and message.method != "HEAD" else []
        self._send(h11.Response(status_code=status, headers=headers), *content, h11.EndOfMessage())
        if parser.our_state is h11.MUST_CLOSE or parser.their_state is h11.MUST_CLOSE:
            client.finish()
        else:
            parser.start_next_cycle()

    def _send(self, *events: h11.Event) -> None:
        self._client.send(b"".join(self._parser.send(each) or b"" for each in events))
