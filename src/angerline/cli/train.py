"""`angerline train`"""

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
    Sources,
    check_cache,
    load_sources,
)
from angerline.cli.options.model import Output, check_output, save_model
from angerline.cli.options.recordings import Channel


def train(
    sources: Sources,
    output: Output = Path("model.json"),
    sounds: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            exists=True,
            help="Recordings that are not speech: to tell from it, and to mix in as background.",
            show_default="keep what the shipped model knows of them",
        ),
    ] = None,
    net: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            help="A net from `make net`, for the learned descriptors.",
            show_default="the shipped model's",
        ),
    ] = None,
    label: LabelMap = None,
    merge: MergeRaters = "majority",
    channel: Channel = None,
    copies: Copies = 4,
    folds: Folds = 10,
    seed: Seed = 0,
    cache: Cache = None,
) -> None:
    """Train a model from scratch on labelled turns.

    With only a few hundred turns, `angerline adapt --labelled` does a little better.
    """
    check_output(output)
    check_cache(cache)
    corpora = load_sources(sources, label, merge, channel)

    from angerline.models.corpus.layouts import recordings_in
    from angerline.models.model_file import StoredNet
    from angerline.models.training import fitting

    clips = [clip for corpus in corpora for clip in corpus.clips]
    others = recordings_in(sounds) if sounds else []
    model = fitting.train(
        clips,
        others,
        net=net and StoredNet.load(net),
        copies=copies,
        folds=folds,
        seed=seed,
        cache=cache,
    )
    save_model(model, output)
