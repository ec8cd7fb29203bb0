"""Cut a stream of samples into turns, by silence or when the client says so."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from angerline.features.audio.codecs import SAMPLE_RATE, Samples
from angerline.features.endpointing import Endpointer
from angerline.features.extraction import Speech, analyse
from angerline.features.frame_table import HOP
from angerline.features.frames import Frames
from angerline.features.learned.net import Net

LONGEST_TURN = 15 * SAMPLE_RATE
PRE_ROLL = 10 * HOP
_KEPT_SILENCE = SAMPLE_RATE // 2
_NO_SAMPLES = np.zeros(0, np.float32)
_NEVER = 2**62


@dataclass(frozen=True, slots=True)
class Turn:
    start_s: float
    end_s: float
    speech: Speech
    final: bool = True  # otherwise an early look at a turn that is still running
    audio: Samples | None = None  # only if it was asked for, and at most `LONGEST_TURN`


class _FramesAndAudio(Frames):
    def __init__(self) -> None:
        super().__init__()
        self._blocks = [_NO_SAMPLES]

    def add(self, samples: Samples) -> None:
        super().add(samples)
        self._blocks.append(samples.copy())

    def audio(self, speech: Speech) -> Samples:
        """Less any long silence before and after the speech."""
        start = max(speech.first_frame * HOP - _KEPT_SILENCE, 0)
        return np.concatenate(self._blocks)[start : speech.end_frame * HOP + _KEPT_SILENCE]


def _turn(
    frames: Frames, net: Net | None, start: int, end: int | None = None, final: bool = True
) -> Turn:
    """Analyse frames that began at sample `start`. Unless given, the end is that of the speech."""
    speech = analyse(frames, net)
    if end is None:
        end = start + min(speech.end_frame * HOP, frames.sample_count)
    start += speech.first_frame * HOP
    audio = frames.audio(speech) if final and isinstance(frames, _FramesAndAudio) else None
    return Turn(start / SAMPLE_RATE, end / SAMPLE_RATE, speech, final, audio)


class AutoTurns:
    """A turn opens with a sound, and closes after `silence` samples without one.

    Positions count samples since the call began. Only sound, the pauses within it and the pre-roll
    reach the frame kernel.
    """

    def __init__(
        self,
        silence: int,
        interim: int | None = None,
        net: Net | None = None,
        with_audio: bool = False,
    ) -> None:
        self._net = net
        self._new_frames = _FramesAndAudio if with_audio else Frames
        self._silence, self._interim = silence // HOP * HOP, interim and interim // HOP * HOP
        self._endpointer = Endpointer()
        self._audio, self._audio_start = _NO_SAMPLES, 0  # what may yet become part of a turn
        self._judged = 0
        self._frames: Frames | None = None
        self._start = self._sound_end = 0
        self._next_interim = _NEVER

    @property
    def due(self) -> int:
        """No turn can be reported before this position, so audio may wait until then."""
        if self._frames is None:
            return self._judged + min(self._silence, self._interim or _NEVER)
        limit = min(self._start + LONGEST_TURN, self._next_interim)
        return min(self._sound_end + self._silence, max(limit, self._judged + HOP))

    def add(self, samples: Samples, lost: bool = False) -> Iterator[Turn]:
        """Silence that stands for `lost` audio says nothing of the line's noise."""
        self._audio = np.concatenate((self._audio, samples))
        origin, waiting = self._judged, self._audio[self._judged - self._audio_start :]
        whole_hops = waiting[: len(waiting) // HOP * HOP]
        borders = [] if lost else self._endpointer.find_sound(whole_hops)
        for start, end in zip(borders[::2], borders[1::2], strict=True):
            yield from self._sound(origin + start * HOP, origin + end * HOP)
        self._judged += len(whole_hops)
        if self._frames is None:
            self._forget(self._judged - PRE_ROLL)
        elif self._judged >= self._sound_end + self._silence:
            yield from self.end_turn()
        else:
            self._describe(self._frames)

    def end_turn(self) -> Iterator[Turn]:
        if self._frames is not None:
            frames, self._frames = self._describe(self._frames), None
            yield _turn(frames, self._net, self._start, self._sound_end)

    def skip(self, count: int) -> None:
        """Move the clock on, between turns."""
        self._audio_start += count
        self._judged += count

    def _sound(self, start: int, end: int) -> Iterator[Turn]:
        if start >= self._sound_end + self._silence:
            yield from self.end_turn()
        while start < end:
            if self._frames is not None and start >= self._start + LONGEST_TURN:
                yield from self.end_turn()
            if self._frames is None:
                self._frames = self._new_frames()
                self._start = max(start - PRE_ROLL, self._sound_end)
                self._next_interim = start + (self._interim or _NEVER)
                self._forget(self._start)
            limit = self._start + LONGEST_TURN
            start = self._sound_end = min(end, limit, max(self._next_interim, start + HOP))
            if start == limit:
                yield from self.end_turn()
            elif start >= self._next_interim:
                self._next_interim = start + (self._interim or _NEVER)
                yield _turn(
                    self._describe(self._frames), self._net, self._start, start, final=False
                )

    def _describe(self, frames: Frames) -> Frames:
        if self._sound_end > self._audio_start:
            frames.add(self._audio[: self._sound_end - self._audio_start])
            self._forget(self._sound_end)
        return frames

    def _forget(self, before: int) -> None:
        if before > self._audio_start:
            self._audio, self._audio_start = self._audio[before - self._audio_start :], before


class ManualTurns:
    """A turn is all that came since the last one.

    To bound memory, a long one is analysed in pieces, whose features are averaged.
    """

    def __init__(
        self, interim: int | None = None, net: Net | None = None, with_audio: bool = False
    ) -> None:
        self._net = net
        self._new_frames = _FramesAndAudio if with_audio else Frames
        self._interim = interim or _NEVER
        self._position = 0
        self._frames = self._new_frames()
        self._pieces: Turn | None = None
        self._next_interim = self._interim

    @property
    def due(self) -> int:
        return min(self._position + SAMPLE_RATE // 2, self._next_interim)

    def add(self, samples: Samples, lost: bool = False) -> Iterator[Turn]:
        while len(samples):
            if self._frames.sample_count == LONGEST_TURN:
                self._pieces, self._frames = self._so_far(), self._new_frames()
            room = min(
                LONGEST_TURN - self._frames.sample_count, self._next_interim - self._position
            )
            taken, samples = samples[:room], samples[room:]
            self._frames.add(taken)
            self._position += len(taken)
            if self._position == self._next_interim:
                self._next_interim += self._interim
                yield replace(self._so_far(), final=False)

    def end_turn(self) -> Iterator[Turn]:
        turn = self._so_far()
        self._frames, self._pieces = self._new_frames(), None
        self._next_interim = self._position + self._interim
        yield turn

    def skip(self, count: int) -> None:
        """Move the clock on, after so much silence that the current piece holds nothing else."""
        self._position += count
        self._next_interim += count

    def _so_far(self) -> Turn:
        latest = _turn(self._frames, self._net, self._position - self._frames.sample_count)
        return latest if self._pieces is None else _joined(self._pieces, latest)


def _joined(first: Turn, second: Turn) -> Turn:
    """Two pieces as one turn, each weighted by how much voice it holds. One gives the audio."""
    a, b = first.speech, second.speech
    if not a.voiced_frames or not b.voiced_frames:
        return second if b.voiced_frames else first
    voiced = a.voiced_frames + b.voiced_frames
    share = b.voiced_frames / voiced
    speech = replace(
        a,
        features=a.features + share * (b.features - a.features),
        voiced_frames=voiced,
        level_db=a.level_db + share * (b.level_db - a.level_db),
    )
    return Turn(first.start_s, second.end_s, speech, audio=(second if share > 0.5 else first).audio)


def find_turns(samples: Samples, net: Net | None = None) -> Iterator[Turn]:
    """The turns of a whole recording that have any voice in them."""
    starts = range(0, len(samples), LONGEST_TURN)
    return turns_in_blocks((samples[start : start + LONGEST_TURN] for start in starts), net)


def turns_in_blocks(blocks: Iterable[Samples], net: Net | None = None) -> Iterator[Turn]:
    """As `find_turns`, for a recording that comes a few seconds at a time."""
    turns = AutoTurns(silence=SAMPLE_RATE // 2, net=net)
    for block in blocks:
        yield from (turn for turn in turns.add(block) if turn.speech.voiced_frames)
    yield from (turn for turn in turns.end_turn() if turn.speech.voiced_frames)
