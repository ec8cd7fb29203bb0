"""One call: audio goes in, events come out. No I/O, and the clock is the sample count."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from angerline.clips import Sampler
from angerline.events import CallEnded, CallStarted, CallSummary, Event
from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.audio.stream import StreamDecoder
from angerline.features.segmentation import LONGEST_TURN, PRE_ROLL, AutoTurns, ManualTurns, Turn
from angerline.models.model import Model
from angerline.stream_options import StreamOptions
from angerline.verdicts import Verdicts

_PER_MS = SAMPLE_RATE // 1000
_MAX_WAITING_PROMPTS = 256


class Call:
    """Each method returns the events that it gave rise to, in order."""

    def __init__(
        self,
        model: Model,
        started: CallStarted,
        options: StreamOptions,
        sampler: Sampler | None = None,
    ) -> None:
        self.started = started
        self._verdicts = Verdicts(model, started, options.escalate_at, sampler)
        self._decoder = StreamDecoder(options.encoding, options.rate)
        self._bytes_per_second = options.bytes_per_second
        interim = options.interim_ms and options.interim_ms * _PER_MS
        self._manual = options.endpointing == "manual"
        self._turns = (
            ManualTurns(interim, model.net, with_audio=bool(sampler))
            if self._manual
            else AutoTurns(
                options.silence_ms * _PER_MS, interim, model.net, with_audio=bool(sampler)
            )
        )
        self._buffer = bytearray()
        self._position = 0  # samples that have left the buffer
        self._enough = 0  # bytes in the buffer at which an event can next be due
        self._earlier_s = 0.0  # the length of the call's earlier streams
        self._paused = False
        self._prompts: list[tuple[float, str | None]] = [(-np.inf, None)]  # each from its time

    @property
    def duration_s(self) -> float:
        buffered_s = len(self._buffer) / self._bytes_per_second
        return self._earlier_s + self._position / SAMPLE_RATE + buffered_s

    @property
    def slack_s(self) -> float:
        """How much more audio can arrive before an event may be due."""
        return (self._enough - len(self._buffer)) / self._bytes_per_second

    def memory(self) -> str:
        """What has been learned of the caller, as short text for `recall`."""
        return self._verdicts.memory()

    def recall(self, memory: str, summary: CallSummary) -> None:
        """Before any audio, go on from where an earlier stream of this call left off."""
        self._verdicts.recall(memory, summary)
        self._earlier_s = summary.duration_s

    def set_prompt(self, prompt: str | None) -> None:
        """Name the prompt that turns which start from here on are answering."""
        if len(self._prompts) > _MAX_WAITING_PROMPTS:
            del self._prompts[-1]
        # A turn is placed a little before its first sound.
        self._prompts.append((self.duration_s - PRE_ROLL / SAMPLE_RATE, prompt))

    def set_paused(self, paused: bool) -> list[Event]:
        """While a call is paused, its audio only moves the clock on."""
        if paused == self._paused:
            return []
        events = self._drain() if self._manual else self.end_turn()
        self._paused = paused
        return events

    def feed(self, data: bytes) -> Sequence[Event]:
        """Add encoded audio of any length. Most packets are only buffered."""
        self._buffer += data
        if len(self._buffer) < self._enough:
            return ()
        return self.feed_samples(self._decoder.take(self._buffer))

    def feed_samples(self, samples: Samples, *, lost: bool = False) -> list[Event]:
        """Add 8 kHz float32 audio, instead of `feed`. If `lost`, it only fills a gap."""
        events = []
        if not self._paused:
            for start in range(0, len(samples), LONGEST_TURN):
                events += self._judge(self._turns.add(samples[start : start + LONGEST_TURN], lost))
        elif self._manual:  # only the client ends a turn, so the pause is a silence within it
            list(self._turns.add(np.zeros_like(samples)))
        else:
            self._turns.skip(len(samples))
        self._position += len(samples)
        self._enough = (self._turns.due - self._position) * self._bytes_per_second // SAMPLE_RATE
        return events

    def gap(self, seconds: float) -> list[Event]:
        """Audio went missing. It counts as silence, and costs little however long it was."""
        events, missing = self._drain(), max(round(seconds * SAMPLE_RATE), 0)
        played = missing if missing <= 2 * LONGEST_TURN else 2 * LONGEST_TURN
        events += self.feed_samples(np.zeros(played, np.float32), lost=True)
        self._turns.skip(missing - played)
        self._position += missing - played
        return events

    def end_turn(self) -> list[Event]:
        """Close the open turn. With manual endpointing this always reports exactly one."""
        return self._drain() + self._judge(self._turns.end_turn(), always=self._manual)

    def stall(self) -> list[Event]:
        """Packets have stopped, so the silence that would end the turn will not come."""
        return [] if self._manual else self.end_turn()

    def end(self, reason: str = "hangup") -> list[Event]:
        """Score the open turn, if there is one, and end the call."""
        events = self._drain() + self._judge(self._turns.end_turn(), at_hangup=True)
        summary = self._verdicts.summary
        summary.duration_s = self.duration_s
        call_id, (_, prompt) = self.started.call_id, self._prompts[-1]
        return [*events, CallEnded(call_id=call_id, reason=reason, summary=summary, prompt=prompt)]

    def _drain(self) -> list[Event]:
        return self.feed_samples(
            np.concatenate((self._decoder.take(self._buffer), self._decoder.flush()))
        )

    def _judge(
        self, turns: Iterable[Turn], always: bool = False, at_hangup: bool = False
    ) -> list[Event]:
        events: list[Event] = []
        for turn in turns:
            # A click, a breath or a step in the noise is no turn, unless the client says so.
            if not (always or turn.speech.voiced_frames):
                continue
            if earlier_s := self._earlier_s:
                turn = replace(turn, start_s=turn.start_s + earlier_s, end_s=turn.end_s + earlier_s)
            while len(self._prompts) > 1 and self._prompts[1][0] <= turn.start_s:
                del self._prompts[0]
            events += self._verdicts.judge(turn, self._prompts[0][1], at_hangup)
        return events
