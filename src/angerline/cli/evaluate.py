"""`angerline evaluate`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.options.corpus import (
    LabelMap,
    MergeRaters,
    Reviewed,
    Seed,
    Sources,
    load_sources,
    with_reviewed,
)
from angerline.cli.options.history import Caller, DatabaseUrl, DataDir
from angerline.cli.options.model import FalseAlarmRate, ModelFile
from angerline.cli.options.recordings import Channel
from angerline.cli.output import check_writable, printable, warn
from angerline.errors import InputError


def evaluate(
    context: typer.Context,
    sources: Sources = None,
    model: ModelFile = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Compare with this model on the same turns. Write `shipped` for the shipped one.",
        ),
    ] = None,
    reviewed: Reviewed = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    caller: Caller = None,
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
    """Find out how well a model does on your labelled turns, and write a report.

    The turns take the same path as live audio. The report says how much anger is found, how many
    false alarms are raised, what other thresholds would do, and which mistakes were the worst.
    Its overall figure is macro-F1, which counts missed anger and false alarms together: 100 is
    perfect, and guessing scores about 50.
    """
    check_writable(report, "a report", b"<title>Evaluation of")
    sources = with_reviewed(context, sources, reviewed, data_dir, database_url, caller)
    corpora = load_sources(sources, label, merge, channel)
    corpora = [replace(one, clips=[clip for clip in one.clips if clip.weight]) for one in corpora]
    clips = [clip for corpus in corpora for clip in corpus.clips]
    if not clips:
        raise InputError(
            "every turn was picked by a person, and figures need a sample: use /review"
        )
    if len({clip.sampling_weight is None for clip in clips}) > 1:
        raise InputError("sampled turns stand for real traffic, so evaluate them on their own")

    import orjson

    from angerline.detector import Detector
    from angerline.labelled_calls import predict
    from angerline.models.evaluation.figures import summarise
    from angerline.models.evaluation.report import render
    from angerline.models.evaluation.words import headline

    detector, other = Detector(model, false_alarm_rate=false_alarm_rate), None
    if against is not None:
        name, file = ("the shipped model", None) if against == "shipped" else (against, against)
        rival = Detector(file, false_alarm_rate=false_alarm_rate)
        other = printable(name), rival.model, predict(rival, clips, seed)
    evaluation = summarise(predict(detector, clips, seed), detector.model, corpora, other)
    report.write_text(render(evaluation), encoding="utf-8", errors="replace")
    typer.echo(orjson.dumps(evaluation) if as_json else headline(evaluation))
    for warning in evaluation.warnings:
        warn(warning)
    typer.echo(f"Wrote {printable(report)}", err=True)
