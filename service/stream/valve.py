"""When a socket is read: at once, after a batch of packets has gathered, or not for now."""

import asyncio
import selectors
import socket
import sys

RECEIVE_BUFFER_BYTES = 128 * 1024  # bounds what one read can bring from a fast sender
DEAD_PEER_S = 60
PROBE_S = 10


def give_up_after(seconds: float, transport: asyncio.BaseTransport) -> None:
    """Have the kernel drop a peer that acknowledges nothing, or takes no data, for this long."""
    if sys.platform == "linux":
        set_option = transport.get_extra_info("socket").setsockopt
        set_option(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(seconds * 1000))
        set_option(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        set_option(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, PROBE_S)
        set_option(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, PROBE_S)


class Valve:
    def __init__(self, transport: asyncio.Transport, dead_peer_s: float = DEAD_PEER_S) -> None:
        self._transport = transport
        self._socket = transport.get_extra_info("socket")
        self._least_bytes = 1
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        give_up_after(dead_peer_s, transport)

    def pause(self) -> None:
        if not self._transport.is_closing():
            self._transport.pause_reading()

    def resume(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def has_unread(self) -> bool:
        if self._transport.is_closing():
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket.fileno(), selectors.EVENT_READ)
            return bool(selector.select(0))

    def wait_for(self, count: int) -> None:
        """Leave data with the kernel until there are `count` bytes of it, or the peer has gone."""
        if count != self._least_bytes and sys.platform == "linux":
            self._least_bytes = count
            if not self._transport.is_closing():
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, count)
