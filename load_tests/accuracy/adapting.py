"""What `angerline adapt` gains on a corpus that training left out, and whether its budget holds.

Half of the speakers stand for an operator's recordings and the rest for later calls, and then
they swap.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import signal

from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.models.corpus.clip import speaker_groups
from angerline.models.evaluation import metrics
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.models.training.adaptation import recentre, refine
from angerline.models.training.calibration import CALL_TURNS
from load_tests.accuracy.callers import Callers
from load_tests.accuracy.held_out import HeldOut
from load_tests.page import table

CORPORA = "crema-d", "banglaser"  # the others have too few speakers to split, or unreliable names
LABELLED_TURNS, RECORDED_CALLS = 300, 200
BUDGETS = 0.005, 0.02, 0.05
_CALM_CALLS = 400  # for each half of the speakers
_LINES = {
    "As recorded": ([1], [1]),
    "Muffled": signal.butter(2, 900, fs=SAMPLE_RATE),
    "Tinny": ([1, -1], [1]),
}

Adapt = Callable[[Model, Callers], ModelFile]


def adapting(held_out: HeldOut) -> str:
    lines: dict[str, list[tuple[Model, Callers]]] = {line: [] for line in _LINES}
    for name in CORPORA:
        trial = held_out.corpus[name]
        for line, response in _LINES.items():
            audio = {
                clip: signal.lfilter(*response, x).astype("f") for clip, x in trial.audio.items()
            }
            lines[line].append((trial.detector.model, Callers.of(audio, trial.detector.model)))
    return measure(lines)


def measure(lines: dict[str, list[tuple[Model, Callers]]]) -> str:
    """Each line has a model and its callers for each corpus."""
    ways: dict[str, Adapt] = {
        "as trained": lambda model, _: model.file,
        "`adapt`": _recentred,
        "`adapt --labelled`": _refined,
    }

    def gains() -> Iterator[tuple[str, ...]]:
        for line, corpora in lines.items():
            for name, adapt in ways.items():
                found = [_figures(adapt, *corpus) for corpus in corpora]
                cells = (f"{f1:.1f} ({alarms:.0%})" for f1, alarms in (*found, np.mean(found, 0)))
                yield line, name, *cells

    budgeted = ways | {"`adapt`, on calm calls alone": partial(_recentred, anger=0)}

    def budgets() -> Iterator[tuple[str, ...]]:
        for name, adapt in budgeted.items():
            found = [_false_alarms(adapt, *corpus) for corpus in lines["As recorded"]]
            yield name, *(" and ".join(f"{x:.2%}" for x in each) for each in np.transpose(found))

    first = table(("Line", "Model", *CORPORA, "mean"), gains())
    return f"{first}\n\n{table(('Model', *(f'{x:.1%} asked' for x in BUDGETS)), budgets())}"


def _figures(adapt: Adapt, model: Model, callers: Callers) -> tuple[float, float]:
    angry: list[bool] = []
    alarms: list[bool] = []
    for known, later in callers.sides():
        clips = list(later.speech)
        calls = [[clips[index] for index in call] for call in speaker_groups(clips, CALL_TURNS, 0)]
        played = later.play(Model(adapt(model, known)), calls)
        angry += played.angry
        alarms += played.alarms
    figures = metrics.main_figures(angry, alarms)
    return 100 * figures["macro_f1"], figures["false_alarms"]


def _false_alarms(adapt: Adapt, model: Model, callers: Callers) -> list[float]:
    """For each budget, the share of other speakers' calm turns that are called angry."""
    shares = []
    for known, later in callers.sides():
        adapted, calls = adapt(model, known), later.calls(_CALM_CALLS, seed=1, anger=0)
        models = (Model(adapted, false_alarm_rate=budget) for budget in BUDGETS)
        shares.append([np.mean(later.play(one, calls).alarms) for one in models])
    return list(np.mean(shares, axis=0))


def _recentred(model: Model, known: Callers, anger: float = metrics.IVR_BASE_RATE) -> ModelFile:
    calls = known.calls(RECORDED_CALLS, seed=0, anger=anger)
    heard = ([known.speech[clip] for clip in call] for call in calls)
    return recentre(model, heard, metrics.IVR_BASE_RATE)


def _refined(model: Model, known: Callers) -> ModelFile:
    every = list(known.speech)
    clips = [every[n] for n in np.random.default_rng(0).permutation(len(every))[:LABELLED_TURNS]]
    return refine(model, known.dataset(clips), clips).file
