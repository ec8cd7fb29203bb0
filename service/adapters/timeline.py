"""Puts numbered packets back in order, and lets each through once.

A packet whose number has passed is a repeat, however late it comes, unless the sender has begun
to count again. Two packets in a row must show that, by being unlike the ones that had their
numbers, or by being stamped later than anything heard so far.
"""

import math
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from angerline.service.adapters.audio import headerless
from angerline.service.adapters.base import CloseCode, Item, ProtocolError
from angerline.service.adapters.timestamps import JITTER_MS, StreamClock

REORDER_PACKETS = 10  # how many later packets wait for a missing one
STRAY_PACKETS = 50  # a number this far ahead of a stream that goes on without it was a mistake
OPENING_PACKETS = 1500  # these are remembered, since a new count would use their numbers again
MAX_TIMESTAMP = 1e15

_UNSEEN = -0.5


class _Packet(NamedTuple):
    chunk: int
    timestamp: float | None
    audio: bytes

    @property
    def mark(self) -> float:
        """Enough to tell two runs of speech apart, where a hash would slow every packet."""
        return (self.timestamp or 0) * 256 + (self.audio[-1] if self.audio else 0)


class Timeline:
    def __init__(self, bytes_per_second: int, timestamps_in_ms: bool) -> None:
        self._clock = StreamClock(bytes_per_second, timestamps_in_ms)
        self._next_chunk = 1
        self._started = False
        self._steady = False  # nothing waits, here or in the clock
        self._early: dict[int, _Packet] = {}
        self._opening = array("d", [_UNSEEN]) * OPENING_PACKETS  # each one's mark, by its number
        self._recount: _Packet | None = None  # perhaps the first of a new count
        self._repeats_from_ms: float | None = None  # where the present run of old numbers began

    def add(self, chunk: int | None, timestamp: float | None, audio: bytes) -> Sequence[Item]:
        # Nearly every packet is the next one and on time, so that case makes no further call.
        clock = self._clock
        if (
            chunk == self._next_chunk
            and self._steady
            and timestamp is not None
            and -JITTER_MS < timestamp - clock.next_ms < JITTER_MS
            and audio
        ):
            if chunk < OPENING_PACKETS:
                self._opening[chunk] = timestamp * 256 + audio[-1]  # as in _Packet.mark
            self._next_chunk = chunk + 1
            clock.next_ms += len(audio) * clock.ms_per_byte
            return (audio,)

        timestamp, audio = _usable(timestamp), headerless(audio)  # a first packet always comes here
        if chunk is None or chunk < 0:
            items = clock.add(timestamp, audio)
            self._next_chunk += 1
        elif chunk < self._next_chunk and self._started:
            self._steady = False
            return self._add_passed(_Packet(chunk, timestamp, audio))
        else:
            self._recount = self._repeats_from_ms = None
            items = self._add_new(_Packet(chunk, timestamp, audio))
        self._steady = clock.steady and not self._early
        return items

    def flush(self) -> list[Item]:
        """Stop waiting for more packets."""
        items = self._count_again(self._recount) if self._recount else []
        while self._early:
            items += self._release_earliest()
        return items + self._clock.flush()

    def _add_new(self, packet: _Packet) -> list[Item]:
        if packet.chunk <= self._next_chunk:  # below it only if the sender counts from 0
            self._next_chunk, limit = packet.chunk, packet.chunk + STRAY_PACKETS
            self._early = {chunk: early for chunk, early in self._early.items() if chunk < limit}
        self._early[packet.chunk] = packet
        items: list[Item] = []
        while self._next_chunk in self._early or len(self._early) > REORDER_PACKETS:
            items += self._release_earliest()
        return items

    def _add_passed(self, packet: _Packet) -> list[Item]:
        if self._repeats_from_ms is None:
            self._repeats_from_ms = packet.timestamp
        previous, self._recount = self._recount, None
        if self._is_repeat(packet):
            return []
        if previous and 0 < abs(packet.chunk - previous.chunk) <= REORDER_PACKETS:
            first, second = sorted((previous, packet))
            return self._count_again(first) + self._add_new(second)
        self._recount = packet
        return []

    def _is_repeat(self, packet: _Packet) -> bool:
        chunk, timestamp, _ = packet
        if chunk >= self._next_chunk - REORDER_PACKETS:
            return True
        if chunk < OPENING_PACKETS and self._opening[chunk] != _UNSEEN:
            return self._opening[chunk] == packet.mark
        return timestamp is None or timestamp < self._clock.next_ms - JITTER_MS

    def _count_again(self, first: _Packet) -> list[Item]:
        self._recount = None
        items = self.flush()
        if first.timestamp is not None and first.timestamp < self._clock.next_ms - JITTER_MS:
            # Its clock began again too. What looked like repeats until now was the same silence.
            began_ms = self._repeats_from_ms
            self._clock.set(first.timestamp if began_ms is None else min(began_ms, first.timestamp))
        self._next_chunk, self._repeats_from_ms = first.chunk, None
        self._opening = array("d", [_UNSEEN]) * OPENING_PACKETS
        return items + self._add_new(first)

    def _release_earliest(self) -> Sequence[Item]:
        packet = self._early.pop(min(self._early))
        self._next_chunk, self._started = packet.chunk + 1, True
        if packet.chunk < OPENING_PACKETS:
            self._opening[packet.chunk] = packet.mark
        return self._clock.add(packet.timestamp, packet.audio)


def _usable(timestamp: float | None) -> float | None:
    if timestamp is not None and not math.isfinite(timestamp):
        raise ProtocolError(f"media timestamp {timestamp} is out of range", CloseCode.INVALID_DATA)
    return timestamp if timestamp is not None and abs(timestamp) < MAX_TIMESTAMP else None
