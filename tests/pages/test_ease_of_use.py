"""The dashboard on a phone, by keyboard, and for weak eyes."""

import pytest
from playwright.async_api import expect

from angerline.client import Client
from tests.end_to_end.calls import line_audio
from tests.pages.browser import PHONE, visit
from tests.pages.calls import calm_turns, fresh, on_the_wire, row

pytestmark = pytest.mark.asyncio(loop_scope="session")

# WCAG's contrast ratio, for each tone of badge in each colour scheme.
CONTRASTS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const luminance = (colour) => {
        canvas.clearRect(0, 0, 1, 1);
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
            .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const badge = document.querySelector("#status");
    return ["light", "dark"].flatMap((scheme) => {
        document.documentElement.style.colorScheme = scheme;
        return ["", "calm", "angry", "good", "warning"].map((tone) => {
            badge.className = `badge ${tone}`;
            const { color, backgroundColor } = getComputedStyle(badge);
            const ratio = luminance(color) / luminance(backgroundColor);
            return Math.max(ratio, 1 / ratio);
        });
    });
}"""
OVERFLOWS = "node => node.scrollWidth > node.clientWidth"


async def test_on_a_phone_a_call_opens_in_view_and_new_turns_do_not_scroll(browser, forgetful):
    call_id = fresh(fresh("phone"))
    async with (
        Client(forgetful.url).call(call_id) as call,
        visit(browser, forgetful, viewport=PHONE) as page,
    ):
        await call.send(on_the_wire(calm_turns(8)))
        await expect(row(page, call_id)).to_contain_text("8 turns")
        assert not await row(page, call_id).locator("b").evaluate(OVERFLOWS)
        await row(page, call_id).click()
        await expect(page.locator("#chart")).to_be_in_viewport()
        assert not await page.locator("html").evaluate(OVERFLOWS)

        await page.click(".turn >> nth=0")
        scrolled = await page.evaluate("scrollTo(0, 1e6), scrollY")
        await call.send(on_the_wire(calm_turns()))
        await expect(page.locator(".turn")).to_have_count(9)
        assert await page.evaluate("scrollY") == scrolled > 0

        await page.click("#back")
        await expect(row(page, call_id)).to_be_focused()
        await expect(row(page, call_id)).to_be_in_viewport()


async def test_arrow_keys_move_focus_stays_and_badges_are_legible(browser, forgetful):
    client, older, newer = Client(forgetful.url), fresh("older"), fresh("newer")
    async with (
        client.call(older) as call,
        client.call(newer),
        visit(browser, forgetful, "/#view=live") as page,
    ):
        await expect(page.locator(".row b")).to_have_text([newer, older])
        await row(page, newer).press("ArrowDown")
        await expect(page.locator("#call-id")).to_have_text(older)
        await call.send(on_the_wire(line_audio()))
        await expect(page.locator(".row b")).to_have_text([older, newer])
        await expect(row(page, older)).to_be_focused()

        await expect(page.locator(".turn")).to_have_count(6)
        for key in ("Tab", "Home", "ArrowDown"):
            await page.keyboard.press(key)
        await expect(page.locator("#turn-title")).to_contain_text("Turn 2:")

        contrasts = await page.evaluate(CONTRASTS)
        assert len(set(contrasts)) == 10
        assert min(contrasts) >= 4.5
