"""Measurements on real speech. The tests take a sample; the manual's figures take everything:

python -m tests.features.measurements CORPORA
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import parselmouth
from parselmouth.praat import call

from angerline.features.audio.codecs import decode, encode
from angerline.features.audio.files import read_audio
from angerline.features.segmentation import AutoTurns
from tests.features.signals import RATE, Analysis, high_passed, silence

ACTED = ("crema-d", "emodb", "banglaser")
PAUSE_S = 1.5


def clips(folder, count=None):
    paths = sorted((folder / "wav").glob("*.wav"))
    return (read_audio(paths[i]) for i in np.random.default_rng(0).permutation(len(paths))[:count])


def frame_times(analysis):
    return (np.arange(len(analysis.kinds)) + 0.5) / 100


def nearest(track, values, times):
    """Praat's frames at our times, and NaN where it has none."""
    index = np.rint((times - track.x1) / track.dx).astype(int)
    return np.where((index >= 0) & (index < len(values)), values.take(index, mode="clip"), np.nan)


def pitch_agreement(recordings):
    """Praat hears the recording as it is, with the fundamental that our filter removes."""
    pairs = []
    for samples in recordings:
        ours = Analysis(samples)
        track = parselmouth.Sound(samples, RATE).to_pitch_ac(time_step=0.01)
        theirs = nearest(track, track.selected_array["frequency"], frame_times(ours))
        pairs.append((ours.pitch_hz, theirs))
    ours, theirs = np.concatenate(pairs, axis=1)
    both = (ours > 0) & (theirs > 0)
    return {
        "gross_errors": np.mean(abs(ours[both] / theirs[both] - 1) > 0.2),
        "recall": both.sum() / np.sum(theirs > 0),
        "precision": both.sum() / np.sum(ours > 0),
    }


def formant_and_intensity_agreement(recordings, line=high_passed):
    """Praat hears the recording through `line`."""
    errors, correlations = defaultdict(list), []
    for samples in recordings:
        ours, sound = Analysis(samples), parselmouth.Sound(line(samples), RATE)
        times, voiced = frame_times(ours), ours.pitch_hz > 0
        if not voiced.any():
            continue
        track = sound.to_formant_burg(time_step=0.01, maximum_formant=RATE / 2)
        for n in 1, 2:
            theirs = nearest(track, call(track, "To Matrix", n).values[0], times)
            both = voiced & (theirs > 0)
            errors[f"f{n}"].append(ours.contours[f"formants.f{n}"][both] / theirs[both] - 1)
        track, speech = sound.to_intensity(time_step=0.01), slice(ours.first, ours.end)
        theirs = np.interp(times[speech], track.xs(), track.values[0])
        correlations.append(np.corrcoef(ours.contours["intensity"][speech], theirs)[0, 1])
    medians = {name: np.median(abs(np.concatenate(parts))) for name, parts in errors.items()}
    return medians | {"intensity": np.mean(correlations)}


def endpointing(recordings, noise_db=None, background=None):
    """Join the clips into one mu-law call. Noise, white unless given, runs through all of it."""
    if background is None:
        background = np.random.default_rng(0).normal(size=60 * RATE)
    background = background * (0 if noise_db is None else 10 ** (noise_db / 20) / background.std())
    turns, found, spans, position = AutoTurns(RATE // 2), [], [], 0
    for samples in recordings:
        part = np.concatenate((silence(PAUSE_S / 2), samples, silence(PAUSE_S / 2)))
        part = part + background[np.arange(position, position + len(part)) % len(background)]
        heard = turns.add(decode(encode(part, "mulaw"), "mulaw"))
        found += [(turn.start_s, turn.end_s) for turn in heard if turn.speech.voiced_frames]
        spans.append((position / RATE + PAUSE_S / 2, (position + len(part)) / RATE - PAUSE_S / 2))
        position += len(part)
    found += [(turn.start_s, turn.end_s) for turn in turns.end_turn() if turn.speech.voiced_frames]
    (starts, ends), spans = np.transpose(found), np.array(spans)
    overlaps = (starts < spans[:, 1:]) & (ends > spans[:, :1])  # clips by turns
    counts, merged = overlaps.sum(axis=1), overlaps[:, overlaps.sum(axis=0) > 1].any(axis=1)
    return {
        "one_turn": np.mean((counts == 1) & ~merged),
        "missed": np.mean(counts == 0),
        "split": np.mean(counts > 1),
        "merged": np.mean(merged),
    }


def report(corpora):
    def show(title, figures):
        print(f"{title:32}", *(f"{name} {value:.4f}" for name, value in figures.items()), sep="  ")

    for name in ACTED:
        folder = corpora / name
        show(name, pitch_agreement(clips(folder)) | formant_and_intensity_agreement(clips(folder)))
        show(f"{name}, unfiltered", formant_and_intensity_agreement(clips(folder), np.asarray))
    for name in *ACTED, "digits":
        for db in None, -60, -50:
            show(f"{name}, white noise {db}", endpointing(clips(corpora / name), db))
    for name in "rain", "city", "boat", "coffee_shop":
        background = read_audio(corpora / "noise" / f"{name}.wav")
        for db in -55, -45:
            show(f"emodb, {name} {db}", endpointing(clips(corpora / "emodb"), db, background))


if __name__ == "__main__":
    report(Path(sys.argv[1]))
