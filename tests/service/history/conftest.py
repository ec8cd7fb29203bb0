import pytest

from angerline.service.history.database import Database


@pytest.fixture
def database(storage):
    with Database.open(storage.get("data_dir"), storage.get("database_url")) as opened:
        yield opened
