"""Filters and cards, and how the whole page looks to a screen reader, a phone and a printer."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.recipe import Recipe
from dishlens.nutrition import DISCLAIMER, nutrition_of


@pytest.fixture
def recipe(tab):
    return tab.locator("#cards .recipe:visible")


def test_filters_give_their_accounts_beside_the_caution(visitor, tab, page_lens, photo):
    visitor.ask_about(photo)
    expect(tab.locator(".same .card")).to_have_count(4)
    expect(tab.get_by_role("heading", name="For mapo tofu")).to_be_visible()
    visitor.pick("Search by", "Recipe photo")
    visitor.expect_recipes(page_lens(photo, method="photo"))
    visitor.pick("Cuisine", "Mexican")
    tab.get_by_label("Without").fill("peanut")
    tab.get_by_label("Containing").fill("rice")
    expect(visitor.titles).to_have_text(["guacamole with rice"])
    accounts = page_lens(photo, without=["peanut"], containing=["rice"], cuisine="Mexican").filters
    expect(tab.locator(".accounts li")).to_contain_text([account.message for account in accounts])
    expect(tab.locator(".accounts").get_by_text("With an allergy")).to_be_visible()
    expect(tab.get_by_text("No recipe for mapo tofu passes these filters")).to_be_visible()
    tab.get_by_label("Title has").fill("tofu")
    expect(tab.get_by_text("No recipe matches")).to_be_visible()
    visitor.pick("Cuisine", "Any")
    visitor.pick("Search by", "Best match")


def test_a_card_opens_where_it_is_and_scales(visitor, tab, recipe, page_lens, photos):
    visitor.ask_about(photos["guacamole"])
    card = tab.locator(".card").nth(1)
    card.scroll_into_view_if_needed()
    before = card.bounding_box()
    card.click()
    assert [card.bounding_box()[side] for side in ("x", "y", "width")] == [before["x"], before["y"], before["width"]]
    written = page_lens.cookbook[int(card.get_attribute("data-row"))]
    expect(card).to_contain_text(f"{nutrition_of(written).per_serving.kcal} kcal a serving, estimated")
    for text in ("serves 4-6", "Mash the avocados", DISCLAIMER, "The original at recipes.example"):
        expect(recipe.get_by_text(text)).to_be_visible()
    recipe.get_by_text("The working").click()
    expect(recipe.locator("tbody tr")).to_contain_text(list(written.ingredients))

    servings = recipe.get_by_label("Servings")

    def serve(number):
        servings.press("ControlOrMeta+a")
        servings.press("Backspace")
        tab.keyboard.type(number)

    serve("5000")
    expect(recipe.locator(".problem")).to_contain_text("at most 1,000")
    serve("10")
    expect(recipe.locator(".amounts")).to_contain_text("4 avocados")
    tab.get_by_label("Max calories").fill("300")
    expect(tab.get_by_text("4 for having no figure")).to_be_visible()
    expect(servings).to_have_value("10")
    expect(recipe.locator("table")).to_be_visible()
    serve("")
    expect(recipe.locator(".amounts")).to_contain_text("2 avocados")


def test_a_recipe_is_copied_and_saved(visitor, tab, recipe, photo):
    visitor.ask_about(photo)
    tab.locator(".card").first.click()
    title = visitor.titles.first.inner_text()
    tab.evaluate("addEventListener('copy', ({ target }) => (window.copied = target.value))")
    visitor.button("Copy").click()
    expect(visitor.button("Copied")).to_be_focused()
    assert tab.evaluate("copied").startswith(title) and "- 400 g tofu\n" in tab.evaluate("copied")
    with tab.expect_download() as saving:
        visitor.button("Save as JSON").click()
    saved = json.loads(saving.value.path().read_bytes())
    assert (saving.value.suggested_filename, saved["@type"], saved["name"]) == (f"{title}.json", "Recipe", title)


def test_a_long_recipe_prints_alone_on_one_sheet_in_black(visitor, tab, browser, photo, monkeypatch):
    steps = ("Stir the pot gently, taste it, and let it simmer until the sauce coats the back of a spoon. " * 3,) * 14
    monkeypatch.setattr(Cookbook, "__getitem__", lambda *_: Recipe("1", "Feast", ("100 g rice",) * 36, steps))
    visitor.ask_about(photo)
    tab.locator(".card").first.click()
    tab.evaluate(
        "() => { document.body.classList.add('dark'); print = () => dispatchEvent(new Event('beforeprint')); }"
    )
    try:
        visitor.button("Print").click()
        sheet = tab.locator("#dishlens-sheet")
        expect(sheet.locator("li")).to_have_count(50)
        expect(sheet.locator("li").first).to_have_css("color", "rgb(0, 0, 0)")
        assert sheet.evaluate("sheet => sheet.offsetHeight") <= 900
        for paper in ("A4", "Letter") if browser.browser_type.name == "chromium" else ():
            margin = dict.fromkeys(("top", "right", "bottom", "left"), "15mm")
            assert len(re.findall(rb"/Type /Page\b", tab.pdf(format=paper, margin=margin))) == 1
    finally:
        tab.evaluate("() => { document.body.classList.remove('dark'); dispatchEvent(new Event('afterprint')); }")


def test_axe_finds_nothing_serious_in_light_or_dark(visitor, tab, photo):
    visitor.ask_about(photo)
    tab.get_by_label("Without").fill("peanut")
    expect(tab.locator(".accounts")).to_be_visible()
    tab.locator(".card").first.click()
    visitor.add("avocado, limme")
    expect(visitor.button("lime")).to_be_visible()
    expect(tab.locator("#map-frame")).to_have_attribute("data-state", "done")
    for rules in ({}, {"runOnly": ["color-contrast"]}):
        tab.wait_for_function("!document.querySelector('#dishlens [aria-busy]') && !document.getAnimations().length")
        found = Axe().run(tab, options={"resultTypes": ["violations"], **rules}).response["violations"]
        tab.evaluate("document.body.classList.toggle('dark')")
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], node["html"]) for one in serious for node in one["nodes"]] == []


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(visitor, tab, recipe, photo, markup, monkeypatch):
    words = dict.fromkeys(("title", "description", "cuisine", "servings", "author"), markup)
    lists = dict.fromkeys(("ingredients", "instructions", "other_names", "notes"), (markup, "x" * 200))
    addresses = {"url": "javascript:window.ran=1", "photo_url": "https://recipes.example/photo.jpg"}
    hostile = Recipe("1", **words, **lists, **addresses, nutrition={markup: markup})
    monkeypatch.setattr(Cookbook, "__getitem__", lambda *_: hostile)
    size = tab.viewport_size
    tab.set_viewport_size({"width": 360, "height": 740})
    visitor.ask_about({"name": f"{markup}.png", "mimeType": "image/png", "buffer": photo.read_bytes()})
    tab.locator(".card").first.click()
    assert recipe.text_content().count(markup) >= 10 and tab.locator("#cards :is(a, img)").count() == 0
    visitor.add(markup)
    expect(tab.locator("#corrections")).to_contain_text(markup)
    expect(tab.locator("#credits li")).to_have_text(f"1: {markup}")
    assert tab.locator("#dishlens").evaluate("page => page.scrollWidth") <= 360
    assert visitor.button("Choose a photo").bounding_box()["x"] > 0
    tab.set_viewport_size(size)
