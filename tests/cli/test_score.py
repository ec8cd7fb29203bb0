import csv
import os
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from typer.testing import CliRunner

from angerline.cli import app
from angerline.events import EVENT
from angerline.features.audio.codecs import encode
from angerline.features.audio.files import read_audio
from load_tests.servers import ANGERLINE, environment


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


@pytest.fixture
def folder(call, tmp_path):
    soundfile.write(tmp_path / "1 calm.flac", call[:36000], 8000)
    (tmp_path / "2 angry.sln").write_bytes(encode(call, "s16le"))
    (tmp_path / "3 broken.mp4").write_bytes(bytes(99))
    (tmp_path / "=4 silent.alaw").write_bytes(encode(0 * call, "alaw"))
    (tmp_path / "notes.txt").touch()
    return tmp_path


def test_a_folder_becomes_a_row_for_each_file_with_the_angriest_first(folder, call, monkeypatch):
    monkeypatch.chdir(folder)
    result = score("--csv", "--encoding", "mulaw", ".")
    angry, calm, silent, broken = csv.DictReader(result.stdout.splitlines())
    assert result.exit_code == 1
    assert (angry["file"], angry["turns"], angry["escalated"]) == ("2 angry.sln", "6", "true")
    assert 8 < float(angry["escalated_at_s"]) < float(angry["duration_s"])
    assert float(angry["duration_s"]) == pytest.approx(len(call) / 8000, abs=0.01)
    assert "as its name says" in angry["warning"]
    assert (calm["turns_angry"], calm["escalated"], calm["escalated_at_s"]) == ("0", "false", "")
    assert (silent["file"], "no speech found" in silent["warning"]) == ("'=4 silent.alaw", True)
    assert (broken["turns"], "is damaged" in broken["error"]) == ("", True)
    assert "passed over 1 that cannot be recordings: 1 .txt" in result.stderr
    assert score("--csv", "--encoding", "mulaw", "--jobs", 1, ".").stdout == result.stdout


def test_in_a_terminal_several_files_end_with_a_table_and_totals(folder):
    screen, terminal = os.openpty()
    subprocess.run([*ANGERLINE, "score", folder], env=environment(), stdout=terminal, check=False)
    os.close(terminal)
    *_, first, _, _, totals = os.read(screen, 4096).decode().splitlines()
    os.close(screen)
    assert first.endswith("2 angry.sln")
    assert totals.startswith("Scored 3 of 4 files")


def test_a_lower_level_escalates_sooner(clean):
    def escalated_at_s(level):
        (row,) = csv.DictReader(score("--csv", "--escalate-at", level, clean).stdout.splitlines())
        return float(row["escalated_at_s"] or "inf")

    assert escalated_at_s(0.05) < escalated_at_s(0.99)


def test_an_option_given_twice_is_an_error(clean):
    result = score(clean, "--channel", 0, "--channel=1")
    assert (result.exit_code, "--channel was given twice" in result.stderr) == (2, True)


def test_python_scores_a_file_or_an_array_at_any_rate(detector, call, clean, tmp_path):
    wide = soxr.resample(call, 8000, 16000)
    soundfile.write(tmp_path / "wide.wav", wide, 16000)
    for events in (detector.score(wide, rate=16000), detector.score_file(tmp_path / "wide.wav")):
        scored = [event for event in events if event.type == "turn.scored"]
        assert probabilities(scored) == pytest.approx(probabilities(turns(clean)), abs=0.08)
