"""The packets of one read are served as one message, which must change and delay nothing."""

import asyncio
import json

import pytest

from load_tests.traffic.scripts import framed
from tests.end_to_end import wire


def packets(audio):
    return framed([audio[start : start + 160] for start in range(0, len(audio), 160)])


async def test_packets_ahead_of_half_a_frame_are_served_without_waiting_for_its_rest(server):
    audio = wire.speech()[5600:][: 160 * 45]  # not a whole number of joined messages
    async with wire.call(server, query="endpointing=manual&interim_ms=900") as call:
        await call.recv()
        last = framed([bytes(160)])
        call.transport.write(packets(audio) + last[:50])
        interim = json.loads(await asyncio.wait_for(call.recv(), 10))
        call.transport.write(last[50:])
    assert interim["type"] == "turn.interim"


async def test_text_between_the_packets_of_one_read_keeps_its_place(server):
    first, second = wire.speech()[:24160], wire.speech()[24160:40000]
    turns = []
    for joined in True, False:
        async with wire.call(server, query="endpointing=manual") as call:
            for part in first, second:
                audio = packets(part) if joined else framed([part])
                call.transport.write(audio + framed([wire.END_TURN]))
            await call.send(wire.END_CALL)
            turns.append([e["score"] for e in await wire.read(call) if "score" in e])
    assert len(turns[0]) == 2
    assert turns[0] == pytest.approx(turns[1], abs=1e-6)
