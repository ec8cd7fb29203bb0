"""The options of every command that scores with a model, or makes one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.output import printable

if TYPE_CHECKING:
    from angerline.models import model_file

ModelFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A model from train or adapt.", show_default="shipped model"),
]
BaseRate = Annotated[
    float | None,
    typer.Option(help="The share of your turns that are angry. Moves probabilities, not verdicts."),
]
FalseAlarmRate = Annotated[
    float | None,
    typer.Option(help="Set the threshold so that about this share of calm turns is called angry."),
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")
]


def save(model: "model_file.ModelFile", path: Path) -> None:
    model.save(path)
    typer.echo(printable(model.history[-1]))
    typer.echo(printable(f"Wrote {path}. To use it: angerline serve --model {path}"))
