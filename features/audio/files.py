"""Recordings, as call recorders and people save them, to one channel at 8 kHz."""

import io
import math
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from angerline.errors import InputError
from angerline.features.audio import headerless
from angerline.features.audio.channels import ChannelNeeded, Survey
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, Samples
from angerline.features.audio.decoding import Container, Headerless, check_channels
from angerline.features.audio.older_codecs import OlderCodec

_Sound = Container | Headerless | OlderCodec

_BLOCK_FRAMES = 1 << 15
_OVERSHOOT = 2  # a lossy codec passes full scale a little, and a damaged frame by any amount
_MP4 = (".m4a", ".mp4", ".3gp", ".mov")
_NEVER_HEADERLESS = (*_MP4, ".mp3", ".aac", ".ogg", ".opus", ".webm", ".flac", ".amr", ".wma")
_UNREADABLE = (
    "is not readable as WAV, MP3, M4A, Ogg or any other known format; "
    "if it is audio with no header, give its encoding and rate"
)


@dataclass
class Recording:
    """One party of a recording, or its part from `start_s` to `end_s`.

    `channel` counts from 0, and is needed only where the channels differ. `encoding` and `rate`
    describe mono audio that has no header, where the extension of `name` does not.
    """

    source: Path | BinaryIO
    name: str | None = None  # by default the path
    channel: int | None = None
    encoding: Encoding | None = None
    rate: int | None = None
    max_seconds: float | None = None
    start_s: float | None = None
    end_s: float | None = None

    # Reading fills these in, and `channel` too.
    channels: int = field(default=0, init=False)
    warnings: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.name = self.name or (str(self.source) if isinstance(self.source, Path) else None)

    def blocks(self) -> Iterator[Samples]:
        """The samples at 8 kHz, a few seconds at a time. Raises `InputError` with the cause.

        Some files take a first pass, to find their party or their scale. Its blocks are empty, so
        that a caller who wants to give up never waits long.
        """
        try:
            with ExitStack() as stack:
                yield from self._party(self._open(stack))
        except InputError as error:
            error.args = (self._about(str(error)),)
            raise
        except av.FFmpegError as error:
            raise InputError(self._about(f"is damaged: {error.strerror}")) from None
        except OSError as error:
            raise InputError(self._about(f"cannot be read: {error.strerror}")) from None

    def read(self) -> Samples:
        """All the samples at once, in -1..1."""
        samples = np.concatenate(list(self.blocks()))
        # Codecs and resampling can pass full scale. Clipping would distort; gain is harmless.
        samples /= max(1, samples.max(), -samples.min())
        return samples

    def _about(self, text: str) -> str:
        return f"{self.name or 'the recording'} {text}"

    def _warn(self, text: str | None) -> None:
        if text and self._about(text) not in self.warnings:
            self.warnings.append(self._about(text))

    def _open(self, stack: ExitStack) -> _Sound:
        file = self.source
        if isinstance(file, Path):
            if not stat.S_ISREG(file.stat().st_mode):
                raise InputError("is not a file, but a pipe, a device or an unreadable folder")
            file = stack.enter_context(file.open("rb"))
        if not file.seek(0, io.SEEK_END):
            raise InputError("is empty")
        if older := OlderCodec.open(file):
            return older
        suffix = PurePath(self.name or "").suffix.lower()
        described = suffix in headerless.STATED or (
            self.encoding is not None and suffix not in _NEVER_HEADERLESS
        )
        try:
            return Container(file, marked_only=described)
        except av.FFmpegError:
            if not described:
                raise InputError(_why_unreadable(suffix)) from None
        settled = headerless.settle(file, suffix, self.encoding, self.rate, self._warn)
        return Headerless(file, *settled)

    def _party(self, sound: _Sound) -> Iterator[Samples]:
        # Some recorders give each party a track. Those are numbered on, as channels.
        self.channels = sum(sound.tracks)
        check_channels(self.channels)
        places = [(track, n) for track, width in enumerate(sound.tracks) for n in range(width)]
        if self.channel is None and len(sound.tracks) > 1:
            raise ChannelNeeded(self.channels)
        if not 0 <= (self.channel or 0) < self.channels:
            raise InputError(
                f"has no channel {self.channel}: it has {self.channels}, counted from 0"
            )
        track, column = places[self.channel or 0]
        survey = Survey(sound.tracks[track])
        first_pass = sound.may_pass_full_scale or (self.channel is None and self.channels > 1)
        if first_pass:
            for _, block in self._native_blocks(sound, track):
                survey.add(block)
                yield np.zeros(0, np.float32)
            column = survey.only_party() if self.channel is None else column
        self.channel = places.index((track, column))
        scale = np.float32(max(1, survey.peak) if sound.may_pass_full_scale else 1)

        def chosen(block: Samples) -> Samples:
            if block.shape[1] > 1 and not first_pass:
                survey.add(block)
            return block[:, column] / scale

        heard = False
        for rate, run in groupby(self._native_blocks(sound, track), itemgetter(0)):
            for samples in resampled((chosen(block) for _, block in run), rate):
                heard |= len(samples) > 0
                yield samples
        if not heard:
            raise InputError("holds no audio")
        if sound.tracks[track] > 1:
            self._warn(survey.doubt(column))

    def _native_blocks(self, sound: _Sound, track: int) -> Iterator[tuple[int, Samples]]:
        """Each block's rate and its frames by channels. A codec's own pieces are too small."""
        for (rate, _), run in groupby(self._span(sound, track), lambda p: (p[0], p[1].dtype)):
            waiting, frames = [], 0
            for _, piece in run:
                waiting.append(piece)
                if (frames := frames + len(piece)) >= _BLOCK_FRAMES:
                    yield rate, _as_floats(waiting, sound.may_pass_full_scale)
                    waiting, frames = [], 0
            if frames:
                yield rate, _as_floats(waiting, sound.may_pass_full_scale)

    def _span(self, sound: _Sound, track: int) -> Iterator[tuple[int, NDArray[Any]]]:
        """The pieces from `start_s` to `end_s`, with silence where the file has a gap."""
        start_s, end_s, reached_s = self.start_s or 0, self.end_s or math.inf, 0.0
        for at_s, rate, piece in sound.pieces(track, start_s, self._warn):
            if piece.shape[1] != sound.tracks[track]:
                raise InputError(f"changes its number of channels at {at_s:.1f} s; split it there")
            at, first = round(at_s * rate), round(start_s * rate)
            last = round(min(end_s * rate, at + len(piece)))
            if last - first > (self.max_seconds or math.inf) * rate:
                raise InputError(f"is longer than the limit of {self.max_seconds:g} s")
            gap = min(at, last) - max(first, round(reached_s * rate))
            for left in range(gap if gap > 1 else 0, 0, -_BLOCK_FRAMES):
                yield rate, np.zeros((min(left, _BLOCK_FRAMES), piece.shape[1]), np.int16)
            if last > max(first, at):
                yield rate, piece[max(0, first - at) : last - at]
            reached_s = at_s + len(piece) / rate
            if reached_s >= end_s:
                return
        if start_s and round(start_s - reached_s, 6) >= 0:
            raise InputError(f"ends at {reached_s:.2f} s, before the start at {start_s:g} s")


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
    """A whole `Recording`, in -1..1 at 8 kHz. Raises `InputError` for what cannot be used."""
    return Recording(source, None, channel, encoding, rate, max_seconds, start_s, end_s).read()


def resampled(blocks: Iterator[Samples], rate: int) -> Iterator[Samples]:
    """Mono blocks, brought from `rate` to 8 kHz."""
    if rate == SAMPLE_RATE:
        yield from blocks
    else:
        stream = soxr.ResampleStream(rate, SAMPLE_RATE, 1)
        yield from map(stream.resample_chunk, blocks)
        yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _why_unreadable(suffix: str) -> str:
    if suffix in _MP4:
        return "is damaged, or its recorder stopped before it wrote the index that MP4 needs"
    return _UNREADABLE


def _as_floats(pieces: list[NDArray[Any]], any_scale: bool) -> Samples:
    block = np.concatenate(pieces)
    if block.dtype.kind == "f":
        if not np.isfinite(block).all():
            raise InputError("has samples that are not numbers (NaN or infinity)")
        limit = np.finfo(np.float32).max if any_scale else _OVERSHOOT
        return np.asarray(block.clip(-limit, limit), np.float32)
    full_scale = 2.0 ** (8 * block.itemsize - 1)
    floats = np.multiply(block, 1 / full_scale, dtype=np.float32)
    return np.asarray(floats - 1 if block.dtype.kind == "u" else floats)
