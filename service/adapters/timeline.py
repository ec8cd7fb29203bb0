"""Puts numbered, timestamped packets back in order, and finds the audio missing between them."""

from collections.abc import Sequence

from angerline.service.adapters.base import Gap, Item
from angerline.service.adapters.messages import MAX_GAP_S

REORDER_PACKETS = 10  # how many later packets wait for a missing one
RESTART_PACKETS = 50  # a number this far back is a counter that began again, not a late packet
JITTER_MS = 60  # timestamps wander by less than this when nothing is lost


class Timeline:
    def __init__(self, bytes_per_second: int, timestamps_in_ms: bool) -> None:
        self._ms_per_byte = 1000 / bytes_per_second
        # Where the unit is unconfirmed, gaps count once a timestamp has kept step with the audio.
        self._timestamps_in_ms = timestamps_in_ms
        self._next_chunk = 1
        self._next_ms: float | None = None
        self._started = False
        self._early: dict[int, tuple[float | None, bytes]] = {}

    def add(self, chunk: int | None, timestamp: float | None, audio: bytes) -> Sequence[Item]:
        if chunk is None or (chunk == self._next_chunk and not self._early):
            self._next_chunk += 1
            return self._place(timestamp, audio)

        items: list[Item] = []
        if chunk < self._next_chunk:
            if self._started and chunk > self._next_chunk - RESTART_PACKETS:
                return ()  # sent twice, or too late to use
            items += self.flush() if self._started else ()
            self._next_chunk, self._next_ms = chunk, None  # its clock may have begun again too
        self._early[chunk] = (timestamp, audio)
        while self._next_chunk in self._early or len(self._early) > REORDER_PACKETS:
            items += self._release_earliest()
        return items

    def flush(self) -> list[Item]:
        """Stop waiting for missing packets."""
        return [item for _ in range(len(self._early)) for item in self._release_earliest()]

    def _release_earliest(self) -> Sequence[Item]:
        chunk = min(self._early)
        self._next_chunk = chunk + 1
        return self._place(*self._early.pop(chunk))

    def _place(self, timestamp: float | None, audio: bytes) -> Sequence[Item]:
        self._started = True
        duration_ms = len(audio) * self._ms_per_byte
        expected_ms = self._next_ms
        if timestamp is None or expected_ms is None:
            self._next_ms = None if timestamp is None else timestamp + duration_ms
            return (audio,)
        if timestamp - expected_ms < JITTER_MS:
            self._timestamps_in_ms = True
            self._next_ms = expected_ms + duration_ms
            return (audio,)
        self._next_ms = timestamp + duration_ms
        if not self._timestamps_in_ms:
            return (audio,)
        return Gap(min((timestamp - expected_ms) / 1000, MAX_GAP_S)), audio
