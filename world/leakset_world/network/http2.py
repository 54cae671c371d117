"""HTTP/2, agreed in the TLS handshake or begun without asking."""

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from leakset_world.network.messages import Message, Protocol, Transport

_LENIENT = H2Configuration(client_side=False, validate_inbound_headers=False, normalize_inbound_headers=False)


class Http2(Protocol):
    def __init__(self, client: Transport) -> None:
        self._client, self._parser = client, H2Connection(_LENIENT)
        self._requests: dict[int, Message] = {}
        self._bodies: dict[int, bytes] = {}
        """What waits for room in a stream's window."""
        self._parser.initiate_connection()

    def receive(self, data: bytes) -> None:
        happened = self._parser.receive_data(data)
        gone = {each.stream_id for each in happened if isinstance(each, events.StreamReset)}
        is_over = any(isinstance(each, events.ConnectionTerminated) for each in happened)
        for event in happened:
            if isinstance(event, events.RequestReceived):
                message = self._requests[event.stream_id] = self._client.begin("a request")
                headers = [(bytes(name), bytes(value)) for name, value in event.headers]
                named, rest = (
                    dict(headers),
                    [each for each in headers if each[0] not in (b":method", b":path")],
                )
                self._client.name_request(message, named[b":method"], named[b":path"], rest)
            elif isinstance(event, events.TrailersReceived):
                self._requests[event.stream_id].headers += [(bytes(k), bytes(v)) for k, v in event.headers]
            elif isinstance(event, events.DataReceived):
                self._requests[event.stream_id].body += event.data
                self._parser.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, events.StreamEnded):
                self._respond(event.stream_id, is_wanted=not is_over and event.stream_id not in gone)
        self._bodies = {
            stream: body for stream, body in self._bodies.items() if not is_over and stream not in gone
        }
        self._send_bodies()
        self._client.send(self._parser.data_to_send())

    def _respond(self, stream: int, is_wanted: bool) -> None:
        message = self._requests.pop(stream)
        status, headers, body, _ = self._client.answer(message, message.method, message.target)
        if is_wanted:
            self._parser.send_headers(stream, [(b":status", b"%d" % status), *headers])
            self._bodies[stream] = b"" if message.method == "HEAD" else body

    def _send_bodies(self) -> None:
        parser = self._parser
        for stream, body in list(self._bodies.items()):
            while (
                body
                and (room := min(parser.local_flow_control_window(stream), parser.max_outbound_frame_size))
                > 0
            ):
                parser.send_data(stream, body[:room])
                body = self._bodies[stream] = body[room:]
            if not body:
                parser.end_stream(stream)
                del self._bodies[stream]
