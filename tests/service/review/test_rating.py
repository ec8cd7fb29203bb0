from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from angerline.clips import Sampler
from angerline.service.history import clips as storing
from angerline.service.history.saving import save_call
from angerline.service.refusal import Refusal
from angerline.service.review import kept, rating
from tests.service.history.made_up import write
from tests.service.review.made_up import (
    answer,
    as_the_model_says,
    batch,
    call,
    clips,
    rate,
    summary,
)


@pytest.fixture
def once_each(monkeypatch):
    monkeypatch.setattr(storing, "RATED_TWICE", 0)


def test_raters_who_work_together_share_the_turns_and_overlap_on_some(database):
    write(database, call("a", "menu! " * 60))
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda rater: rate(database, rater, "clear anger"), "abc"))
    for clip_id, clip in clips(database).items():
        assert sum(own.count(clip_id) for own in done) == 1 + clip.twice
    assert all(len(set(own)) == len(own) for own in done)
    agreement = summary(database).agreement.same
    assert (agreement.value, agreement.turns) == (1, sum(map(len, done)) - 60)


def test_a_disagreement_goes_to_a_third_rater_and_no_further(database, monkeypatch):
    monkeypatch.setattr(storing, "RATED_TWICE", 1)
    write(database, call("a"))
    [turn] = rate(database, "a", "clear rage")
    assert rate(database, "b", "not angry") == [turn]
    split = summary(database)
    assert (split.disputed, split.models[0].estimates.right.value) == (1, 0.5)
    assert batch(database, "a").left == 0
    assert rate(database, "c", "slightly angry") == [turn]
    settled = summary(database)
    assert (settled.disputed, settled.models[0].estimates.right.value) == (0, 1)
    assert settled.agreement.same.value == 0
    assert rate(database, "d", "not angry") == []


def test_doubt_asks_for_another_opinion_which_does_not_count_as_agreement(database, once_each):
    write(database, call("a"))
    [turn] = rate(database, "a", "not sure")
    assert (summary(database).left_out, summary(database).models) == (1, [])
    assert rate(database, "b", "not angry") == [turn]
    assert summary(database).models[0].estimates.right.value == 0
    assert summary(database).agreement.same is None


def test_undo_gives_the_turn_back_to_its_rater(database, once_each):
    write(database, call("a", "menu! " * 5))
    [turn] = rate(database, "a", "garbage", most=1)
    assert (batch(database, "a").done, batch(database, "a").left) == (1, 4)
    answer(database, turn, "a", None)
    assert turn not in batch(database, "b").turns
    again = batch(database, "a")
    assert (again.turns[0], again.done, again.left) == (turn, 0, 5)
    assert summary(database).labelled == 0


def test_turns_that_a_rater_walked_away_from_go_to_another(database, once_each, monkeypatch):
    write(database, call("a"))
    held = batch(database, "a").turns
    assert (batch(database, "b").turns, batch(database, "b").left) == ([], 1)
    monkeypatch.setattr(rating, "HELD_US", 0)
    assert rate(database, "b", "not angry") == held
    assert batch(database, "a").turns == []


def test_a_turn_that_someone_picked_cannot_reach_the_estimates(database):
    write(database, call("a"))
    [turn] = database.read(partial(kept.turns_of, call_id="a", started_at=None))
    with pytest.raises(Refusal, match="not handed to this rater"):
        answer(database, turn.id, "a", "not angry")
    for mark, angry in (("wrong", False), ("right", True), (None, None)):
        database.write(partial(kept.set_mark, clip_id=turn.id, mark=mark))
        assert clips(database)[turn.id].marked_angry is angry
        assert database.read(partial(kept.turns_of, call_id="a", started_at=None))[0].mark == mark
        assert summary(database).labelled == 0


@pytest.mark.parametrize("storage", ["sqlite"], indirect=True)
@pytest.mark.parametrize("audio_mb", [100, 0.15], ids=["with room", "thinned"])
def test_a_day_that_was_reviewed_more_does_not_count_for_more(database, audio_mb):
    """A small, angry day is labelled in full. A large, calm one gets as many labels."""
    sampler = Sampler("days")
    save_call(database, call("angry day", "menu! menu " * 50, sampler), audio_mb)
    first = rate(database, "a", as_the_model_says)
    for number in range(10):
        save_call(database, call(f"c{number}", ("menu! " + "menu " * 49) * 10, sampler), audio_mb)
    rate(database, "a", as_the_model_says, most=len(first))

    anger = summary(database).models[0].estimates.anger
    truth = (50 + 100) / 5100
    assert anger.low < truth < anger.high
    assert anger.value == pytest.approx(truth, abs=0.015)  # by the chance of keeping alone, 0.1
    rated = [clip for clip in clips(database).values() if clip.reach]
    assert sum(1 / (clip.keep_chance * clip.reach) for clip in rated) == pytest.approx(
        5100, rel=0.3
    )
