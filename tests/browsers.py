"""Opens a folder's page in a real browser, which can reach no network."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "browser.sessionhistory.max_total_viewers": 0,  # so that Back loads the page again
}

needs_chromium, needs_firefox = (
    pytest.mark.skipif(not (path or os.environ.get("CI")), reason=f"{name} is not installed")
    for name, path in (("Chromium", CHROMIUM), ("Firefox", FIREFOX))
)
ENGINES = ["chromium", pytest.param("firefox", marks=needs_firefox)]


CHARTS = """() => Object.fromEntries([...document.querySelectorAll('.plot')]
    .filter((plot) => plot.data)
    .map((plot) => [plot.chart.title, plot.data.filter((trace) => trace.meta)]))"""


def settled(page):
    """Waits for the replay that was chosen last, which is unpacked in the background."""
    page.wait_for_function("!document.querySelector('[aria-busy=true]')")


def plotted(page):
    """The lines that each chart has drawn, by its title."""
    return page.evaluate(CHARTS)


def number_in(text):
    return float(text.replace(",", ""))


@contextmanager
def opened(folder, engine="chromium"):
    """The page must log no error, and ask for nothing but itself."""
    url, trouble = Path(folder, "report.html").absolute().as_uri(), []
    own = (url, "blob:", "data:", "about:")
    with sync_playwright() as playwright:
        if engine == "chromium":
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        else:  # This channel drives a stock Firefox, over WebDriver BiDi.
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=FIREFOX_SETTINGS
            )
        page = browser.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(url, timeout=120_000)
        settled(page)
        yield page
    assert trouble == []
