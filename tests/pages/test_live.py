"""The Live page shows what is true, or says that it does not know."""

import asyncio
import re
from contextlib import AsyncExitStack

import httpx
import numpy as np
import pytest
from playwright.async_api import expect
from websockets.asyncio.client import connect

from angerline.client import Client
from load_tests.servers import free_port, running_server
from tests.end_to_end.calls import KEY, STREAM_KEY, line_audio, play, real_escalation
from tests.pages.browser import enter_key, visit
from tests.pages.calls import calm_turns, fresh, on_the_wire, row
from tests.pages.network import network_to

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_key_dialog_says_what_is_wrong_with_a_key(browser, site):
    async with visit(browser, site) as page:
        await page.click("#key-dialog >> text=Cancel")
        await expect(page.locator("#status")).to_have_text("Needs a key")
        await expect(page.locator("#escalated b")).to_have_text("\N{EN DASH}")
        await expect(page.locator(".row")).to_have_count(0)
        await expect(page.locator("#kept")).not_to_contain_text("audio")

        await page.click("#change-key")
        causes = {
            "wrong": "not one of",
            STREAM_KEY: "lacks the right to read",
            "a→b": "character →",
        }
        for key, cause in causes.items():
            await enter_key(page, key)
            await expect(page.locator("#key-problem")).to_contain_text(cause)
        await enter_key(page, f" “{KEY}”\N{ZERO WIDTH SPACE}")
        await expect(page.locator("#status")).to_have_text("Live")
        await expect(page.locator("#escalated b")).to_have_text("0")
        await expect(page.locator("#kept")).to_contain_text("30 days. The audio of a sample")


async def test_a_long_call_is_whole_and_its_escalation_is_explained(browser, site, corpora):
    call_id, audio = fresh("long/call"), np.concatenate([real_escalation(corpora), calm_turns(24)])
    async with visit(browser, site, key=KEY) as page:
        await expect(page.locator("#status")).to_have_text("Live")
        events = await play(site.node, "twilio", audio, call_id=call_id)
        turns = [event for event in events if event.type in ("turn.scored", "turn.skipped")]
        escalation = next(event for event in events if event.type == "call.escalated")
        assert len(turns) - escalation.turn > 20

        await page.click("#views >> text=Escalations")
        await page.fill("#search", call_id[:16])
        await row(page, call_id).click()
        for _ in ("from its events", "from what a new page is given"):
            await expect(page.locator(".row")).to_have_count(1)
            await expect(page.locator("#call-state")).to_have_text("Ended, escalated")
            await expect(page.locator(".bar")).to_have_count(len(turns))
            marked = page.locator(".bar.escalation.chosen")
            await expect(marked).to_have_attribute("title", re.compile(f"Turn {escalation.turn}:"))
            await expect(page.locator("#turn-title")).to_contain_text("angry")
            await expect(page.locator("#threshold-key")).to_contain_text("0.5")
            await page.reload()
        await expect(page.locator("#views :checked")).to_have_value("escalated")
        await expect(page.locator("#search")).to_have_value(call_id[:16])

        await page.click(".bar[title^='Turn 2:']")
        await page.reload()
        second = f"Turn 2: calm, probability {turns[1].probability:.2f}"
        await expect(page.locator("#turn-title")).to_have_text(second)
        await expect(page.locator("#drivers")).to_contain_text("Overall sound of the voice")
        shares = await page.locator(".driver b").all_inner_texts()
        total = sum(float(share.replace("\N{MINUS SIGN}", "-")) for share in shares)
        assert total == pytest.approx(turns[1].score, abs=0.05)


async def test_a_silent_socket_and_an_outage_are_not_shown_as_live(browser, forgetful):
    call_id = fresh("unheard")
    async with (
        network_to(forgetful) as network,
        visit(browser, network) as page,
        Client(forgetful.url).call(call_id) as call,
    ):
        badge = row(page, call_id).locator(".badge")
        await expect(page.locator("#status")).to_have_text("Live")
        await expect(badge).to_have_text("Live")
        network.silence_websockets()
        await call.send(on_the_wire(line_audio()))
        await expect(badge).to_have_text("Escalated")
        await expect(page.locator("#escalated b")).to_have_text("1")

        network.cut()
        await expect(page.locator("#status")).to_have_text("Unreachable")
        await expect(page.locator("#outage")).to_contain_text("cannot be reached")
        await expect(badge).to_have_text("End not seen, escalated")
        await expect(page.locator(".tiles b")).to_have_text(["\N{EN DASH}"] * 4)

        network.refuses = None
        await expect(badge).to_have_text("Escalated")
        await expect(page.locator("#outage")).to_be_hidden()


