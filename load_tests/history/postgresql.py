"""The history in PostgreSQL, which shares a core with the generator."""

from angerline.service.history.database import Database
from load_tests.bench import Bench
from load_tests.history.measuring import measure
from load_tests.servers import running_postgres


def run(bench: Bench) -> str:
    with (
        running_postgres(wal_level="minimal", max_wal_senders=0) as postgres,  # for a quick fill
        Database.open(url=postgres.url) as database,
    ):
        return measure(bench, database, {"database_url": postgres.url})
