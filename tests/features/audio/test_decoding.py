import io
import socket

import numpy as np
import pytest
import soundfile

from angerline.demo.sample_call import escalating_call
from angerline.errors import InputError
from angerline.features.audio.files import Recording, read_audio
from tests.features.audio.recorders import ffmpeg, sox
from tests.support import require

CALL = escalating_call()[: 12 * 8000] / 2


def likeness(samples, original):
    """How well the loudness of the two agrees over time, which a codec's delay barely changes."""
    count = min(len(samples), len(original)) // 1600
    levels = [x[: count * 1600].reshape(count, -1).std(axis=1) for x in (samples, original)]
    return np.corrcoef(levels)[0, 1]


def whole(path, **options):
    recording = Recording(path, **options)
    return recording.read(), " ".join(recording.warnings)


@pytest.mark.parametrize(
    ("write", "name", "options"),
    [
        (ffmpeg, "a.m4a", "-ar 16000"),
        (ffmpeg, "a.aac", "-ar 22050"),
        (ffmpeg, "stereo.aac", "-ar 22050 -af pan=stereo|c1=c0"),
        (ffmpeg, "a.3gp", "-c:a aac"),
        (ffmpeg, "a.mka", "-c:a flac"),
        (ffmpeg, "a.webm", "-compression_level 0"),
        (ffmpeg, "a.oga", "-c:a libopus -compression_level 0"),
        (ffmpeg, "a.wma", "-b:a 32k"),
        (ffmpeg, "a.g722", "-ar 16000"),
        (ffmpeg, "g722.wav", "-ar 16000 -c:a g722"),
        (ffmpeg, "g726.wav", "-c:a g726"),
        (ffmpeg, "adpcm.wav", "-ar 16000 -c:a adpcm_ima_wav"),
        (ffmpeg, "no extension", "-f wav -c:a pcm_u8"),
        (ffmpeg, "a.sln16", "-f s16le -ar 16000"),
        (ffmpeg, "a.SLN", "-f s16le"),
        (ffmpeg, "a.ulaw", "-f mulaw"),
        (ffmpeg, "a.alaw", "-f alaw"),
        (sox, "a.amr", "-t amr-nb -C 7"),
        (sox, "a.sph", "-e mu-law"),
        (sox, "a.gsm", ""),
        (sox, "a.vox", ""),
        (sox, "a.wav49", "-t wav -e gsm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_recorders_write_is_read_whole_and_in_part(tmp_path, write, name, options):
    path = write(tmp_path / name, CALL, options)
    samples, warnings = whole(path)
    assert (len(samples) / 8000, warnings) == (pytest.approx(12, abs=0.2), "")
    assert likeness(samples, CALL) > 0.8
    assert np.array_equal(Recording(io.BytesIO(path.read_bytes()), name).read(), samples)
    part = read_audio(path, start_s=8, end_s=11)
    assert len(part) == pytest.approx(24000, abs=8)
    assert likeness(part, samples[64000:]) > 0.99


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("vbr_no_xing_16k.mp3", 16.6),
        ("appended.opus", 17.1),
        ("appended.mp3", 17.3),
        ("unfinished_asterisk.wav", 16.6),
        ("a.gsm", 16.6),
        ("no_eos.oga", 16),
        ("a.vox", 16.6),
        ("g722.wav", 16.6),
    ],
)
def test_files_from_the_field_are_scored_whole(corpora, detector, name, seconds):
    path = corpora.parent / "cases" / name
    require(path.exists(), "needs the cases beside the corpora")
    summary = detector.score_file(path)[-1].summary
    assert summary.duration_s == pytest.approx(seconds, abs=0.15)
    assert (summary.turns_scored, summary.escalated) == (6, True)


@pytest.mark.parametrize("name", ["a.mp3", "a.opus", "a.ogg", "a.aac", "a.wav"])
def test_a_recorder_that_resumed_loses_nothing(tmp_path, name):
    parts = [ffmpeg(tmp_path / name, half).read_bytes() for half in np.split(CALL, 2)]
    samples = read_audio(io.BytesIO(b"".join(parts)))
    assert len(samples) / 8000 == pytest.approx(12, abs=0.35)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.m4a"])
def test_a_file_that_was_cut_off_says_so(tmp_path, name):
    path = ffmpeg(tmp_path / name, CALL, "-movflags faststart" * name.endswith("m4a"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, warnings = whole(path)
    assert 4 < len(samples) / 8000 < 8
    assert "is cut off" in warnings


def test_silence_that_a_recorder_left_out_keeps_its_time(tmp_path):
    path = ffmpeg(tmp_path / "a.mka", CALL, r"-af aselect=not(between(t\,4\,7)) -c:a pcm_s16le")
    samples = read_audio(path)
    assert not samples[40000:48000].any()
    assert np.allclose(samples[-24000:], CALL[-24000:], atol=1e-4)


def test_a_track_for_each_party_counts_as_a_channel(tmp_path):
    sides = [tmp_path / "caller.wav", tmp_path / "agent.wav"]
    for path, samples in zip(sides, (CALL, CALL[::-1]), strict=True):
        soundfile.write(path, samples, 8000)
    path = ffmpeg(tmp_path / "a.mka", sides, "-map 0 -map 1 -c:a flac")
    with pytest.raises(InputError, match="2 channels that differ"):
        read_audio(path)
    assert np.array_equal(read_audio(path, channel=1), read_audio(sides[1]))


@pytest.mark.parametrize("name", ["a.m3u8", "a.ffconcat", "a.sdp", "a.mp3", "a"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\nother.wav\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{url}/other.wav\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile other.wav\n",
    ],
    ids=["playlist", "remote playlist", "concat list"],
)
def test_a_file_never_opens_another(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", CALL, 8000)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (tmp_path / name).write_text(text.format(url=url))
        with pytest.raises(InputError, match="not readable"):
            read_audio(tmp_path / name)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("options", "doubted"), [("-b:a 8k", True), ("-b:a 24k", False), ("-q:a 4", False)]
)
def test_an_mp3_too_thin_to_carry_anger_is_doubted(tmp_path, options, doubted):
    _, warnings = whole(ffmpeg(tmp_path / "a.mp3", CALL[:16000], options), channel=0)
    assert ("kbit/s" in warnings) == doubted


@pytest.mark.parametrize(
    ("container", "subtype", "endian"),
    [
        ("WAV", "G721_32", "FILE"),
        ("WAV", "NMS_ADPCM_32", "FILE"),
        ("WAV", "ULAW", "BIG"),
        ("AU", "G723_40", "FILE"),
    ],
)
def test_older_telephony_codecs_are_not_garbled(container, subtype, endian):
    soundfile.write(file := io.BytesIO(), CALL, 8000, subtype, endian, container)
    assert np.corrcoef(read_audio(file)[: len(CALL)], CALL)[0, 1] > 0.98
    assert np.corrcoef(read_audio(file, start_s=3.5, end_s=4), CALL[28000:32000])[0, 1] > 0.98
