import stat
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from angerline.errors import InputError
from angerline.service.history.database import Database
from angerline.service.history.tables import metadata
from tests.service.history.made_up import call, ids, write


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    differences = database.read(lambda c: compare_metadata(MigrationContext.configure(c), metadata))
    assert differences == []


def test_only_its_user_can_read_a_sqlite_history(tmp_path):
    with Database.open(tmp_path / "data") as database:
        write(database, call("a"))
        modes = {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "data").iterdir()}
    assert modes == {0o600}
    assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == 0o700


def test_workers_that_start_together_all_open_a_new_history(storage):
    def start(number):
        with Database.open(storage.get("data_dir"), storage.get("database_url")) as database:
            write(database, call(f"c{number}"))

    workers = [get_context("fork").Process(target=start, args=(number,)) for number in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    with Database.open(storage.get("data_dir"), storage.get("database_url")) as database:
        assert sorted(ids(database)) == ["c0", "c1", "c2", "c3"]


def test_a_later_format_is_left_alone(database, storage):
    database.write(lambda c: c.exec_driver_sql("UPDATE alembic_version SET version_num = '99'"))
    later = Database(storage.get("data_dir"), storage.get("database_url"))
    with pytest.raises(InputError, match=r"format 99.*upgrade angerline"):
        ids(later)
    later.engine.dispose()


@pytest.mark.parametrize("url", ["mysql://me:hunter2@host/db", "hunter2", "postgres://h:hunter2"])
def test_a_wrong_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="postgresql://USER") as refusal:
        Database(url=url)
    assert "hunter2" not in str(refusal.value)
