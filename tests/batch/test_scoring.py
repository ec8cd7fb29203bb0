import os
from itertools import count

import pytest
import soundfile

from angerline.batch.scoring import score_all
from angerline.demo.sample_call import calm_call
from angerline.features.audio.files import Recording


class Fatal(Recording):
    def blocks(self):
        os._exit(1)


@pytest.fixture
def path(tmp_path):
    soundfile.write(tmp_path / "a.wav", calm_call()[:24000], 8000)
    return tmp_path / "a.wav"


def test_a_file_that_kills_its_process_is_named_and_costs_no_other(detector, path):
    recordings = [(Fatal if number == 2 else Recording)(path, str(number)) for number in range(6)]
    outcomes = list(score_all(detector, recordings, 2))
    assert [outcome.recording.name for outcome in outcomes] == list("012345")
    assert [bool(outcome.events) for outcome in outcomes] == [True, True, False, True, True, True]
    assert outcomes[2].error.startswith("2 crashed")


def test_only_a_few_recordings_are_under_way_at_a_time(detector, path):
    taken = count()
    outcomes = score_all(detector, (Recording(path, str(n)) for n in taken), 2)
    assert next(outcomes).events
    outcomes.close()
    assert next(taken) < 100
