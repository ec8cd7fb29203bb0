import numpy as np
import pytest
from scipy.special import expit

from angerline.demo.sample_call import escalating_call
from angerline.features.catalogue import FEATURE_NAMES
from angerline.features.descriptors.spectrogram import MOST_FRAMES, heard_range
from angerline.features.extraction import analyse_samples, extract_features
from angerline.features.learned.net import BLOCKS, SHAPES, Net, summarise


def as_defined(weights, spectrogram):
    """The net in float64, straight from its definition."""

    def halve(rows, name):
        padded = np.pad(rows, ((1, 1), (0, 0)))
        windows = np.array([padded[at : at + 4].ravel() for at in range(0, len(rows), 2)])
        return windows @ weights[name] + weights[f"{name}_bias"]

    def normalised(rows):
        return (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)

    halved = halve(spectrogram, "first")
    steps = halve(halved * expit(halved), "second")
    for block in range(BLOCKS):
        own = {name: array[block] for name, array in weights.items() if array.ndim == 3}
        gap = 1 + block % 2
        padded = np.pad(steps, ((2 * gap, 2 * gap), (0, 0)))
        mixed = normalised(sum(padded[k * gap :][: len(steps)] * own["taps"][k] for k in range(5)))
        hidden = mixed @ own["widen"] + mixed.mean(0) @ own["context"] + own["context_bias"]
        steps = steps + (hidden * expit(hidden)) @ own["narrow"] + own["narrow_bias"]
    descriptors = normalised(steps) @ weights["last"] + weights["last_bias"]
    return np.append(descriptors.mean(0), descriptors.std(0))


@pytest.mark.parametrize("frames", [4, 8, 12, 16, 20, 92, MOST_FRAMES])
def test_the_kernel_computes_the_net_at_any_length(frames):
    rng = np.random.default_rng(frames)
    weights = {name: rng.normal(0, 0.1, shape) for name, shape in SHAPES.items()}
    spectrogram = rng.standard_normal((frames, 48), np.float32)
    served = summarise(Net.of(weights), spectrogram)
    np.testing.assert_allclose(served, as_defined(weights, spectrogram), atol=2e-4)


def test_learned_features_follow_the_papers_and_ignore_the_lines_gain(detector):
    turn = escalating_call()[60000:82000]
    loud, faint = (analyse_samples(turn * gain, detector.model.net).features for gain in (1, 0.03))
    papers = len(FEATURE_NAMES)
    assert np.array_equal(loud[:papers], extract_features(turn))
    assert loud[papers:].std() > 0.1
    np.testing.assert_allclose(loud[papers:], faint[papers:], atol=0.01)


@pytest.mark.parametrize("samples", [0, 1, 400, 8000])
def test_silence_has_finite_learned_features(detector, samples):
    speech = analyse_samples(np.zeros(samples, np.float32), detector.model.net)
    assert np.isfinite(speech.features).all()


def test_the_net_hears_a_short_turn_whole_and_a_long_ones_loudest_stretch():
    power = np.full(1500, 1e-4, np.float32)
    power[700 : 700 + MOST_FRAMES] = 1e-2
    assert heard_range(power, 10, 213) == (10, 200)
    first, count = heard_range(power, 10, 1500)
    assert (first, count) == (pytest.approx(700, abs=1), MOST_FRAMES)
