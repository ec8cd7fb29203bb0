import json

from typer.testing import CliRunner

from angerline.cli import app


def test_it_studies_real_speech(corpora, tmp_path):
    clips = sorted((corpora / "emodb" / "wav").glob("0[389]???[WN]?.wav"))
    rows = [f"{path},{int('W' in path.stem)},{path.stem[:2]}" for path in clips]
    manifest = tmp_path / "calls.csv"
    manifest.write_text("\n".join(["path,label,speaker", *rows]))
    result = CliRunner().invoke(app, ["study", str(manifest), "--folds", "3", "--json"])
    assert result.exit_code == 0, result.output
    tables = {table["title"]: table["rows"] for table in json.loads(result.stdout)}
    assert tables["Turns"][0][:4] == ["calls", "calls", 3, len(clips)]
    assert {row[0]: row[1] for row in tables["Macro-F1 against feature count"]}[250] > 85

    refused = CliRunner().invoke(app, ["study", str(manifest)])
    assert "too few speakers" in str(refused.exception)
