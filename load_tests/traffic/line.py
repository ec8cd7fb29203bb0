"""A client's WebSocket that never waits, so that one loop can pace thousands."""

import socket
import struct
import time
from contextlib import suppress

import orjson
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from load_tests.traffic.tally import Heard


class Line:
    def __init__(self, url: str, call_prefix: str = "") -> None:
        """It hears only the events of calls whose ids start with `call_prefix`."""
        self._call_prefix = call_prefix
        uri = parse_uri(url)
        self.heard: list[Heard] = []
        self.accepted = False
        self.socket = socket.create_connection((uri.host, uri.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.socket.setblocking(False)
        self._protocol = ClientProtocol(uri)
        self._protocol.send_request(self._protocol.connect())
        self._flush()

    @property
    def is_refused(self) -> bool:
        return self._protocol.handshake_exc is not None

    def read(self) -> bool:
        """Take what has arrived, and say whether more may come."""
        try:
            data = self.socket.recv(2**16)
        except ConnectionError:
            return False
        now = time.monotonic()
        self._protocol.receive_data(data)
        for item in self._protocol.events_received():
            if not isinstance(item, Frame):
                self.accepted = not self.is_refused
            elif item.opcode is Opcode.TEXT:
                event = Heard.of(orjson.loads(item.data), now)
                if not event.call_id or event.call_id.startswith(self._call_prefix):
                    self.heard.append(event)
        self._flush()
        return bool(data) and not self.is_refused and self._protocol.state is not State.CLOSING

    def reset_on_close(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def _flush(self) -> None:
        """Send the handshake, and the answers to pings and to a close."""
        for data in self._protocol.data_to_send():
            with suppress(OSError):  # the next read finds that the peer has gone
                self.socket.send(data)
