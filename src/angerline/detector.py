"""Score audio in-process: the same path that the service runs."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from angerline.call import Call
from angerline.clips import Sampler
from angerline.errors import InputError
from angerline.events import CallStarted, Event
from angerline.features.audio.codecs import SAMPLE_RATE, Encoding, Samples
from angerline.features.audio.decoding import check_rate
from angerline.features.audio.files import Recording, resampled
from angerline.features.extraction import as_samples
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.stream_options import StreamOptions


class Detector:
    """A loaded model with warm kernels. Threads may share it; each `Call` belongs to one.

    `base_rate` is the share of angry turns in your traffic, and shifts `probability`.
    `false_alarm_rate` is the share of calm turns that may be called angry, and moves `angry`.
    `escalate_at` is the `level` at which a call escalates: lower it to catch more.

    >>> for event in Detector().score_file("call.wav"):
    ...     print(event.to_json())
    """

    def __init__(
        self,
        model: ModelFile | Path | str | None = None,
        *,
        base_rate: float | None = None,
        false_alarm_rate: float | None = None,
        escalate_at: float = 0.5,
    ) -> None:
        self.model = Model(model, base_rate, false_alarm_rate, escalate_at)
        self.score(np.sin(np.arange(2000, dtype=np.float32) / 4))  # runs every kernel once

    def call(
        self,
        call_id: str = "call",
        options: StreamOptions | None = None,
        *,
        platform: str = "native",
        parameters: dict[str, str] | None = None,
        sampler: Sampler | None = None,
    ) -> Call:
        """Start a call, to feed with audio as it arrives."""
        started = CallStarted(call_id=call_id, platform=platform, parameters=parameters or {})
        return Call(self.model, started, options or StreamOptions(), sampler)

    def score(
        self, samples: ArrayLike, call_id: str = "recording", *, rate: int = SAMPLE_RATE
    ) -> list[Event]:
        """All events of one channel of audio: int16, or float in -1..1, at `rate` Hz."""
        try:
            check_rate(rate)
        except InputError as error:
            raise InputError(f"the audio {error}") from None
        return list(self.score_blocks(resampled(iter([as_samples(samples)]), rate), call_id))

    def score_file(
        self,
        path: Path | str,
        call_id: str | None = None,
        *,
        channel: int | None = None,
        encoding: Encoding | None = None,
        rate: int | None = None,
    ) -> list[Event]:
        """All events of a recording, in any format that `angerline score` reads.

        `channel` is the caller's, counted from 0. `encoding` and `rate` describe audio that has
        no header. A file that cannot be used raises `InputError`, and a doubtful one warns.
        """
        recording = Recording(Path(path), channel=channel, encoding=encoding, rate=rate)
        events = list(self.score_blocks(recording.blocks(), call_id or str(path)))
        for doubt in recording.warnings:
            warnings.warn(doubt, stacklevel=2)
        return events

    def score_blocks(
        self, blocks: Iterable[Samples], call_id: str, sampler: Sampler | None = None
    ) -> Iterator[Event]:
        """The events of 8 kHz float32 audio that comes a block at a time, as it comes."""
        call = self.call(call_id, platform="recording", sampler=sampler)
        yield call.started
        for block in blocks:
            yield from call.feed_samples(block)
        yield from call.end("end_of_recording")
