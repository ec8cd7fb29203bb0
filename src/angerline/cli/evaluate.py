"""`angerline evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.options.corpus import LabelMap, MergeRaters, Seed, Sources, load_sources
from angerline.cli.options.model import FalseAlarmRate, ModelFile
from angerline.cli.options.recordings import Channel
from angerline.cli.output import check_writable, printable, warn


def evaluate(
    sources: Sources,
    model: ModelFile = None,
    report: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page.")] = Path(
        "evaluation.html"
    ),
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    false_alarm_rate: FalseAlarmRate = None,
    label: LabelMap = None,
    merge: MergeRaters = "majority",
    channel: Channel = None,
    seed: Seed = 0,
) -> None:
    """Test a model on labelled turns, and write a report with plots.

    Each speaker's turns are streamed as calls through the same path as live audio.
    """
    check_writable(report, "a report", b"<title>Evaluation of")
    corpora = load_sources(sources, label, merge, channel)

    import orjson

    from angerline.detector import Detector
    from angerline.labelled_calls import stream_clips
    from angerline.models.evaluation.figures import Prediction, summarise
    from angerline.models.evaluation.report import headline, render

    detector = Detector(model, false_alarm_rate=false_alarm_rate)
    clips = [clip for corpus in corpora for clip in corpus.clips]
    predictions = [
        Prediction(clip, turn.angry, turn.probability, turn.end_s - turn.start_s)
        if turn
        else Prediction(clip)
        for clip, turn in zip(clips, stream_clips(detector, clips, seed), strict=True)
    ]
    evaluation = summarise(predictions, detector.model.id, corpora, detector.model.file.history)
    report.write_text(render(evaluation), encoding="utf-8", errors="replace")
    typer.echo(orjson.dumps(evaluation) if as_json else headline(evaluation))
    for warning in evaluation.warnings:
        warn(warning)
    typer.echo(f"Wrote {printable(report)}", err=True)
