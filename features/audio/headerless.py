"""Audio with no header: what its name or the user says it is, and whether its bytes agree."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO, get_args

import numpy as np

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, decode


@dataclass(frozen=True)
class Codec:
    decoder: str  # FFmpeg's name
    block_bytes: int  # the smallest piece that can be decoded
    block_samples: int


CODECS = {
    "mulaw": Codec("pcm_mulaw", 1, 1),
    "alaw": Codec("pcm_alaw", 1, 1),
    "s16le": Codec("pcm_s16le", 2, 1),
    "s16be": Codec("pcm_s16be", 2, 1),
    "gsm": Codec("gsm", 33, 160),
    "wav49": Codec("gsm_ms", 65, 320),
    "g722": Codec("g722", 1, 2),
    "vox": Codec("adpcm_ima_oki", 1, 2),
}
# The encoding and rate that each extension states, as Asterisk, FreeSWITCH and SoX use them.
STATED = {
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".ulw", ".mu", ".pcmu"), ("mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma"), ("alaw", 8000)),
    **dict.fromkeys((".sln", ".slin"), ("s16le", 8000)),
    **{f".sln{khz}": ("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": ("s16le", 44100),
    ".gsm": ("gsm", 8000),
    ".wav49": ("wav49", 8000),
    ".g722": ("g722", 16000),
    ".vox": ("vox", 8000),
}
SLOW_VOX_RATE = 6000  # Dialogic's other rate, which goes by the same extension

_PLAIN: tuple[Encoding, ...] = get_args(Encoding)
_PROBES, _PROBE_BYTES, _FRAME = 64, 512, 256
# Speech is 20 dB or more from a flat spectrum. Decoded wrongly it is under 12 dB, and often loud.
_CLEAR_DB, _DOUBTFUL_DB, _NOISE_DB, _MARGIN_DB, _LOUD = 20, 10, 8, 6, 0.2


def settle(
    file: BinaryIO, suffix: str, given: str | None, rate: int | None, warn: Callable[[str], None]
) -> tuple[str, int]:
    """The encoding and rate to decode with. The name outranks the options, unless it is wrong."""
    asked = (given or "", SAMPLE_RATE if rate is None else rate)
    stated = STATED.get(suffix, asked)
    if suffix == ".vox" and rate == SLOW_VOX_RATE:
        stated = ("vox", rate)
    fits = _fits(file)
    objection = _objection(stated[0], fits)
    if objection and given and not _objection(given, fits):
        warn(f"is not {stated[0]}, as its name says; it was read as {given}, as asked")
        return asked
    if objection:
        raise InputError(objection)
    if given not in (None, stated[0]) or rate not in (None, stated[1]):
        warn(
            f"was read as {stated[0]} at {stated[1]} Hz, as its name says, "
            f"and not as {given or stated[0]} at {rate or stated[1]} Hz, as asked"
        )
    return stated


@dataclass(frozen=True)
class _Fit:
    """How much like sound the bytes are in one encoding."""

    peakedness_db: float
    loud: bool


def _fits(file: BinaryIO) -> dict[str, _Fit]:
    """Try each plain encoding on pieces from all over the file. Empty if it is nearly silent."""
    pieces = file.seek(0, io.SEEK_END) // _PROBE_BYTES
    probes = []
    for piece in range(0, pieces, pieces // _PROBES + 1):
        file.seek(piece * _PROBE_BYTES)
        if len(set(probe := file.read(_PROBE_BYTES))) > 8:
            probes.append(probe)
    if len(probes) < 4:
        return {}
    fits: dict[str, _Fit] = {}
    for encoding in _PLAIN:
        frames = decode(b"".join(probes), encoding).reshape(-1, _FRAME)
        power = abs(np.fft.rfft(frames * np.hanning(_FRAME))[:, 4:]) ** 2 + 1e-20
        peakedness = 10 * (np.log10(power.mean(axis=1)) - np.log10(power).mean(axis=1))
        among_best = np.sort(peakedness)[len(frames) * 9 // 10]
        fits[encoding] = _Fit(min(among_best, _CLEAR_DB), bool(frames.std() > _LOUD))
    return fits


def _objection(encoding: str, fits: dict[str, _Fit]) -> str | None:
    own = fits.get(encoding)
    to_beat = (own.peakedness_db if own else _DOUBTFUL_DB) + _MARGIN_DB
    # Compressed silence repeats itself, which is peaked too, but in any plain encoding it is loud.
    rivals = [name for name, fit in fits.items() if fit.peakedness_db > to_beat]
    if rivals := [name for name in rivals if own or not fits[name].loud]:
        best = max(rivals, key=lambda name: fits[name].peakedness_db)
        return f"is noise when read as {encoding}, and seems to be {best}; give that encoding"
    if own and own.loud and own.peakedness_db < _NOISE_DB:
        return f"is noise when read as {encoding}; give its true encoding or extension"
    return None
