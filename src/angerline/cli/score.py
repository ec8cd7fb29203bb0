"""`angerline score`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.model_options import BaseRate, FalseAlarmRate, ModelFile
from angerline.cli.output import printable
from angerline.cli.recordings import Channel, Files, RawEncoding, RawRate, each_recording
from angerline.features.audio.codecs import SAMPLE_RATE

if TYPE_CHECKING:
    from angerline.events import Event


def score(
    files: Files,
    as_json: Annotated[bool, typer.Option("--json", help="Print events, one a line.")] = False,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = SAMPLE_RATE,
    model: ModelFile = None,
    base_rate: BaseRate = None,
    false_alarm_rate: FalseAlarmRate = None,
) -> None:
    """Find and score the turns of recordings, each as one call.

    A file that cannot be read is reported, the rest are still scored, and the exit status is 1.
    """
    from angerline.detector import Detector

    detector = Detector(model, base_rate=base_rate, false_alarm_rate=false_alarm_rate)
    for path, samples in each_recording(files, channel, encoding, rate):
        name = printable(path)
        events = detector.score(samples, call_id=name)
        lines = [event.to_json() for event in events] if as_json else [name, *_describe(events)]
        for line in lines:
            typer.echo(line)


def _describe(events: "list[Event]") -> Iterator[str]:
    if not any(event.type.startswith("turn.") for event in events):
        yield "  no speech found"
    for event in events:
        if event.type == "turn.scored":
            verdict = typer.style("angry", fg="red", bold=True) if event.angry else "calm"
            outcome = f"{event.probability:.2f}  {verdict}"
        elif event.type == "turn.skipped":
            outcome = f"skipped: {event.reason.replace('_', ' ')}"
        else:
            if event.type in ("call.escalated", "call.calmed"):
                yield typer.style(f"  {event.type.replace('.', ' ')}", bold=True)
            continue
        yield f"  turn {event.turn:<3} {event.start_s:7.2f} to {event.end_s:7.2f} s  {outcome}"
