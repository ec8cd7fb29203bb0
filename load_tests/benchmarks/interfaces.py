"""Each way in for audio, at two sizes: a cost that grows faster than its input shows as a ratio."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

import soxr

from angerline import extract_features
from angerline.client.platform_simulator import simulate
from angerline.client.platforms import PLATFORMS
from angerline.features.audio.codecs import SAMPLE_RATE, Samples, encode
from angerline.stream_options import StreamOptions
from load_tests.bench import Bench, service
from load_tests.machine import usage
from load_tests.page import table
from load_tests.servers import free_port
from load_tests.traffic.requests import send_fast, upload

SIZES_S = (60, 600)
WIDEBAND = StreamOptions(encoding="s16le", rate=16000)


def run(bench: Bench) -> str:
    calls = [bench.speech.call(seconds) for seconds in SIZES_S]
    return table(
        ["Interface", "One minute, ms", "Ten minutes, ms", "Ratio"],
        ([name, small, large, large / small] for name, (small, large) in _costs_ms(bench, calls)),
    )


def _costs_ms(bench: Bench, calls: list[Samples]) -> Iterator[tuple[str, Sequence[float]]]:
    audiosocket_port = free_port()
    with service(audiosocket_port=audiosocket_port) as server:

        async def as_platform(name: str, samples: Samples) -> None:
            platform = PLATFORMS[name](str(uuid.uuid4()))
            await simulate(
                server.url, platform, samples, _ignore, speed=0, audiosocket_port=audiosocket_port
            )

        async def wideband(samples: Samples) -> None:
            audio = encode(soxr.resample(samples, SAMPLE_RATE, WIDEBAND.rate), WIDEBAND.encoding)
            await send_fast(server.url, audio, WIDEBAND, WIDEBAND.bytes_per_second // 50)

        sends: dict[str, Callable[[Samples], Awaitable[None]]] = {
            **{f"`{name}`": partial(as_platform, name) for name in PLATFORMS},
            "`native`, 16 kHz PCM": wideband,
            "`POST /v1/score`": lambda samples: upload(server.url, encode(samples, "mulaw")),
        }

        async def cost_ms(send: Callable[[Samples], Awaitable[None]], samples: Samples) -> float:
            before = usage([server.process.pid])
            await send(samples)
            return 1000 * (usage([server.process.pid]).cpu_s - before.cpu_s)

        for name, send in sends.items():
            asyncio.run(cost_ms(send, calls[0]))  # the first of a kind also pays for warming up
            yield name, [asyncio.run(cost_ms(send, samples)) for samples in calls]

    yield "`Detector.score`", [_own_cost_ms(bench.detector.score, samples) for samples in calls]
    turns = [bench.speech.unbroken(seconds) for seconds in SIZES_S]
    yield "`extract_features`, as one turn", [_own_cost_ms(extract_features, t) for t in turns]


def _own_cost_ms(function: Callable[[Samples], object], samples: Samples) -> float:
    began = time.process_time()
    function(samples)
    return 1000 * (time.process_time() - began)


def _ignore(event: object) -> None:
    """Only the server's cost is wanted."""
