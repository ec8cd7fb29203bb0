"""Finds the audio that is missing between packets, without trusting any one timestamp."""

from collections.abc import Sequence
from statistics import median_low

from angerline.service.adapters.base import Gap, Item
from angerline.service.adapters.messages import MAX_GAP_S

JITTER_MS = 60  # timestamps wander by less than this when nothing is lost
SHORT_MS = 2000  # a step that does little harm if it is false
WITNESSES = 3  # how many packets in a row must be off the clock before it moves


class StreamClock:
    """Takes packets in order. One that is off the clock waits for the next to bear it out."""

    def __init__(self, bytes_per_second: int, in_ms: bool = True) -> None:
        self.ms_per_byte = 1000 / bytes_per_second
        self.next_ms = 0.0
        self.steady = False  # nothing waits, and a timestamp has kept step with the audio
        self._in_ms = in_ms  # where the unit is unconfirmed, keeping step is what proves it
        self._is_set = False
        self._kept_step = False
        self._waiting: list[tuple[float | None, bytes]] = []

    def add(self, timestamp: float | None, audio: bytes) -> Sequence[Item]:
        if self.steady and (timestamp is None or _is_on_time(timestamp - self.next_ms)):
            self.next_ms += len(audio) * self.ms_per_byte
            return (audio,)
        if timestamp is not None:
            if self._is_set and abs(timestamp - self.next_ms) < JITTER_MS:
                self._in_ms = self._kept_step = True
            elif not (self._is_set and self._in_ms):
                self.set(timestamp)
        self._waiting.append((timestamp, audio))
        return self._release(WITNESSES)

    def flush(self) -> list[Item]:
        """Stop waiting for witnesses."""
        return self._release(1)

    def set(self, timestamp: float) -> None:
        self.next_ms, self._is_set = timestamp, True
        self.steady = self._kept_step = False

    def _release(self, witnesses: int) -> list[Item]:
        items: list[Item] = []
        while offsets := self._offsets():
            if not any(map(_is_on_time, offsets)):
                if len(offsets) < witnesses:
                    break
                items += self._move(offsets)
            _, audio = self._waiting.pop(0)
            self.next_ms += len(audio) * self.ms_per_byte
            items.append(audio)
        self.steady = self._kept_step and not self._waiting
        return items

    def _offsets(self) -> list[float]:
        """How far each waiting packet is from where it would be if nothing were missing."""
        offsets, due_ms = [], self.next_ms
        for timestamp, audio in self._waiting:
            offsets.append(0.0 if timestamp is None else timestamp - due_ms)
            due_ms += len(audio) * self.ms_per_byte
        return offsets

    def _move(self, offsets: list[float]) -> Sequence[Gap]:
        step_ms = median_low(offsets)
        if 0 < offsets[0] < step_ms:  # a second gap follows close behind this one
            step_ms = offsets[0]
        is_long = abs(step_ms) >= SHORT_MS
        if is_long and len(offsets) == 1:
            return ()  # if it was true, later packets will show it again
        self.next_ms += step_ms
        if step_ms < 0 or (is_long and not self._kept_step):
            return ()  # the sender's clock was set back, or its first timestamp was the bad one
        return (Gap(min(step_ms / 1000, MAX_GAP_S)),)


def _is_on_time(offset_ms: float) -> bool:
    # Packets that are stamped on arrival fall behind in a burst, which the next delay makes up.
    return -SHORT_MS < offset_ms < JITTER_MS
