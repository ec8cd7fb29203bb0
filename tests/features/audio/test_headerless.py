import io
from itertools import permutations

import numpy as np
import pytest

from angerline.errors import InputError
from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.files import Recording, read_audio
from tests.features.audio.recorders import sox


@pytest.fixture(scope="module")
def speech(corpora):
    return read_audio(corpora / "emodb" / "wav" / "03a02Wb.wav") / 4


@pytest.mark.parametrize(
    ("true", "given"), list(permutations(["mulaw", "alaw", "s16le", "s16be"], 2))
)
def test_the_wrong_encoding_is_noticed_and_the_right_one_named(speech, true, given):
    with pytest.raises(InputError, match=f"noise when read as {given}, and seems to be {true}"):
        read_audio(io.BytesIO(encode(speech, true)), encoding=given)


def test_compressed_audio_is_not_taken_for_plain(speech, tmp_path):
    data = sox(tmp_path / "a.gsm", speech).read_bytes()
    with pytest.raises(InputError, match="noise when read as mulaw"):
        read_audio(io.BytesIO(data), encoding="mulaw")


def test_a_name_outranks_an_option_and_says_so(speech):
    data = encode(speech, "s16le")
    recording = Recording(io.BytesIO(data), "a.sln", encoding="mulaw")
    assert np.array_equal(recording.read(), decode(data, "s16le"))
    assert "read as s16le at 8000 Hz, as its name says" in recording.warnings[0]


def test_a_name_that_is_wrong_is_an_error_until_an_option_corrects_it(speech):
    data = encode(speech, "mulaw")
    with pytest.raises(InputError, match="noise when read as vox, and seems to be mulaw"):
        Recording(io.BytesIO(data), "a.vox").read()
    recording = Recording(io.BytesIO(data), "a.vox", encoding="mulaw")
    assert np.array_equal(recording.read(), decode(data, "mulaw"))
    assert "is not vox" in recording.warnings[0]


def test_dialogic_audio_may_be_at_6_khz(speech, tmp_path):
    path = sox(tmp_path / "a.vox", speech, "-r 6000")
    assert len(read_audio(path, rate=6000)) == pytest.approx(len(speech), abs=4)
