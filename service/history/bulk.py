"""Writing many rows for little of Python's time, which is taken from live calls.

psycopg does a good deal of work for each row, so PostgreSQL is sent them all as one JSON value.
"""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Table, bindparam

Row = dict[str, Any]  # all the rows of one statement have the same columns


def insert_rows(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    if rows and connection.dialect.name == "sqlite":
        connection.execute(table.insert(), rows)
    elif rows:
        names = ", ".join(rows[0])
        statement = f"INSERT INTO {table} ({names}) SELECT {names} FROM {_given(table)}"
        connection.exec_driver_sql(statement, (_to_json(rows),))


def update_rows(connection: Connection, table: Table, rows: dict[int, Row]) -> None:
    """The new values for each key."""
    if rows and connection.dialect.name == "sqlite":
        update = table.update().where(table.c.key == bindparam("given"))
        connection.execute(update, [row | {"given": key} for key, row in rows.items()])
    elif rows:
        changes = ", ".join(f"{name} = given.{name}" for name in next(iter(rows.values())))
        same = f"{table}.key = given.key"
        statement = f"UPDATE {table} SET {changes} FROM {_given(table)} WHERE {same}"
        given = [row | {"key": key} for key, row in rows.items()]
        connection.exec_driver_sql(statement, (_to_json(given),))


def _given(table: Table) -> str:
    return f"json_populate_recordset(NULL::{table}, %s::json) AS given"


def _to_json(rows: Sequence[Row]) -> str:
    return orjson.dumps(rows, default=lambda packed: f"\\x{packed.hex()}").decode()
