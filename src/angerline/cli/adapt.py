"""`angerline adapt`"""

from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.options.corpus import (
    Cache,
    Copies,
    Folds,
    LabelMap,
    MergeRaters,
    Seed,
    check_cache,
    load_sources,
)
from angerline.cli.options.model import ModelFile, Output, check_output, save_model
from angerline.cli.options.recordings import Channel, RawEncoding, RawRate, each_result
from angerline.cli.output import warn
from angerline.errors import InputError

_WITH_LABELS = "label", "merge", "copies", "folds", "seed", "cache"
_WITHOUT_LABELS = "angry_share", "encoding", "rate"


def adapt(
    context: typer.Context,
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="Recordings of your calls, or folders of them. With --labelled: corpora, as "
            "for train.",
            show_default=False,
        ),
    ],
    output: Output = Path("adapted.json"),
    model: ModelFile = None,
    angry_share: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of unlabelled turns that are angry.")
    ] = 0.04,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = None,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Learn from labels, and recalibrate.")
    ] = False,
    label: LabelMap = None,
    merge: MergeRaters = "majority",
    copies: Copies = 4,
    folds: Folds = 10,
    seed: Seed = 0,
    cache: Cache = None,
) -> None:
    """Fit a model to your own lines: re-centre it on recordings, or refine it with labels."""
    check_output(output, model)
    _check_mode(context, sources, labelled)
    check_cache(cache)

    from angerline.features.segmentation import turns_in_blocks
    from angerline.models.model import Model
    from angerline.models.training.adaptation import recentre, refine
    from angerline.models.training.dataset import extract

    original = Model(model)
    if labelled:
        corpora = load_sources(sources, label, merge, channel)
        clips = [clip for corpus in corpora for clip in corpus.clips]
        adapted = refine(
            original, extract(clips, copies, seed, cache, net=original.net), folds, seed
        )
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


def _check_mode(context: typer.Context, sources: list[Path], labelled: bool) -> None:
    """Let no label and no option go unused in silence."""
    defaults = {option.name: option.default for option in context.command.params}
    for name in _WITHOUT_LABELS if labelled else _WITH_LABELS:
        if context.params[name] not in (defaults[name], ()):
            when = "with" if labelled else "without"
            raise InputError(f"--{name.replace('_', '-')} has no effect {when} --labelled")
    if labelled:
        return
    for source in sources:
        if source.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise InputError("to learn from the labels of a manifest, add --labelled")
        if any((source / name).exists() for name in ("manifest.csv", "manifest.xlsx", "angry")):
            warn(f"{source} has labels, which are used only with --labelled")