async def test_escalations_outlast_calm_calls_and_search_reaches_past_the_list(browser, forgetful):
    client, tenant, angry, plain = Client(forgetful.url), fresh("acme"), fresh("a"), fresh("b")

    async def place(call_id, **parameters):
        async with client.call(call_id, parameters=parameters):
            pass

    async with visit(browser, forgetful) as page:
        await expect(page.locator("#status")).to_have_text("Live")
        calming = np.concatenate([line_audio(), calm_turns(12)])
        events = await play(forgetful, "native", calming, call_id=angry)
        assert "call.calmed" in [event.type for event in events]
        await place(plain, tenant=tenant)
        await asyncio.gather(*(place(f"{plain}-{n}", other=tenant) for n in range(101)))

        for _ in ("from its events", "from what a new page is given"):
            await expect(page.locator(".row", has_text=f"{plain}-")).to_have_count(100)
            await expect(row(page, angry)).to_contain_text("Ended, escalated")
            await expect(row(page, plain)).to_have_count(0)
            await page.reload()

        await row(page, angry).click()
        for text in (f"tenant={tenant}", f"tenant: {tenant}"):
            await page.fill("#search", "no such call")
            await expect(page.locator("#list-note")).to_have_text("No call matches.")
            await expect(page.locator("#call")).to_be_hidden()
            await page.fill("#search", text)
            await expect(page.locator(".row b")).to_have_text([plain])
        await page.fill("#search", plain)
        await expect(page.locator(".row")).to_have_count(101)
        await expect(page.locator(".row b").first).to_have_text(plain)
        await expect(page.locator("#call-id")).to_have_text(plain)


async def test_a_call_that_resumes_stays_one_call_and_an_erased_one_goes(browser, forgetful):
    call_id = fresh("resumed")
    address = f"{forgetful.ws_url}/v1/calls/{call_id}/audio"
    async with visit(browser, forgetful, f"/#call={call_id}") as page:
        await expect(page.locator("#no-call")).to_contain_text("no call with this id")
        async with connect(address) as first:
            await first.send(on_the_wire(calm_turns()))
            await expect(page.locator(".turn")).to_have_count(1)
            first.transport.abort()
        await expect(page.locator("#call-facts")).to_contain_text("the line dropped")
        async with connect(address) as second, httpx.AsyncClient() as http:
            await second.send(on_the_wire(calm_turns()))
            await expect(row(page, call_id)).to_contain_text(re.compile("Live.*2 turns", re.DOTALL))
            await expect(page.locator(".turn")).to_have_count(2)
            await http.delete(f"{forgetful.url}/v1/calls/{call_id}")
            await expect(row(page, call_id)).to_have_count(0)
            await expect(page.locator("#no-call")).to_contain_text("no call with this id")


async def test_500_calls_stay_usable_callers_text_stays_text_and_a_restart_is_survived(browser):
    markup, port = '<img src=x onerror="throw 1">', free_port()
    async with AsyncExitStack() as stack:
        with running_server(port=port) as server:
            page = await stack.enter_async_context(visit(browser, server))
            client = Client(server.url)
            names = [markup, *(f"call-{n}" for n in range(499))]
            calls = [
                await stack.enter_async_context(client.call(name, parameters={markup: markup}))
                for name in names
            ]
            await client.set_prompt(markup, markup)
            await asyncio.gather(*(call.send(on_the_wire(calm_turns())) for call in calls))
            await expect(page.locator(".row", has_text="1 turn")).to_have_count(500)
            await expect(page.locator("#load b")).to_have_text("500")

            await page.fill("#search", "call-317")
            await expect(page.locator(".row")).to_have_text([re.compile("call-317")])
            await page.fill("#search", "")
            await page.locator(".row", has_text=markup).click()
            await expect(page.locator("#call-id")).to_have_text(markup)
            await expect(page.locator("#call-facts")).to_contain_text(f"{markup}: {markup}")
            await expect(page.locator(".turn .prompt")).to_have_text(markup)
            await page.click("#to-history")
            await expect(page.locator("#prompts a").first).to_have_text(markup)
            await expect(page.locator("main img, #history img")).to_have_count(0)
            await page.click("#to-live")

        await expect(page.locator("#status")).to_have_text("Unreachable")
        with running_server(port=port) as server:
            await play(server, "native", calm_turns(), call_id="after")
            await expect(page.locator(".row b")).to_have_text(["after"])
            await expect(page.locator("#call-id")).to_have_text("after")
