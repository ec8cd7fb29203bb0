import csv
import io
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from angerline import FEATURE_NAMES
from angerline.cli import app
from angerline.features.audio.files import read_audio
from angerline.features.segmentation import find_turns


def test_a_row_holds_exactly_the_features_of_its_turn(corpora):
    path = corpora / "phone-calls" / "caller_0002f70f7386445b.wav"
    result = CliRunner().invoke(app, ["features", str(path)])
    header, *rows = csv.reader(io.StringIO(result.stdout))
    turns = list(find_turns(read_audio(path)))
    assert header == ["file", "turn", "start_s", "end_s", *FEATURE_NAMES]
    assert len(rows) == len(turns) > 3
    for row, turn in zip(rows, turns, strict=True):
        assert float(row[2]) == pytest.approx(turn.start_s)
        assert np.array_equal(np.array(row[4:], np.float32), turn.speech.features)


def test_names_stay_text_and_a_bad_file_does_not_stop_the_rest(corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1.wav", 'Reçu, "2".WAV', "\x1b[2J.wav"]
    for name in names:
        shutil.copy(corpora / "emodb" / "wav" / "03a01Wa.wav", name)
    result = CliRunner().invoke(app, ["features", "gone.wav", *names])
    written = [row["file"] for row in csv.DictReader(io.StringIO(result.stdout))]
    assert written == ["'=1+1.wav", 'Reçu, "2".WAV', r"\x1b[2J.wav"]
    assert result.exit_code == 1
    assert "gone.wav cannot be read" in result.stderr
