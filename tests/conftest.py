import os
from pathlib import Path

import pytest

from tests.servers import running_server
from tests.support import require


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
