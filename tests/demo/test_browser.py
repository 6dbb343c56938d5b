"""The page in headless Chromium."""

import base64
import queue
import shutil
import threading
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.recipe import Recipe
from dishlens.demo import limits, views
from dishlens.explain.explainer import EARLY_SAMPLES
from dishlens.nutrition import DISCLAIMER, nutrition_of

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --use-fake-device-for-media-stream --use-fake-ui-for-media-stream"
)
HAND_OVER = """([type, text]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], "photo.png"));
    const Kind = type === "paste" ? ClipboardEvent : DragEvent;
    document.dispatchEvent(new Kind(type, { clipboardData: files, dataTransfer: files }));
}"""
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def window(site):
    """One tab for all the tests, as loading it takes longest. It must ask for nothing from outside, and never fail."""
    with sync_playwright() as playwright:
        tab, faults = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split()).new_page(), []
        tab.on("request", lambda sent: sent.url.startswith((site.url, "blob:", "data:")) or faults.append(sent.url))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("pageerror", faults.append)
        tab.goto(site.url)
        tab.wait_for_selector("[data-ready]")
        yield tab, faults


@pytest.fixture
def tab(window):
    tab, faults = window
    yield tab
    tab.evaluate("document.querySelector('#filters').reset()")
    assert not faults and tab.evaluate("window.ran") is None


def choose(tab, path):
    tab.set_input_files("#file", path)


def expect_map(tab, lens, path, label=None):
    expect(tab.locator("#map")).to_have_attribute("src", views.data_uri(lens.explain(path, label).image))
    expect(tab.locator("#map")).to_be_visible()


def test_a_photo_gives_all_five_results_which_follow_corrections_and_filters(tab, page_lens, photo):
    choose(tab, photo)
    titles = tab.locator(".card .title > :last-child")
    expect(titles).to_have_text([match.title for match in page_lens(photo).recipes])
    expect(tab.locator("#dish h2")).to_have_text("mapo tofu")
    expect(tab.get_by_text("no basis for allergy decisions")).to_be_visible()
    expect(tab.locator(".staples").get_by_label("salt")).to_be_checked()
    expect_map(tab, page_lens, photo)
    tab.select_option("#target", "ingredient:tofu")
    expect_map(tab, page_lens, photo, "tofu")

    card = tab.locator(".card").first
    card.locator("summary").first.click()
    for text in (
        "by Ada",
        "400 g tofu",
        "Simmer the tofu",
        "320 kcal a serving, the recipe's own",
        "The original at recipes.example",
    ):
        expect(card.get_by_text(text)).to_be_visible()
    assert card.locator("img").evaluate("image => image.naturalWidth") == 96

    tab.get_by_label("tofu", exact=True).uncheck()
    for name in ("unobtainium", "avocados"):
        tab.get_by_label("Add an ingredient").fill(name)
        tab.get_by_role("button", name="Add", exact=True).click()
        expect(tab.locator(".yours")).to_have_count(1 + (name == "avocados"))
        expect(tab.locator("#add-problem")).to_be_visible(visible=name == "unobtainium")
    expect(titles).to_have_text([one.title for one in page_lens(photo, absent=["tofu"], present=["avocado"]).recipes])
    tab.get_by_text("Undo my corrections").click()
    expect(tab.get_by_label("tofu", exact=True)).to_be_checked()

    tab.select_option("[name=method]", "photo")
    expect(titles).to_have_text([match.title for match in page_lens(photo, method="photo").recipes])
    tab.get_by_label("Without").fill("peanut")
    expect(titles).to_have_count(8)
    tab.select_option("[name=cuisine]", "Mexican")
    tab.get_by_label("Containing").fill("rice")
    expect(titles).to_have_text(["guacamole with rice"])
    tab.get_by_label("Title has").fill("tofu")
    expect(tab.get_by_text("No recipe matches")).to_be_visible()


