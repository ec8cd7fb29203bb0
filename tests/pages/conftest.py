from datetime import UTC, datetime, timedelta

import pytest
import pytest_asyncio

from angerline.demo.past_calls import past_calls
from angerline.service.history.database import Database
from angerline.service.history.saving import save_calls
from load_tests.servers import running_server
from tests.end_to_end.calls import KEY, STREAM_KEY
from tests.nginx import behind_nginx
from tests.pages.browser import launched
from tests.pages.calls import READ_KEY, REVIEW_KEY
from tests.pages.sound_card import running_sound_card


@pytest.fixture(scope="session")
def sound_card():
    with running_sound_card() as card:
        yield card


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    """Tests look in the folder, since Firefox does not report what a script downloads."""
    return tmp_path_factory.mktemp("downloads")


@pytest_asyncio.fixture(scope="session", loop_scope="session", params=["chromium", "firefox"])
async def browser(request, sound_card, downloads):
    async with launched(request.param, sound_card, downloads) as running:
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A service as it is deployed: behind nginx, with keys, kept audio and four weeks of calls."""
    folder, span = tmp_path_factory.mktemp("site"), timedelta(days=28)
    with Database.open(folder) as history:
        save_calls(history, list(past_calls(400, datetime.now(UTC) - span, span)))
    keys = {"api_keys": KEY, "read_keys": READ_KEY, "review_keys": REVIEW_KEY}
    with (
        running_server(data_dir=folder, keep_audio=True, stream_keys=STREAM_KEY, **keys) as node,
        behind_nginx(node) as proxy,
    ):
        proxy.node = node
        yield proxy


@pytest.fixture(scope="session")
def forgetful():
    """A service with no history, which takes only small uploads."""
    with running_server(keep_days=0, max_upload_bytes=2**20) as server:
        yield server
