"""`angerline study`"""

from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.options.corpus import SOURCES, Folds, LabelMap, MergeRaters, Seed, load_sources
from angerline.cli.options.recordings import Channel


def study(
    sources: Annotated[list[Path], SOURCES],
    folds: Folds = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the tables as JSON.")] = False,
    label: LabelMap = None,
    merge: MergeRaters = "majority",
    channel: Channel = None,
    seed: Seed = 0,
) -> None:
    """Find out which measurements of a voice carry anger, and whether they cross languages.

    This is for research, and makes no model. It repeats the experiments of Polzehl, Schmitt and
    Metze on your labelled turns, and prints Markdown tables. Most figures are macro-F1, which
    counts missed anger and false alarms together: 100 is perfect, and guessing scores about 50.
    """
    corpora = load_sources(sources, label, merge, channel)

    import orjson
    from tqdm import tqdm

    from angerline.features.catalogue import FEATURE_NAMES
    from angerline.models.study.experiments import Study
    from angerline.models.training.dataset import extract

    data = extract([clip for corpus in corpora for clip in corpus.clips])
    with tqdm(desc="Experiments", unit="fit", leave=False, disable=None) as progress:
        experiments = Study(data, FEATURE_NAMES, folds, seed, on_fit=progress.update)
        progress.reset(total=experiments.fits)
        tables = list(experiments.tables())
    typer.echo(orjson.dumps(tables) if as_json else "\n\n".join(one.markdown() for one in tables))
