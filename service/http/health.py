"""What `/health` says of the node."""

import time
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

import angerline
from angerline.service.worker import Worker

VERSION: str = angerline.__version__
BEHIND_S = 3
NOWHERE_TO_WRITE = (
    "there is nowhere to write the history; set --data-dir, or --keep-days 0 to keep none"
)


class Latency(BaseModel):
    p50: float
    p95: float
    p99: float


class BusHealth(BaseModel):
    kind: str
    connected: bool
    events_waiting: int
    events_dropped: int


class HistoryHealth(BaseModel):
    kind: str = Field(description="`sqlite`, `postgresql`, or `none` with --keep-days 0.")
    keep_days: float
    connected: bool
    events_waiting: int
    events_dropped: int
    lag_s: float = Field(description="How long the oldest of those has waited.")


class WebhookHealth(BaseModel):
    waiting: int
    receivers_failing: int
    given_up: int


class Health(BaseModel):
    status: Literal["ok", "degraded", "draining"]
    version: str
    model: str
    escalate_at: float = Field(description="The usual `level` at which a call escalates.")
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
    history: HistoryHealth
    webhooks: WebhookHealth
    warnings: list[str]


def history_health(worker: Worker) -> HistoryHealth:
    history, stats = worker.history, worker.stats
    return HistoryHealth(
        kind=history.database.kind if history.keeps_calls else "none",
        keep_days=worker.settings.keep_days,
        connected=history.reachable and not stats.gauge("history_down").any(),
        events_waiting=int(stats.gauge("history_waiting").sum()),
        events_dropped=stats.total("history_dropped"),
        lag_s=round(stats.gauge("history_lag_s").max(), 1),
    )


def webhook_health(worker: Worker) -> WebhookHealth:
    gauge = worker.stats.gauge
    return WebhookHealth(
        waiting=int(gauge("webhooks_in_outbox").max() + gauge("webhooks_unsaved").sum()),
        receivers_failing=int(gauge("receivers_failing").max()),
        given_up=worker.stats.total("webhooks_failed"),
    )


def _never_had_a_history(worker: Worker) -> bool:
    """Nobody asked for one, as on a read-only host, so its lack is no fault to be woken for."""
    settings = worker.settings
    return not (settings.data_dir or settings.webhook_urls or worker.history.database.exists)


def _faults(
    worker: Worker, bus: BusHealth, history: HistoryHealth, webhooks: WebhookHealth
) -> Iterator[str]:
    """Paths and hosts are left to the log, since `/health` needs no key."""
    if not bus.connected:
        yield worker.bus.problem or "a worker cannot use Redis"
    if not history.connected and not worker.history.database.exists:
        yield NOWHERE_TO_WRITE
    elif not history.connected:
        yield "the history's database cannot be written, so events are waiting; see the log"
    elif history.lag_s > BEHIND_S:
        yield f"the history's database is slow, and {history.lag_s:.0f} s behind"
    if webhooks.receivers_failing:
        yield f"a webhook receiver is failing, and {webhooks.waiting} events wait; see the log"


def describe(worker: Worker) -> Health:
    stats = worker.stats
    bus = BusHealth(
        kind=worker.bus.kind,
        connected=worker.bus.connected and not stats.gauge("bus_down").any(),
        events_waiting=int(stats.gauge("events_waiting").sum()),
        events_dropped=stats.total("events_dropped"),
    )
    history, webhooks = history_health(worker), webhook_health(worker)
    warnings = list(_faults(worker, bus, history, webhooks))
    degraded = bool(warnings) and not (
        warnings == [NOWHERE_TO_WRITE] and _never_had_a_history(worker)
    )
    if drift := worker.detector.model.drift(stats.recent_scores().tolist()):
        warnings.append(drift)
    latency = None
    if (latencies := stats.recent_latencies()).size:
        p50, p95, p99 = np.percentile(latencies * 1000, [50, 95, 99]).round(2)
        latency = Latency(p50=p50, p95=p95, p99=p99)
    return Health(
        status="draining" if worker.draining else "degraded" if degraded else "ok",
        version=VERSION,
        model=worker.detector.model.id,
        escalate_at=worker.detector.model.escalate_at,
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
        history=history,
        webhooks=webhooks,
        warnings=warnings,
    )
