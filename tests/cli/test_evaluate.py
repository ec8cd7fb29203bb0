import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from angerline.cli import app
from angerline.features.audio.files import read_audio
from angerline.models.model_file import SHIPPED, ModelFile


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)])


def test_it_scores_real_speech_and_writes_the_page(corpora, tmp_path):
    clips = sorted((corpora / "emodb" / "wav").glob("??a0[12][WN]?.wav"))
    rows = [f"{path};{'Cross' if 'W' in path.stem else 'calm'};{path.stem[:2]}" for path in clips]
    manifest, page = tmp_path / "calls.csv", tmp_path / "report.html"
    manifest.write_text("\n".join(["path;label;speaker", *rows]))
    result = evaluate(manifest, "--label", "cross=angry", "--report", page, "--json")
    assert result.exit_code == 0, result.output
    overall = json.loads(result.stdout)["overall"]
    assert (overall["turns"], overall["speakers"]) == (len(clips), 10)
    assert overall["macro_f1"] > 0.8
    assert f"<b>{100 * overall['macro_f1']:.1f}</b>" in page.read_text()


def test_whole_calls_are_played_in_order_for_both_models(corpora, tmp_path):
    rows = []
    for who in "03", "08", "11", "13", "14", "15":
        calm, angry = (sorted((corpora / "emodb" / "wav").glob(f"{who}???{x}?.wav")) for x in "NW")
        for name, paths in ("calm", calm[:4]), ("cross", calm[4:6] + angry[:3]):
            turns = list(map(read_audio, paths))
            soundfile.write(tmp_path / f"{who}{name}.wav", np.concatenate(turns), 8000)
            times = np.cumsum([0, *map(len, turns)]) / 8000
            for path, start, end in zip(paths, times, times[1:], strict=False):
                rows.append(f"{who}{name}.wav,{path in angry},{who},{start},{end}")
    manifest, deaf = tmp_path / "calls.csv", tmp_path / "deaf.json"
    manifest.write_text("\n".join(["path,label,speaker,start,end", *reversed(rows)]))
    shipped = ModelFile.load(SHIPPED)
    shipped.changed("Deaf.", anger=shipped.anger.model_copy(update={"bias": -99.0})).save(deaf)

    report = "--report", tmp_path / "report.html"
    figures = json.loads(evaluate(manifest, "--against", deaf, "--json", *report).stdout)
    assert figures["escalation"]["angry"] == {"calls": 6, "escalated": 6}
    assert figures["escalation"]["calm"] == {"calls": 6, "escalated": 0}
    assert figures["against"]["calls"]["anger_found"]["interval"] == [1, 1]
    printed = evaluate(manifest, "--model", deaf, "--against", "shipped", *report).stdout
    assert "It is worse than the shipped model" in printed


def test_a_sample_keeps_its_weights_and_shifts_and_leaves_marks_out(corpora, tmp_path):
    a, b, c = sorted((corpora / "emodb" / "wav").glob("03???N?.wav"))[:3]
    manifest, report = tmp_path / "calls.csv", ("--report", tmp_path / "report.html")
    header = "path,label,speaker,sampling_weight,baseline_shift"
    manifest.write_text(f"{header}\n{a},calm,1,1,30\n{b},calm,1,9,-0.5\n{c},angry,1,0,0")
    overall = json.loads(evaluate(manifest, "--json", *report).stdout)["overall"]
    assert (overall["turns"], overall["false_alarms"]) == (2, pytest.approx(0.1))

    plain = tmp_path / "plain.csv"
    plain.write_text(f"path,label,speaker\n{a},calm,1")
    assert "on their own" in str(evaluate(manifest, plain, *report).exception)
    for row, cause in ("0,0", "need a sample"), (",0", "is empty"), ("-1,0", "cannot read"):
        manifest.write_text(f"{header}\n{a},calm,1,{row}")
        assert cause in str(evaluate(manifest, *report).exception)


def test_a_report_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    result = evaluate(tmp_path, "--report", tmp_path / "gone" / "report.html")
    assert "there is no folder" in str(result.exception)
