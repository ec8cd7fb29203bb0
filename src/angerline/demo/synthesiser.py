"""A small formant synthesiser: glottal pulses and noise, shaped by a moving vocal tract.

It exists so that the demo needs nobody's recording. Phones are in ARPAbet, stressed ones in
capitals, with a comma for a short pause.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from angerline.features.audio.codecs import SAMPLE_RATE, Samples

Track = NDArray[np.float64]

HOP = 40  # the tract moves every 5 ms
_FRAME_MS = 1000 * HOP // SAMPLE_RATE
_FFT_SIZE = 512
_UNIT_DELAY = np.exp(-2j * np.pi * np.fft.rfftfreq(_FFT_SIZE))


@dataclass(frozen=True)
class Voice:
    pitch_hz: float
    accent_semitones: float  # how far pitch rises on a stressed vowel
    effort: float  # 0 is relaxed; 1 is shouted, with pressed folds and a wide-open jaw
    level_db: float


class _Phone(NamedTuple):
    ms: float
    f1: float
    f2: float
    f3: float
    voicing: float = 1.0
    hiss: float = 0.0
    hiss_hz: float = 2500
    stress: float = 0.0


def _stop(f2: float, burst_hz: float, voiced: bool) -> list[_Phone]:
    closure = _Phone(50, 220, f2, 2500, 0.15 if voiced else 0, 0, burst_hz)
    return [closure, _Phone(15 if voiced else 40, 350, f2, 2500, 0.4 * voiced, 0.5, burst_hz)]


_PHONES = {
    "iy": [_Phone(95, 290, 2250, 2950)],
    "ih": [_Phone(70, 400, 1950, 2550)],
    "eh": [_Phone(85, 540, 1800, 2480)],
    "ae": [_Phone(120, 670, 1700, 2420)],
    "aa": [_Phone(115, 720, 1130, 2450)],
    "ao": [_Phone(115, 580, 880, 2430)],
    "ah": [_Phone(65, 590, 1260, 2420)],
    "uw": [_Phone(100, 320, 1000, 2250)],
    "er": [_Phone(100, 480, 1340, 1690)],
    "ay": [_Phone(100, 700, 1200, 2500), _Phone(55, 420, 1950, 2550)],
    "aw": [_Phone(105, 700, 1300, 2500), _Phone(60, 450, 930, 2350)],
    "ey": [_Phone(75, 490, 1850, 2520), _Phone(55, 340, 2150, 2700)],
    "ow": [_Phone(80, 540, 1020, 2350), _Phone(55, 420, 820, 2300)],
    "w": [_Phone(55, 300, 650, 2200, 0.6)],
    "y": [_Phone(55, 270, 2150, 3000, 0.6)],
    "r": [_Phone(55, 340, 1100, 1450, 0.7)],
    "l": [_Phone(60, 350, 1050, 2800, 0.6)],
    "m": [_Phone(70, 260, 1000, 2200, 0.4)],
    "n": [_Phone(60, 260, 1550, 2600, 0.4)],
    "ng": [_Phone(70, 260, 2000, 2700, 0.4)],
    "hh": [_Phone(60, 550, 1600, 2500, 0, 0.25, 1500)],
    "s": [_Phone(95, 320, 1450, 2600, 0, 0.6, 3500)],
    "z": [_Phone(70, 260, 1450, 2600, 0.25, 0.4, 3500)],
    "sh": [_Phone(95, 300, 1850, 2700, 0, 0.8, 2500)],
    "f": [_Phone(80, 340, 1100, 2200, 0, 0.2, 2000)],
    "v": [_Phone(55, 240, 1100, 2200, 0.3, 0.1, 2000)],
    "th": [_Phone(80, 320, 1350, 2550, 0, 0.2, 3000)],
    "dh": [_Phone(45, 270, 1350, 2550, 0.35, 0.1, 3000)],
    "p": _stop(950, 900, voiced=False),
    "b": _stop(950, 900, voiced=True),
    "t": _stop(1700, 3200, voiced=False),
    "d": _stop(1700, 3200, voiced=True),
    "k": _stop(2000, 1900, voiced=False),
    "g": _stop(2000, 1900, voiced=True),
    ",": [_Phone(130, 500, 1500, 2500, 0)],
}


def speak(phones: str, voice: Voice, random: np.random.Generator) -> Samples:
    """One utterance at 8 kHz."""
    frames = _articulate(phones)
    _, f1, f2, f3, voicing, hiss, hiss_hz, stress = frames.T
    stress = _smooth(stress, 150)
    fade = np.linspace(1, 0, len(frames))

    wander = 4 * _smooth(random.standard_normal(len(frames)), 200)
    semitones = voice.accent_semitones * stress + 2 * fade - 3 * (1 - fade) ** 8 + wander
    pulses = _glottal_pulses(voice.pitch_hz * 2 ** (semitones / 12), voice.effort, random)
    breath = random.standard_normal(len(pulses)) * 0.1 * pulses.std()
    strength = _smooth(voicing, 25) * (0.5 + 0.3 * fade + (0.3 + 0.6 * voice.effort) * stress)

    damping = 1.2 - 0.3 * voice.effort
    tract = (
        _resonance(_smooth(f1, 50) * (1.03 + 0.2 * voice.effort), 85 * damping)
        * _resonance(_smooth(f2, 70) * 1.05, 110 * damping)
        * _resonance(_smooth(f3, 70) * 1.03, 190 * damping)
        * _resonance(np.full(len(frames), 3500.0), 350)
    )
    vowels = _filter((pulses + breath) * _per_sample(strength), tract)
    noise = random.standard_normal(len(pulses)) * _per_sample(_smooth(hiss, 15))
    constriction = _resonance(hiss_hz, 900)
    consonants = _filter(noise, constriction / abs(constriction).max(axis=1, keepdims=True))

    speech = vowels / vowels.std() + 0.9 * consonants
    return np.asarray(speech * 10 ** (voice.level_db / 20) / speech.std(), np.float32)


def _articulate(phones: str) -> Track:
    """A row of `_Phone` values for each frame."""
    targets = [
        phone._replace(ms=1.4 * phone.ms, stress=1) if name.isupper() else phone
        for name in f", {phones} ,".split()
        for phone in _PHONES[name.lower()]
    ]
    return np.repeat(np.array(targets), [round(phone.ms / _FRAME_MS) for phone in targets], axis=0)


def _glottal_pulses(pitch_hz: Track, effort: float, random: np.random.Generator) -> Track:
    """The slope of the airflow. Effort shuts the folds sooner and harder, which brightens it."""
    cycles = np.cumsum(_per_sample(pitch_hz)) / SAMPLE_RATE
    whole = np.arange(int(cycles[-1]) + 2)
    cycles += np.interp(cycles, whole, random.normal(0, 0.008 + 0.006 * effort, len(whole)))
    shimmer = np.interp(cycles, whole, random.normal(1, 0.07, len(whole)))

    # Summing harmonics below the Nyquist rate avoids the aliasing of a sampled pulse.
    pulses = np.zeros(len(cycles))
    highest = SAMPLE_RATE / 2 / _per_sample(pitch_hz)
    for harmonic in range(1, int(highest.max()) + 1):
        weight = harmonic ** (-1.3 + 0.9 * effort) * min(1, harmonic / (1 + 2 * effort))
        pulses += weight * np.clip(highest - harmonic, 0, 1) * np.sin(2 * np.pi * harmonic * cycles)
    return np.asarray(pulses * shimmer)


def _resonance(centre_hz: Track, bandwidth_hz: float) -> NDArray[np.complex128]:
    """For each frame, the response of a two-pole resonator that has unit gain at 0 Hz."""
    radius = np.exp(-np.pi * bandwidth_hz / SAMPLE_RATE)
    feedback = 2 * radius * np.cos(2 * np.pi * centre_hz[:, None] / SAMPLE_RATE)
    gain = 1 - feedback + radius**2
    return np.asarray(gain / (1 - feedback * _UNIT_DELAY + (radius * _UNIT_DELAY) ** 2))


def _filter(source: Track, responses: NDArray[np.complex128]) -> Track:
    """Let each frame of the source ring through its own filter, and add up the tails."""
    spectra = np.fft.rfft(source.reshape(-1, HOP), _FFT_SIZE) * responses
    output = np.zeros(len(source) + _FFT_SIZE)
    for frame, ringing in enumerate(np.fft.irfft(spectra)):
        output[frame * HOP : frame * HOP + _FFT_SIZE] += ringing
    return output[: len(source)]


def _smooth(track: Track, ms: int) -> Track:
    reach = ms // _FRAME_MS // 2
    window = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(np.pad(track, reach, "edge"), window / window.sum(), "valid")


def _per_sample(track: Track) -> Track:
    return np.interp(np.arange(len(track) * HOP) / HOP, np.arange(len(track)), track)
