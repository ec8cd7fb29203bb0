"""What the commands that read labelled turns do with a user's slips."""

import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from angerline.cli import app
from angerline.demo.sample_call import calm_call
from angerline.models.model_file import SHIPPED, ModelFile

TURN = calm_call()[:20000]
EVALUATE, ADAPT = "evaluate calls", "adapt calls --labelled"


def run(command):
    return CliRunner().invoke(app, command.split())


@pytest.fixture(autouse=True)
def calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "calls"
    folder.mkdir()
    soundfile.write(folder / "a.wav", TURN, 8000)
    listed(folder, "a.wav,calm,1")
    return folder


def listed(folder, *rows):
    (folder / "manifest.csv").write_text("\n".join(["path,label,speaker", *rows]))


@pytest.mark.parametrize("command", [f"{EVALUATE} --report", f"{ADAPT} -o", "train calls -o"])
@pytest.mark.parametrize("name", ["manifest.csv", "a.wav"])
def test_an_output_never_replaces_an_input(calls, command, name):
    before = (calls / name).read_bytes()
    assert "will not overwrite" in str(run(f"{command} calls/{name}").exception)
    assert (calls / name).read_bytes() == before


def test_the_model_in_use_is_never_replaced(tmp_path):
    (tmp_path / "adapted.json").write_bytes(SHIPPED.read_bytes())
    assert "the model to start from" in str(run(f"{ADAPT} --model adapted.json").exception)
    assert "not a report" in str(run(f"{EVALUATE} --report adapted.json").exception)


def test_a_report_replaces_an_earlier_one():
    assert [run(EVALUATE).exit_code for _ in range(2)] == [0, 0]


def test_unreadable_turns_are_named_and_counted_and_the_rest_are_used(calls):
    (calls / "empty.wav").touch()
    soundfile.write(calls / "two.wav", np.c_[TURN, TURN[::-1]], 8000)
    listed(calls, "a.wav,calm,1", "empty.wav,angry,2", "two.wav,calm,3")
    result = run(f"{EVALUATE} --json")
    assert "empty.wav is empty" in result.stderr
    assert "two.wav has 2 channels" in result.stderr
    assert json.loads(result.stdout)["corpora"][0]["left_out"] == {"unreadable": 2}


@pytest.mark.parametrize("command", [EVALUATE, ADAPT, "train calls", "study calls"])
def test_the_channel_that_a_message_asks_for_can_be_given(calls, command):
    soundfile.write(calls / "a.wav", np.c_[TURN, TURN[::-1]], 8000)
    assert "--channel 0" in str(run(command).exception)
    assert "calls: 1 turns" in run(f"{command} --channel 0").stderr


def test_whole_calls_in_place_of_turns_get_a_warning(calls):
    soundfile.write(calls / "a.wav", np.tile(TURN, 13), 8000)
    assert "turns of over 30 s (1 of 1)" in run(EVALUATE).stderr


def test_faults_are_listed_together_up_to_a_limit(calls):
    listed(calls, *(f"gone{number}.wav,calm,1" for number in range(13)))
    lines = str(run(EVALUATE).exception).splitlines()
    assert (len(lines), lines[-1]) == (11, "and 3 more")
    (calls / "b.wav").touch()
    listed(calls, "a.wav,cross,1", "b.wav,fine,1")
    assert str(run(EVALUATE).exception).count("unknown label") == 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{ADAPT} --copies 0", "there is no angry turn"),
        ("train calls --copies 0", "there is no angry turn"),
        (f"{ADAPT} --cache calls/a.wav", "cannot use calls/a.wav as a folder"),
        ("train calls --cache calls/a.wav/below", "as a folder"),
        (f"{ADAPT} --angry-share 0.2", "--angry-share has no effect with --labelled"),
        ("adapt calls --label cross=angry", "--label has no effect without --labelled"),
        (f"{EVALUATE} --caller customer", "--caller has no effect without --reviewed"),
        ("train --reviewed --cache kept", "--cache has no effect with --reviewed"),
        ("adapt --reviewed --data-dir calls", "there is no history"),
    ],
)
def test_a_slip_is_named(command, cause):
    assert cause in str(run(command).exception)


def test_labels_that_go_unused_get_a_warning():
    assert "used only with --labelled" in run("adapt calls").stderr


def test_testing_on_what_a_model_learned_from_gets_a_warning(tmp_path):
    assert "warning" not in run(EVALUATE).stderr
    step = "Refined on 9 turns of 3 speakers (calls, more). Macro-F1 on held-out speakers: 80.0."
    ModelFile.load(SHIPPED).changed(step).save(tmp_path / "mine.json")
    assert "learned from a corpus called calls" in run(f"{EVALUATE} --model mine.json").stderr
    page = (tmp_path / "evaluation.html").read_text()
    assert "learned from a corpus called calls" in page
    assert step in page


def test_a_folder_of_recordings_can_be_scored():
    assert run("score calls").stdout == run("score calls/a.wav").stdout != ""


def test_no_recording_in_a_folder_is_passed_over_in_silence(calls):
    (calls / "b.m4a").write_bytes(b"\0\0\0 ftypM4A ")
    soundfile.write(calls / "c.alaw", TURN, 8000, "ALAW", format="RAW")
    result = run("score calls --encoding alaw")
    assert "b.m4a is damaged" in result.stderr
    assert "c.alaw\n  turn 1" in result.stdout
