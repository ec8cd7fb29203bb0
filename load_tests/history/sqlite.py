"""The history in SQLite, whose work is done on the service's own core."""

import tempfile
from pathlib import Path

from angerline.service.history.database import Database
from load_tests.bench import Bench
from load_tests.history.measuring import measure


def run(bench: Bench) -> str:
    with tempfile.TemporaryDirectory() as folder, Database.open(Path(folder)) as database:
        return measure(bench, database, {"data_dir": folder})
