import pytest
import pytest_asyncio

from tests.pages.browser import launched
from tests.pages.sound_card import running_sound_card


@pytest.fixture(scope="session")
def sound_card():
    with running_sound_card() as card:
        yield card


@pytest_asyncio.fixture(scope="session", loop_scope="session", params=["chromium", "firefox"])
async def browser(request, sound_card):
    async with launched(request.param, sound_card) as running:
        yield running
