"""Asterisk's AudioSocket: records of a type byte, a big-endian length and a payload, over TCP."""

import struct
from collections.abc import Sequence
from uuid import UUID

from angerline.service.adapters.base import Adapter, Item, ProtocolError, Stop
from angerline.service.adapters.start import start_call

_HEADER = struct.Struct(">BH")
_HANGUP, _UUID, _ERROR = 0x00, 0x01, 0xFF
_AUDIO_RATES = dict(
    enumerate((8000, 12000, 16000, 24000, 32000, 44100, 48000, 96000, 192000), 0x10)
)


class AudioSocketAdapter(Adapter):
    """The call starts with its first audio record, since only that tells the rate."""

    def __init__(self) -> None:
        self._unread = bytearray()
        self._items: list[Item] = []  # survives a bad record, for `flush` to hand over
        self._call_id: str | None = None
        self._rate: int | None = None
        self._stopped = False

    def receive(self, message: str | bytes) -> Sequence[Item]:
        """Take whatever one read of the socket gave."""
        assert isinstance(message, bytes)
        unread = self._unread
        unread += message
        while len(unread) >= _HEADER.size and not self._stopped:
            kind, length = _HEADER.unpack_from(unread)
            if self._call_id is None and (kind, length) != (_UUID, 16):
                raise ProtocolError("an AudioSocket stream must start with a 16-byte UUID record")
            end = _HEADER.size + length
            if len(unread) < end:
                break
            payload = bytes(unread[_HEADER.size : end])
            del unread[:end]
            self._record(kind, payload)
        if self._stopped:
            unread.clear()
        return self.flush()

    def flush(self) -> Sequence[Item]:
        items, self._items = self._items, []
        return items

    def _record(self, kind: int, payload: bytes) -> None:
        if kind in _AUDIO_RATES:
            self._audio(_AUDIO_RATES[kind], payload)
        elif kind == _UUID:
            if self._call_id is not None:
                raise ProtocolError("the UUID came twice; one connection carries one call")
            self._call_id = str(UUID(bytes=payload))
        elif kind in (_HANGUP, _ERROR):
            self._stopped = True
            self._items.append(Stop("hangup" if kind == _HANGUP else "error"))

    def _audio(self, rate: int, audio: bytes) -> None:
        if self._rate is None:
            self._items.append(start_call(self._call_id, {}, encoding="s16le", rate=rate))
            self._rate = rate
        elif rate != self._rate:
            raise ProtocolError(f"the rate changed from {self._rate} to {rate} Hz within the call")
        self._items.append(audio)
