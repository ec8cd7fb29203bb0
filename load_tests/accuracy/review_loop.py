"""Whether reviewing and adapting works, with a corpus that training left out as the traffic.

The corpus's own labels answer for the raters. Half of its speakers make the calls that are
reviewed and the others make the later calls, and then they swap.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from angerline.errors import InputError
from angerline.models.estimates import estimate
from angerline.models.evaluation import metrics
from angerline.models.model import Model
from angerline.models.sampling import keep_chance
from angerline.models.training.adaptation import refine
from load_tests.accuracy.callers import Call, Callers, Played
from load_tests.accuracy.held_out import HeldOut
from load_tests.page import table

CORPUS = "crema-d"  # the only one with enough speakers and turns
LABELS = 100, 300, 1000
REVIEWED_CALLS, LATER_CALLS = 2000, 750
RUNS = 4  # for each half of the speakers
SAMPLES = 200  # for each half, to try the intervals on
_GAINS = (
    *("Labels", "Chosen", "Enough to adapt", "Macro-F1", "Gain", "Anger found"),
    *("False alarms", "Angry calls escalated", "Calm calls escalated"),
)
_ESTIMATES = {
    "anger": "Share of anger",
    "found": "Anger found",
    "right": "Alarms that are right",
    "false_alarms": "False alarms",
}


def review_loop(held_out: HeldOut) -> str:
    trial = held_out.corpus[CORPUS]
    return measure(trial.detector.model, Callers.of(trial.audio, trial.detector.model))


def measure(model: Model, callers: Callers) -> str:
    sides = [Side(model, known, later) for known, later in callers.sides()]

    def gains() -> Iterator[tuple[str, ...]]:
        before = np.mean([side.figures(model) for side in sides], axis=0)
        yield "none", "", "", f"{before[0]:.1f}", "", *(f"{x:.1f}%" for x in before[1:])
        for labels in LABELS:
            for way, by_score in ("as `/review` does", True), ("at random", False):
                runs = [
                    (side, side.adapted(labels, by_score, seed))
                    for side in sides
                    for seed in range(RUNS)
                ]
                after = np.array([side.figures(adapted or model) for side, adapted in runs])
                gain = after[:, 0] - np.repeat([side.before for side in sides], RUNS)
                f1, *shares = after.mean(axis=0)
                ran = f"{sum(adapted is not None for _, adapted in runs)} of {len(runs)}"
                spread = f"{gain.mean():+.1f} ({gain.min():+.1f} to {gain.max():+.1f})"
                yield f"{labels:,}", way, ran, f"{f1:.1f}", spread, *(f"{x:.1f}%" for x in shares)

    def intervals() -> Iterator[tuple[str, ...]]:
        for labels in LABELS:
            tries = [side.intervals(labels, seed) for side in sides for seed in range(SAMPLES)]
            cells = (f"{held:.0%} ({100 * width:.1f})" for held, width in np.mean(tries, axis=0))
            yield f"{labels:,}", *cells

    return f"{table(_GAINS, gains())}\n\n{table(('Labels', *_ESTIMATES.values()), intervals())}"


class Side:
    """The traffic of some speakers, as `model` served it, and later calls from the others."""

    def __init__(self, model: Model, known: Callers, later: Callers) -> None:
        self._model, self._known, self._later = model, known, later
        served = known.play(model, known.calls(REVIEWED_CALLS, seed=0))
        scored = [(c, turn) for c, turn in zip(served.clips, served.turns, strict=True) if turn]
        self._clips = [replace(c, baseline_shift=t.contributions["baseline"]) for c, t in scored]
        self._angry = np.array([clip.angry for clip in self._clips])
        self._alarms = np.array([turn.angry for _, turn in scored])
        self._chances = np.array([keep_chance(turn.score, model.threshold) for _, turn in scored])
        self._truth = estimate(self._angry, self._alarms, np.ones(len(scored)))
        self._later_calls = later.calls(LATER_CALLS, seed=1)
        self._figures: dict[str, list[float]] = {}
        self.before = self.figures(model)[0]

    def figures(self, model: Model) -> list[float]:
        if model.id not in self._figures:
            played = self._later.play(model, self._later_calls)
            self._figures[model.id] = _figures(played, self._later_calls)
        return self._figures[model.id]

    def adapted(self, labels: int, by_score: bool, seed: int) -> Model | None:
        """None where the labels hold too little anger for `adapt` to run."""
        chances = self._chances if by_score else np.ones(len(self._clips))
        clips = [
            replace(self._clips[row], sampling_weight=1 / chances[row])
            for row in _first(labels, chances, seed)
        ]
        try:
            return Model(refine(self._model, self._known.dataset(clips), clips).file)
        except InputError:
            return None

    def intervals(self, labels: int, seed: int) -> list[tuple[bool, float]]:
        """For each estimate, whether its interval holds the true figure, and how wide it is."""
        rows = _first(labels, self._chances, seed)
        found = estimate(self._angry[rows], self._alarms[rows], self._chances[rows])
        pairs = ((getattr(found, name), getattr(self._truth, name).value) for name in _ESTIMATES)
        return [
            (one.low <= truth <= one.high, one.high - one.low) if one else (False, 1.0)
            for one, truth in pairs
        ]


def _first(labels: int, chances: NDArray[np.float64], seed: int) -> list[int]:
    """The turns that the review page would show first."""
    priorities = np.random.default_rng(seed).random(len(chances)) / chances
    return list(np.argsort(priorities)[:labels])


def _figures(played: Played, calls: list[Call]) -> list[float]:
    classes = metrics.class_figures(played.angry, played.alarms)
    angry_call = np.array([any(clip.angry for clip in call) for call in calls])
    escalated = np.array(played.escalated)
    shares = (
        metrics.macro_f1(played.angry, played.alarms),
        classes["angry"].recall,
        1 - classes["calm"].recall,
        escalated[angry_call].mean(),
        escalated[~angry_call].mean(),
    )
    return [100 * float(share) for share in shares]
