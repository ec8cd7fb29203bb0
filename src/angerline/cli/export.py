"""`angerline export`"""

from pathlib import Path
from typing import Annotated

import typer

from angerline.cli.options.history import Caller, DatabaseUrl, DataDir
from angerline.cli.output import note


def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    caller: Caller = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Write the turns that people have reviewed as a manifest, with their audio.

    The copy neither expires nor is erased with its calls, so it is yours to delete.
    """
    from angerline.service.review import export

    count = export.export(data_dir, database_url, folder, caller)
    turns = "turn" if count == 1 else "turns"
    note(f"wrote {count:,} reviewed {turns} to {folder / export.MANIFEST}")
