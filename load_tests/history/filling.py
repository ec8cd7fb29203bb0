"""A month of calls, made quickly: a thousand are written as usual, and the database copies them."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, select

from angerline.demo.past_calls import past_calls
from angerline.service.history import tables
from angerline.service.history.database import Database
from angerline.service.history.saving import save_calls

ORIGINALS = 1000
DAYS = 29  # so that none expires meanwhile


def fill(database: Database, calls: int) -> None:
    copies = calls // ORIGINALS
    step = timedelta(seconds=DAYS * 86_400 // copies)
    since = datetime.now(UTC) - timedelta(days=DAYS)
    save_calls(database, list(past_calls(ORIGINALS, since, step)))
    with database.engine.connect() as connection:
        run = connection.exec_driver_sql
        if database.kind == "sqlite":
            for pragma in ("journal_mode = OFF", "foreign_keys = OFF", "cache_size = -500000"):
                run(f"PRAGMA {pragma}")
        else:
            run("SET session_replication_role = replica")  # which skips the checks of foreign keys
            run("SET maintenance_work_mem = '500MB'")
        _copy(connection, copies, step // timedelta(microseconds=1))
        connection.commit()
        if database.kind == "postgresql":
            connection.execution_options(isolation_level="AUTOCOMMIT")
            run("VACUUM ANALYZE calls, tags, origins")  # as it would have by itself, over a month
    database.engine.dispose()


def _copy(connection: Connection, copies: int, step_us: int) -> None:
    run, is_postgresql = connection.exec_driver_sql, connection.dialect.name == "postgresql"
    uses = Counter(connection.scalars(select(tables.tags.c.tag)))
    common = ", ".join(str(tag) for tag, count in uses.items() if count > 2)
    changed = {
        "key": f"key + n * {tables.first_key(step_us)}",
        "call": f"call + n * {tables.first_key(step_us)}",
        "call_id": "call_id || '-' || n",
        "started_us": f"started_us + n * {step_us}",
        "updated_us": f"updated_us + n * {step_us}",
        "kept_from_us": f"started_us + n * {step_us}",
        # Ids and customers differ in each copy, so that the index is as scattered as a real one.
        "tag": f"CASE WHEN n = 0 OR tag IN ({common}) THEN tag ELSE tag / (n + 1) END",
    }
    numbers = ", ".join(f"(CAST({number} AS BIGINT))" for number in range(copies))
    filled = (tables.calls, tables.origins, tables.turns, tables.escalations, tables.tags)
    for table in filled:
        run(f"CREATE TEMPORARY TABLE first_{table} AS SELECT * FROM {table} ORDER BY 1, 2")
    for table in filled:
        # A table that is emptied in the same transaction is filled with no write-ahead log.
        run(f"TRUNCATE {table} CASCADE" if is_postgresql else f"DELETE FROM {table}")
        for index in table.indexes:
            index.drop(connection)
        rebuild_key = is_postgresql and table is not tables.calls
        if rebuild_key:
            run(f"ALTER TABLE {table} DROP CONSTRAINT {table}_pkey")
        columns = ", ".join(changed.get(column.name, column.name) for column in table.columns)
        # Both databases then take the copies in order, as calls would have arrived.
        originals = f"first_{table}"
        if is_postgresql:
            originals = f"LATERAL (SELECT * FROM {originals} WHERE n >= 0 OFFSET 0) AS originals"
        run(
            f"WITH copies (n) AS (VALUES {numbers}) "
            f"INSERT INTO {table} SELECT {columns} FROM copies CROSS JOIN {originals}"
        )
        if rebuild_key:
            key = ", ".join(column.name for column in table.primary_key)
            run(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")
        for index in table.indexes:
            index.create(connection)
