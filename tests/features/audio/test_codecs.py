import io

import numpy as np
import pytest
import soundfile

from angerline.features.audio.codecs import decode, encode

EVERY_CODE = bytes(range(256))
EVERY_VALUE = (np.arange(-32768, 32768) / 32768).astype(np.float32)


@pytest.mark.parametrize(("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_every_g711_code_decodes_as_in_libsndfile(encoding, subtype):
    layout = {"format": "RAW", "subtype": subtype, "samplerate": 8000, "channels": 1}
    expected, _ = soundfile.read(io.BytesIO(EVERY_CODE), dtype="float32", **layout)
    np.testing.assert_array_equal(decode(EVERY_CODE, encoding), expected, strict=True)


@pytest.mark.parametrize(
    ("encoding", "data", "values"),
    [
        ("mulaw", b"\xff\x80\x00", [0, 32124, -32124]),
        ("alaw", b"\xd5\xaa\x2a", [8, 32256, -32256]),
        ("s16le", b"\x00\x00\xff\x7f\x00\x80", [0, 32767, -32768]),
        ("s16be", b"\x00\x00\x7f\xff\x80\x00", [0, 32767, -32768]),
    ],
)
def test_silence_and_overload_have_the_standard_codes(encoding, data, values):
    assert encode(np.float32([0, 3, -3]), encoding) == data
    assert (decode(data, encoding) * 32768).tolist() == values


@pytest.mark.parametrize("encoding", ["mulaw", "alaw"])
def test_g711_encodes_to_the_nearest_level(encoding):
    values = EVERY_VALUE[::7]
    least = abs(values[:, None] - decode(EVERY_CODE, encoding)).min(axis=1)
    np.testing.assert_array_equal(abs(decode(encode(values, encoding), encoding) - values), least)


@pytest.mark.parametrize("encoding", ["s16le", "s16be"])
def test_pcm_loses_nothing(encoding):
    decoded = decode(encode(EVERY_VALUE, encoding), encoding)
    np.testing.assert_array_equal(decoded, EVERY_VALUE, strict=True)
