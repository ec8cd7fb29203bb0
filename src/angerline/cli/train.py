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
    Reviewed,
    Seed,
    Sources,
    check_cache,
    load_sources,
    with_reviewed,
)
from angerline.cli.options.history import Caller, DatabaseUrl, DataDir
from angerline.cli.options.model import Output, check_output, save_model
from angerline.cli.options.recordings import Channel


def train(
    context: typer.Context,
    sources: Sources = None,
    output: Output = Path("model.json"),
    reviewed: Reviewed = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    caller: Caller = None,
    sounds: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            exists=True,
            help="Recordings that are not speech, such as barking or traffic. The model learns to "
            "skip them, and hears them behind the copies.",
            show_default="keep what the shipped model knows of them",
        ),
    ] = None,
    net: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            help="For developers: a net from `make net`. Without one, no PyTorch is needed.",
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
    """Train a new model on thousands of labelled turns.

    It prints the model's macro-F1 on speakers that it did not learn from. Macro-F1 counts missed
    anger and false alarms together: 100 is perfect, and guessing scores about 50.

    With only hundreds of turns, use `angerline adapt`, which builds on the shipped model.
    """
    check_output(output)
    check_cache(cache)
    sources = with_reviewed(context, sources, reviewed, data_dir, database_url, caller)
    corpora = load_sources(sources, label, merge, channel)

    from angerline.models.corpus.layouts import recordings_in
    from angerline.models.model_file import StoredNet
    from angerline.models.training import fitting

    clips = [clip for corpus in corpora for clip in corpus.clips]
    others = recordings_in(sounds) if sounds else []
    model = fitting.train(
        clips,
        others,
        net=StoredNet.load(net) if net else None,
        copies=copies,
        folds=folds,
        seed=seed,
        cache=cache,
    )
    save_model(model, output)
