"""Sounds that reach a telephone line and are not speech: recorded ones, and made-up ones."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.compiler import Floats
from angerline.features.extraction import analyse_samples
from angerline.features.learned.net import Net
from angerline.models.training.augmentation import Line, coloured_noise, read_background, rms

Signal = NDArray[np.float64]

_BATCH = 250
_KEYPAD_HZ = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_PROGRESS_HZ = (350, 440), (440, 480), (480, 620), (400, 450), (425,), (1100,), (2100,)


def sound_features(recordings: Sequence[Path], count: int, seed: int, net: Net | None) -> Floats:
    """The features of about `count` random sounds, less those too unlike a voice to be scored."""
    batches = -(-count // _BATCH)
    jobs = (delayed(_batch)(recordings, (seed, batch, 1), net) for batch in range(batches))
    done = Parallel(n_jobs=-1 if batches > 4 else 1, return_as="generator", max_nbytes=None)(jobs)
    return np.concatenate(list(tqdm(done, "Other sounds", batches, unit="batch", disable=None)))


def _batch(paths: Sequence[Path], seed: tuple[int, ...], net: Net | None) -> Floats:
    rng, recordings = np.random.default_rng(seed), [read_background(path) for path in paths]
    heard = (analyse_samples(random_sound(rng, recordings), net) for _ in range(_BATCH))
    return np.array([sound.features for sound in heard if sound.voiced_frames])


def random_sound(rng: Generator, recordings: Sequence[Samples]) -> Samples:
    """One turn's worth of a sound, as it would arrive over some line."""
    seconds = float(np.exp(rng.uniform(np.log(0.25), np.log(6))))
    time = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    if rng.random() < 0.55:
        sound = _excerpt(rng, recordings[int(rng.integers(len(recordings)))], len(time))
    else:
        makers = _tones, _tones, _music, _music, _cries, _cries, _noise
        sound = makers[rng.integers(len(makers))](rng, time).astype(np.float32)
    sound = sound * np.float32(0.05 / rms(sound))
    if rng.random() < 0.2:
        return sound
    # A wider range of speeds than for voices makes a few dogs and babies stand for many.
    return replace(Line.random(rng), speed=2 ** rng.uniform(-0.5, 0.5)).carry(sound, rng)


def _excerpt(rng: Generator, recording: Samples, length: int) -> Samples:
    reached = np.cumsum(np.abs(recording), dtype=float)
    centre = int(np.searchsorted(reached, rng.random() * reached[-1]))
    return recording[max(centre - length // 2, 0) :][:length]


def _tones(rng: Generator, time: Signal) -> Signal:
    """Keys, dial, ringing and busy tones, beeps and sweeps."""
    on, off = np.exp(rng.uniform(np.log([0.06, 0.04]), np.log([2.0, 0.5])))
    burst = (time // (on + off)).astype(int)
    kind = rng.integers(4)
    if kind == 0:
        hz = np.array([rng.choice(group, burst[-1] + 1)[burst] for group in _KEYPAD_HZ])
    elif kind == 1:
        hz = np.outer(_PROGRESS_HZ[rng.integers(len(_PROGRESS_HZ))], np.ones(len(time)))
    else:
        sweep = rng.uniform(0, 0.6) * np.sin(rng.uniform(0.5, 20) * time) * (kind == 3)
        hz = 2 ** (rng.uniform(8, 11.3) + sweep[None, :])
    waves = np.sin(2 * np.pi * np.cumsum(hz, axis=1) / SAMPLE_RATE)
    return np.asarray(waves.sum(axis=0) * (time % (on + off) < on))


def _music(rng: Generator, time: Signal) -> Signal:
    """One to four instruments, from plucked to bowed and from pure to buzzing."""
    beat, music = rng.uniform(0.12, 0.7), np.zeros(len(time))
    for _ in range(rng.integers(1, 5)):
        length = beat * 2 ** rng.integers(3)
        note = (time // length).astype(int)
        semitones = rng.choice([0, 2, 4, 5, 7, 9, 11, 12], note[-1] + 1)[note] + rng.integers(30)
        vibrato = rng.choice([0, 0.25]) * np.sin(2 * np.pi * 5.5 * time)
        envelope = np.exp(-(time % length) * rng.choice([0, 2, 6, 15]))
        music += envelope * _harmonics(rng, 110 * 2 ** ((semitones + vibrato) / 12))
    drums = np.exp(-(time % beat) * 30) * rng.standard_normal(len(time))
    return np.asarray(music + drums * rng.choice([0, 0.5]))


def _cries(rng: Generator, time: Signal) -> Signal:
    """Wails, yelps and crows: high arches of pitch, from a mouth that does not articulate."""
    on, off = np.exp(rng.uniform(np.log([0.12, 0.05]), np.log([2.0, 0.5])))
    progress = np.minimum(time % (on + off) / on, 1)
    arch = np.sin(np.pi * progress ** rng.uniform(0.4, 1.2)).clip(0)
    wobble = np.interp(time, time[::200], rng.normal(0, rng.uniform(0.003, 0.04), len(time[::200])))
    hz = rng.uniform(400, 800) * 2 ** (rng.uniform(0.05, 0.6) * (arch - 0.6) + wobble)
    hiss = rng.standard_normal(len(time)) * rng.uniform(0, 0.25)
    return np.asarray((_harmonics(rng, hz) + hiss) * arch ** rng.uniform(0.3, 1.5))


def _noise(rng: Generator, time: Signal) -> Signal:
    """Gusts and breaths, some with the hum of an engine."""
    noise = np.resize(coloured_noise(rng, 4), len(time))
    hum = _harmonics(rng, rng.uniform(50, 250) * 2 ** (rng.normal(0, 0.1) * np.sin(time)))
    gusts = 1 + rng.random() * np.sin(rng.uniform(1, 12) * time)
    return np.asarray((noise / rms(noise) + hum * rng.choice([0, 1, 5])) * gusts)


def _harmonics(rng: Generator, hz: Signal) -> Signal:
    """A wave of unit power and random timbre, with no harmonic that would alias."""
    orders = np.arange(1, max(int(SAMPLE_RATE / 2 / hz.max()), 1) + 1)
    strengths = orders ** -rng.uniform(0, 2) * 10 ** rng.normal(0, 0.3, len(orders))
    cycle = strengths @ np.sin(2 * np.pi * np.outer(orders, np.arange(1024) / 1024))
    return np.asarray((cycle / cycle.std())[(np.cumsum(hz) / SAMPLE_RATE % 1 * 1024).astype(int)])
