"""What `/health` says of the node."""

import time
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

import angerline
from angerline.service.worker import Worker

VERSION: str = angerline.__version__


class Latency(BaseModel):
    p50: float
    p95: float
    p99: float


class BusHealth(BaseModel):
    kind: str
    connected: bool
    events_waiting: int
    events_dropped: int


class Health(BaseModel):
    status: Literal["ok", "degraded", "draining"]
    version: str
    model: str
    uptime_s: float
    workers: int
    active_calls: int
    capacity: int
    subscribers: int
    turns_scored: int
    turns_skipped: int
    latency_ms: Latency | None = Field(description="From reading a packet to its turn's event.")
    loop_lag_ms: float = Field(description="The worst lately, of the slowest worker.")
    bus: BusHealth
    warnings: list[str]


def describe(worker: Worker) -> Health:
    stats = worker.stats
    bus = BusHealth(
        kind=worker.bus.kind,
        connected=worker.bus.connected and not stats.gauge("bus_down").any(),
        events_waiting=int(stats.gauge("events_waiting").sum()),
        events_dropped=stats.total("events_dropped"),
    )
    warnings = [] if bus.connected else [worker.bus.problem or "a worker cannot use Redis"]
    if drift := worker.detector.model.drift(stats.recent_scores().tolist()):
        warnings.append(drift)
    latency = None
    if (latencies := stats.recent_latencies()).size:
        p50, p95, p99 = np.percentile(latencies * 1000, [50, 95, 99]).round(2)
        latency = Latency(p50=p50, p95=p95, p99=p99)
    return Health(
        status="draining" if worker.draining else "ok" if bus.connected else "degraded",
        version=VERSION,
        model=worker.detector.model.id,
        uptime_s=round(time.monotonic() - stats.started_at, 1),
        workers=worker.settings.workers,
        active_calls=worker.active_calls,
        capacity=worker.capacity,
        subscribers=int(stats.gauge("subscribers").sum()),
        turns_scored=stats.total("turns_angry") + stats.total("turns_calm"),
        turns_skipped=stats.total("turns_skipped"),
        latency_ms=latency,
        loop_lag_ms=round(stats.gauge("loop_lag_s").max() * 1000, 2),
        bus=bus,
        warnings=warnings,
    )
