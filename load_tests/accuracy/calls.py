"""Which calls escalate, on a corpus that training left out."""

from collections.abc import Iterator

import numpy as np

from angerline.events import CallEscalated, Event
from angerline.labelled_calls import play_call
from load_tests.accuracy.held_out import HeldOut, Trial
from load_tests.page import table

CALLS = 500  # of each kind, from each corpus
_STORIES = {
    "Six turns that are not angry": "cccccc",
    "Three that are not, then three angry": "cccAAA",
    "Four angry turns": "AAAA",
}


def escalation(held_out: HeldOut) -> str:
    def rows() -> Iterator[tuple[str, ...]]:
        for name, story in _STORIES.items():
            shares = [
                np.mean([_escalates(call, story) for call in play(trial, story)])
                for trial in held_out.corpus.values()
            ]
            yield name, *(f"{share:.1%}" for share in (*shares, np.mean(shares)))

    return table(("Calls that escalate", *held_out.corpus, "mean"), rows())


def play(trial: Trial, story: str) -> Iterator[list[list[Event]]]:
    """Calls of one speaker each, whose turns are angry where the story has an A."""
    rng = np.random.default_rng(0)
    pools = [
        {
            letter: [trial.audio[c] for c in trial.clips if (c.speaker, c.angry) == (who, angry)]
            for letter, angry in (("c", False), ("A", True))
        }
        for who in sorted({clip.speaker for clip in trial.clips})
    ]
    pools = [pool for pool in pools if all(len(pool[x]) >= story.count(x) for x in pool)]
    for number in range(CALLS):
        pool = pools[number % len(pools)]
        order = {letter: iter(rng.permutation(len(pool[letter]))) for letter in pool}
        turns = [pool[letter][next(order[letter])] for letter in story]
        yield play_call(trial.detector, turns, rng.uniform(-9, 9))


def _escalates(call: list[list[Event]], story: str) -> bool:
    """In a call that turns angry, an escalation before the anger is no success."""
    since_anger = call[max(story.find("A"), 0) :]
    return any(isinstance(event, CallEscalated) for turn in since_anger for event in turn)
