"""The commands that take reviewed turns straight from the history."""

import json
import tempfile

import pytest

from angerline.features.audio.files import read_audio
from angerline.models.model_file import ModelFile
from tests.cli.test_train import run
from tests.service.history.made_up import write
from tests.service.review.conftest import database
from tests.service.review.made_up import as_the_model_says, call, clips, rate

__all__ = ["database"]


@pytest.fixture
def storage(tmp_path):
    return {"data_dir": tmp_path / "data"}


def test_they_keep_callers_together_and_leave_no_audio_behind(
    corpora, database, storage, tmp_path, monkeypatch
):
    for path in sorted((corpora / "emodb" / "wav").glob("??a0[124][WN]?.wav")):
        angry = "W" in path.stem
        for repeat in range(1 if angry else 10):  # a tenth of calm turns is kept
            turn = {"audio": read_audio(path), "customer": path.stem[:2]}
            write(database, call(f"{path.stem}-{repeat}", "menu!" if angry else "menu", **turn))
    rate(database, "ann", as_the_model_says)
    kept = len(clips(database))
    (tmp_path / "private").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "private"))
    monkeypatch.chdir(tmp_path)
    reviewed = "--reviewed", "--data-dir", storage["data_dir"], "--caller", "customer"

    figures = json.loads(run("evaluate", *reviewed, "--json").stdout)
    assert (figures["overall"]["turns"], figures["overall"]["speakers"]) == (kept, 10)
    assert figures["base_rate"] < 0.25 < figures["overall"]["angry_turns"] / kept
    for command in ["adapt"], ["train", "--copies", 0]:
        result = run(*command, *reviewed, "--folds", 3, "-o", "model.json")
        assert "10 speakers (reviewed)" in result.stdout, result.exception
        rate_in_model = ModelFile.load(tmp_path / "model.json").traffic_rate
        assert rate_in_model == pytest.approx(figures["base_rate"], rel=1e-4)
    assert not list((tmp_path / "private").iterdir())
