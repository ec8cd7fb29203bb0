"""Make studio speech sound as if it came from other voices, rooms, handsets and networks."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE, Samples, decode, encode
from angerline.features.audio.files import read_audio

_BACKGROUND_S = 120
PACKET = SAMPLE_RATE // 50
_TAPS = 128
_SINE_WINDOW = np.sin(np.pi * (np.arange(2 * _TAPS, dtype=np.float32) + 0.5) / (2 * _TAPS))
_HZ = np.fft.rfftfreq(_TAPS, 1 / SAMPLE_RATE)


@dataclass(frozen=True)
class Line:
    """All that stays the same throughout one call."""

    speed: float
    response: Samples  # of the room, the handset and the band edges together
    noise: Samples
    snr_db: float
    suppression: float  # of noise: the share of the mean spectrum that is taken for it
    compression: float  # 0 leaves dynamics alone, 1 would flatten them, and below 0 widens them
    level_db: float  # into the codec, which clips the loudest
    gsm: bool
    packet_loss: float

    @classmethod
    def random(cls, rng: Generator, noises: Sequence[Samples] = ()) -> "Line":
        room = _room(rng) if rng.random() < 0.3 else np.ones(1)
        recorded = len(noises) and rng.random() < 0.4
        return cls(
            speed=2 ** rng.uniform(-0.2, 0.2),
            response=np.convolve(room, _handset(rng)).astype(np.float32),
            noise=noises[int(rng.integers(len(noises)))] if recorded else coloured_noise(rng, 4),
            snr_db=rng.triangular(8, 8, 70),
            suppression=10 ** rng.uniform(-2, -0.3) if rng.random() < 0.4 else 0.0,
            compression=rng.uniform(-0.5, 0.4) if rng.random() < 0.4 else 0.0,
            level_db=rng.uniform(-14, -1) if rng.random() < 0.12 else rng.uniform(-32, -14),
            gsm=rng.random() < 0.2,
            packet_loss=rng.uniform(0, 0.06) if rng.random() < 0.2 else 0.0,
        )

    def carry(self, samples: Samples, rng: Generator) -> Samples:
        """Send one turn down the line. It keeps its level, so turns of a call stay comparable."""
        audio = soxr.resample(samples, SAMPLE_RATE * self.speed, SAMPLE_RATE, "MQ")
        audio = _convolve(audio, self.response)
        audio = add_noise(audio, self.noise, self.snr_db, rng)
        level = rms(audio)
        audio = _compress(_suppress_noise(audio / level, self.suppression), self.compression)
        audio = (audio * (10 ** (self.level_db / 20) / rms(audio))).clip(-1, 1)
        scale = level / rms(audio)
        audio = through_gsm(audio) if self.gsm else audio
        audio = decode(encode(audio, "mulaw"), "mulaw")
        return lose_packets(audio, self.packet_loss, rng) * np.float32(scale)


def read_background(path: Path) -> Samples:
    samples = read_audio(path, channel=0, end_s=_BACKGROUND_S)
    if not samples.any():
        raise InputError(f"{path} is silent, so it cannot stand for a sound on the line")
    return samples


def rms(samples: Samples) -> float:
    return float(np.sqrt(samples @ samples / max(len(samples), 1))) + 1e-9


def crop(samples: Samples, rng: Generator) -> Samples:
    """A piece as short as a real IVR turn, around one of the louder moments."""
    length = int(rng.uniform(0.3, 1.3) * SAMPLE_RATE)
    if len(samples) <= length:
        return samples
    reached = np.cumsum(samples * samples, dtype=float)
    centre = int(np.searchsorted(reached, rng.uniform(0.05, 0.95) * reached[-1]))
    start = min(max(centre - length // 2, 0), len(samples) - length)
    edge = np.minimum(np.arange(length), np.arange(length)[::-1] / 2)
    fade = np.minimum(edge / (0.03 * SAMPLE_RATE), 1).astype(np.float32)
    return samples[start : start + length] * fade


def coloured_noise(rng: Generator, seconds: float) -> Samples:
    """Anything from white to brown."""
    spectrum = fft.rfft(rng.standard_normal(int(seconds * SAMPLE_RATE), np.float32))
    spectrum *= (np.linspace(0, 1, len(spectrum)) + 0.05) ** -rng.uniform(0, 1)
    return np.asarray(fft.irfft(spectrum), np.float32)


def add_noise(samples: Samples, noise: Samples, snr_db: float, rng: Generator) -> Samples:
    start = rng.integers(len(noise))
    piece = noise.take(np.arange(start, start + len(samples)), mode="wrap")
    return samples + piece * np.float32(rms(samples) / rms(piece) * 10 ** (-snr_db / 20))


def through_gsm(samples: Samples) -> Samples:
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, "GSM610", format="WAV")
    file.seek(0)
    return np.asarray(soundfile.read(file, len(samples), dtype="float32")[0])


def lose_packets(samples: Samples, share: float, rng: Generator) -> Samples:
    """Silence stands where packets were lost, as on a line without concealment."""
    kept = rng.random(len(samples) // PACKET + 1) >= share
    return samples * kept.repeat(PACKET)[: len(samples)]


def _handset(rng: Generator) -> Samples:
    """The impulse response of a random equaliser, mostly within a telephone's band edges."""
    position = np.log2(np.maximum(_HZ, 200) / 200) / np.log2(20)
    bumps = np.cos(np.pi * np.outer(position, np.arange(1, 9)))
    gain = 10 ** (bumps @ rng.normal(0, 3.5 / np.arange(1, 9) ** 0.7) / 20)
    if rng.random() < 0.75:
        low, high, order = rng.uniform(150, 400), rng.uniform(3100, 3800), rng.integers(2, 7)
        gain /= np.sqrt(1 + (low / np.maximum(_HZ, 1)) ** (2 * order))
        gain /= np.sqrt(1 + (_HZ / high) ** (12 * order))
    # Minimum phase, as in analogue parts: fold the cepstrum onto positive time.
    cepstrum = np.fft.irfft(np.log(np.maximum(gain, 1e-3)))
    cepstrum[1 : _TAPS // 2] *= 2
    cepstrum[_TAPS // 2 + 1 :] = 0
    return np.fft.irfft(np.exp(np.fft.rfft(cepstrum))).astype(np.float32)


def _room(rng: Generator) -> Samples:
    decay_s, direct_db = rng.uniform(0.1, 0.6), rng.uniform(0, 20)
    time = np.arange(int(0.7 * decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / decay_s) * (time > 0.003)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(response, np.float32)


def _convolve(samples: Samples, response: Samples) -> Samples:
    length = len(samples) + len(response)
    size = fft.next_fast_len(length, real=True)
    return np.asarray(fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[:length])


def _suppress_noise(samples: Samples, share: float) -> Samples:
    """A handset's Wiener filter. Without it, deep pauses would pass for a sign of a loud voice."""
    if not share:
        return samples
    halves = np.pad(samples, (_TAPS, 2 * _TAPS - len(samples) % _TAPS)).reshape(-1, _TAPS)
    spectra = fft.rfft(np.hstack((halves[:-1], halves[1:])) * _SINE_WINDOW)
    power = abs(spectra) ** 2 + 1e-12
    frames = fft.irfft(spectra * power / (power + share * power.mean(axis=0))) * _SINE_WINDOW
    return np.ravel(frames[:-1, _TAPS:] + frames[1:, :_TAPS])[: len(samples)]


def _compress(samples: Samples, amount: float) -> Samples:
    """Automatic gain control, on audio of unit power."""
    if not amount:
        return samples
    window = np.hanning(SAMPLE_RATE // 5).astype(np.float32)
    power = _convolve(samples * samples, window / window.sum())[len(window) // 2 :]
    return np.asarray(samples * (power[: len(samples)].clip(0) + 0.03) ** (-amount / 2), np.float32)
