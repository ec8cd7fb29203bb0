import asyncio
import json
import struct
import uuid

import pytest
from websockets import InvalidStatus

from angerline.features.audio.codecs import decode, encode
from load_tests.servers import free_port, running_server
from tests.end_to_end import wire
from tests.end_to_end.wire import open_turn, read, speech, types, verdicts
from tests.support import eventually

MAX_BYTES = 100_000


@pytest.fixture(scope="module")
def audiosocket_port():
    return free_port()


@pytest.fixture(scope="module")
def small(audiosocket_port):
    with running_server(
        max_calls=2,
        max_subscribers=1,
        max_message_bytes=MAX_BYTES,
        max_upload_bytes=MAX_BYTES,
        max_call_s=30,
        idle_s=1,
        audiosocket_port=audiosocket_port,
        audiosocket_silence=True,
    ) as server:
        yield server


@pytest.fixture(autouse=True)
async def no_call_is_left_behind(small):
    yield
    await eventually(lambda: small.health()["active_calls"] == 0)


async def test_at_capacity_new_calls_are_told_to_retry(small):
    async with wire.http(small) as http:
        async with wire.call(small), wire.call(small):
            with pytest.raises(InvalidStatus) as refusal:
                await wire.call(small)
            assert refusal.value.response.status_code == 503
            assert refusal.value.response.headers["Retry-After"]
            ready = await http.get("/ready")
            assert ready.status_code == 503
            assert "capacity" in ready.json()["message"]
        assert (await http.get("/ready")).status_code == 200


async def test_subscribers_are_limited_too(small):
    async with wire.socket(small, "/v1/events"), wire.http(small) as http:
        assert (await http.get("/v1/events")).status_code == 503


@pytest.mark.parametrize("pieces", [1, 2])
async def test_a_message_over_the_limit_is_refused_whole_or_in_fragments(small, pieces):
    async with wire.call(small) as call:
        await call.send(open_turn())
        piece = bytes(MAX_BYTES // pieces + 1)
        await call.send(piece if pieces == 1 else [piece] * pieces)
        events = await read(call)
    assert types(events) == ["call.started", "turn.scored", "call.ended", "error"]
    assert str(MAX_BYTES) in events[-1]["message"]
    assert call.close_code == 1009


async def test_a_huge_message_is_refused_by_its_header_alone(small):
    async with wire.call(small) as call:
        call.transport.write(b"\x82\xff" + struct.pack(">Q", 2**40) + b"mask")
        await read(call)
    assert call.close_code == 1009


async def test_an_upload_over_the_limit_is_refused_with_or_without_a_length(small):
    async def chunks():
        for _ in range(2):
            yield bytes(MAX_BYTES)

    async with wire.http(small) as http:
        for content in (bytes(MAX_BYTES + 1), chunks()):
            response = await http.post("/v1/score", content=content)
            assert response.status_code == 413
            assert str(MAX_BYTES) in response.json()["message"]


async def test_a_call_that_is_too_long_is_ended(small):
    async with wire.call(small) as call:
        await wire.send_packets(call, b"\xff" * 8000 * 31, 8000)
        *_, ended, error = await read(call)
    assert ended["reason"] == "too_long"
    assert "30 s" in error["message"]


async def test_a_silent_socket_is_idle_but_a_paused_call_is_not(small):
    def genesys(kind, seq, **parameters):
        envelope = {"version": "2", "id": "session", "seq": seq, "serverseq": 0}
        return json.dumps(envelope | {"type": kind, "parameters": parameters})

    media = [{"type": "audio", "format": "PCMU", "channels": ["external"], "rate": 8000}]
    async with wire.socket(small, "/v1/genesys") as paused:
        await paused.send(genesys("open", 1, conversationId="on-hold", media=media))
        await paused.send(genesys("paused", 2))
        await asyncio.sleep(0.3)
        async with wire.call(small) as silent:
            _, ended, _ = await read(silent)
        assert (ended["reason"], silent.close_code) == ("idle", 1008)

        await paused.send(genesys("ping", 3))
        assert types(await read(paused, until="pong")) == ["opened", "pong"]
        # Genesys answers our `disconnect` with `close`, which must still get its `closed`.
        await paused.send(genesys("ping", 99))
        await read(paused, until="disconnect")
        await paused.send(genesys("close", 4))
        assert types(await read(paused, until="closed")) == ["closed"]


async def test_audiosocket_is_scored_like_any_call(small, audiosocket_port):
    call_id = uuid.uuid4()
    audio = encode(decode(speech(), "mulaw"), "s16le")
    records = [(0x01, call_id.bytes)]
    records += [(0x10, audio[start : start + 320]) for start in range(0, len(audio), 320)]
    async with wire.socket(small, f"/v1/events?call_id={call_id}") as subscriber:
        reader, writer = await asyncio.open_connection("127.0.0.1", audiosocket_port)
        assert await reader.readexactly(323) == b"\x10\x01\x40" + bytes(320)
        writer.writelines(struct.pack(">BH", kind, len(data)) + data for kind, data in records)
        writer.write_eof()
        events = await read(subscriber, until="call.ended")
        writer.close()
    assert (events[0]["platform"], events[-1]["reason"]) == ("audiosocket", "hangup")
    assert verdicts(events) == verdicts(await wire.whole_call(small))


async def test_endless_headers_are_cut_off(small):
    reader, writer = await asyncio.open_connection(*small.url.removeprefix("http://").split(":"))
    writer.write(b"GET /health HTTP/1.1\r\nPadding: " + b"a" * 70_000)
    assert b" 400 " in await asyncio.wait_for(reader.readline(), 10)
    writer.close()
