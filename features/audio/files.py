"""Recordings, as call recorders and people save them, to one channel at 8 kHz."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, Samples

MAX_RATE = 384_000
MAX_CHANNELS = 8

_BLOCK_FRAMES = 1 << 16
_GSM_BLOCK_FRAMES = 320
_UNKNOWN_LENGTH = 2**63 - 1
_SEEK_EXACTLY = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_COPY_CORRELATION = 0.98
_MUTE_POWER = 1e-6  # 60 dB under the loudest channel

_HEADERLESS = {
    "mulaw": {"subtype": "ULAW"},
    "alaw": {"subtype": "ALAW"},
    "s16le": {"subtype": "PCM_16", "endian": "LITTLE"},
    "s16be": {"subtype": "PCM_16", "endian": "BIG"},
}
_HEADERS = (b"RIFF", b"RIFX", b"RF64", b"fLaC", b"OggS", b".snd", b"FORM", b"ID3", b"NIST", b"caff")
# These may start with bytes that are as likely in mu-law.
_KNOWN_BY_NAME = (".gsm", ".mp3")
# libsndfile cannot read these, and does not say what they are.
_FOREIGN_FORMATS = {
    b"ftyp": "MP4 or M4A",
    b"#!AMR": "AMR",
    b"\x1aE\xdf\xa3": "WebM or Matroska",
    b"0&\xb2u": "WMA",
}


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which garbles the next frames of an MP3.
        return False


def read_audio(
    source: Path | BinaryIO,
    *,
    channel: int | None = None,
    encoding: Encoding | None = None,
    rate: int | None = None,
    max_seconds: float | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Samples:
    """Read one party of a recording, or the part from `start_s` to `end_s`, in -1..1 at 8 kHz.

    `channel` counts from 0, and is needed only where the channels differ. `encoding` and `rate`
    describe mono audio that has no header. Raises `InputError` for what cannot be used.
    """
    name = str(source) if isinstance(source, Path) else "the recording"
    try:
        with _open(source, encoding, rate) as sound:
            _check_layout(sound, channel)
            blocks = _blocks(sound, start_s or 0, end_s or math.inf, max_seconds or math.inf)
            if channel is not None:
                blocks = (block[:, [channel]] for block in blocks)
            channels = _resample(blocks, sound.samplerate, sound.channels if channel is None else 1)
        return _within_full_scale(_only_party(channels))
    except InputError as error:
        raise InputError(f"{name} {error}") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise InputError(f"{name} is damaged: {error.error_string}") from None


def _open(source: Path | BinaryIO, encoding: Encoding | None, rate: int | None) -> _Sound:
    head = _first_bytes(source)
    if not head:
        raise InputError("is empty")
    # On Unix a file's name need not be valid text.
    file = os.fsencode(source) if isinstance(source, Path) and os.name == "posix" else source
    named = isinstance(source, Path) and source.suffix.lower() in _KNOWN_BY_NAME
    if encoding and not (head.startswith(_HEADERS) or named or _foreign_format(head)):
        rate = SAMPLE_RATE if rate is None else rate
        _check_rate(rate)
        return _Sound(file, "r", rate, 1, format="RAW", **_HEADERLESS[encoding])
    try:
        sound = _Sound(file)
    except (soundfile.LibsndfileError, TypeError):  # TypeError is its answer to a name in .raw
        raise InputError(_why_unreadable(head)) from None
    if sound.format == "RAW" and sound.subtype != "GSM610":  # a guess from a name such as .au
        sound.close()
        raise InputError(_why_unreadable(head))
    return sound


def _first_bytes(source: Path | BinaryIO) -> bytes:
    if isinstance(source, Path):
        with source.open("rb") as file:
            return _first_bytes(file)
    head = source.read(22)
    source.seek(0)
    return head


def _foreign_format(head: bytes) -> str | None:
    return next((name for mark, name in _FOREIGN_FORMATS.items() if mark in head[:8]), None)


def _why_unreadable(head: bytes) -> str:
    if name := _foreign_format(head):
        return f"is {name}, which cannot be read; convert it to WAV"
    if head[8:16] == b"WAVEfmt ":
        codec = int.from_bytes(head[20:22], "little")
        return f"is a WAV file that is damaged, or whose codec ({codec:#06x}) cannot be read"
    return (
        "is not readable as WAV, FLAC, MP3, Ogg, AU or AIFF; "
        "if it is audio with no header, give its encoding and rate"
    )


def _check_rate(rate: int) -> None:
    if not SAMPLE_RATE <= rate <= MAX_RATE:
        raise InputError(f"has a rate of {rate} Hz; it must be {SAMPLE_RATE} to {MAX_RATE} Hz")


def _check_layout(sound: _Sound, channel: int | None) -> None:
    _check_rate(sound.samplerate)
    if sound.channels > MAX_CHANNELS:
        raise InputError(f"has {sound.channels} channels; the limit is {MAX_CHANNELS}")
    if channel is not None and not 0 <= channel < sound.channels:
        raise InputError(f"has no channel {channel}: it has {sound.channels}, counted from 0")


def _blocks(sound: _Sound, start_s: float, end_s: float, max_seconds: float) -> Iterator[Samples]:
    """Blocks of frames by channels, so that only the 8 kHz copy is ever held whole."""
    # libsndfile can take the pad byte of a GSM WAV for one more block, and decode it as a burst.
    frames = sound.frames - (_GSM_BLOCK_FRAMES if sound.subtype == "GSM610" else 0)
    rate, length_s = sound.samplerate, frames / sound.samplerate
    if start_s and start_s >= length_s:
        raise InputError(f"ends at {length_s:.2f} s, before the start at {start_s:g} s")
    first, last = round(start_s * rate), round(min(length_s, end_s) * rate)
    too_long = InputError(f"is longer than the limit of {max_seconds:g} s")
    if last - first > max_seconds * rate and sound.frames != _UNKNOWN_LENGTH:
        raise too_long
    position = sound.seek(first) if first and sound.subtype.startswith(_SEEK_EXACTLY) else 0
    while position < last:
        block = sound.read(min(last - position, _BLOCK_FRAMES), "float32", always_2d=True)
        if not len(block):
            return
        if position + len(block) > first:
            yield block[max(0, first - position) :]
        position += len(block)
        if position - first > max_seconds * rate:
            raise too_long


def _resample(blocks: Iterator[Samples], rate: int, width: int) -> Samples:
    nothing = np.empty((0, width), np.float32)
    if rate == SAMPLE_RATE:
        parts = [nothing, *blocks]
    else:
        stream = soxr.ResampleStream(rate, SAMPLE_RATE, width)
        parts = [*map(stream.resample_chunk, blocks), stream.resample_chunk(nothing, last=True)]
    if not all(np.isfinite(part).all() for part in parts):
        raise InputError("has samples that are not numbers (NaN or infinity)")
    if not any(map(len, parts)):
        raise InputError("holds no audio, according to its header")
    return np.concatenate(parts)


def _only_party(channels: Samples) -> Samples:
    """The loudest channel, provided that each of the others is mute or a copy of it."""
    count = channels.shape[1]
    if count == 1:
        return channels[:, 0]
    centre = channels.mean(axis=0, dtype=np.float64)
    covariance = np.zeros((count, count))
    for start in range(0, len(channels), _BLOCK_FRAMES):
        block = channels[start : start + _BLOCK_FRAMES] - centre
        covariance += block.T @ block
    power = covariance.diagonal()
    loudest = power.argmax()
    mute = power <= _MUTE_POWER * power[loudest]
    copy = abs(covariance[loudest]) >= _COPY_CORRELATION * np.sqrt(power * power[loudest])
    if not (mute | copy).all():
        choices = " or ".join(f"--channel {number}" for number in range(count))
        raise InputError(
            f"has {count} channels that differ; pick the caller's with {choices} "
            "(or with `channel`, in a manifest or the API)"
        )
    return np.ascontiguousarray(channels[:, loudest])


def _within_full_scale(samples: Samples) -> Samples:
    """Float files and resampling can pass full scale. Clipping would distort; gain is harmless."""
    samples /= max(1, samples.max(), -samples.min())
    return samples
