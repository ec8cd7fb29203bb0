"""`train` and `adapt`, on a few German sentences."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from angerline import Detector
from angerline.cli import app
from angerline.features.audio.files import read_audio
from angerline.models.model_file import SHIPPED, ModelFile

QUICK = "--folds", 3, "--copies", 1


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def made(command, source, output, *options):
    result = run(command, source, "-o", output, *options)
    assert result.exit_code == 0, (result.output, result.exception)
    return ModelFile.load(output)


def manifest(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label", "speaker"), *rows])
    return path


def macro_f1(source, model):
    result = run("evaluate", source, "--model", model, "--json", "--report", f"{model}.html")
    return json.loads(result.stdout)["overall"]["macro_f1"]


@pytest.fixture(scope="module")
def rows(corpora):
    """Of six speakers to learn from, and of four to test on."""
    clips = sorted((corpora / "emodb" / "wav").glob("??a0?[WNLT]?.wav"))
    rows = [(path, "angry" if "W" in path.stem else "calm", path.stem[:2]) for path in clips]
    return [row for row in rows if row[2] < "13"], [row for row in rows if row[2] >= "13"]


@pytest.fixture
def known(rows, tmp_path):
    return manifest(tmp_path / "calls.csv", rows[0])


@pytest.fixture
def unseen(rows, tmp_path):
    return manifest(tmp_path / "unseen.csv", rows[1])


def test_a_trained_model_knows_new_speakers_and_keeps_the_shipped_screen(known, unseen, tmp_path):
    model = made("train", known, tmp_path / "model.json", *QUICK)
    assert macro_f1(unseen, tmp_path / "model.json") > 0.85
    assert model.speech == ModelFile.load(SHIPPED).speech


def test_a_spreadsheets_manifest_and_a_cache_give_the_same_model(rows, known, tmp_path):
    lines = [f" {path} ; {label.upper()} ;{who}".replace("/", "\\") for path, label, who in rows[0]]
    saved = tmp_path / "saved" / "calls.csv"
    saved.parent.mkdir()
    text = "\r\n".join(["Our calls;;", ";;", "Path;Label;Speaker", *reversed(lines), ";;"])
    saved.write_text(text, "utf-8-sig", newline="")
    clean = made("train", known, tmp_path / "model.json", *QUICK)
    for _ in "filled", "used":
        assert made("train", saved, tmp_path / "m", *QUICK, "--cache", tmp_path / "cache") == clean


def test_other_sounds_train_a_screen_of_their_own(corpora, known, tmp_path):
    dogs = tmp_path / "dogs"
    dogs.mkdir()
    for path in (corpora / "noise").glob("dog*"):
        (dogs / path.name).write_bytes(path.read_bytes())
    model = made("train", known, tmp_path / "model.json", *QUICK, "--sounds", dogs)
    events = [event for path in dogs.iterdir() for event in Detector(model).score(read_audio(path))]
    assert model.speech != ModelFile.load(SHIPPED).speech
    assert {event.type for event in events} == {"call.started", "turn.skipped", "call.ended"}


@pytest.mark.parametrize("command", [["train"], ["adapt", "--labelled"]])
def test_too_few_speakers_are_named_as_the_cause(rows, tmp_path, command):
    two = manifest(tmp_path / "two.csv", [row for row in rows[0] if row[2] < "09"])
    result = run(*command, two, "-o", tmp_path / "model.json", *QUICK)
    assert "too few speakers: 2 have angry turns" in str(result.exception)
    assert not (tmp_path / "model.json").exists()


@pytest.fixture
def shifted(tmp_path):
    """A model whose scores are all too high, as they may be on a new line."""
    shipped = ModelFile.load(SHIPPED)
    anger = shipped.anger.model_dump() | {"bias": shipped.anger.bias + 9}
    shipped.changed("Shifted.", anger=anger).save(tmp_path / "shifted.json")
    return tmp_path / "shifted.json"


def test_adapting_mends_a_shift_from_unlabelled_calls(rows, unseen, shifted, tmp_path):
    calls = tmp_path / "calls"
    calls.mkdir()
    for who in {row[2] for row in rows[0]}:
        turns = [np.pad(read_audio(row[0]), 4000) for row in rows[0] if row[1:] == ("calm", who)]
        soundfile.write(calls / f"{who}.flac", np.concatenate(turns), 8000)
    (calls / "broken.wav").write_bytes(b"RIFF")
    result = run("adapt", calls, "-o", tmp_path / "adapted.json", "--model", shifted)
    assert (result.exit_code, "broken.wav is not readable" in result.stderr) == (1, True)
    assert ModelFile.load(tmp_path / "adapted.json").history[-1].startswith("Re-centred by -")
    assert macro_f1(unseen, shifted) < 0.7 < 0.85 < macro_f1(unseen, tmp_path / "adapted.json")
    too_few = run("adapt", calls / "03.flac", "-o", tmp_path / "none.json")
    assert "50 are needed" in str(too_few.exception)


def test_adapting_mends_a_shift_from_labels(known, unseen, shifted, tmp_path):
    made("adapt", known, tmp_path / "adapted.json", "--labelled", "--model", shifted, *QUICK)
    assert macro_f1(unseen, tmp_path / "adapted.json") > 0.9
    adapted = "--model", tmp_path / "adapted.json"
    assert "learned from" in run("evaluate", known, *adapted, "--report", tmp_path / "r").stderr
    assert "add --labelled" in str(run("adapt", known, "-o", tmp_path / "none.json").exception)


def test_adapting_that_does_not_help_says_so_and_changes_no_verdict(known, tmp_path):
    fitted = made("adapt", known, tmp_path / "fitted.json", "--labelled")
    again = "--model", tmp_path / "fitted.json", "-o", tmp_path / "adapted.json"
    result = run("adapt", known, "--labelled", *again)
    assert "the old model learned from a corpus called calls" in result.stderr
    assert "the old weights and threshold are kept" in result.stdout
    assert re.search(r"False alarms, % +[\d.]+ +[\d.]+", result.stdout)
    adapted = ModelFile.load(tmp_path / "adapted.json")
    for field in "anger", "baseline", "threshold", "caller", "net":
        assert getattr(adapted, field) == getattr(fitted, field)
    before = float(re.search(r"Macro-F1 +([\d.]+)", result.stdout)[1])
    assert before == pytest.approx(100 * macro_f1(known, tmp_path / "adapted.json"), abs=2)


def test_a_model_of_the_first_release_can_be_adapted(known, unseen, tmp_path):
    old = ModelFile.load(Path(__file__).parents[1] / "released" / "model-v1.json")
    anger = old.anger.model_copy(update={"bias": old.anger.bias + 9})
    old.changed("Shifted.", anger=anger).save(tmp_path / "old.json")
    model = made(
        "adapt", known, tmp_path / "new.json", "--labelled", "--model", tmp_path / "old.json"
    )
    assert model.net is None
    assert macro_f1(unseen, tmp_path / "new.json") > 0.85


def test_swapped_labels_are_refused_and_senseless_ones_are_pointed_out(rows, tmp_path):
    swapped = [(path, "calm" if label == "angry" else "angry", who) for path, label, who in rows[0]]
    source, model = manifest(tmp_path / "swapped.csv", swapped), tmp_path / "model.json"
    assert "swapped?" in str(run("adapt", source, "--labelled", "-o", model, *QUICK).exception)
    rng = np.random.default_rng(0)
    manifest(source, [(path, rng.choice(["angry", "calm"]), who) for path, _, who in rows[0]])
    assert "little better than chance" in made("train", source, model, *QUICK).history[-1]
