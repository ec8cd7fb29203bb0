"""Calls placed from the page, and recordings dropped on it."""

import asyncio

import numpy as np
import pytest
import soundfile
from playwright.async_api import expect

from tests.end_to_end.calls import KEY, line_audio
from tests.pages.browser import visit
from tests.pages.calls import READ_KEY, calm_turns
from tests.support import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    window.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
SLOW_PERMISSION = """
    const devices = navigator.mediaDevices ?? {}; // the blank page before ours has none
    const ask = devices.getUserMedia?.bind(devices);
    const allowed = new Promise((resolve) => (window.allow = resolve));
    devices.getUserMedia = async (wanted) => {
        await allowed;
        return (window.granted = await ask(wanted));
    };
"""


async def until(page, expression):
    """`wait_for_function` would need `eval`, which the page's policy forbids."""
    async with asyncio.timeout(20):
        while not await page.evaluate(expression):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_the_microphone_and_the_sample_call_are_scored(browser, site, sound_card):
    async with visit(browser, site, key=KEY) as page:
        await page.press("#use-microphone", "Enter")
        await expect(page.locator("#call-id")).to_contain_text("microphone")
        await expect(page.locator("#use-microphone")).to_be_focused()
        assert sound_card.microphone_is_on()
        await asyncio.to_thread(sound_card.say, calm_turns())
        await expect(page.locator("#turn-title")).to_contain_text("probability")
        await page.dblclick("#hang-up", delay=150)
        await expect(page.locator("#call-facts")).to_contain_text("hung up")
        await eventually(lambda: not sound_card.microphone_is_on())
        await expect(page.locator("#playing")).to_be_hidden()

        await page.click("#play-sample")
        await expect(page.locator("#call-id")).to_contain_text("synthetic")
        await expect(page.locator("#turn-title")).to_contain_text("probability")
        await page.press("#hang-up", "Enter")
        await expect(page.locator("#call-state")).to_have_text("Ended")
        await expect(page.locator("#detail")).to_be_focused()
        await expect(page.locator("#problems")).to_be_hidden()


async def test_a_call_that_does_not_start_leaves_the_microphone_off(browser, site):
    async with visit(browser, site, key=READ_KEY, script=SLOW_PERMISSION) as page:
        await page.click("#use-microphone")
        await expect(page.locator("#playing-what")).to_contain_text("Waiting for the microphone")
        await expect(page.locator("#play-sample")).to_be_visible()
        await page.click("#playing >> text=Cancel")
        await expect(page.locator("#playing")).to_be_hidden()
        await page.evaluate("allow()")
        await until(page, "window.granted?.active === false")

        await page.evaluate("granted = null")
        await page.click("#use-microphone")
        await expect(page.locator("#problem")).to_contain_text("lacks the right to stream")
        assert await page.evaluate("granted.active") is False


async def test_each_recording_gets_its_result_or_its_own_cause(browser, forgetful, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "<i>notes.txt").write_text("These are notes, and not audio.\n" * 50)
    soundfile.write(tmp_path / "large.wav", np.zeros(2**22), 8000)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 8000)
    soundfile.write(tmp_path / "gsm.wav", line_audio(), 8000, "GSM610")
    names = ["empty.wav", "<i>notes.txt", "large.wav", "silent.wav", "gsm.wav"]
    async with visit(browser, forgetful) as page:
        await page.set_input_files("#file", [tmp_path / name for name in names])
        await expect(page.locator("#call-id")).to_have_text("gsm.wav")
        await expect(page.locator(".turn")).to_have_count(6)
        causes = [
            "empty.wav is empty",
            "<i>notes.txt is not readable as WAV",
            "large.wav: The recording is larger than the limit",
        ]
        await expect(page.locator("#problem p")).to_contain_text(causes)

        await page.click(".turn >> nth=3")
        await page.click("#hear")
        await until(page, "!player.paused && player.currentTime > 7")
        await expect(page.locator("#playhead")).to_be_visible()

        await page.click(".row >> text=silent.wav")
        await expect(page.locator("#call-note")).to_contain_text("No speech was found")
        assert await page.evaluate("player.paused")
        await expect(page.locator("#kept")).to_have_text("No history is kept. No audio is stored.")


async def test_the_sides_can_be_heard_first_and_a_second_drop_waits(browser, site, tmp_path):
    caller, both = calm_turns(2), tmp_path / "both.wav"
    other = np.roll(caller, 4000) * (np.arange(len(caller)) < len(caller) // 2)
    soundfile.write(both, np.column_stack([other, caller]), 8000, "ULAW")
    async with visit(browser, site, key=KEY) as page:
        for name in ("first.wav", "second.wav"):
            await page.evaluate(DROP, [name, list(both.read_bytes())])
        await expect(page.locator("#channel-reason")).to_contain_text("first.wav has 2 sides")
        await expect(page.locator("#scoring-what")).to_contain_text("1 more")
        await page.locator(".channel audio").last.evaluate("audio => audio.play()")
        await page.click("#channel-dialog >> text=Cancel")

        await expect(page.locator("#channel-reason")).to_contain_text("second.wav")
        await page.click(".channel:has-text('right side') button")
        await expect(page.locator("#call-id")).to_have_text("second.wav, right side")
        await expect(page.locator("#call-facts")).to_contain_text("of 2 turns")
        await expect(page.locator(".row", has_text="first.wav")).to_have_count(0)
        await expect(page.locator("#problems")).to_be_hidden()
