"""When a socket is read: at once, after a batch of packets has gathered, or not for now."""

import asyncio
import socket
import sys

RECEIVE_BUFFER_BYTES = 128 * 1024  # bounds what one read can bring from a fast sender
DEAD_PEER_MS = 60_000


class Valve:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._socket = transport.get_extra_info("socket")
        self._least_bytes = 1
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        if sys.platform == "linux":  # the kernel drops a peer that acknowledges no ping
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, DEAD_PEER_MS)

    def pause(self) -> None:
        if not self._transport.is_closing():
            self._transport.pause_reading()

    def resume(self) -> None:
        if not self._transport.is_closing():
            self._transport.resume_reading()

    def wait_for(self, count: int) -> None:
        """Leave data with the kernel until there are `count` bytes of it, or the peer has gone."""
        if count != self._least_bytes and sys.platform == "linux":
            self._least_bytes = count
            if not self._transport.is_closing():
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, count)
