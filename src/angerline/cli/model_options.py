"""The options of every command that scores with a model."""

from pathlib import Path
from typing import Annotated

import typer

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
