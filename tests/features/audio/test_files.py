import io
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline.errors import InputError
from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.files import read_audio


def tone(hz=440, rate=8000, seconds=1.0):
    time = np.arange(round(rate * seconds)) / rate
    return (0.3 * np.sin(2 * np.pi * hz * time)).astype(np.float32)


def recording(samples, rate=8000, subtype="FLOAT", container="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    file.seek(0)
    return file


@pytest.mark.parametrize(
    ("container", "subtype", "rate"),
    [
        ("WAV", "ULAW", 8000),
        ("WAV", "ALAW", 8000),
        ("WAV", "GSM610", 8000),
        ("WAV", "PCM_24", 44100),
        ("WAV", "FLOAT", 48000),
        ("WAVEX", "PCM_16", 16000),
        ("FLAC", "PCM_16", 22050),
        ("MP3", "MPEG_LAYER_III", 44100),
        ("OGG", "VORBIS", 32000),
        ("OGG", "OPUS", 48000),
        ("AU", "ULAW", 8000),
    ],
)
def test_every_format_gives_the_same_samples(tmp_path, container, subtype, rate):
    path = tmp_path / "Appel reçu 1.REC"
    path.write_bytes(recording(tone(440, rate, 5), rate, subtype, container).read())
    samples = read_audio(path)
    assert samples.dtype == np.float32
    assert np.std(samples - tone(seconds=5)) < 0.03
    part = read_audio(path, start_s=0.51, end_s=0.75)
    assert np.std(part - tone()[4080:6000]) < 0.03


@pytest.mark.parametrize("encoding", ["mulaw", "alaw", "s16le", "s16be"])
def test_headerless_audio_needs_its_encoding_and_then_equals_a_stream(tmp_path, encoding):
    data = encode(tone(), encoding)
    path = tmp_path / "call.raw"
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"call\.raw .* give its encoding"):
        read_audio(path)
    assert np.array_equal(read_audio(path, encoding=encoding), decode(data, encoding))
    assert len(read_audio(io.BytesIO(data), encoding=encoding, rate=16000)) == 4000


def test_an_encoding_is_not_guessed_from_a_name(tmp_path):
    (tmp_path / "call.au").write_bytes(encode(tone(), "alaw"))
    with pytest.raises(InputError, match="give its encoding"):
        read_audio(tmp_path / "call.au")


def test_a_header_outranks_a_given_encoding():
    assert np.array_equal(read_audio(recording(tone()), encoding="mulaw"), tone())


def test_two_parties_are_never_mixed():
    both = np.column_stack([tone(440), 0.05 * tone(700)])
    with pytest.raises(InputError, match="--channel 0 or --channel 1"):
        read_audio(recording(both))
    assert np.array_equal(read_audio(recording(both), channel=1), both[:, 1])
    with pytest.raises(InputError, match="no channel 2"):
        read_audio(recording(both), channel=2)


@pytest.mark.parametrize("gain", [1, 0.5, -0.9, 0])
def test_a_copy_or_a_mute_channel_counts_as_mono(gain):
    stereo = recording(np.column_stack([gain * tone(), tone()]), subtype="ALAW")
    assert np.allclose(read_audio(stereo), tone(), atol=0.01)


def test_floats_beyond_full_scale_are_turned_down_not_clipped():
    assert np.allclose(read_audio(recording(tone() * 32768)), tone() / 0.3, atol=1e-4)


def test_a_recording_that_was_cut_off_is_read_as_far_as_it_goes():
    data = recording(tone(), subtype="PCM_16").read()
    assert len(read_audio(io.BytesIO(data[:-4000]))) == 6000


@pytest.mark.parametrize("blocks", [20, 21])
def test_a_gsm_file_does_not_end_in_a_burst(blocks):
    assert np.abs(read_audio(recording(np.zeros(320 * blocks), subtype="GSM610"))).max() < 0.001


def test_a_long_mp3_has_no_seams_between_blocks():
    noise = np.random.default_rng(0).normal(0, 0.1, 200_000)
    data = recording(noise, 8000, "MPEG_LAYER_III", "MP3").read()
    whole = soundfile.read(io.BytesIO(data))[0]
    assert np.allclose(read_audio(io.BytesIO(data)), whole, atol=1e-5)


def test_a_flac_written_to_a_pipe_has_no_length_but_is_read_and_limited():
    data = bytearray(recording(tone(seconds=3), 8000, "PCM_16", "FLAC").read())
    data[22:26] = bytes(4)
    assert len(read_audio(io.BytesIO(data), max_seconds=4)) == 24000
    with pytest.raises(InputError, match="longer than the limit"):
        read_audio(io.BytesIO(data), max_seconds=2)


UNKNOWN_CODEC = bytearray(recording(tone(), subtype="PCM_16").read())
UNKNOWN_CODEC[20] = 0x99


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"path,label\n" * 20, "not readable as WAV"),
        (b"\0\0\0 ftypM4A " + bytes(99), "not readable as WAV"),
        (bytes(UNKNOWN_CODEC), "WAV.* in a codec that cannot be read"),
        (recording(tone(seconds=0)).read(), "holds no audio"),
        (recording(tone(seconds=0), 16000).read(), "holds no audio"),
        (recording(tone() * np.nan, 16000).read(), "NaN"),
        (recording(tone(), 1).read(), "rate of 1 Hz"),
        (recording(np.zeros((9, 9))).read(), "9 channels"),
        (recording(tone(seconds=3)).read(), "longer than the limit of 2 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_recording_gets_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_audio(io.BytesIO(data), max_seconds=2)


def test_a_missing_file_and_a_start_past_the_end_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.wav cannot be read: No such file"):
        read_audio(tmp_path / "gone.wav")
    with pytest.raises(InputError, match=r"ends at 1\.00 s"):
        read_audio(recording(tone()), start_s=5)


def test_memory_follows_the_8_khz_copy_and_not_the_file():
    file = recording(tone(rate=48000, seconds=60), 48000, "PCM_16")
    tracemalloc.start()
    samples = read_audio(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * samples.nbytes


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["WAV", "FLAC", "AU"]),
    st.dictionaries(st.integers(0, 60), st.integers(0, 255), max_size=4),
)
def test_a_damaged_header_gives_samples_or_a_message(container, damage):
    data = bytearray(recording(tone(seconds=0.1), 8000, "PCM_16", container).read())
    for position, value in damage.items():
        data[position] = value
    try:
        samples = read_audio(io.BytesIO(data), max_seconds=10)
    except InputError:
        return
    assert np.abs(samples).max() <= 1


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        ("a.sph", "NIST", "PCM_16"),
        ("a.caf", "CAF", "PCM_16"),
        ("a.MP3", "MP3", "MPEG_LAYER_III"),
        ("a.gsm", "RAW", "GSM610"),
    ],
)
def test_an_encoding_meant_for_others_in_a_batch_changes_nothing(
    tmp_path, name, container, subtype
):
    path = tmp_path / name
    soundfile.write(path, np.sin(np.arange(8000) / 5) / 2, 8000, subtype, format=container)
    assert np.array_equal(read_audio(path, encoding="alaw"), read_audio(path))


def test_a_header_outranks_a_name(tmp_path):
    (tmp_path / "a.ulaw").write_bytes(recording(tone()).read())
    assert np.array_equal(read_audio(tmp_path / "a.ulaw"), tone())
