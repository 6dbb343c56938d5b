"""The page in a headless browser: Chromium, or with DISHLENS_TEST_BROWSER=firefox, a stock Firefox."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from dishlens.demo.views import data_uri

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
FIREFOX_PREFERENCES = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
expect.set_options(timeout=30_000)


class Visitor:
    """The steps that many tests take. `page` is a tab, or a frame in one."""

    def __init__(self, page):
        self.page, self.dish, self.titles = page, page.locator("#dish h2"), page.locator(".card .recipe-title")
        self.map = page.locator("#map img")
        page.wait_for_selector("[data-ready]")

    def choose(self, file):
        self.page.set_input_files("#file", file)

    def ask_about(self, file):
        self.choose(file)
        expect(self.page.locator("#working")).to_be_empty()

    def checkbox(self, name):
        return self.page.get_by_role("checkbox", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def add(self, text):
        self.page.get_by_label("Add an ingredient").fill(text)
        self.page.get_by_label("Add an ingredient").press("Enter")

    def pick(self, menu, option):
        self.page.get_by_role("combobox", name=menu).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def expect_recipes(self, analysis):
        """The page puts the recipes for the dish first, and those that only fill the list last."""
        grouped = sorted(analysis.recipes, key=lambda match: ["same", "related", "other"].index(match.relation))
        expect(self.titles).to_have_text([match.title for match in grouped])

    def expect_map(self, why):
        expect(self.page.locator("#map-frame")).to_have_attribute("data-state", "done")
        expect(self.map).to_have_attribute("src", data_uri(why.image))
        expect(self.map).to_be_visible()


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in this thread."""
    is_firefox = os.environ.get("DISHLENS_TEST_BROWSER") == "firefox"
    names = ["firefox"] if is_firefox else ["chromium-headless-shell", "chromium"]  # The first starts much faster.
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs the browser on PATH")
    with sync_playwright() as playwright:
        if is_firefox:
            options = {"channel": "moz-firefox", "firefox_user_prefs": FIREFOX_PREFERENCES}
            yield playwright.firefox.launch(executable_path=program, **options)
        else:
            yield playwright.chromium.launch(executable_path=program, args=FLAGS.split())


@pytest.fixture(scope="module")
def open_tab(browser):
    """A tab that must ask for nothing from outside, never fail, and never run a user's text."""

    @contextmanager
    def open_tab(address):
        tab, faults, own = browser.new_page(reduced_motion="reduce"), [], ("http://127.0.0.1:", "blob:", "data:")
        tab.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.goto(address)
        yield tab
        assert not faults and tab.evaluate("window.ran") is None
        tab.close()

    return open_tab


@pytest.fixture(scope="module")
def tab(open_tab, site):
    """One for all the tests of a module, as loading it takes longest."""
    with open_tab(site.url) as tab:
        yield tab


@pytest.fixture(scope="session")
def visitor_of():
    return Visitor


@pytest.fixture
def visitor(tab):
    yield Visitor(tab)
    tab.unroute_all()
    tab.get_by_test_id("toast-body").evaluate_all("toasts => toasts.forEach((toast) => (toast.style.display = 'none'))")
    for field in tab.locator("#filters input:not([role=combobox])").all():
        if field.input_value():
            field.fill("")
