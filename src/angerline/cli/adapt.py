"""`angerline adapt`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.options.corpus import (
    Cache,
    Copies,
    Folds,
    LabelMap,
    MergeRaters,
    Reviewed,
    Seed,
    check_cache,
    load_sources,
    refuse_given,
    with_reviewed,
)
from angerline.cli.options.history import Caller, DatabaseUrl, DataDir
from angerline.cli.options.model import ModelFile, Output, check_output, save_model
from angerline.cli.options.recordings import Channel, RawEncoding, RawRate, each_result
from angerline.cli.output import warn
from angerline.errors import InputError

if TYPE_CHECKING:
    from angerline.models.training.adaptation import Refinement

_WITH_LABELS = "label", "merge", "copies", "folds", "seed", "cache"
_WITHOUT_LABELS = "angry_share", "encoding", "rate"
_TRIED = {"threshold": "New threshold", "weights": "New weights"}
_OUTCOMES = {
    "weights": "The new weights did better, so the model has them.",
    "threshold": "The old weights are kept, with a new threshold: new weights did not beat that.",
    "nothing": "Nothing did clearly better, so the old weights and threshold are kept. Only "
    "probabilities and --false-alarm-rate are fitted to your turns.",
}


def adapt(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Recordings of whole calls, or folders of them. With --labelled: manifests or "
            "folders of labelled turns, as for train.",
            show_default=False,
        ),
    ] = None,
    output: Output = Path("adapted.json"),
    model: ModelFile = None,
    angry_share: Annotated[
        float,
        typer.Option(min=0, max=0.5, help="Without labels: about what share of turns is angry."),
    ] = 0.04,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = None,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Learn from the labels of the turns that you name.")
    ] = False,
    reviewed: Reviewed = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    caller: Caller = None,
    label: LabelMap = None,
    merge: MergeRaters = "majority",
    copies: Copies = 0,
    folds: Folds = 10,
    seed: Seed = 0,
    cache: Cache = None,
) -> None:
    """Fit a model to your own lines and callers.

    Given plain recordings, it moves all scores up or down to suit your lines.

    With --reviewed or --labelled, it learns from labels. It shows the old and the new model side
    by side, on callers that it did not learn from, and keeps the old weights unless the new have
    a clearly better macro-F1. That figure counts missed anger and false alarms together.

    Either way, --false-alarm-rate afterwards means a share of your own calm turns.
    """
    check_output(output, model)
    _check_mode(context, sources or [], labelled or reviewed)
    sources = with_reviewed(context, sources, reviewed, data_dir, database_url, caller)
    check_cache(cache)

    from angerline.features.segmentation import turns_in_blocks
    from angerline.models.evaluation.figures import learned_from
    from angerline.models.model import Model
    from angerline.models.training.adaptation import recentre, refine
    from angerline.models.training.dataset import extract

    original = Model(model)
    if labelled or reviewed:
        corpora = load_sources(sources, label, merge, channel)
        clips = [clip for corpus in corpora for clip in corpus.clips]
        data = extract(clips, copies, seed, cache, net=original.net)
        refinement = refine(original, data, clips, folds, seed)
        for warning in learned_from(corpora, original, "the old model"):
            warn(warning)
        _show(refinement)
        adapted = refinement.file
    else:
        found = each_result(
            lambda recording: list(turns_in_blocks(recording.blocks(), original.net)),
            sources,
            channel,
            encoding,
            rate,
        )
        calls = ((turn.speech for turn in turns) for _, turns in found)
        adapted = recentre(original, calls, angry_share)
    save_model(adapted, output)


def _show(refinement: "Refinement") -> None:
    from angerline.models.evaluation.words import rows, table

    typer.echo("Each caller's turns were judged by a model that learned only from other callers.\n")
    for change, comparison in refinement.tried.items():
        typer.echo(table((_TRIED[change], "Before", "After"), rows(comparison)) + "\n")
    typer.echo(_OUTCOMES[refinement.changed])


def _check_mode(context: typer.Context, sources: list[Path], labelled: bool) -> None:
    """Let no label and no option go unused in silence."""
    if labelled:
        refuse_given(context, _WITHOUT_LABELS, "with --labelled or --reviewed")
        return
    refuse_given(context, _WITH_LABELS, "without --labelled")
    for source in sources:
        if source.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise InputError("to learn from the labels of a manifest, add --labelled")
        if any((source / name).exists() for name in ("manifest.csv", "manifest.xlsx", "angry")):
            warn(f"{source} has labels, which are used only with --labelled")