def test_a_wrong_dish_is_put_right_and_undone(tab, page_lens, photo):
    choose(tab, photo)
    dish, titles = tab.locator("#dish h2"), tab.locator(".card .title > :last-child")
    expect(dish).to_have_text("mapo tofu")
    candidates = tab.locator(".dishes li").all_text_contents()
    tab.locator("[data-dish=guacamole]").click()
    expect(dish).to_have_text("guacamole")
    expect(titles).to_have_text([match.title for match in page_lens(photo, dish="guacamole").recipes])
    expect(tab.locator(".dishes li")).to_have_text(candidates)
    expect_map(tab, page_lens, photo, "guacamole")
    tab.get_by_text("Undo my corrections").click()
    expect(dish).to_have_text("mapo tofu")
    expect(titles).to_have_text([match.title for match in page_lens(photo).recipes])
    expect(tab.locator("#target")).to_have_value("dish:mapo tofu")


def test_a_card_has_nutrition_scales_and_is_filtered_by_calories(tab, page_lens, photos):
    choose(tab, photos["guacamole"])
    expect(tab.locator("#dish h2")).to_have_text("guacamole")
    card, recipe = tab.locator(".card").first, page_lens.cookbook[page_lens(photos["guacamole"]).recipes[0].row]
    expect(card.locator(".calories")).to_have_text(f"{nutrition_of(recipe).per_serving.kcal} kcal a serving, estimated")
    card.locator("summary").first.click()
    expect(card.get_by_text(DISCLAIMER)).to_be_visible()
    expect(card.locator("table")).to_be_hidden()
    card.get_by_text("The working").click()
    expect(card.locator("tbody tr")).to_contain_text(list(recipe.ingredients))

    amounts, servings = card.locator(".amounts"), card.get_by_label("Servings")
    expect(amounts).to_contain_text("serves 4-6")
    servings.fill("5000")
    expect(card.locator(".problem")).to_contain_text("at most 1,000")
    servings.fill("10")
    expect(amounts).to_contain_text("4 avocados")
    expect(card.locator(".problem")).to_be_hidden()

    tab.get_by_label("Max calories").fill("300")
    expect(tab.locator(".card")).to_have_count(4)
    expect(tab.get_by_text("4 for having no figure")).to_be_visible()
    expect(amounts).to_contain_text("4 avocados")
    expect(card.locator("table")).to_be_visible()
    servings.fill("")
    expect(amounts).to_contain_text("2 avocados")


