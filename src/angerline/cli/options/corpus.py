"""The arguments of every command that reads labelled turns."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.output import warn
from angerline.errors import InputError
from angerline.models.corpus.labels import Merge
from angerline.text import printable

if TYPE_CHECKING:
    from angerline.models.corpus.loading import Corpus

SOURCES = typer.Argument(
    help="Labelled turns: a manifest (a CSV or .xlsx table with the columns path, label and "
    "speaker), a folder that holds one, a folder with angry/ and calm/ in it, or the download "
    "of CREMA-D, EmoDB or BanglaSER.",
    show_default=False,
)
Sources = Annotated[list[Path] | None, SOURCES]
Reviewed = Annotated[
    bool, typer.Option("--reviewed", help="Use the turns that were labelled on the /review page.")
]
LabelMap = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="LABEL=CLASS",
        help="Say what a label of yours means, as in frustrated=angry. The class is angry, calm, "
        "garbage, or a grade from 0 to 1. Repeat the option for each label.",
    ),
]
MergeRaters = Annotated[
    Merge,
    typer.Option(
        "--merge", help="Where raters differ, follow their majority or the mean of their grades."
    ),
]
Copies = Annotated[
    int,
    typer.Option(
        min=0,
        max=50,
        help="Also learn from this many copies of each turn, each made to sound like another "
        "telephone line.",
    ),
]
Folds = Annotated[
    int,
    typer.Option(
        min=2,
        help="Split the speakers into this many groups, and test on each after learning from the "
        "others.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same result.")]
Cache = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="Keep the measurements of each turn here, to make the next run faster.",
    ),
]


def check_cache(cache: Path | None) -> None:
    if cache:
        try:
            cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot use {cache} as a folder: {error.strerror}") from None


def with_reviewed(
    context: typer.Context,
    sources: list[Path] | None,
    reviewed: bool,
    data_dir: Path | None,
    database_url: str | None,
    caller: str | None,
) -> list[Path]:
    """The sources, and with --reviewed an export that lasts until the command ends."""
    if not reviewed:
        refuse_given(context, ("data_dir", "database_url", "caller"), "without --reviewed")
        if not sources:
            context.fail("Name the turns or recordings to use, or add --reviewed.")
        return sources
    # Nothing of a caller's may outlast the history's erasure and expiry.
    refuse_given(context, ["cache"], "with --reviewed")

    from angerline.service.review.export import reviewed_turns

    return [context.with_resource(reviewed_turns(data_dir, database_url, caller)), *(sources or ())]


def refuse_given(context: typer.Context, options: Iterable[str], when: str) -> None:
    """Let no option on the command line go unused in silence."""
    for name in options:
        source = context.get_parameter_source(name)
        if source and source.name == "COMMANDLINE":
            raise InputError(f"--{name.replace('_', '-')} has no effect {when}")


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
