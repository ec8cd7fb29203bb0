"""Calls on one core, beside the peers."""

from collections.abc import Sequence
from functools import partial

from load_tests.bench import USUAL_CALLS, Bench, alone_on_a_core, service
from load_tests.benchmarks.curve import TARGET_MS, Curve, Point, plot, search
from load_tests.page import PAGE, figure, table
from load_tests.peers.do_it_yourself import DoItYourself, Models
from load_tests.peers.receive_only import ReceiveOnly
from load_tests.peers.stock_server import NewCall, running_stock_server
from load_tests.traffic.generator import Load, play
from load_tests.traffic.scripts import Script

UNLIMITED = 10**6
PEER_CALLS = 40
# The peer needs more than our target to score one turn, so it may take as long as the pause does.
PEER_LIMIT_MS = 500


def run(bench: Bench) -> str:
    do_it_yourself = partial(DoItYourself, Models(bench.speech))
    curves = [
        _ours(bench, "angerline", "native"),
        _ours(bench, "angerline, Twilio adapter", "twilio"),
        _ours(bench, "angerline, reading no batches", "native", busy_calls=UNLIMITED),
        _stock(bench, "Our detector on uvicorn's own WebSockets", bench.detector.call),
        _stock(bench, "Receiving only, on uvicorn's own WebSockets", ReceiveOnly),
        _stock(bench, "Silero + IS10 + SVM", do_it_yourself, PEER_LIMIT_MS, PEER_CALLS),
    ]
    plot(curves, PAGE.with_name("latency.png"))
    capacities = table(
        ["Service", "p99 limit, ms", "Calls", "Times the peer", "CPU used"],
        (_capacity(curve, curves[-1]) for curve in curves),
    )
    latencies = table(
        ["Service", "Calls", "p50, ms", "p99, ms", "CPU used"],
        ([curve.name, *(at := curve.points[0])[:3], f"{at.cores:.0%}"] for curve in curves),
    )
    return f"{capacities}\n\nAt a lighter load:\n\n{latencies}"


def _capacity(curve: Curve, peer: Curve) -> Sequence[str | float]:
    if not (best := curve.best) or not peer.best:
        return [curve.name, f"{curve.limit_ms:g}", "none held", "", ""]
    note = "" if curve.beyond and curve.beyond.kept_up else " (the generator's limit)"
    times = f"{best.calls / peer.best.calls:.1f}"
    return [curve.name, f"{curve.limit_ms:g}", f"{best.calls:,}{note}", times, f"{best.cores:.0%}"]


def _ours(bench: Bench, name: str, platform: str, **settings: int) -> Curve:
    scripts = bench.scripts(platform)

    def measure(calls: int) -> Point:
        with service(max_calls=UNLIMITED, **settings) as server:
            return _point(server.ws_url, server.process.pid, scripts, calls, subscribers=1)

    return search(name, TARGET_MS, USUAL_CALLS, measure)


def _stock(
    bench: Bench, name: str, new_call: NewCall, limit_ms: int = TARGET_MS, first: int = USUAL_CALLS
) -> Curve:
    scripts = bench.scripts(new_call=new_call)

    def measure(calls: int) -> Point:
        with alone_on_a_core(running_stock_server(new_call)) as (url, pid):
            return _point(url, pid, scripts, calls, subscribers=0)

    return search(name, limit_ms, first, measure)


def _point(url: str, pid: int, scripts: list[Script], calls: int, subscribers: int) -> Point:
    outcome = play(Load([url], scripts, calls, subscribers=subscribers, pids=[pid]))
    point = Point(
        calls, outcome.latency_ms(50), outcome.latency_ms(99), outcome.cores, outcome.kept_up
    )
    behind = "" if point.kept_up else "; the generator could not keep up"
    print(f"{calls} calls: p99 {figure(point.p99_ms)}, CPU {point.cores:.0%}{behind}", flush=True)
    return point
