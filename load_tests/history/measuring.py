"""What a full history takes to read, write and expire, and what that does to live calls."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle

import numpy as np
from sqlalchemy import func, select

from angerline.service.history.database import Database
from angerline.service.history.tables import calls
from load_tests.bench import USUAL_CALLS, Bench, service
from load_tests.history.filling import DAYS, fill
from load_tests.page import figure, table
from load_tests.traffic.generator import Load, play, started
from load_tests.traffic.requests import get
from load_tests.traffic.scripts import Script

STORED_CALLS = 1_000_000
MANY_CALLS = 1000
REST_S = 0.05
FILTERS = ("", "parameter.tenant=acme", "parameter.tenant=acme&platform=twilio&escalated=false")
RARE_FILTERS = ("search=made-up-0007", "parameter.customer=nobody", "prompt=welcome&angry=true")
REQUESTS = {
    "A page of 100 calls": [f"calls?{query}" for query in (*FILTERS, *RARE_FILTERS)],
    "A month's prompts": [f"prompts?{query}" for query in FILTERS],
    "A month by day": [f"trend?tz=Europe/Berlin&{query}" for query in FILTERS],
}

Storage = Mapping[str, object]


def measure(bench: Bench, database: Database, storage: Storage) -> str:
    """`storage` is the settings with which a service uses the database."""
    fill(database, STORED_CALLS)
    scripts = bench.scripts()
    reading = table(
        [f"With {STORED_CALLS:,} calls", "Alone, ms", "Beside calls, ms", "p99 of the calls, ms"],
        _reading(scripts, storage),
    )
    return f"{reading}\n\n{_recording(scripts, storage)} {_expiry(scripts, database, storage)}"


def _reading(scripts: list[Script], storage: Storage) -> Iterator[Sequence[str | float]]:
    with service(**storage) as server:
        time_ms = partial(_time_ms, server.url)
        for name, paths in REQUESTS.items():
            alone = max(float(np.median([time_ms(path) for _ in range(3)])) for path in paths)
            beside: dict[str, list[float]] = {path: [] for path in paths}
            with started(Load([server.ws_url], scripts, USUAL_CALLS, subscribers=1)) as running:
                for path in cycle(paths):
                    if running.done():
                        break
                    beside[path].append(time_ms(path))
                    time.sleep(REST_S)
            (outcome := running.result()).check()
            slowest = max(float(np.median(times)) for times in beside.values() if times)
            yield name, alone, slowest, outcome.latency_ms(99)


def _time_ms(url: str, path: str) -> float:
    began = time.perf_counter()
    asyncio.run(get(url, f"/v1/history/{path}"))
    return 1000 * (time.perf_counter() - began)


def _recording(scripts: list[Script], storage: Storage) -> str:
    def cores(**settings: object) -> float:
        with service(**settings) as server:
            pids = [server.process.pid]
            outcome = play(Load([server.ws_url], scripts, MANY_CALLS, subscribers=1, pids=pids))
        outcome.check()
        return outcome.cores

    without, kept = cores(keep_days=0), cores(**storage)
    return f"{MANY_CALLS:,} calls used {kept:.0%} of a core, and {without:.0%} with no history."


def _expiry(scripts: list[Script], database: Database, storage: Storage) -> str:
    def stored() -> int:
        return database.read(lambda each: each.scalar(select(func.count()).select_from(calls))) or 0

    with service(**storage, keep_days=DAYS / 2) as server:
        before, began = stored(), time.monotonic()
        outcome = play(Load([server.ws_url], scripts, USUAL_CALLS, subscribers=1))
        rate = (before + USUAL_CALLS - stored()) / (time.monotonic() - began)
    outcome.check()
    p99 = figure(outcome.latency_ms(99))
    return f"Expiry deleted {figure(round(rate, -2))} calls a second, while p99 was {p99} ms."
