"""Describing a turn: `extract_features` beside openSMILE and Praat."""

import time
from collections.abc import Callable

import numpy as np

from angerline import FEATURE_NAMES, extract_features
from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from load_tests.bench import Bench
from load_tests.page import table
from load_tests.peers.extractors import praat, smile

TURNS_S = np.linspace(0.4, 5, 24)
ROUNDS = 5
YARDSTICK = "openSMILE IS10"


def run(bench: Bench) -> str:
    turns = [bench.speech.unbroken(seconds, 5 * index) for index, seconds in enumerate(TURNS_S)]
    is10, is09 = smile("IS10"), smile("IS09")
    extractors: dict[str, tuple[Callable[[Samples], object], int | str]] = {
        "angerline, the whole catalogue": (extract_features, len(FEATURE_NAMES)),
        YARDSTICK: (is10, len(is10(turns[0]))),
        "openSMILE IS09, its fastest set": (is09, len(is09(turns[0]))),
        "Praat: pitch, intensity, formants and MFCC": (praat, "contours only"),
    }
    # Taking turns, so that a slow spell of the machine falls on all of them.
    rounds = [[_speed(extract, turns) for extract, _ in extractors.values()] for _ in range(ROUNDS)]
    speeds = dict(zip(extractors, np.median(rounds, axis=0), strict=True))
    return table(
        ["Extractor", "Features", "Times real time", "Times IS10"],
        (
            [name, count, speeds[name], speeds[name] / speeds[YARDSTICK]]
            for name, (_, count) in extractors.items()
        ),
    )


def _speed(extract: Callable[[Samples], object], turns: list[Samples]) -> float:
    began = time.process_time()
    for turn in turns:
        extract(turn)
    return sum(map(len, turns)) / SAMPLE_RATE / (time.process_time() - began)
