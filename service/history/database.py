"""Opening the history, and the few places where SQLite and PostgreSQL differ."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

import platformdirs
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    LargeBinary,
    cast,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from angerline.errors import InputError
from angerline.service.history.tables import FORMAT

FILE_NAME = "history.sqlite"
RACES = 5  # tries of a transaction that collides with another node's
MIGRATION_LOCK = 0x616E6765  # any number that all nodes agree on
SQLITE_PRAGMAS = (
    "journal_mode = WAL",  # readers and the writer never wait for each other
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "secure_delete = ON",  # so that an erased call is gone from the file, too
    "journal_size_limit = 67108864",
)
_EMPTY_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
# A server that has vanished is noticed in seconds. The URL may set any of these otherwise.
POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
    "client_encoding": "utf8",
    "application_name": "angerline",
}

Result = TypeVar("Result")


class Unavailable(InputError):
    """The database cannot be used just now."""


class Database:
    """It connects when first used. Every method blocks, and may be called from any thread."""

    def __init__(self, data_dir: Path | None = None, url: str | None = None) -> None:
        folder = data_dir or platformdirs.user_data_path("angerline", appauthor=False)
        self.path = None if url else Path(os.path.expanduser(folder), FILE_NAME)  # noqa: PTH111
        self.engine = _postgresql(url) if url else _sqlite(str(self.path))
        self.kind = self.engine.name
        self._prepared = False
        self._preparing = threading.Lock()

    @classmethod
    @contextmanager
    def open(cls, data_dir: Path | None = None, url: str | None = None) -> Iterator[Self]:
        """For a command, which should fail at once if there is no history to be had."""
        database = cls(data_dir, url)
        try:
            database.read(lambda connection: None)
            yield database
        finally:
            database.engine.dispose()

    @property
    def exists(self) -> bool:
        return self.path is None or os.path.exists(self.path)  # noqa: PTH110, which never raises

    def read(self, work: Callable[[Connection], Result]) -> Result:
        with self._connected() as connection:
            return work(connection)

    def write(self, work: Callable[[Connection], Result]) -> Result:
        """Do the work in one transaction, and again if another node inserted the same row first."""
        with self._connected() as connection:
            for _ in range(RACES - 1):
                try:
                    return self._commit(connection, work)
                except IntegrityError:
                    connection.rollback()
            return self._commit(connection, work)

    def scrub(self) -> bool:
        """Empty SQLite's write-ahead log, which still holds what was just deleted.

        False if a long read, such as a backup, kept it from that.
        """
        if not self.path:
            return True
        is_busy = self.read(lambda connection: connection.exec_driver_sql(_EMPTY_LOG).scalar())
        return not is_busy

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            self._prepare()
            with self.engine.connect() as connection:
                yield connection
        except (DataError, IntegrityError):  # the fault is in what was written, so no wait helps
            raise
        except (DBAPIError, PoolTimeout, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            first_line = str(cause).partition("\n")[0]  # the rest may quote a call's data
            place = self.path or "PostgreSQL"
            raise Unavailable(f"cannot use the history in {place}: {first_line}") from error

    def _commit(self, connection: Connection, work: Callable[[Connection], Result]) -> Result:
        if self.path:
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # SQLite's way of locking what is read
        result = work(connection)
        connection.commit()
        return result

    def _prepare(self) -> None:
        if self._prepared:
            return
        if self.path:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._preparing:
            # Only if it is new: closing a file drops the locks that SQLite holds on it.
            if self.path and not self.exists:
                self.path.touch(mode=0o600)
            with self.engine.connect() as connection:
                if _stored_format(connection) != FORMAT:
                    self._commit(connection, _migrate)
            self._prepared = True


def holds(
    connection: Connection, column: ColumnElement[bytes], part: bytes | ColumnElement[bytes]
) -> ColumnElement[bool]:
    find = func.instr if connection.dialect.name == "sqlite" else func.pg_catalog.position
    return find(column, part) > 0


def joined(connection: Connection, column: ColumnElement[bytes]) -> ColumnElement[bytes]:
    """An aggregate: the column's bytes, one row's after another's."""
    if connection.dialect.name == "sqlite":
        return cast(func.group_concat(column, ""), LargeBinary)
    return func.string_agg(column, b"", type_=LargeBinary)


def _sqlite(path: str) -> Engine:
    engine = create_engine(URL.create("sqlite", database=path), hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if not url or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(
            "--database-url must look like postgresql://USER:PASSWORD@HOST/DATABASE; "
            "for SQLite, set --data-dir instead"
        )
    url = url.set(drivername="postgresql+psycopg", query={**POSTGRESQL_DEFAULTS, **url.query})
    try:
        return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    except ImportError:
        raise InputError(
            "--database-url needs the postgres extra: pip install '.[postgres]'"
        ) from None


def _stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    stored: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if stored and not (stored.isdecimal() and int(stored) <= int(FORMAT)):
        raise Unavailable(
            f"the history has format {stored}, and this version reads up to {FORMAT}; "
            "upgrade angerline, or give it a database of its own"
        )
    return stored


def _migrate(connection: Connection) -> None:
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    if connection.dialect.name == "postgresql":
        connection.execute(func.pg_advisory_xact_lock(MIGRATION_LOCK).select())
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "angerline.service.history:migrations")
    command.upgrade(config, FORMAT)
