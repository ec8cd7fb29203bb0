"""Verdicts on single turns: of new speakers, of a new corpus, and over worse lines."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from angerline.detector import Detector
from angerline.events import TurnScored
from angerline.features.audio.codecs import Samples, decode, encode
from angerline.labelled_calls import play_call, stream_clips
from angerline.models.corpus.clip import Clip, speaker_groups
from angerline.models.evaluation import metrics
from angerline.models.training import augmentation
from angerline.models.training.calibration import CALL_TURNS
from load_tests.accuracy.held_out import CORPORA, HeldOut, Trial
from load_tests.accuracy.whole_calls import play
from load_tests.page import table

Change = Callable[[list[Samples]], list[Samples]]


@dataclass(frozen=True)
class Results:
    """A skipped turn counts as calm, with probability 0."""

    corpus: NDArray[np.str_]
    angry: NDArray[np.bool_]
    verdict: NDArray[np.bool_]
    probability: NDArray[np.float64]

    @classmethod
    def of(cls, clips: Sequence[Clip], turns: Sequence[TurnScored | None]) -> Self:
        return cls(
            np.array([clip.corpus for clip in clips]),
            np.array([clip.angry for clip in clips]),
            np.array([turn is not None and turn.angry for turn in turns]),
            np.array([turn.probability if turn else 0.0 for turn in turns]),
        )

    def macro_f1(self, corpus: str) -> float:
        rows = self.corpus == corpus
        return 100 * metrics.macro_f1(self.angry[rows], self.verdict[rows])

    def figures(self, corpus: str) -> tuple[float, ...]:
        angry, stated = self.angry[self.corpus == corpus], self.probability[self.corpus == corpus]
        error = metrics.expected_calibration_error(angry, stated)
        verdict = self.verdict[self.corpus == corpus]
        found, false = verdict[angry].mean(), verdict[~angry].mean()
        return self.macro_f1(corpus), metrics.auc(angry, stated), error, found, false


def stream(trials: Sequence[Trial], change: Change = list) -> Results:
    turns = []
    for trial in trials:
        audio = dict(zip(trial.audio, change(list(trial.audio.values())), strict=True))
        turns += stream_clips(trial.detector, trial.clips, read=audio.__getitem__)
    return Results.of([clip for trial in trials for clip in trial.clips], turns)


def found_by_the_service(trials: Sequence[Trial]) -> Results:
    """With automatic endpointing. A clip that is cut into several turns gets the angriest."""
    rng, clips, turns = np.random.default_rng(0), [], []
    for trial in trials:
        for call in speaker_groups(trial.clips, CALL_TURNS, 0):
            clips += [trial.clips[index] for index in call]
            played = play(trial.detector, [trial.audio[clip] for clip in clips[-len(call) :]], rng)
            turns += [max(found, key=lambda turn: turn.score, default=None) for found in played]
    return Results.of(clips, turns)


def unheard(held_out: HeldOut) -> str:
    tests = (
        ("New speakers", stream(held_out.speakers), CORPORA),
        ("The same, with turns found", found_by_the_service(held_out.speakers), CORPORA),
        ("A new corpus", stream(list(held_out.corpus.values())), tuple(held_out.corpus)),
    )

    def rows() -> Iterator[tuple[str, ...]]:
        for kind, results, corpora in tests:
            figures = {corpus: results.figures(corpus) for corpus in corpora}
            figures["mean"] = tuple(np.mean(list(figures.values()), axis=0))
            for name, (f1, auc, error, found, false) in figures.items():
                cells = f"{f1:.1f}", f"{auc:.3f}", f"{found:.0%}", f"{false:.1%}", f"{error:.3f}"
                yield kind, name, *cells

    header = "Test", "Corpus", "Macro-F1", "AUC", "Anger found", "False alarms", "Calibration error"
    return table(header, rows())


def lines(held_out: HeldOut) -> str:
    rng = np.random.default_rng(0)
    hiss = rng.standard_normal(100_000, np.float32)
    changes: dict[str, Change] = {
        "GSM 06.10": _joined(augmentation.through_gsm),
        "AMR-NB, 7.4 kbit/s": _joined(_through_amr),
        "White noise at 15 dB": _each(lambda clip: augmentation.add_noise(clip, hiss, 15, rng)),
        "5% of packets lost": _joined(lambda tape: augmentation.lose_packets(tape, 0.05, rng)),
        "Hard clipping at 1.5 times the RMS": _each(_clipped),
    }
    clean = stream(held_out.speakers)

    def rows() -> Iterator[tuple[str, ...]]:
        for name, change in changes.items():
            worse = stream(held_out.speakers, change)
            yield name, *(f"{clean.macro_f1(c) - worse.macro_f1(c):.1f}" for c in CORPORA)

    losses = table(("Macro-F1 lost to", *CORPORA), rows())
    same = np.mean([one for trial in held_out.speakers for one in _same_when_fainter(trial)])
    return f"{losses}\n\nOn a line that is 12 dB fainter, {same:.1%} of verdicts are the same."


def _each(line: Callable[[Samples], Samples]) -> Change:
    return lambda clips: list(map(line, clips))


def _joined(line: Callable[[Samples], Samples]) -> Change:
    """Send all clips down the line at once, since a codec is slow to start."""

    def change(clips: list[Samples]) -> list[Samples]:
        ends = np.cumsum([len(clip) for clip in clips])
        return np.split(line(np.concatenate(clips)), ends)[:-1]

    return change


def _clipped(samples: Samples) -> Samples:
    limit = 1.5 * augmentation.rms(samples)
    return samples.clip(-limit, limit)


def _through_amr(samples: Samples) -> Samples:
    pcm, data = ["-t", "s16", "-r", "8000", "-c", "1", "-"], encode(samples, "s16le")
    for step in [*pcm, "-t", "amr-nb", "-C", "4", "-"], ["-t", "amr-nb", "-", *pcm]:
        data = subprocess.run(["sox", *step], input=data, capture_output=True, check=True).stdout
    return decode(data, "s16le")


def _same_when_fainter(trial: Trial) -> Iterator[bool]:
    for call in speaker_groups(trial.clips, CALL_TURNS, 0):
        turns = [trial.audio[trial.clips[index]] for index in call]
        loud_db = min(6, -20 * np.log10(max(abs(turn).max() for turn in turns)))
        loud, faint = (_alarms(trial.detector, turns, db) for db in (loud_db, loud_db - 12))
        yield from np.equal(loud, faint)


def _alarms(detector: Detector, turns: list[Samples], gain_db: float) -> list[bool]:
    played = play_call(detector, turns, gain_db)
    return [isinstance(first, TurnScored) and first.angry for first, *_ in played]
