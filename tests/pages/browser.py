"""Real browsers. A test that takes the `browser` fixture runs in Chromium and in Firefox.

pytestmark = pytest.mark.asyncio(loop_scope="session")

async with visit(browser, server, "/review", key=KEY) as page:
    await expect(page.locator("h1")).to_have_text("angerline")
"""

import re
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from load_tests.servers import free_port
from tests.support import require

TIMEOUT_MS = 20_000
DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 390, "height": 760}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-ui-for-media-stream",
]
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.download.alwaysOpenPanel": False,  # it would take the keyboard from later tests
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    "media.autoplay.default": 0,
    "media.navigator.permission.disabled": True,
}
# Firefox reports these as errors of the page, although nothing was thrown.
FAILED_SOCKET = re.compile(r"establish a connection to the server at ws|to ws\S+ was interrupted")

expect.set_options(timeout=TIMEOUT_MS)


@asynccontextmanager
async def launched(name, sound_card, downloads):
    """The system's own browser. What it asks of any host but loopback goes to a closed port."""
    program = shutil.which(name) or shutil.which(f"{name}-esr") or shutil.which(f"{name}-browser")
    require(program, f"needs {name}")
    nowhere = free_port()
    common = {
        "executable_path": program,
        "env": sound_card.environment,
        "downloads_path": downloads,
    }
    async with async_playwright() as playwright:
        if name == "chromium":
            flags = [*CHROMIUM_FLAGS, f"--proxy-server=127.0.0.1:{nowhere}"]
            browser = await playwright.chromium.launch(args=flags, **common)
        else:
            proxy = {"network.proxy.type": 1}
            for scheme in ("http", "ssl"):
                proxy[f"network.proxy.{scheme}"] = "127.0.0.1"
                proxy[f"network.proxy.{scheme}_port"] = nowhere
            browser = await playwright.firefox.launch(
                channel="moz-firefox",  # WebDriver BiDi, which needs no patched build
                firefox_user_prefs=FIREFOX_PREFERENCES | proxy,
                **common,
            )
        async with browser:
            yield browser


@asynccontextmanager
async def visit(browser, server, path="/", *, key=None, viewport=DESKTOP, script=None):
    """A page that must throw nothing, and ask nothing of other hosts. `script` runs first in it."""
    faults, urls = [], []
    async with await browser.new_context(viewport=viewport, ignore_https_errors=True) as context:
        page = await context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        page.on("websocket", lambda socket: urls.append(socket.url))
        if script:
            await page.add_init_script(script)
        await page.goto(server.url + path)
        if key:
            await enter_key(page, key)
            await expect(page.locator("#key-dialog")).to_be_hidden()
        yield page
    faults = [fault for fault in faults if not FAILED_SOCKET.search(str(fault))]
    assert not faults, faults
    own = (server.url, server.ws_url, f"blob:{server.url}", "data:")
    assert [url for url in urls if not url.startswith(own) or "a-key" in url] == []


async def enter_key(page, key):
    await page.fill("#key", key)
    await page.press("#key", "Enter")
