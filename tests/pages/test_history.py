"""The History page, and marking a kept turn."""

import asyncio
import csv
import re
from datetime import date, timedelta

import httpx
import pytest
from playwright.async_api import expect

from load_tests.servers import running_server
from tests.end_to_end.calls import KEY, line_audio, play
from tests.pages.browser import enter_key, visit
from tests.pages.calls import READ_KEY, REVIEW_KEY, fresh
from tests.support import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")


def ask(site, path, **query):
    headers = {"Authorization": f"Bearer {KEY}"}
    return httpx.get(f"{site.node.url}/v1/{path}", params=query, headers=headers).json()


def ids(site, **filters):
    return [call["call_id"] for call in ask(site, "history/calls", limit=1000, **filters)["calls"]]


def saved_in(folder):
    whole = (path for path in folder.iterdir() if path.suffix in ("", ".csv"))
    return {path for path in whole if path.stat().st_size}


async def test_a_prompt_leads_to_its_calls_and_their_turns(browser, site, downloads):
    acme = {"parameter.tenant": "acme"}
    prompts = ask(site, "history/prompts", **acme)["prompts"]
    worst = prompts[0]["prompt"]
    calls = ids(site, prompt=worst, angry=True, **acme)
    async with visit(browser, site, key=READ_KEY) as page:
        await page.click("#to-history")
        await page.fill("[name=search]", "tenant: acme")
        await expect(page.locator("#totals")).to_contain_text(f"{len(ids(site, **acme))} calls")
        await expect(page.locator("#prompts th a")).to_have_text([p["prompt"] for p in prompts])
        await page.click(f"#prompts >> text={worst}")
        await expect(page.locator("#calls-title")).to_be_in_viewport()
        await page.click(f".row[value={calls[1]}]")

        await page.reload()
        await expect(page.locator(".row b")).to_have_text(calls)
        await expect(page.locator("#prompts b").first).to_have_text(
            f"{prompts[0]['share_angry']:.1%}"
        )
        turns = ask(site, f"history/calls/{calls[1]}")["turns"]
        await expect(page.locator(".turn .prompt")).to_have_text([t["prompt"] for t in turns])
        await expect(page.locator("#turn-title")).to_contain_text("angry")
        await expect(page.locator("#turn-facts")).to_contain_text(worst)

        earlier = saved_in(downloads)
        await page.click(".export[value=calls]")
        [export] = await eventually(lambda: saved_in(downloads) - earlier)
        with export.open(encoding="utf-8-sig") as file:
            assert [line["call_id"] for line in csv.DictReader(file)] == calls


async def test_a_week_leads_to_its_calls_and_the_list_goes_on_in_pages(browser, site):
    async with visit(browser, site, "/#page=history", key=READ_KEY) as page:
        await expect(page.locator(".row")).to_have_count(100)
        await page.click("#more")
        await expect(page.locator(".row b")).to_have_text(ids(site)[:200])

        await page.select_option("[name=by]", "week")
        await page.select_option("[name=only]", "escalated")
        zone = await page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")
        weeks = ask(site, "history/trend", by="week", escalated=True, tz=zone)["periods"]
        await expect(page.locator(".period")).to_have_count(len(weeks))
        await page.click(".period >> nth=1")
        bounds = {name: weeks[1][name] for name in ("since", "until")}
        await expect(page.locator(".row b")).to_have_text(ids(site, escalated=True, **bounds))
        await page.go_back()
        await expect(page.locator(".row b")).to_have_text(ids(site, escalated=True))

        await page.select_option("[name=days]", "dates")
        await page.fill("[name=from]", weeks[1]["date"])
        await page.fill("[name=to]", str(date.fromisoformat(weeks[1]["date"]) + timedelta(days=6)))
        await expect(page.locator(".row b")).to_have_text(ids(site, escalated=True, **bounds))

        await page.fill("[name=platform]", "no-such-platform")
        await expect(page.locator("#no-history")).to_have_text("No calls pass these filters.")
        await expect(page.locator("main")).to_be_hidden()


async def test_it_says_when_no_history_is_kept_or_the_database_is_down(
    browser, forgetful, postgres
):
    async with visit(browser, forgetful, "/#page=history") as page:
        await expect(page.locator("#no-history")).to_contain_text("--keep-days 0")

    with running_server(database_url=postgres.new_database()) as server:
        await play(server, "native", line_audio())
        async with visit(browser, server, "/#page=history") as page:
            await expect(page.locator("#totals")).to_contain_text("1 call, 1 escalated")
            postgres.stop()
            try:
                await page.click("#refresh")
                await expect(page.locator("#no-history")).to_contain_text("cannot be shown")
                await expect(page.locator("#reports")).to_be_hidden()
            finally:
                await asyncio.to_thread(postgres.start)
            await expect(page.locator("#reports")).to_be_visible()


async def test_a_supervisor_hears_a_kept_turn_and_marks_it(browser, site):
    call_id = fresh("marked")
    await play(site.node, "native", line_audio(), call_id=call_id)

    def marks():
        turns = ask(site, "review/turns", call_id=call_id)["turns"]
        return {turn["turn"]: turn["mark"] for turn in turns if turn["mark"]}

    async with visit(browser, site, f"/#call={call_id}&turn=5", key=READ_KEY) as page:
        await page.click("#hear")
        await expect(page.locator("#key-reason")).to_contain_text("needs a review key")
        await enter_key(page, REVIEW_KEY)
        await expect(page.locator("#hear")).to_have_attribute("aria-pressed", "true")

        wrong = page.locator("#marks [value=wrong]")
        await wrong.click()
        await expect(wrong).to_have_attribute("aria-pressed", "true")
        assert marks() == {5: "wrong"}
        await page.reload()
        await expect(wrong).to_have_attribute("aria-pressed", "true")
        await wrong.click()
        await expect(wrong).to_have_attribute("aria-pressed", "false")
        assert marks() == {}

        await page.click("nav >> text=Review")
        await expect(page).to_have_url(re.compile("/review$"))
