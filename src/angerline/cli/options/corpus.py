"""The arguments of every command that reads labelled turns."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.output import warn
from angerline.errors import InputError
from angerline.models.corpus.labels import Merge
from angerline.text import printable

if TYPE_CHECKING:
    from angerline.models.corpus.loading import Corpus

Sources = Annotated[
    list[Path],
    typer.Argument(
        help="A manifest (CSV or .xlsx, with path, label and speaker), a folder that holds one, "
        "a folder for each class, or the download of CREMA-D, EmoDB or BanglaSER.",
        show_default=False,
    ),
]
LabelMap = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="LABEL=CLASS",
        help="What a label means: angry, calm, garbage, or a grade from 0 to 1. Repeatable.",
    ),
]
MergeRaters = Annotated[Merge, typer.Option("--merge", help="How several raters' labels merge.")]
Copies = Annotated[
    int, typer.Option(min=0, max=50, help="Copies of each turn, sent down random telephone lines.")
]
Folds = Annotated[int, typer.Option(min=2, help="Folds of speakers, for validation.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same result.")]
Cache = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Keep extracted features here, for the next run."),
]


def check_cache(cache: Path | None) -> None:
    if cache:
        try:
            cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {cache} as a folder: {error.strerror}") from None


def load_sources(
    sources: list[Path], label_map: list[str] | None, merge: Merge, channel: int | None
) -> "list[Corpus]":
    """Load the corpora, and say on stderr what each holds."""
    from angerline.models.corpus.loading import load_corpora, usable

    corpora = load_corpora(sources, dict(map(_split_mapping, label_map or [])), merge)
    corpora = [usable(corpus, channel, warn) for corpus in corpora]
    for corpus in corpora:
        typer.echo(printable(corpus.summary()), err=True)
    return corpora


def _split_mapping(mapping: str) -> tuple[str, str]:
    label, _, meaning = mapping.rpartition("=")
    if not label:
        raise InputError(f"--label takes LABEL=CLASS, as in frustrated=angry, not {mapping!r}")
    return label, meaning
