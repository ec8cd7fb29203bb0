"""Turns one stream's RTP packets into unbroken audio. No I/O: the time is passed in."""

import struct
from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, decode, encode

REORDER_S = 0.1  # how long later packets wait for a missing one
LATE_PACKETS, EARLY_PACKETS = 50, 500  # a number further off is a counter that began again
PROBATION = 3  # packets in a row that make a new source the current one
CONCEALED = SAMPLE_RATE * 120 // 1000  # the longest gap that is patched from the packet before
RECENT_PACKETS = 100  # a longer gap is filled from the quietest of these
LOUDEST_NOISE = 10 ** (-35 / 20)  # a packet above this level may be speech, and fills nothing
STALL_S = 1.0  # without packets for this long, the sender is taken to be silent
JUMP_S = 2.0  # a timestamp this far ahead of the wall clock has jumped, and marks no gap

_HEADER = struct.Struct("!BBHII")
_PLAIN = 0x80  # version 2, with no padding, extension or contributing sources
_COMFORT_NOISE = 13
_RTCP = range(72, 77)
_G711: tuple[Encoding, Encoding] = ("mulaw", "alaw")
_TRANSCODE = {
    (source, target): encode(decode(bytes(range(256)), source), target)
    for source, target in (_G711, _G711[::-1])
}


class _Packet(NamedTuple):
    source: int
    number: int
    timestamp: int
    audio: bytes  # empty for comfort noise and DTMF events, which take up numbers too
    comfort_noise: bool


class Playout:
    """Its audio keeps step with the call, so that a turn's times are the call's times."""

    def __init__(self, encoding: Encoding, now: float) -> None:
        self.encodings: Mapping[int, Encoding] = {}  # by payload type
        self.idle = True  # no source is playing, so the last audio taken only marked time
        self._encoding = encoding
        self._silence = encode(np.zeros(1, np.float32), encoding)
        self._out = bytearray()
        self._played_until = now
        self._last_audio = b""
        self._recent: deque[bytes] = deque(maxlen=RECENT_PACKETS)
        self._silent = False  # the sender has said so, or has stopped
        self._room = 0  # samples of gap that the time gone by can account for
        self._source: int | None = None
        self._next_number = 0
        self._next_timestamp: int | None = None
        self._waiting: dict[int, _Packet] = {}
        self._waiting_since: float | None = None
        self._newcomers: list[_Packet] = []

    def take(self, packets: Iterable[bytes], now: float, last: bool = False) -> bytes:
        """The audio that is ready. After the `last` packets, any source may begin afresh."""
        self._room = int((now - self._played_until + JUMP_S) * SAMPLE_RATE)
        for data in packets:
            if packet := self._parse(data):
                self._add(packet)
        if last:
            if self._source is None and self._newcomers:
                self._adopt()
            self._flush()
            self._source, self._silent, self._newcomers = None, True, []
            self._recent.clear()
        elif not self._waiting:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = now
        elif now - self._waiting_since >= REORDER_S:
            self._flush()

        self.idle = self._source is None and not self._out
        if self._out:
            self._played_until = now
        elif not self._waiting and (self._silent or now - self._played_until > STALL_S):
            self._keep_time(now - REORDER_S)
        audio = bytes(self._out)
        self._out.clear()
        return audio

    def _parse(self, data: bytes) -> _Packet | None:
        if len(data) < _HEADER.size:
            return None
        flags, kind, number, timestamp, source = _HEADER.unpack_from(data)
        kind &= 0x7F
        payload = data[_HEADER.size :] if flags == _PLAIN else _payload(data)
        if payload is None or kind in _RTCP:
            return None
        encoding = self.encodings.get(kind)
        if encoding != self._encoding:
            payload = payload.translate(_TRANSCODE[encoding, self._encoding]) if encoding else b""
        return _Packet(source, number, timestamp, payload, kind == _COMFORT_NOISE)

    def _add(self, packet: _Packet) -> None:
        ahead = _signed(packet.number - self._next_number, 16)
        if packet.source != self._source or not -LATE_PACKETS < ahead < EARLY_PACKETS:
            self._try_out(packet)
        elif ahead >= 0:  # or else it came twice, or too late to use
            self._newcomers.clear()
            self._waiting[packet.number] = packet
            while due := self._waiting.pop(self._next_number, None):
                self._play(due)

    def _try_out(self, packet: _Packet) -> None:
        """A stray packet, or a second source beside the current one, is never played."""
        if not packet.audio:
            return
        if self._newcomers:
            first = self._newcomers[0]
            apart = abs(_signed(packet.number - first.number, 16))
            if packet.source != first.source or apart >= LATE_PACKETS:
                self._newcomers.clear()
        self._newcomers.append(packet)
        if len(self._newcomers) >= PROBATION:
            self._adopt()

    def _adopt(self) -> None:
        self._flush()
        packets, self._newcomers = self._newcomers, []
        first = min(packets, key=lambda one: _signed(one.number - packets[0].number, 16))
        self._source, self._next_number, self._next_timestamp = first.source, first.number, None
        for packet in packets:
            self._add(packet)

    def _flush(self) -> None:
        """Stop waiting for missing packets."""
        first = self._next_number
        for number in sorted(self._waiting, key=lambda number: (number - first) & 0xFFFF):
            self._play(self._waiting.pop(number))

    def _play(self, packet: _Packet) -> None:
        self._next_number, self._waiting_since = (packet.number + 1) & 0xFFFF, None
        if not packet.audio:
            if packet.comfort_noise:  # this sender's silences are its own, and no loss
                self._silent = True
                self._recent.clear()
            return
        if self._next_timestamp is not None and packet.timestamp != self._next_timestamp:
            self._bridge(_signed(packet.timestamp - self._next_timestamp, 32))
        self._out += packet.audio
        self._next_timestamp = packet.timestamp + len(packet.audio)
        self._last_audio, self._silent = packet.audio, False
        self._recent.append(packet.audio)

    def _bridge(self, gap: int) -> None:
        if not 0 < gap <= self._room:
            return
        self._room -= gap
        self._fill(gap, self._noise() if gap > CONCEALED or self._silent else self._last_audio)

    def _noise(self) -> bytes:
        """Pure silence would pass for the line's noise floor, and then real noise for speech."""
        if not self._recent:
            return self._silence
        level, quietest = min((decode(one, self._encoding).std(), one) for one in self._recent)
        self._recent.clear()  # so that a long gap is not searched for again and again
        if level > LOUDEST_NOISE:
            return self._silence
        self._recent.append(quietest)
        return quietest

    def _fill(self, count: int, audio: bytes) -> None:
        patch = audio[::-1] + audio  # mirrored, it joins itself without a click
        self._out += (patch * (count // len(patch) + 1))[:count]

    def _keep_time(self, until: float) -> None:
        """Silence that was never sent still ends a turn, and keeps the service from timing out."""
        if (count := int((until - self._played_until) * SAMPLE_RATE)) > 0:
            self._fill(count, self._noise())
            self._played_until, self._silent = until, True
            if self._next_timestamp is not None:
                self._next_timestamp += count


def _signed(difference: int, bits: int) -> int:
    """The shortest way between two counters that wrap."""
    half = 1 << (bits - 1)
    return (difference + half) % (2 * half) - half


def _payload(data: bytes) -> bytes | None:
    """RFC 3550, section 5.1."""
    flags = data[0]
    start = _HEADER.size + 4 * (flags & 0x0F)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    end = len(data) - (data[-1] if flags & 0x20 else 0)
    return data[start:end] if flags >> 6 == 2 and start <= end else None