def test_rough_maps_are_shown_until_the_final_one_comes(tab, page_lens, photo, tmp_path, monkeypatch):
    made, shown, explain_steps = queue.Queue(), threading.Semaphore(0), page_lens.explain_steps

    def one_at_a_time(*given, **options):
        for why in explain_steps(*given, **options):
            made.put(views.data_uri(why.image))
            yield why
            shown.acquire(timeout=30)

    Image.open(photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(unseen := tmp_path / "unseen.png")
    expect(tab.locator("#map-wait")).to_be_hidden()
    with monkeypatch.context() as patch:
        patch.setattr(page_lens, "explain_steps", one_at_a_time)
        choose(tab, unseen)
        expect(tab.locator("#map-wait")).to_be_visible()
        for _ in range(len(EARLY_SAMPLES) + 1):
            expect(tab.locator("#map")).to_have_attribute("src", made.get(timeout=30))
            expect(tab.locator("#map")).to_be_visible()
            expect(tab.locator("#map-wait")).to_be_visible()
            shown.release()
    expect(tab.locator("#map-wait")).to_be_hidden()
    expect_map(tab, page_lens, unseen)


def test_a_newer_photo_never_shows_the_older_ones_map_or_corrections(tab, page_lens, photos, monkeypatch):
    turns, explain = threading.Semaphore(0), page_lens.explain_steps

    def held(*given, progress):
        progress(1, 4)
        turns.acquire(timeout=30)
        return explain(*given)

    with monkeypatch.context() as patch:
        patch.setattr(page_lens, "explain_steps", held)
        choose(tab, photos["mapo tofu"])
        expect(tab.locator("#map-progress")).to_have_attribute("value", "0.25")
        tab.get_by_label("salt").uncheck()
        expect(tab.locator(".yours")).to_have_count(1)
        choose(tab, photos["guacamole"])
        expect(tab.locator("#dish h2")).to_have_text("guacamole")
        expect(tab.locator(".yours")).to_have_count(0)
        turns.release()
        expect(tab.locator("#map-progress")).to_have_attribute("value", "0.25")
        assert tab.locator("#map").get_attribute("src") is None
        turns.release()
    expect_map(tab, page_lens, photos["guacamole"])


def test_every_way_in_works(tab, photos, markup, tmp_path):
    dish = tab.locator("#dish h2")
    Image.open(photos["mapo tofu"]).save(heic := tmp_path / "phone.heic")
    choose(tab, heic)
    expect(dish).to_have_text("mapo tofu")
    expect(tab.locator("#photo")).to_have_js_property("naturalWidth", 96)
    tab.get_by_alt_text("Example: 1").click()
    expect(dish).to_have_text("guacamole")
    expect(tab.locator("#credit")).to_have_text(f"Photo: {markup}")
    for way, name in (("paste", "grandma's special"), ("drop", "mapo tofu")):
        tab.evaluate(HAND_OVER, [way, base64.b64encode(photos[name].read_bytes()).decode()])
        expect(dish).to_have_text(name)
    tab.get_by_text("Use the camera").click()
    tab.wait_for_function("document.querySelector('video').videoWidth > 0")
    tab.get_by_text("Take the photo").click()
    expect(tab.locator("#photo")).to_have_js_property("naturalWidth", 1280)
    expect(tab.locator("#working")).to_be_hidden()
    expect(tab.locator("#problem")).to_be_hidden()


def test_a_long_visit_outlasts_its_upload(tab, site, photo):
    choose(tab, photo)
    expect(tab.locator("#map")).to_be_visible()
    for path in site.uploads.folder.glob("*/photo"):
        path.unlink()
    tab.evaluate(f"() => {{ const now = Date.now; Date.now = () => now() + {limits.KEEP_MINUTES} * 60000; }}")
    tab.get_by_label("salt").uncheck()
    expect(tab.locator(".yours")).to_have_count(1)


def test_what_is_not_food_can_be_answered_anyway(tab, page_lens, photo, tmp_path, monkeypatch):
    forward = page_lens.heads.forward

    def no_food(*given, **options):
        out = forward(*given, **options)
        return replace(out, food_logit=-out.food_logit.abs())

    monkeypatch.setattr(page_lens.heads, "forward", no_food)
    Image.open(photo).rotate(180).save(other := tmp_path / "other.png")
    choose(tab, other)
    expect(tab.get_by_text("does not look like food")).to_be_visible()
    expect(tab.locator("#recipes-panel")).to_be_hidden()
    tab.get_by_text("Answer anyway").click()
    expect(tab.locator(".card")).to_have_count(10)
    expect(tab.locator("#map")).to_be_visible()


def test_refusals_are_explained(tab, photo, tmp_path):
    (bad := tmp_path / "bad.jpg").write_text("no photo")
    choose(tab, bad)
    expect(tab.locator("#problem")).to_contain_text("not a readable image")
    expect(tab.locator("#results")).to_be_hidden()
    with bad.open("r+b") as file:
        file.truncate(limits.UPLOAD_MB * 10**6 + 1)
    choose(tab, bad)
    expect(tab.locator("#problem")).to_have_text(limits.TOO_LARGE)
    tab.route("**/queue/join", lambda route: route.fulfill(status=503), times=1)
    choose(tab, photo)
    expect(tab.locator("#problem")).to_have_text(limits.BUSY)


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(tab, site, photo, markup, monkeypatch):
    words = dict.fromkeys(("title", "description", "cuisine", "servings", "author"), markup)
    lists = dict.fromkeys(("ingredients", "instructions", "other_names"), (markup, "x" * 200))
    addresses = {"url": "javascript:window.ran=1", "photo_url": "https://recipes.example/photo.jpg"}
    recipe = Recipe("1", **words, **lists, **addresses, nutrition={markup: markup})
    monkeypatch.setattr(Cookbook, "__getitem__", lambda *_: recipe)
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.set_input_files("#file", {"name": f"{markup}.png", "mimeType": "image/png", "buffer": photo.read_bytes()})
    tab.locator(".card summary").first.click()
    assert tab.locator(".card").first.text_content().count(markup) >= 10
    assert tab.locator(".card :is(a, img)").count() == 0
    tab.get_by_label("Add an ingredient").fill(markup)
    tab.get_by_label("Add an ingredient").press("Enter")
    expect(tab.locator("#add-problem")).to_contain_text(markup)
    expect(tab.locator(".small-print li")).to_have_text(f"1: {markup}")
    assert tab.locator("#dishlens").evaluate("page => page.scrollWidth") <= 360
