"""SIPp's calls through the SIPREC gateway, which has a core to itself, to a real service."""

import asyncio
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from angerline.client import Client, EventsMissed
from angerline.errors import InputError
from angerline.events import Event
from angerline.features.audio.codecs import encode
from angerline.stream_options import StreamOptions
from load_tests import machine
from load_tests.bench import Bench, alone_on_a_core
from load_tests.page import table
from load_tests.servers import running_server, wait_until
from load_tests.traffic import sipp

CALLS = 500
CALL_S = 20
ARRIVAL_S = 5  # over which the calls start


def run(bench: Bench, calls: int = CALLS) -> str:
    if not shutil.which("sipp"):
        raise InputError("the SIPREC benchmark needs SIPp, which is Debian's sip-tester")
    audio = encode(bench.speech.call(CALL_S), "mulaw")
    rehearsal = bench.detector.call()
    expected = _verdicts([*rehearsal.feed(audio), *rehearsal.end()])
    assert expected, "the call has no speech to compare"
    header = ["Calls", "SIP over", "Calls scored as their recording is", "p50, ms", "p99, ms"]
    return table(
        [*header, "Gateway's CPU", "Gateway's memory, MB"],
        (_row(calls, transport, audio, expected) for transport in ("UDP", "TCP")),
    )


def _row(calls: int, transport: str, audio: bytes, expected: object) -> Sequence[str | float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server() as service,
        alone_on_a_core(sipp.running_gateway(service.url)) as gateway,
    ):
        (path := Path(folder, "call.raw")).write_bytes(audio)
        steps = [
            sipp.request("INVITE", 1, sipp.offer()),
            sipp.play(path, CALL_S + 0.5),
            sipp.request("BYE", 2),
        ]
        flags = f"-m {calls} -l {calls} -r {calls / ARRIVAL_S} -t {transport[0].lower()}1"
        with sipp.running_sipp(gateway, steps, *flags.split()):
            wait_until(lambda: gateway.log().count("call started") == calls, CALL_S - 5)
            before = machine.usage([gateway.process.pid])
            time.sleep(CALL_S - ARRIVAL_S - 2)
            after = machine.usage([gateway.process.pid])
        heard = asyncio.run(_events(service.url, calls))

    exact = sum(_verdicts(events) == expected for events in heard)
    p50, p99 = np.percentile([delay for events in heard for delay in _delays_ms(events)], (50, 99))
    cores = (after.cpu_s - before.cpu_s) / (after.at - before.at)
    return calls, transport, exact, p50, p99, f"{cores:.0%}", after.memory_mb


async def _events(url: str, calls: int) -> list[list[Event]]:
    by_call = defaultdict(list)
    async with asyncio.timeout(30), Client(url).subscribe(after="0") as subscription:
        while calls:
            event = await anext(subscription)
            assert not isinstance(event, EventsMissed)
            by_call[event.call_id].append(event)
            calls -= event.type == "call.ended"
    return list(by_call.values())


def _verdicts(events: Sequence[Event]) -> list[tuple[float, float]]:
    """One lost sample would change a score. Silence before the first packet would only move it."""
    turns = (event for event in events if event.type == "turn.scored")
    return [(round(turn.end_s - turn.start_s, 2), round(turn.score, 3)) for turn in turns]


def _delays_ms(events: Sequence[Event]) -> list[float]:
    """From when a turn's closing silence was due to be sent, counted from the call's start."""
    silence_s = StreamOptions().silence_ms / 1000
    return [
        1000 * ((event.time - events[0].time).total_seconds() - event.end_s - silence_s)
        for event in events
        if event.type == "turn.scored" and event.end_s + silence_s < CALL_S
    ]
