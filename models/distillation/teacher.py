"""What the net learns to imitate: the second encoder layer of Whisper-tiny (Radford and others)."""

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from scipy import signal
from transformers import WhisperFeatureExtractor, WhisperModel

from angerline.features.audio.codecs import SAMPLE_RATE, Samples

NAME = "openai/whisper-tiny"
LAYERS = 2  # the first says too little about the voice, and later ones too much about the words
WIDTH = 384

_RATE, _WINDOW, _HOP = 16000, 400, 160
_TELEPHONE_BAND = signal.butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
_LEVEL = 0.05  # root mean square


class Teacher:
    def __init__(self) -> None:
        self._encoder = WhisperModel.from_pretrained(NAME, dtype=torch.bfloat16).encoder
        self._encoder.eval().requires_grad_(False)
        self._mel_bank = torch.tensor(WhisperFeatureExtractor().mel_filters.T, dtype=torch.float32)

    def describe(self, turns: list[Samples]) -> NDArray[np.float16]:
        """Shape (turns, steps, WIDTH), for turns of one length. Nothing is padded to 30 s."""
        encoder, gelu = self._encoder, torch.nn.functional.gelu
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(self._log_mel(turns))))).transpose(1, 2)
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers[:LAYERS]:
            hidden = layer(hidden, None)
        frames = torch.nn.functional.layer_norm(hidden.float(), (WIDTH,))
        return np.asarray(frames.unflatten(1, (-1, 2)).mean(2).half())

    def _log_mel(self, turns: list[Samples]) -> torch.Tensor:
        audio = signal.sosfilt(_TELEPHONE_BAND, turns)
        audio *= _LEVEL / (audio.std(axis=1, keepdims=True) + 1e-9)
        wide = np.array([soxr.resample(turn, SAMPLE_RATE, _RATE) for turn in audio], np.float32)
        window = torch.hann_window(_WINDOW)
        spectra = torch.stft(torch.tensor(wide), _WINDOW, _HOP, window=window, return_complex=True)
        power = spectra.real[..., :-1] ** 2 + spectra.imag[..., :-1] ** 2
        levels = (self._mel_bank @ power).clamp(min=1e-10).log10()
        levels = torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8)
        return ((levels + 4) / 4).bfloat16()
