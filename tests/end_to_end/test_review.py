"""From a call with `--keep-audio` to a manifest, through a real server and the commands."""

import io
import subprocess

import pytest
import soundfile

from angerline.features.audio.codecs import SAMPLE_RATE, encode
from load_tests.servers import ANGERLINE, environment, running_server
from tests.end_to_end import wire
from tests.end_to_end.calls import line_audio
from tests.end_to_end.test_history import KEYS, bearer


def run(*arguments, **settings):
    command = [*ANGERLINE, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


async def test_a_live_turn_is_kept_heard_labelled_exported_and_erased(storage, tmp_path):
    keys = {f"{name}_keys": key for name, key in KEYS.items()}
    with running_server(keep_audio=True, **keys, **storage) as server:
        audio = encode(line_audio(), "mulaw")
        events = await wire.whole_call(server, "c", audio, additional_headers=bearer("api"))
        angry = {event["turn"]: event for event in events if event.get("angry")}
        async with wire.http(server, headers=bearer("review")) as http:
            kept = (await http.get("/v1/review/turns?call_id=c")).json()["turns"]
            assert {turn["turn"] for turn in kept} >= set(angry) > set()
            amount = (await http.get("/v1/review/audio", headers=bearer("read"))).json()
            assert (amount["keeping"], amount["turns"]) == (True, len(kept))

            path, event = f"/v1/review/turns/{kept[-1]['id']}", angry[kept[-1]["turn"]]
            heard, rate = soundfile.read(io.BytesIO((await http.get(f"{path}/audio")).content))
            assert len(heard) / rate == pytest.approx(event["end_s"] - event["start_s"], abs=0.3)
            assert encode(heard, "mulaw") in audio

            for method, route in (
                *(("GET", f"{path}/audio"), ("PUT", f"{path}/mark"), ("PUT", f"{path}/label")),
                *(("POST", "/v1/review/next"), ("GET", "/v1/review/summary")),
            ):
                refused = await http.request(method, route, headers=bearer("api"), json={})
                assert (refused.status_code, "--review-keys" in refused.text) == (403, True)
            for name in (" ", "a\0b", "x" * 61):
                assert (await http.post("/v1/review/next", json={"rater": name})).status_code == 400
            for key, status in (("review", 413), ("api", 403)):
                huge = await http.post("/v1/review/next", content=" " * 10**5, headers=bearer(key))
                assert huge.status_code == status

            batch = (await http.post("/v1/review/next", json={"rater": "Zoë"})).json()
            assert set(batch) == {"turns", "done", "left"}  # no score, call or other label
            label = f"/v1/review/turns/{batch['turns'][0]}/label"
            answer = {"rater": " ZOË", "label": "clear rage"}
            assert (await http.put(label, json=answer | {"label": "cross"})).status_code == 400
            assert (await http.put(label, json=answer)).status_code == 204
            assert (await http.get("/v1/review/summary")).json()["raters"] == {"zoë": 1}
            assert "wrote 1 reviewed turn" in run("export", tmp_path / "out", **storage).stderr

            assert (await http.delete("/v1/calls/c", headers=bearer("admin"))).status_code == 204
            assert (await http.get(f"{path}/audio")).status_code == 404
            assert (await http.put(label, json=answer)).status_code == 404
            assert (await http.get("/v1/review/summary")).json()["labelled"] == 0
        for file in tmp_path.glob("data/*"):
            assert encode(heard, "mulaw")[4000:4100] not in file.read_bytes()


async def test_audio_is_kept_only_where_it_is_asked_for(tmp_path):
    recordings = [tmp_path / f"{name}.wav" for name in "ab"]
    for path in recordings:
        soundfile.write(path, line_audio(), SAMPLE_RATE)
    with running_server(data_dir=tmp_path) as server:
        async with wire.http(server) as http:
            await wire.whole_call(server, "live", encode(line_audio(), "mulaw"))
            assert run("score", "--save", *recordings, data_dir=tmp_path).returncode == 0
            assert (await http.get("/v1/review/turns?call_id=live")).json() == {"turns": []}
            assert (await http.get("/v1/review/audio")).json()["turns"] == 0

            run("score", "--save", "--keep-audio", "--jobs", 2, *recordings, data_dir=tmp_path)
            amount = (await http.get("/v1/review/audio")).json()
            assert (amount["keeping"], amount["turns"] >= 6) == (False, True)
