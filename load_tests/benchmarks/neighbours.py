"""The latency of live calls while their core also does other work."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import numpy as np

from angerline.features.audio.codecs import encode
from angerline.stream_options import StreamOptions
from load_tests.bench import USUAL_CALLS, Bench, service
from load_tests.page import table
from load_tests.traffic.generator import Load, started
from load_tests.traffic.requests import get, send_fast, upload
from load_tests.traffic.scripts import Script

REST_S = 0.05


def run(bench: Bench) -> str:
    scripts = bench.scripts()
    hour = encode(bench.speech.call(3600), "mulaw")
    rant = encode(bench.speech.unbroken(600), "mulaw")
    manual = StreamOptions(endpointing="manual")
    works: dict[str, Callable[[str], Awaitable[object]]] = {
        "Uploading an hour of audio": partial(upload, mulaw=hour),
        "Streaming a ten-minute turn at full speed": partial(send_fast, audio=rant, options=manual),
        "Streaming a 15 s turn at full speed, with `interim_ms=200`": partial(
            send_fast, audio=rant[:120_000], options=StreamOptions(interim_ms=200)
        ),
        **{f"`GET {path}`": partial(get, path=path) for path in ("/health", "/v1/calls")},
    }
    return table(
        ["Over and over", "Each takes, ms", "p50 of the calls, ms", "p99 of the calls, ms"],
        ([name, *asyncio.run(_beside(work, scripts))] for name, work in works.items()),
    )


async def _beside(
    work: Callable[[str], Awaitable[object]], scripts: list[Script]
) -> Sequence[float]:
    durations = []
    with (
        service() as server,
        started(Load([server.ws_url], scripts, USUAL_CALLS, subscribers=1)) as running,
    ):
        while not running.done():
            began = time.perf_counter()
            await work(server.url)
            durations.append(time.perf_counter() - began)
            await asyncio.sleep(REST_S)
    outcome = running.result()
    outcome.check()
    return 1000 * float(np.median(durations)), outcome.latency_ms(50), outcome.latency_ms(99)
