"""Starts `loadpath demo`, and works its page as a visitor would."""

import asyncio
import os
import re
import shutil
from contextlib import asynccontextmanager
from types import SimpleNamespace

from playwright.async_api import async_playwright, expect

from tests.support.forked import launch

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_SECONDS = 30
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
# Emulating a graphics card, and drawing an address bar that nobody sees, cost more than the page does.
UNUSED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    # This list replaces Playwright's own, so it repeats those that steady a page or keep off the network.
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,Translate"
)
FLAGS = [
    "--disable-lcd-text",
    "--disable-gpu",
    "--disable-software-rasterizer",
    f"--disable-features={UNUSED}",
]

expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 2)


@asynccontextmanager
async def started(folder, *arguments, installed=False, **environment):
    """It inherits no setting, so no real key can reach it. Its temporary files go in `folder`/tmp."""
    (scratch := folder / "tmp").mkdir(exist_ok=True)
    own = {"LOADPATH_HOME": str(folder / "home"), "LOADPATH_PORT": "0", "TMPDIR": str(scratch)}
    env, out, err = {"PATH": os.environ["PATH"]} | own | environment, folder / "stdout", folder / "stderr"
    process = await launch(["demo", *arguments], folder, env, out, err, installed)
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while "its data.\n" not in (printed := out.read_text()):
                assert process.returncode is None, err.read_text()
                await asyncio.sleep(0.02)
        yield SimpleNamespace(address=re.search(r"http://\S+", printed)[0], printed=printed, scratch=scratch)
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
    assert process.returncode == 0
    assert "Traceback" not in (folder / "stderr").read_text()


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        await browser.close()


@asynccontextmanager
async def visiting(browser, address, **options):
    """Fails if a script threw, or if the page tried something that its own policy forbids."""
    async with await browser.new_context(**{"viewport": DESKTOP, "locale": "en-US"} | options) as context:
        page, faults = await context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        await page.goto(address)
        await page.locator("#rules > *").first.wait_for(state="attached")
        yield Visitor(page)
        assert faults == []


class Visitor:
    def __init__(self, page):
        self.page = page
        self.box = page.get_by_role("textbox", name="Message")
        self.posts, self.private = page.locator(".post"), page.locator(".post.private")
        self.answers = self.posts.filter(has=self.button("Why?"))
        self.rules, self.dialog = page.locator("#rules"), page.get_by_role("dialog")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def act_as(self, handle):
        await self.page.get_by_label("Act as").select_option(handle)

    async def say(self, text):
        await self.box.fill(text)
        await self.box.press("Enter")

    async def ask(self, question):
        before = await self.answers.count()
        await self.say(f"@Loadpath {question}")
        await expect(self.answers).to_have_count(before + 1)
        return self.answers.nth(before)

    async def tab_to(self, target, key="Tab"):
        await target.wait_for()
        for _ in range(60):
            if await target.evaluate("element => element === document.activeElement"):
                return
            await self.page.keyboard.press(key)
        raise AssertionError(f"{key} never reaches {target}")
