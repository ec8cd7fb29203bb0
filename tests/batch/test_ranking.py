import numpy as np

from angerline.batch.ranking import ranked, row_of
from angerline.batch.scoring import Outcome
from angerline.features.audio.files import Recording, read_audio


def test_sustained_anger_outranks_one_shout_and_a_long_calm_call(corpora, detector, tmp_path):
    def turns(pattern):
        return [np.pad(read_audio(path), 4000) for path in sorted(corpora.glob(pattern))]

    calm, angry = turns("emodb/wav/03*N?.wav"), turns("emodb/wav/03*W?.wav")
    calls = {
        "long and calm": calm * 3,
        "one shout": [*calm[:3], angry[0], *calm[3:6]],
        "angry throughout": angry[:7],
        "angry at the end": [*calm[:3], *angry[:3]],
    }
    outcomes = [Outcome(Recording(tmp_path, "unreadable"), error="is empty")] + [
        Outcome(Recording(tmp_path, name), detector.score(np.concatenate(call)))
        for name, call in calls.items()
    ]
    order = [row.file for row in ranked(map(row_of, outcomes))]
    assert order == [
        "angry throughout",
        "angry at the end",
        "one shout",
        "long and calm",
        "unreadable",
    ]
