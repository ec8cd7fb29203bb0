import csv
import stat
from functools import partial

import pytest

from angerline.errors import InputError
from angerline.models.corpus.loading import load_corpus
from angerline.service.history import clips as storing
from angerline.service.review import kept
from angerline.service.review.export import export, reviewed_turns
from tests.service.history.made_up import write
from tests.service.review.made_up import HUM, call, clips, rate


@pytest.fixture
def place(storage):
    return storage.get("data_dir"), storage.get("database_url")


def test_the_manifest_holds_every_rating_and_mark(database, place, monkeypatch):
    monkeypatch.setattr(storing, "RATED_TWICE", 1)
    write(database, call("=1+1", customer="7"), call("b", customer="7"))
    rate(database, "@zoë", "clear rage")
    rate(database, "b", "slightly angry")
    write(database, call("marked"), call("untouched"))
    for call_id in ("marked", "b"):
        [turn] = database.read(partial(kept.turns_of, call_id=call_id, started_at=None))
        database.write(partial(kept.set_mark, clip_id=turn.id, mark="wrong"))

    with reviewed_turns(*place, caller="customer") as manifest:
        rows = csv.DictReader(manifest.read_text("utf-8-sig").splitlines())
        shown = ("call_id", "speaker", "rater", "label", "sampling_weight")
        assert sorted(tuple(row[name] for name in shown) for row in rows) == [
            ("'=1+1", "caller 7", "'@zoë", "clear rage", "1.0"),
            ("'=1+1", "caller 7", "b", "slightly angry", "1.0"),
            ("b", "caller 7", "'@zoë", "clear rage", "1.0"),
            ("b", "caller 7", "b", "slightly angry", "1.0"),
            ("marked", "call marked", "supervisor", "not angry", "0"),
        ]
        corpus = load_corpus(manifest)
        assert sorted(clip.angry for clip in corpus.clips) == [False, True, True]
        assert corpus.clips[0].read() == pytest.approx(HUM, abs=0.005)
        assert stat.S_IMODE(manifest.parent.stat().st_mode) == 0o700
    assert not manifest.parent.exists()
    assert len(clips(database)) == 4


def test_what_stops_an_export_is_named(database, place, tmp_path):
    with pytest.raises(InputError, match="there is no history in"):
        export(tmp_path / "typo", None, tmp_path / "out")
    write(database, call("a"))
    with pytest.raises(InputError, match="no turn has been reviewed"):
        export(*place, tmp_path / "out")
    rate(database, "a", "not angry")
    with pytest.raises(InputError, match="no reviewed call has a parameter called 'custmer'"):
        export(*place, tmp_path / "out", "custmer")
    assert not (tmp_path / "typo").exists()
    assert export(*place, tmp_path / "out") == 1
    with pytest.raises(InputError, match="is not empty"):
        export(*place, tmp_path / "out")
    with pytest.raises(InputError, match="cannot write"):
        export(*place, tmp_path / "out" / "manifest.csv")
