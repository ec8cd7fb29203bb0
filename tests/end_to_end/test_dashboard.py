"""The dashboard, in real Chromium."""

import asyncio
import re
import shutil
from contextlib import AsyncExitStack, asynccontextmanager

import numpy as np
import pytest
import pytest_asyncio
import soundfile
import soxr
from playwright.async_api import async_playwright, expect

from angerline.client import Client
from angerline.features.audio.codecs import encode
from load_tests.servers import free_port, running_server
from tests.end_to_end.calls import KEY, line_audio, play, real_escalation
from tests.support import require

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
]
FIRST_TURN_S = 2.6
FINISHED_TURNS = ".turn:not(.interim)"

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=20_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    """Chromium, with the sample call as its microphone."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs chromium")
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    soundfile.write(voice, soxr.resample(line_audio(), 8000, 48000), 48000, "PCM_16")
    flags = [*FLAGS, f"--use-file-for-fake-audio-capture={voice}"]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=flags)


@asynccontextmanager
async def dashboard(browser, server, key=None):
    """A page that must throw nothing, and ask nothing of other hosts."""
    faults, urls = [], []
    async with await browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        page.on("websocket", lambda socket: urls.append(socket.url))
        await page.goto(server.url)
        if key:
            await enter_key(page, key)
        yield page
    assert not faults
    assert all(url.startswith((server.url, server.ws_url)) and "a-key" not in url for url in urls)


async def enter_key(page, key):
    await page.fill("#key", key)
    await page.press("#key", "Enter")


def first_turn():
    return line_audio()[: round(FIRST_TURN_S * 8000)]


async def test_the_sample_call_plays_once_the_right_key_is_given(browser, deployment):
    async with dashboard(browser, deployment, key="wrong") as page:
        await expect(page.locator("#status")).to_have_text("Needs a key")
        await expect(page.locator(".row")).to_have_count(0)
        await enter_key(page, KEY)
        await expect(page.locator("#status")).to_have_text("Live")

        await page.click("#play-sample")
        await expect(page.locator("#call-id")).to_contain_text("synthetic")
        await expect(page.locator("#turn-title")).to_contain_text("probability")
        await page.click("#hang-up")
        await expect(page.locator("#call-state")).to_have_text("Ended")
        await expect(page.locator("#problem")).to_be_hidden()


async def test_the_microphone_is_scored(browser, server):
    async with dashboard(browser, server) as page:
        await page.click("#use-microphone")
        await expect(page.locator("#call-id")).to_contain_text("microphone")
        await expect(page.locator("#turn-title")).to_contain_text("probability")
        await page.click("#hang-up")
        await expect(page.locator("#call-facts")).to_contain_text("ended: hangup")


async def test_a_dropped_recording_is_scored_and_its_two_parties_are_never_mixed(
    browser, server, tmp_path
):
    both = tmp_path / "both.wav"
    soundfile.write(both, np.column_stack([0 * first_turn(), first_turn()]), 8000, "ULAW")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "both.wav"));
        window.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    async with dashboard(browser, server) as page:
        text_file = {"name": "<i>notes", "mimeType": "text/plain", "buffer": b"not audio"}
        await page.set_input_files("#file", text_file)
        await expect(page.locator("#problem")).to_contain_text("cannot read <i>notes")

        await page.evaluate(drop, list(both.read_bytes()))
        await page.click("#channels >> text=Right")
        await expect(page.locator("#call-id")).to_contain_text("recording")
        await expect(page.locator("#call-facts")).to_contain_text("of 1 turn angry · ended")


async def test_an_escalation_is_shown_and_any_turn_can_be_explained(browser, deployment, corpora):
    async with dashboard(browser, deployment, key=KEY) as page:
        await expect(page.locator("#status")).to_have_text("Live")
        events = await play(deployment, "twilio", real_escalation(corpora), call_id="shown")
        turn = next(event for event in events if event.type == "turn.scored" and event.turn == 2)

        for _ in ("from its events", "from the state that a new page is given"):
            await page.click("#views >> text=Escalations")
            await page.click(".row[value=shown]")
            await expect(page.locator(FINISHED_TURNS)).to_have_count(6)
            await page.click(".turn[value='2']")
            await expect(page.locator("#turn-title")).to_contain_text(f"{turn.probability:.2f}")
            shares = await page.locator(".driver b").all_inner_texts()
            total = sum(float(share.replace("\N{MINUS SIGN}", "-")) for share in shares)
            assert total == pytest.approx(turn.score, abs=0.05)
            await page.reload()


async def test_500_calls_stay_usable_callers_text_stays_text_and_a_restart_is_survived(browser):
    markup, port = '<img src=x onerror="throw 1">', free_port()
    async with AsyncExitStack() as stack:
        with running_server(port=port) as server:
            page = await stack.enter_async_context(dashboard(browser, server))
            client = Client(server.url)
            names = [markup, *(f"call-{n}" for n in range(499))]
            calls = [
                await stack.enter_async_context(client.call(name, parameters={markup: markup}))
                for name in names
            ]
            audio = encode(first_turn(), "mulaw")
            await asyncio.gather(*(call.send(audio) for call in calls))
            await expect(page.locator(".row", has_text="1 turn")).to_have_count(500)
            await expect(page.locator("#load b")).to_have_text("500")

            await page.fill("#search", "call-317")
            await expect(page.locator(".row")).to_have_text([re.compile("call-317")])
            await page.fill("#search", "")
            await page.locator(".row", has_text=markup).click()
            await expect(page.locator("#call-id")).to_have_text(markup)
            await expect(page.locator("#call-facts")).to_contain_text(f"{markup}: {markup}")
            await expect(page.locator("main img")).to_have_count(0)

        await expect(page.locator("#status")).to_have_text("Unreachable")
        with running_server(port=port) as server:
            await play(server, "native", first_turn(), call_id="after")
            await expect(page.locator(".row b")).to_have_text(["after"])
            await expect(page.locator("#call-id")).to_have_text("after")
