"""The node's figures for Prometheus. No label holds anything that a caller sent."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from angerline.service.http.health import history_health, webhook_health
from angerline.service.monitoring.stats import COUNTERS, LATENCY_BOUNDS_S
from angerline.service.worker import Worker

PLAIN_COUNTERS = {
    "calls": "Calls started.",
    "escalations": "Times that a call escalated.",
    "events_dropped": "Events that did not fit in the buffer while Redis was away.",
    "history_dropped": "Events that the history lost, as its queue was full.",
}
# A counter such as `turns_angry` becomes angerline_turns_total{outcome="angry"}.
LABELLED_COUNTERS = {
    "turns": ("outcome", "Turns of live calls."),
    "refused": ("cause", "Requests and streams that were not admitted."),
    "errors": ("kind", "Streams and requests that ended in a fault."),
    "webhooks": ("outcome", "Webhooks, after any retries."),
}


class NodeCollector(Collector):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterator[Metric]:
        yield from self._counters()
        yield from self._gauges()
        stats = self._worker.stats
        counts = stats.latency_counts.sum(axis=0).cumsum()
        yield HistogramMetricFamily(
            "angerline_verdict_latency_seconds",
            "From reading a packet to its turn's event.",
            buckets=list(zip(map(floatToGoString, LATENCY_BOUNDS_S), counts, strict=True)),
            sum_value=stats.latency_sums.sum(),
        )

    def _counters(self) -> Iterator[Metric]:
        totals: dict[str, int] = {name: self._worker.stats.total(name) for name in COUNTERS}
        for name, meaning in PLAIN_COUNTERS.items():
            yield CounterMetricFamily(f"angerline_{name}", meaning, totals[name])
        for name, (label, meaning) in LABELLED_COUNTERS.items():
            family = CounterMetricFamily(f"angerline_{name}", meaning, labels=[label])
            for counter, total in totals.items():
                if counter.startswith(f"{name}_"):
                    family.add_metric([counter.removeprefix(f"{name}_")], total)
            yield family

    def _gauges(self) -> Iterator[Metric]:
        worker, gauge = self._worker, self._worker.stats.gauge
        drift = worker.detector.model.drift(worker.stats.recent_scores().tolist())
        history, webhooks = history_health(worker), webhook_health(worker)
        for name, meaning, value in (
            ("active_calls", "Streams that are open.", worker.active_calls),
            ("capacity_calls", "Streams that the node admits.", worker.capacity),
            ("subscribers", "Open subscriptions.", gauge("subscribers").sum()),
            ("loop_lag_seconds", "The worst delay of a timer lately.", gauge("loop_lag_s").max()),
            ("bus_up", "1 while every worker reaches the bus.", not gauge("bus_down").any()),
            ("events_waiting", "Events not yet on the bus.", gauge("events_waiting").sum()),
            ("history_up", "1 while every worker can write the history.", history.connected),
            ("history_waiting", "Events not yet in the history.", history.events_waiting),
            ("history_lag_seconds", "How long the oldest of those has waited.", history.lag_s),
            ("webhooks_waiting", "Webhooks not yet delivered.", webhooks.waiting),
            ("webhook_receivers_failing", "URLs that are failing.", webhooks.receivers_failing),
            ("score_drift", "1 while scores are not what the model expects.", drift is not None),
        ):
            yield GaugeMetricFamily(f"angerline_{name}", meaning, float(value))
