"""Whether the service's memory stays flat, and what a live call takes."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack

from angerline.client import Client
from angerline.features.audio.codecs import encode
from angerline.stream_options import StreamOptions
from load_tests.bench import USUAL_CALLS, Bench, service
from load_tests.machine import usage
from load_tests.page import figure, table
from load_tests.servers import Server
from load_tests.traffic.generator import Load, play
from load_tests.traffic.requests import send_fast

SHORT_CALLS = (0, 1000, 10_000, 15_000, 20_000)
AT_ONCE = 20
HOURS = (0, 1, 5, 8, 10)
RANT_S = 14.9  # a turn's frames are held until it ends, or is cut at 15 s


def run(bench: Bench) -> str:
    return table(["Run", "Measured after", "Resident memory, MB"], _rows(bench))


def _rows(bench: Bench) -> Iterator[tuple[str, str, str]]:
    for name, marks, unit, measure in (
        ("Short calls", SHORT_CALLS, "calls", _short_calls),
        ("One long call, sent fast", HOURS, "hours", _long_call),
    ):
        with service() as server:
            sizes = asyncio.run(measure(bench, server))
        yield (
            name,
            f"{'; '.join(f'{mark:,}' for mark in marks)} {unit}",
            "; ".join(map(figure, sizes)),
        )
    for name, measure_each in (("in conversation", _conversing), ("in the longest turn", _ranting)):
        with service() as server:
            before = _megabytes(server)
            each = (asyncio.run(measure_each(bench, server)) - before) / USUAL_CALLS
        yield f"Each live call, {name}", f"{USUAL_CALLS} calls at once", figure(each)


def _megabytes(server: Server) -> float:
    return usage([server.process.pid]).memory_mb


async def _short_calls(bench: Bench, server: Server) -> list[float]:
    clips = [encode(clip, "mulaw") for clip in bench.speech.clips]
    numbers = iter(range(max(SHORT_CALLS) + 1))
    sizes = []

    async def caller() -> None:
        for number in numbers:
            if number in SHORT_CALLS:
                sizes.append(_megabytes(server))
            await send_fast(server.url, clips[number % len(clips)])

    await asyncio.gather(*(caller() for _ in range(AT_ONCE)))
    return sizes


async def _long_call(bench: Bench, server: Server) -> list[float]:
    hour = encode(bench.speech.call(3600), "mulaw")
    sizes = [_megabytes(server)]
    async with Client(server.url).call("long") as call:
        for hours in range(1, max(HOURS) + 1):
            await call.send(hour)
            async for event in call:
                if getattr(event, "end_s", 0) > 3600 * hours - 30:
                    break
            if hours in HOURS:
                sizes.append(_megabytes(server))
    return sizes


async def _conversing(bench: Bench, server: Server) -> float:
    load = Load([server.ws_url], bench.scripts(), USUAL_CALLS, pids=[server.process.pid])
    return play(load).usage_after.memory_mb


async def _ranting(bench: Bench, server: Server) -> float:
    audio = encode(bench.speech.unbroken(RANT_S), "mulaw")
    # The early probability shows that the service has worked through the audio.
    options = StreamOptions(endpointing="manual", interim_ms=round(RANT_S * 1000) - 100)
    async with AsyncExitStack() as stack:
        for number in range(USUAL_CALLS):
            call = await stack.enter_async_context(Client(server.url).call(str(number), options))
            await call.send(audio)
            async for event in call:
                if event.type == "turn.interim":
                    break
        return _megabytes(server)
