"""Score audio in-process: the same path that the service runs."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from angerline.call import Call
from angerline.events import CallStarted, Event
from angerline.features.extraction import as_samples
from angerline.models.model import Model
from angerline.models.model_file import ModelFile
from angerline.stream_options import StreamOptions


class Detector:
    """A loaded model with warm kernels. Threads may share it; each `Call` belongs to one.

    `base_rate` is the share of angry turns in your traffic, and shifts `probability`.
    `false_alarm_rate` is the share of calm turns that may be called angry, and moves `angry`.
    `escalate_at` is the `level` at which a call escalates: lower it to catch more.

    >>> for event in Detector().score(samples):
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
    ) -> Call:
        """Start a call, to feed with audio as it arrives."""
        started = CallStarted(call_id=call_id, platform=platform, parameters=parameters or {})
        return Call(self.model, started, options or StreamOptions())

    def score(self, samples: ArrayLike, call_id: str = "recording") -> list[Event]:
        """All events of a recording: mono, 8 kHz, int16 or float in -1..1."""
        call = self.call(call_id, platform="recording")
        return [
            call.started,
            *call.feed_samples(as_samples(samples)),
            *call.end("end_of_recording"),
        ]
