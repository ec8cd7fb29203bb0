import os
import subprocess
import sys
from pathlib import Path

import pytest

from angerline import Detector
from load_tests.servers import postgres_programs, running_postgres, running_server
from tests.support import require


def pytest_sessionstart():
    """Fill the kernel cache. The process that compiles may round a last bit unlike the rest."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        subprocess.run([sys.executable, "-c", "import angerline; angerline.Detector()"], check=True)


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """No test writes to the history of the user who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANGERLINE_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        patch.delenv("ANGERLINE_DATABASE_URL", raising=False)
        yield


@pytest.fixture(scope="session")
def corpora():
    """The folder of real speech: crema-d, emodb, banglaser, digits, phone-calls and noise."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "corpora"
    folder = Path(os.environ.get("ANGERLINE_TEST_CORPORA", beside_checkout))
    require(folder.is_dir(), "needs the speech corpora; set ANGERLINE_TEST_CORPORA")
    return folder


@pytest.fixture(scope="session")
def server():
    """A real service with the default settings, shared by every test that asks for it."""
    with running_server() as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    require(postgres_programs(), "needs PostgreSQL")
    with running_postgres(fsync="off") as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def storage(request, tmp_path):
    """The settings of an empty history, once for each database."""
    if request.param == "sqlite":
        return {"data_dir": tmp_path / "data"}
    return {"database_url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture(scope="session")
def detector():
    return Detector()
