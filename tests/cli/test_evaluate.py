import json

from typer.testing import CliRunner

from angerline.cli import app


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


def test_a_report_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    result = evaluate(tmp_path, "--report", tmp_path / "gone" / "report.html")
    assert "there is no folder" in str(result.exception)
