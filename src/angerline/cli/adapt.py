"""`angerline adapt`"""

from pathlib import Path
from typing import Annotated

import typer

from angerline.cli import corpus_options, model_options
from angerline.cli.corpus_options import Cache, Copies, Folds, LabelMap, MergeRaters, Seed
from angerline.cli.output import check_writable
from angerline.cli.recordings import Channel, RawEncoding, RawRate, each_recording
from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE


def adapt(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="Recordings of your calls, or folders of them. With --labelled: corpora, as "
            "for train.",
            show_default=False,
        ),
    ],
    output: model_options.Output = Path("adapted.json"),
    model: model_options.ModelFile = None,
    angry_share: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of unlabelled turns that are angry.")
    ] = 0.04,
    channel: Channel = None,
    encoding: RawEncoding = None,
    rate: RawRate = SAMPLE_RATE,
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
    check_writable(output)
    if not labelled and any(source.suffix.lower() in (".csv", ".tsv") for source in sources):
        raise InputError("to learn from the labels of a manifest, add --labelled")

    from angerline.features.turns import find_turns
    from angerline.models.model import Model
    from angerline.models.training.adaptation import recentre, refine
    from angerline.models.training.dataset import extract
    from angerline.models.training.layouts import recordings_in

    original = Model(model)
    if labelled:
        corpora = corpus_options.load(sources, label, merge)
        clips = [clip for corpus in corpora for clip in corpus.clips]
        adapted = refine(original, extract(clips, copies, seed, cache), folds, seed)
    else:
        files = [file for source in sources for file in recordings_in(source)]
        recordings = each_recording(files, channel, encoding, rate, fail=False)
        calls = ((turn.speech for turn in find_turns(samples)) for _, samples in recordings)
        adapted = recentre(original, calls, angry_share)
    model_options.save(adapted, output)
