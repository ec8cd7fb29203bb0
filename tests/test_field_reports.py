"""Faults that users of similar tools have met, where no one module's tests cover them."""

import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import soundfile
from websockets.sync.client import connect

from angerline.demo.sample_call import calm_call, escalating_call
from angerline.features.audio.codecs import encode
from angerline.models.corpus.clip import Clip
from angerline.models.model_file import SHIPPED, ModelFile
from angerline.models.training import dataset
from load_tests.servers import running_server, wait_until

WITHOUT_OLD_LIBRARIES = """
import sys
sys.modules.update(audioop=None, sklearn=None)  # importing either now fails
import angerline.service.server
from angerline import Detector
from angerline.features.audio.codecs import encode
from angerline.demo.sample_call import calm_call
assert Detector().call().feed(encode(calm_call(), "mulaw"))
"""


def test_scoring_needs_neither_audioop_nor_any_version_of_scikit_learn():
    subprocess.run([sys.executable, "-c", WITHOUT_OLD_LIBRARIES], check=True)


def test_cached_features_are_used_until_the_recording_or_the_code_changes(tmp_path, monkeypatch):
    clip, reads, read = Clip(tmp_path / "a.wav", False, "calm", "one", "calls"), [], Clip.read
    monkeypatch.setattr(Clip, "read", lambda self: reads.append(self) or read(self))

    def features():
        return dataset.extract([clip], cache=tmp_path / "cache").features

    soundfile.write(clip.path, calm_call()[:24000], 8000)
    first = features()
    assert np.array_equal(features(), first)
    assert len(reads) == 1
    soundfile.write(clip.path, escalating_call()[60000:82000], 8000)
    assert not np.array_equal(features(), first)
    monkeypatch.setattr(dataset, "source_digest", lambda: "another version")
    features()
    assert len(reads) == 3


def test_a_shift_in_scores_shows_in_health(tmp_path):
    shipped = ModelFile.load(SHIPPED)
    anger = shipped.anger.model_dump() | {"bias": shipped.anger.bias + 9}
    shipped.changed("Shifted.", anger=anger).save(tmp_path / "shifted.json")
    audio = encode(np.tile(calm_call(), 30), "mulaw")
    with running_server(model=tmp_path / "shifted.json") as server:
        assert server.health()["warnings"] == []
        with connect(f"{server.ws_url}/v1/calls/shifted/audio", proxy=None) as call:
            call.send(audio)
            call.send('{"type":"end_call"}')
            assert len(list(call)) > 100
        (warning,) = wait_until(lambda: server.health()["warnings"])
    assert "angerline adapt" in warning


def test_many_short_calls_leave_no_memory_behind(detector):
    turn = calm_call()[:24000]

    def held_after(calls):
        for _ in range(calls):
            detector.score(turn)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm = held_after(20)
        assert held_after(300) - warm < 100_000
    finally:
        tracemalloc.stop()
