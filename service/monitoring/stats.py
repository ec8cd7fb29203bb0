"""The node's figures, in memory that its workers share.

Each worker writes its own row and any of them reads all, so `/health` and `/metrics` describe the
whole node with no lock, no file and no Redis.
"""

import mmap
import time
from bisect import bisect_left
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from angerline.events import CallEscalated, CallStarted, Event, TurnScored, TurnSkipped

Counter = Literal[
    "calls",
    "escalations",
    "turns_angry",
    "turns_calm",
    "turns_skipped",
    "refused_access",
    "refused_load",
    "errors_protocol",
    "errors_internal",
    "events_dropped",
    "history_dropped",
    "webhooks_delivered",
    "webhooks_failed",
]
Gauge = Literal[
    "active_calls",
    "subscribers",
    "loop_lag_s",
    "bus_down",
    "events_waiting",
    "history_down",
    "history_waiting",
    "history_lag_s",
    "webhooks_in_outbox",
    "webhooks_unsaved",
    "receivers_failing",
]

COUNTERS: tuple[Counter, ...] = get_args(Counter)
GAUGES: tuple[Gauge, ...] = get_args(Gauge)
LATENCY_BOUNDS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, np.inf)
RECENT_TURNS = 1000

Table = NDArray[np.float64]


def _shared_table(rows: int, columns: int, fill: float = 0.0) -> Table:
    """An anonymous mapping is still shared after a fork."""
    table = np.frombuffer(mmap.mmap(-1, rows * columns * 8), np.float64).reshape(rows, columns)
    table[:] = fill
    return table


class Stats:
    def __init__(self, workers: int = 1) -> None:
        self.started_at = time.monotonic()
        self.latency_counts = _shared_table(workers, len(LATENCY_BOUNDS_S))
        self.latency_sums = _shared_table(workers, 1)
        self._counters = _shared_table(workers, len(COUNTERS))
        self._gauges = _shared_table(workers, len(GAUGES))
        self._latencies = _shared_table(workers, RECENT_TURNS, np.nan)
        self._scores = _shared_table(workers, RECENT_TURNS, np.nan)
        self._row = 0
        self._turns = 0

    def take_row(self, worker: int) -> None:
        """Write as this worker from now on. Its counters carry on from any predecessor's."""
        self._row = worker
        self._gauges[worker] = 0

    def count(self, name: Counter) -> None:
        self._counters[self._row, COUNTERS.index(name)] += 1

    def set(self, name: Gauge, value: float) -> None:
        self._gauges[self._row, GAUGES.index(name)] = value

    def note(self, event: Event, latency_s: float) -> None:
        match event:
            case CallStarted():
                self.count("calls")
            case CallEscalated():
                self.count("escalations")
            case TurnSkipped():
                self.count("turns_skipped")
            case TurnScored():
                self.count("turns_angry" if event.angry else "turns_calm")
                self._note_verdict(event.score, latency_s)

    def note_refusal(self, status: int) -> None:
        if status in (401, 403):
            self.count("refused_access")
        elif status == 503:
            self.count("refused_load")

    def _note_verdict(self, score: float, latency_s: float) -> None:
        slot = self._row, self._turns % RECENT_TURNS
        self._turns += 1
        self._scores[slot] = score
        self._latencies[slot] = latency_s
        self.latency_counts[self._row, bisect_left(LATENCY_BOUNDS_S, latency_s)] += 1
        self.latency_sums[self._row, 0] += latency_s

    def total(self, name: Counter) -> int:
        return int(self._counters[:, COUNTERS.index(name)].sum())

    def gauge(self, name: Gauge) -> Table:
        """One value for each worker."""
        return self._gauges[:, GAUGES.index(name)]

    def recent_latencies(self) -> Table:
        return self._latencies[~np.isnan(self._latencies)]

    def recent_scores(self) -> Table:
        return self._scores[~np.isnan(self._scores)]
