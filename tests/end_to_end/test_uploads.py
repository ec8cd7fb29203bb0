import asyncio
import io

import httpx
import numpy as np
import psutil
import pytest
import soundfile

from angerline.demo.sample_call import escalating_call
from angerline.features.audio.files import read_audio
from load_tests.servers import running_server
from tests.features.audio.recorders import sox

CALL = escalating_call() / 2


def post(server, route, content, **params):
    return httpx.post(server.url + route, content=content, params=params, timeout=60)


def test_a_named_upload_gives_what_its_file_does(server, detector, tmp_path):
    path = sox(tmp_path / "a.vox", CALL)
    result = post(server, "/v1/score", path.read_bytes(), filename="a.vox").json()
    *events, ended = detector.score_file(path)
    assert result["summary"] == ended.summary.model_dump(exclude_none=True)
    escalations = [event.turn for event in events if event.type == "call.escalated"]
    assert [event["turn"] for event in result["escalations"]] == escalations != []
    assert (result["channels"], result["channel"], result["warnings"]) == (1, 0, [])

    wav = post(server, "/v1/audio", path.read_bytes(), filename="a.vox")
    samples, rate = soundfile.read(io.BytesIO(wav.content))
    assert (wav.headers["content-type"], rate) == ("audio/wav", 8000)
    assert np.array_equal(samples, read_audio(path))


@pytest.mark.parametrize("route", ["/v1/score", "/v1/audio"])
def test_two_parties_are_counted_for_the_client_to_choose(server, route):
    soundfile.write(file := io.BytesIO(), np.c_[CALL, CALL[::-1]], 8000, format="WAV")
    refused = post(server, route, file.getvalue(), filename="two.wav")
    assert (refused.status_code, refused.json()["channels"]) == (400, 2)
    assert refused.json()["message"].startswith("two.wav has 2 channels")
    assert post(server, route, file.getvalue(), channel=1).status_code == 200


@pytest.fixture(scope="module")
def long_silence():
    """Twenty minutes in eight channels: 300 MB as floats, and 80 kB as FLAC."""
    with soundfile.SoundFile(file := io.BytesIO(), "w", 8000, 8, format="FLAC") as flac:
        for _ in range(120):
            flac.write(np.zeros((80_000, 8), np.int16))
    return file.getvalue()


async def test_memory_does_not_grow_with_length_or_channels(server, long_silence):
    process = psutil.Process(server.process.pid)
    before = peak = process.memory_info().rss
    upload = asyncio.create_task(asyncio.to_thread(post, server, "/v1/score", long_silence))
    while not upload.done():
        peak = max(peak, process.memory_info().rss)
        await asyncio.sleep(0.01)
    assert upload.result().json()["summary"]["duration_s"] == 1200
    assert peak - before < 30e6


@pytest.mark.parametrize(("drain_s", "status"), [(30, 200), (0.5, 503)])
async def test_an_upload_has_the_drain_time_to_finish(drain_s, status):
    soundfile.write(file := io.BytesIO(), CALL, 8000, format="WAV")
    data = file.getvalue()
    with running_server(drain_s=drain_s) as server:
        port = httpx.URL(server.url).port
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        headers = f"Host: localhost\r\nContent-Length: {len(data)}\r\nExpect: 100-continue"
        writer.write(f"POST /v1/score HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
        server.process.terminate()
        if status == 200:
            await asyncio.sleep(4.5)  # longer than the service waits for anything else
            assert (await asyncio.to_thread(post, server, "/v1/score", b"")).status_code == 503
            writer.write(data)
        assert (await reader.readline()).split()[1] == b"%d" % status
        writer.close()
        assert await asyncio.to_thread(server.process.wait, 20) == 0


def test_a_playback_that_outlasts_the_drain_is_cut_without_a_traceback(long_silence):
    with running_server(drain_s=0.2) as server:
        url = f"{server.url}/v1/audio"
        with httpx.stream("POST", url, content=long_silence, timeout=60) as unread:
            assert unread.status_code == 200
            server.process.terminate()
            assert server.process.wait(20) == 0
        assert "Traceback" not in server.log()
