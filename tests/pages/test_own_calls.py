import asyncio

import pytest
from playwright.async_api import expect

from tests.end_to_end.calls import line_audio
from tests.pages.browser import visit

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_microphone_is_scored(browser, server, sound_card):
    async with visit(browser, server) as page:
        await page.click("#use-microphone")
        await expect(page.locator("#call-id")).to_contain_text("microphone")
        assert sound_card.microphone_is_on()
        await asyncio.to_thread(sound_card.say, line_audio()[:20800])
        await expect(page.locator("#turn-title")).to_contain_text("probability")
