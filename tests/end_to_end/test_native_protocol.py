import asyncio
import json

import pytest

from angerline import Detector
from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.files import read_audio
from tests.end_to_end import wire
from tests.end_to_end.wire import END_CALL, END_TURN, open_turn, read, speech, types, verdicts

ONE_TURN = ["call.started", "turn.scored", "call.ended"]


@pytest.fixture(scope="module")
def expected():
    events = Detector().score(decode(speech(), "mulaw"))
    turns = verdicts(event.model_dump() for event in events)
    assert len(turns) == 4
    return turns


@pytest.mark.parametrize("size", [7, 159, 160, 1024, 10**6])
async def test_any_packet_size_gives_the_detectors_own_result(server, expected, size):
    events = await wire.whole_call(server, size=size)
    assert types(events) == ["call.started", *["turn.scored"] * 4, "call.ended"]
    assert verdicts(events) == expected


async def test_a_fragmented_message_is_one_message(server, expected):
    async with wire.call(server) as call:
        await call.send([speech()[:999], b"", speech()[999:]])
        await call.send([END_CALL[:5], END_CALL[5:]])
        assert verdicts(await read(call)) == expected


async def test_interleaved_calls_each_equal_their_run_alone(server, expected):
    calls = await asyncio.gather(*(wire.whole_call(server, size=800) for _ in range(12)))
    assert [verdicts(events) for events in calls] == [expected] * 12


async def test_a_live_call_is_served_while_a_fast_sender_is_still_behind(server):
    async with wire.call(server) as fast, wire.socket(server, "/v1/events") as subscriber:
        await fast.send(speech() * 60)
        await fast.send(END_CALL)
        await read(fast, until="turn.scored")
        await wire.whole_call(server, "overtaker", open_turn())
        assert (await read(subscriber, until="call.ended"))[-1]["call_id"] == "overtaker"
        assert len(verdicts(await read(fast))) == 4 * 60 - 1


async def test_each_manual_end_turn_gets_one_answer_and_no_timer_adds_another(server):
    async with wire.call(server, query="endpointing=manual") as call:
        await call.send(END_TURN)
        await wire.send_packets(call, open_turn())
        await asyncio.sleep(1)
        await call.send(END_TURN)
        await call.send(END_CALL)
        events = await read(call)
    assert types(events) == ["call.started", "turn.skipped", "turn.scored", "call.ended"]


@pytest.mark.parametrize("size", [160, 10**6])
async def test_the_open_turn_is_scored_when_packets_stop(server, size):
    async with wire.call(server) as call:
        await wire.send_packets(call, b"\xff" * 16000 + open_turn(), size)
        assert types(await read(call, until="turn.scored")) == ["call.started", "turn.scored"]


async def test_long_packets_in_real_time_are_not_taken_for_a_stall(server, expected):
    async with wire.call(server) as call:
        await call.send(speech()[:4000])
        await call.send(speech()[4000:12000])
        await asyncio.sleep(1)
        await call.send(speech()[12000:])
        await call.send(END_CALL)
        assert verdicts(await read(call)) == expected


@pytest.mark.parametrize(("clean", "reason"), [(True, "hangup"), (False, "disconnected")])
async def test_subscribers_get_the_turn_that_a_hang_up_cut_short(server, clean, reason):
    call_id = wire.new_id()
    async with wire.socket(server, f"/v1/events?call_id={call_id}") as subscriber:
        async with wire.call(server, call_id) as call:
            await read(call, until="call.started")
            await wire.send_packets(call, open_turn())
            if not clean:
                call.transport.close()
        events = await read(subscriber, until="call.ended")
    assert (types(events), events[-1]["reason"]) == (ONE_TURN, reason)


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        (b"{not json", 1007, "JSON"),
        (b"\xff\xfe", 1007, "UTF-8"),
        (b'{"type":"dance"}', 1008, "dance"),
        (b" " * (2**20 + 1), 1009, "limit"),
    ],
    ids=["not JSON", "not text", "unknown type", "too long"],
)
async def test_a_bad_message_is_named_and_the_audio_before_it_is_scored(
    server, message, code, cause
):
    async with wire.call(server) as call:
        await wire.send_packets(call, open_turn())
        await call.send(message, text=True)
        events = await read(call)
    assert types(events) == [*ONE_TURN, "error"]
    assert cause in events[-1]["message"]
    assert call.close_code == code


async def test_an_unknown_encoding_is_named(server):
    async with wire.call(server, query="encoding=opus") as call:
        [error] = await read(call)
    assert "opus" in error["message"]
    assert call.close_code == 1003


async def test_a_second_stream_of_a_live_call_is_refused_and_the_first_goes_on(server, expected):
    call_id = wire.new_id()
    async with wire.call(server, call_id) as first:
        await read(first, until="call.started")
        async with wire.call(server, call_id) as second:
            [error] = await read(second)
        assert "already streaming" in error["message"]
        await first.send(speech())
        await first.send(END_CALL)
        assert verdicts(await read(first)) == expected
    assert verdicts(await wire.whole_call(server, call_id)) == expected


async def test_a_call_id_stays_text_in_the_log_and_the_state(server):
    call_id = 'a/b "<i>é</i>"'
    path = "a%2Fb%20%22%3Ci%3E%C3%A9%3C%2Fi%3E%22"
    await wire.whole_call(server, path, open_turn())
    async with wire.http(server) as http:
        assert (await http.get(f"/v1/calls/{path}")).json()["call_id"] == call_id
    assert call_id in [json.loads(line).get("call_id") for line in server.log().splitlines()]


async def test_real_anger_escalates_and_real_calm_does_not(server, corpora):
    for emotion, escalates in (("ANG", True), ("NEU", False)):
        clips = sorted((corpora / "crema-d" / "wav").glob(f"1004_*_{emotion}_XX.wav"))[:6]
        audio = b"".join(encode(read_audio(clip), "mulaw") + b"\xff" * 8000 for clip in clips)
        events = await wire.whole_call(server, audio=audio)
        assert events[-1]["summary"]["escalated"] == escalates


async def test_a_refused_stream_is_logged_once_however_much_more_it_had_sent(server):
    not_utf8 = b"\x81\x81\0\0\0\0\xff"  # a masked text frame that holds a mu-law sample
    before = server.log().count("not UTF-8")
    async with wire.call(server) as call:
        call.transport.write(not_utf8 * 50)
        assert types(await read(call)) == ["call.started", "call.ended", "error"]
    assert server.log().count("not UTF-8") == before + 1
