"""The options of every command that scores with a model, or makes one."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from angerline.cli.output import check_writable, printable
from angerline.errors import InputError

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
    typer.Option(
        help="Set the threshold so that about this share of calm turns is called angry, as in "
        "0.01. It means the calm turns that the model was last fitted to: yours after `angerline "
        "adapt`, and otherwise those of its training corpora."
    ),
]
EscalateAt = Annotated[
    float, typer.Option(help="The level, 0 to 1, at which a call escalates. Lower catches more.")
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")
]


def check_output(path: Path, original: Path | None = None) -> None:
    check_writable(path, "a model", b'"angerline-model"')
    if original and original.resolve() == path.resolve():
        raise InputError(f"{path} is the model to start from; give --output another name")


def save_model(model: "model_file.ModelFile", path: Path) -> None:
    model.save(path)
    typer.echo(printable(model.history[-1]))
    command = f"angerline serve --model {shlex.quote(str(path))}"
    typer.echo(printable(f"Wrote {path}. To use it: {command}"))
