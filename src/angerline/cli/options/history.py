"""The options of the commands that use the service's history."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        envvar="ANGERLINE_DATA_DIR",
        help="Where the service keeps its history.",
        show_default="your data folder",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        envvar="ANGERLINE_DATABASE_URL",
        help="The service's history, if it is in PostgreSQL.",
    ),
]
Caller = Annotated[
    str | None,
    typer.Option(
        metavar="PARAMETER",
        help="The call parameter that names the caller, such as a customer's id, so that one "
        "voice is never both trained and tested on.",
        show_default="each call is another caller",
    ),
]
