from datetime import timedelta
from functools import partial

import numpy as np
import pytest

from angerline.clips import Sampler
from angerline.service.history import removal
from angerline.service.history.clips import thin
from angerline.service.history.saving import save_call
from angerline.service.history.tables import now_us
from tests.service.history import made_up
from tests.service.history.made_up import MONDAY, write
from tests.service.review.made_up import HUM, call, clips, rate, row_counts, summary


def test_erasure_and_expiry_take_a_calls_audio_and_labels_and_no_others(database):
    erased = call("erased", customer="7")
    write(database, erased, call("expired", at=MONDAY - timedelta(days=9)), call("stays"))
    rate(database, "a", "not angry")
    assert row_counts(database) == [3, 3, 3]

    target = removal.Target(None, ("customer", "7"), now_us())
    database.write(partial(removal.begin_erasure, target=target))
    database.write(partial(removal.erase_some, target=target))
    write(database, erased)  # a write that was still on its way
    assert row_counts(database) == [2, 2, 2]

    days = (now_us() / 1e6 - MONDAY.timestamp()) / 86400
    database.write(partial(removal.expire_some, keep_days=days + 1))
    assert row_counts(database) == [1, 1, 1]


def test_a_batch_that_is_written_twice_keeps_its_audio_once(database):
    events = call("a")
    write(database, events)
    write(database, events)
    assert row_counts(database) == [1, 1, 0]


def test_the_size_holds_and_favours_neither_early_nor_short_nor_angry_turns(database):
    sampler, written = Sampler("size"), 0
    for hour in range(20):
        audio = np.tile(HUM[:100], 1 + 2 * (hour % 2))
        events = call(f"c{hour}", ("menu! " + "menu " * 9) * 50, sampler, audio)
        written += sum(hasattr(event, "clip") for event in events)
        write(database, events)
        sampler.cutoff = database.write(partial(thin, megabytes=0.1))
        assert sum(clip.size for clip in clips(database).values()) <= 100_000

    kept = clips(database).values()
    assert 400 < len(kept) < written < 1500  # of 1,900 that would be written with no cutoff

    def turns(test):
        return sum(1 / (clip.keep_chance * clip.cutoff) for clip in kept if test(clip))

    assert turns(lambda clip: clip.alarm) == pytest.approx(1000, rel=0.2)
    assert turns(lambda clip: clip.size == 300) == pytest.approx(5000, rel=0.25)
    assert turns(lambda clip: clip.size == 100) == pytest.approx(5000, rel=0.25)


def test_labelled_turns_are_never_dropped_for_room(database):
    write(database, call("a", "menu! " * 10))
    labelled = rate(database, "a", "not angry", most=4)
    database.write(partial(thin, megabytes=0.001))
    assert set(clips(database)) == set(labelled)


def test_saving_a_recording_again_keeps_its_labels_unless_its_turns_are_others(database):
    save_call(database, call("a", "menu! menu!"), audio_mb=1)
    labelled = set(rate(database, "a", "not angry"))
    save_call(database, made_up.call("a", "menu menu", at=MONDAY + timedelta(hours=1)))
    save_call(database, call("a", "menu! menu! menu!"), audio_mb=1)
    assert (set(clips(database)), summary(database).labelled) == (labelled, 2)

    save_call(database, call("a", "menu!"), audio_mb=1)
    assert row_counts(database) == [1, 1, 0]
