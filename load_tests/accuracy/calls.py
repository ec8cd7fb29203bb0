"""Which calls escalate, for speakers and corpora that training left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from angerline.detector import Detector
from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.audio.files import read_audio
from load_tests.accuracy.held_out import CORPORA, HeldOut, Trial, band_limited
from load_tests.accuracy.whole_calls import ASTERISK, play
from load_tests.page import table

CALLS = 100  # of each kind, from each corpus, for each way of leaving it out
LEVELS = 0.2, 0.35, 0.5, 0.7, 0.9


@dataclass(frozen=True)
class Story:
    """Each letter is a turn: `n` neutral, `o` any emotion but anger, and `A` angry."""

    turns: str
    echo_db: float | None = None  # how far below the caller a prompt leaks back before each turn
    fall_db: float = 0  # how far the level falls after the third turn


_NEUTRAL, _OTHER, _TURNING = Story("n" * 30), Story("o" * 30), Story("nnnAAA")
# A row's story, and how many of its turns count.
_ROWS = {
    **{f"{turns} neutral turns": (_NEUTRAL, turns) for turns in (6, 12, 20, 30)},
    **{f"{turns} turns in any emotion but anger": (_OTHER, turns) for turns in (6, 12, 30)},
    "Three neutral turns, then three angry": (_TURNING, 6),
    "Two neutral, then angry, neutral, angry, neutral, angry": (Story("nnAnAnA"), 7),
    "Four angry turns": (Story("AAAA"), 4),
    "Nine neutral turns, then three angry": (Story("n" * 9 + "AAA"), 12),
    **{
        f"{name}, {fault}": (Story(turns, echo_db, fall_db), 6)
        for name, turns in (("Three neutral and three angry", "nnnAAA"), ("6 neutral", "n" * 6))
        for fault, echo_db, fall_db in (
            ("with echo 15 dB down", 15, 0),
            ("with echo 25 dB down", 25, 0),
            ("with the level falling 22 dB halfway", None, 22),
        )
    },
}
_SENSITIVITY_ROWS = [list(_ROWS)[row] for row in (2, 5, 7, 8, 9)]


@dataclass(frozen=True)
class Speaker:
    detector: Detector
    clips: dict[str, list[Samples]]  # by the letters of a story


def escalation(held_out: HeldOut) -> dict[str, str]:
    prompts = [read_audio(p) for p in sorted(ASTERISK.glob("sounds/en_*/vm-*.wav"))]
    prompts = [band_limited(p) for p in prompts if SAMPLE_RATE < len(p) < 4 * SAMPLE_RATE]
    columns = {
        (kind, corpus): list(_speakers(trials, corpus))
        for kind, trials in (("speakers", held_out.speakers), ("corpus", held_out.corpus.values()))
        for corpus in CORPORA
    }
    levels = {
        (story, column): _levels(story, speakers, prompts)
        for story in dict.fromkeys(story for story, _ in _ROWS.values())
        for column, speakers in columns.items()
    }

    def share(row: str, kind: str, corpora: Iterable[str], escalate_at: float = 0.5) -> str:
        story, turns = _ROWS[row]
        found = np.concatenate([levels[story, (kind, corpus)] for corpus in corpora])
        # In a call that turns angry, an escalation before the anger is no success.
        reached = found[:, :turns] >= escalate_at
        in_time = reached.any(axis=1) & (reached.argmax(axis=1) >= story.turns.find("A"))
        return f"{in_time.mean():.0%}" if in_time.mean() > 0.1 else f"{in_time.mean():.1%}"

    def shares(row: str) -> tuple[str, ...]:
        each = (share(row, "corpus", [corpus]) for corpus in CORPORA)
        return row, share(row, "speakers", CORPORA), share(row, "corpus", CORPORA), *each

    by_level = (
        (row, *(share(row, "corpus", CORPORA, level) for level in LEVELS))
        for row in _SENSITIVITY_ROWS
    )
    header = (
        "Calls that escalate",
        "New speakers",
        "New corpus",
        *(f"of which {c}" for c in CORPORA),
    )
    return {
        "escalation": table(header, map(shares, _ROWS)),
        "sensitivity": table(("`escalate_at`", *map(str, LEVELS)), by_level),
    }


def _speakers(trials: Iterable[Trial], corpus: str) -> Iterator[Speaker]:
    for trial in trials:
        pools: dict[str, dict[str, list[Samples]]] = defaultdict(lambda: defaultdict(list))
        for clip in (clip for clip in trial.clips if clip.corpus == corpus):
            for letter in "A" if clip.angry else "on" if clip.label == "neutral" else "o":
                pools[clip.speaker][letter].append(trial.audio[clip])
        yield from (Speaker(trial.detector, pool) for pool in pools.values() if len(pool) == 3)


def _levels(story: Story, speakers: list[Speaker], prompts: list[Samples]) -> NDArray[np.float64]:
    """Shape (calls, turns): the highest `level` during each turn, and any echo before it."""
    rng, levels = np.random.default_rng(0), np.zeros((CALLS, len(story.turns)))
    for call, speaker in zip(levels, cycle(speakers)):
        played = play(speaker.detector, list(_clips(story, speaker, prompts, rng)), rng)
        peaks = [max((turn.level for turn in turns), default=0) for turns in played]
        call[:] = np.reshape(peaks, (len(call), -1)).max(axis=1)
    return levels


def _clips(
    story: Story, speaker: Speaker, prompts: list[Samples], rng: Generator
) -> Iterator[Samples]:
    """A clip comes twice only when the speaker has no more of its kind."""
    order = {letter: cycle(rng.permutation(len(pool))) for letter, pool in speaker.clips.items()}
    calm_level = np.mean([_speech_level(clip) for clip in speaker.clips["n"]])
    for number, letter in enumerate(story.turns):
        if story.echo_db is not None:
            prompt = prompts[rng.integers(len(prompts))]
            gain = calm_level / _speech_level(prompt) * 10 ** (-story.echo_db / 20)
            yield prompt * np.float32(gain)
        fall_db = story.fall_db if number >= 3 else 0
        yield speaker.clips[letter][next(order[letter])] * np.float32(10 ** (-fall_db / 20))


def _speech_level(clip: Samples) -> float:
    """The root mean square of the 10 ms hops that are within 20 dB of the loudest."""
    power = np.mean(clip[: len(clip) // 80 * 80].reshape(-1, 80) ** 2, axis=1)
    return float(np.sqrt(power[power > power.max() / 100].mean()))
