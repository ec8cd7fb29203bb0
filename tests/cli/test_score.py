import numpy as np
import pytest
import soundfile
import soxr
from typer.testing import CliRunner

from angerline.cli import app
from angerline.events import EVENT
from angerline.features.audio.codecs import encode
from angerline.features.audio.files import read_audio


def score(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments)])


def turns(*arguments):
    result = score("--json", *arguments)
    assert result.exit_code == 0, result.output
    events = map(EVENT.validate_json, result.stdout.splitlines())
    return [event for event in events if event.type == "turn.scored"]


def probabilities(scored):
    return [turn.probability for turn in scored]


@pytest.fixture(scope="module")
def call(corpora):
    """Two neutral turns, a happy one and three angry ones."""
    names = ["03a01Nc", "03a02Nc", "03a01Fa", "03a01Wa", "03a02Wb", "03a04Wc"]
    clips = [read_audio(corpora / "emodb" / "wav" / f"{name}.wav") for name in names]
    return 0.5 * np.concatenate([np.pad(clip, 4000) for clip in clips])


@pytest.fixture(scope="module")
def clean(call, tmp_path_factory):
    path = tmp_path_factory.mktemp("score") / "call.wav"
    soundfile.write(path, call, 8000)
    return path


def test_it_prints_each_turn_and_the_escalation(clean):
    lines = score(clean).stdout.splitlines()
    verdicts = [line.split()[-1] for line in lines if line.startswith("  turn")]
    assert lines[0] == str(clean)
    assert (len(verdicts), verdicts[:2], verdicts[-2:]) == (6, ["calm"] * 2, ["angry"] * 2)
    assert "  call escalated" in lines


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "lossy"),
    [
        ("WAV", "ULAW", 8000, False),
        ("WAV", "ALAW", 8000, False),
        ("WAV", "PCM_16", 11025, False),
        ("WAV", "PCM_24", 44100, False),
        ("WAV", "FLOAT", 48000, False),
        ("WAVEX", "PCM_16", 16000, False),
        ("FLAC", "PCM_16", 22050, False),
        ("AU", "ULAW", 8000, False),
        ("WAV", "GSM610", 8000, True),
        ("MP3", "MPEG_LAYER_III", 44100, True),
        ("OGG", "VORBIS", 32000, True),
    ],
)
def test_every_format_scores_alike(call, clean, tmp_path, container, subtype, rate, lossy):
    path = tmp_path / f"Appel reçu 1.{container}"
    soundfile.write(path, soxr.resample(call, 8000, rate), rate, subtype, format=container)
    found, expected = turns(path), turns(clean)
    for edge in ("start_s", "end_s"):
        edges = [[getattr(turn, edge) for turn in scored] for scored in (found, expected)]
        assert edges[0] == pytest.approx(edges[1], abs=0.35 if lossy else 0.1)
    if not lossy:
        assert probabilities(found) == pytest.approx(probabilities(expected), abs=0.08)


def test_headerless_audio_and_a_chosen_channel_score_alike(call, clean, tmp_path):
    raw, stereo = tmp_path / "call.raw", tmp_path / "stereo.wav"
    raw.write_bytes(encode(soxr.resample(call, 8000, 16000), "s16le"))
    soundfile.write(stereo, np.column_stack([call[::-1], call]), 8000)
    expected = probabilities(turns(clean))
    from_raw = turns(raw, "--encoding", "s16le", "--rate", 16000)
    assert probabilities(from_raw) == pytest.approx(expected, abs=0.08)
    assert probabilities(turns(stereo, "--channel", 1)) == expected


def test_bad_files_are_named_and_the_rest_are_scored(call, clean, tmp_path):
    empty, stereo, silent = (tmp_path / name for name in ("empty.wav", "two.wav", "silent.wav"))
    empty.touch()
    soundfile.write(stereo, np.column_stack([call[::-1], call]), 8000)
    soundfile.write(silent, np.zeros(8000), 8000)
    result = score(empty, stereo, silent, clean)
    assert result.exit_code == 1
    assert "empty.wav is empty" in result.stderr
    assert "two.wav has 2 channels" in result.stderr
    assert result.stdout == f"{silent}\n  no speech found\n" + score(clean).stdout


def test_a_base_rate_moves_probabilities_and_a_false_alarm_rate_moves_verdicts(clean):
    usual, rare = turns(clean), turns(clean, "--base-rate", 0.01)
    assert all(np.less(probabilities(rare), probabilities(usual))[2:4])
    assert [turn.angry for turn in rare] == [turn.angry for turn in usual]
    eager, wary = (turns(clean, "--false-alarm-rate", rate) for rate in (0.45, 0.001))
    assert sum(turn.angry for turn in eager) > sum(turn.angry for turn in wary)
