import os
from pathlib import Path

import pytest

from tests.support import require


@pytest.fixture(scope="session")
def corpora():
    """The folder of real speech: crema-d, emodb, banglaser, digits, phone-calls and noise."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "corpora"
    folder = Path(os.environ.get("ANGERLINE_TEST_CORPORA", beside_checkout))
    require(folder.is_dir(), "needs the speech corpora; set ANGERLINE_TEST_CORPORA")
    return folder
