"""Asterisk's AudioSocket, which is plain TCP on a port of its own."""

import asyncio
from typing import Any

from angerline.service.adapters.audiosocket import AudioSocketAdapter
from angerline.service.refusal import Refusal
from angerline.service.stream.connection import Connection
from angerline.service.stream.valve import Valve
from angerline.service.worker import Worker

DEAD_PEER_S = 30  # the protocol has no ping, so only the kernel can tell
SILENCE_S = 0.02
SILENCE = b"\x10\x01\x40" + bytes(320)


class AudioSocketProtocol(asyncio.Protocol):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._connection: Connection | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        try:
            self._worker.check_ready()
        except Refusal as refusal:
            self._worker.stats.note_refusal(refusal.status)
            transport.close()
            return
        self._connection = self._worker.connect("audiosocket", self, Valve(transport, DEAD_PEER_S))
        self._connection.open(AudioSocketAdapter)
        if self._worker.settings.audiosocket_silence:
            self._send_silence()

    def data_received(self, data: bytes) -> None:
        if self._connection:
            self._connection.receive(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self._connection:
            self._connection.end("disconnected" if error else "hangup")
            self._connection = None

    def send(self, message: str) -> None:
        """Asterisk hangs up on anything but audio."""

    def close(self, code: int, cause: str) -> None:
        self._transport.close()

    def _send_silence(self) -> None:
        if self._transport.is_closing():
            return
        if not self._transport.get_write_buffer_size():
            self._transport.write(SILENCE)
        asyncio.get_running_loop().call_later(SILENCE_S, self._send_silence)
