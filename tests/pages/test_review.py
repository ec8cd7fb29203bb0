"""The page on which people label turns."""

import re

import numpy as np
import pytest
from playwright.async_api import expect

from angerline.service.history import clips as storing
from angerline.service.history import tables
from angerline.service.history.database import Database
from angerline.service.history.saving import save_call
from angerline.service.review.summary import rated_turns
from load_tests.servers import running_server
from tests.pages.browser import PHONE, enter_key, visit
from tests.service.review.made_up import HUM, as_the_model_says, call, rate

pytestmark = pytest.mark.asyncio(loop_scope="session")

REVIEW_KEY, READ_KEY = "a-key-for-the-raters", "a-key-only-for-reading"
# Makes every request fail as it does in an outage, while `window.down` is set.
OUTAGES = """{
  const real = fetch;
  window.fetch = (...given) => window.down ? Promise.reject(new TypeError()) : real(...given);
}"""


@pytest.fixture(scope="module")
def reviewing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    with (
        running_server(data_dir=folder, review_keys=REVIEW_KEY, read_keys=READ_KEY) as server,
        Database.open(folder) as server.database,
    ):
        yield server


@pytest.fixture
def database(reviewing, monkeypatch):
    monkeypatch.setattr(storing, "RATED_TWICE", 0)
    erase_all(reviewing.database)
    return reviewing.database


def erase_all(database):
    database.write(lambda connection: connection.execute(tables.calls.delete()))


def keep(database, turns):
    save_call(database, call("secret-id", "menu! " * turns, audio=np.tile(HUM, 8)))


def labels(database):
    return sorted(vote for turn in database.read(rated_turns) for vote in turn.votes.items())


async def sign_in(page, name):
    await page.fill("#name", name)
    await page.press("#name", "Enter")


async def hearing(page):
    await expect(page.locator("#answers button").first).to_have_attribute("aria-disabled", "false")
    await expect(page.locator("#sound-state")).to_have_text(re.compile(r"Play(ing|ed), 1.0 s"))


async def answer(page, key):
    await hearing(page)
    await page.keyboard.press(key)


async def test_a_rater_labels_by_keyboard_and_can_undo(browser, reviewing, database):
    keep(database, 3)
    async with visit(browser, reviewing, "/review", key=REVIEW_KEY) as page:
        await sign_in(page, "<b>Rater 1")
        await expect(page.locator("#change-rater")).to_have_text("Not <b>Rater 1?")
        await answer(page, "5")
        await answer(page, "1")
        await expect(page.locator("#count")).to_have_text("You have labelled 2 turns. 1 left.")
        await page.keyboard.press("u")
        await expect(page.locator("#count")).to_have_text("You have labelled 1 turn. 2 left.")
        await expect(page.locator("#sound-state")).to_contain_text("Played")
        await page.keyboard.press("r")
        await expect(page.locator("#sound-state")).to_contain_text("Playing")
        await answer(page, "3")
        assert "secret-id" not in await page.content()
        await answer(page, "6")
        await expect(page.locator("#finished")).to_contain_text("No turn is waiting")

        await page.click("#to-results")
        await expect(page.locator("#basis")).to_contain_text("3 turns labelled, by <b>rater 1 (3)")
    assert [label for _, label in labels(database)] == ["clear rage", "garbage", "slightly angry"]


async def test_on_a_phone_a_double_tap_is_one_answer_and_an_outage_loses_none(
    browser, reviewing, database
):
    keep(database, 4)
    options = {"key": REVIEW_KEY, "viewport": PHONE, "script": OUTAGES}
    async with visit(browser, reviewing, "/review/", **options) as page:
        await sign_in(page, "a")
        await hearing(page)
        await expect(page.locator("#undo")).to_be_in_viewport(ratio=1)
        assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        await page.locator("[value='clear anger']").evaluate("b => (b.click(), b.click())")
        await hearing(page)

        await page.evaluate("window.down = true")
        await page.click("[value='not angry']")
        await expect(page.locator("#problem")).to_contain_text("cannot be reached")
        await expect(page.locator("#problem")).to_contain_text("will be saved")
        await expect(page.locator("[value=garbage]")).to_have_attribute("aria-disabled", "true")
        await page.evaluate("window.down = false")
        await expect(page.locator("#trouble")).to_be_hidden()
        assert labels(database) == [("a", "clear anger"), ("a", "not angry")]

        await hearing(page)
        erase_all(database)
        await page.click("[value='not angry']")
        await expect(page.locator("#last")).to_contain_text("erased or has expired")
        await expect(page.locator("#finished")).to_be_visible()


async def test_it_says_how_to_start_and_which_key_it_needs(browser, reviewing, database):
    async with visit(browser, reviewing, "/review") as page:
        await page.click("#key-dialog >> text=Cancel")
        await expect(page.locator("#problem")).to_contain_text("need a review key")
        await page.click("#retry")
        await enter_key(page, READ_KEY)
        await expect(page.locator("#key-problem")).to_contain_text("--review-keys")
        await enter_key(page, REVIEW_KEY)
        await expect(page.get_by_text("angerline serve --keep-audio")).to_be_visible()
        await expect(page.locator("#kept")).to_contain_text("No audio is stored")


async def test_the_results_have_intervals_and_claim_no_more_than_is_known(
    browser, reviewing, database
):
    keep(database, 10)
    rate(database, "a", as_the_model_says)
    options = {"key": REVIEW_KEY, "script": OUTAGES}
    async with visit(browser, reviewing, "/review#results", **options) as page:
        right, agreement = (page.locator(".figure").nth(place) for place in (2, 3))
        await expect(right).to_contain_text("between 69% and 100%")  # the exact one for 10 of 10
        await expect(agreement).to_contain_text("needs a second rater")
        await expect(page.locator("#other-model")).to_contain_text("scored by the model m, and")
        await page.evaluate("window.down = true; dispatchEvent(new Event('hashchange'))")
        await expect(page.locator("#problem")).to_contain_text("cannot be reached")
        await expect(right).to_be_hidden()
