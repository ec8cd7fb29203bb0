"""Calm speech and other sounds, with the service finding the turns."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from angerline.detector import Detector
from angerline.events import CallEscalated, Event, TurnScored, TurnSkipped
from angerline.features.audio.codecs import Samples
from angerline.features.audio.files import read_audio
from angerline.models.corpus.clip import speaker_groups
from angerline.models.training.calibration import CALL_TURNS
from load_tests.accuracy.held_out import CALM_CORPORA, HeldOut, band_limited
from load_tests.accuracy.signalling import SIGNALS
from load_tests.accuracy.whole_calls import ASTERISK, with_pauses
from load_tests.page import table


def false_alarms(held_out: HeldOut) -> str:
    shipped, corpora = Detector(), held_out.corpora

    def rows() -> Iterator[tuple[str | int, ...]]:
        digits = sorted((corpora / "digits").rglob("*.wav"), key=lambda p: p.stem.split("_")[1])
        yield _row(f"{len(digits)} spoken digits", map(shipped.score, _as_calls(digits, 5)))
        for corpus in CALM_CORPORA:
            yield _row(f"New speakers of {corpus}", _calm_calls(held_out, corpus))
        phones = map(read_audio, sorted((corpora / "phone-calls").glob("*.wav")))
        yield _row("Polite calls on real lines", map(shipped.score, phones))
        for voice in sorted((ASTERISK / "sounds").glob("??_??_?_*")):
            prompts = _as_calls(sorted(voice.glob("vm-*.wav")), CALL_TURNS)
            yield _row(
                f"Asterisk's voicemail prompts, {voice.name[:2]}", map(shipped.score, prompts)
            )
        yield _row("Tones and DTMF", (shipped.score(with_pauses([x])) for x in SIGNALS.values()))
        music = map(read_audio, sorted((ASTERISK / "moh").glob("*.wav")))
        yield _row("Asterisk's hold music", map(shipped.score, music))
        yield _row(
            "Babies, dogs, sneezes, engines, streets, music",
            (
                trial.detector.score(with_pauses([read_audio(path)]))
                for trial in held_out.speakers
                for path in trial.sounds
            ),
        )

    return table(("Never heard in training", "Turns", "Skipped", "Angry", "Escalations"), rows())


def _calm_calls(held_out: HeldOut, corpus: str) -> Iterator[list[Event]]:
    for trial in held_out.speakers:
        clips = [clip for clip in trial.clips if clip.corpus == corpus]
        for call in speaker_groups(clips, CALL_TURNS, 0):
            yield trial.detector.score(with_pauses([trial.audio[clips[index]] for index in call]))


def _row(name: str, calls: Iterable[list[Event]]) -> tuple[str | int, ...]:
    events = [event for call in calls for event in call]
    scored = [event for event in events if isinstance(event, TurnScored)]
    skipped = sum(isinstance(event, TurnSkipped) for event in events)
    escalations = sum(isinstance(event, CallEscalated) for event in events)
    return name, len(scored) + skipped, skipped, sum(turn.angry for turn in scored), escalations


def _as_calls(paths: Sequence[Path], turns: int) -> Iterator[Samples]:
    for first in range(0, len(paths), turns):
        yield with_pauses([band_limited(read_audio(path)) for path in paths[first : first + turns]])
