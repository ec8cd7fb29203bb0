"""What Redis and a second worker add to the cost of a call."""

from collections.abc import Sequence

import numpy as np
import psutil

from load_tests.bench import USUAL_CALLS, Bench, alone_on_a_core, service
from load_tests.page import table
from load_tests.servers import Server, running_redis
from load_tests.traffic.generator import Load, play
from load_tests.traffic.scripts import Script

ROUNDS = 5


def run(bench: Bench) -> str:
    scripts = bench.scripts()
    one, two = np.median([(_one(scripts), _two(scripts)) for _ in range(ROUNDS)], axis=0)
    costs = {"One worker": one, "Two workers, and Redis itself": two}
    return table(
        ["Service", "CPU for a second of a call, ms", "Times one worker"],
        ([name, f"{cost:.2f}", f"{cost / one:.2f}"] for name, cost in costs.items()),
    )


def _one(scripts: list[Script]) -> float:
    with service() as server:
        return _cost_ms(server, scripts, USUAL_CALLS)


def _two(scripts: list[Script]) -> float:
    with (
        alone_on_a_core(running_redis()) as redis,
        service(redis_url=redis.url, workers=2) as server,
    ):
        return _cost_ms(server, scripts, 2 * USUAL_CALLS, [redis.process.pid])


def _cost_ms(server: Server, scripts: list[Script], calls: int, more: Sequence[int] = ()) -> float:
    children = [child.pid for child in psutil.Process(server.process.pid).children()]
    pids = [server.process.pid, *children, *more]
    outcome = play(Load([server.ws_url], scripts, calls, subscribers=1, pids=pids))
    outcome.check()
    return 1000 * outcome.cores / calls
