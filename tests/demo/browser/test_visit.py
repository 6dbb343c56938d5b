"""Giving the page a photo, and correcting its answer."""

import base64
import queue
import threading
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

import tiny
from dishlens import DishLens, DishLensError
from dishlens.analysis import Item
from dishlens.demo import limits, views
from dishlens.explain.explainer import EARLY_SAMPLES

HAND_OVER = """([type, text]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], "photo.png"));
    const field = type === "paste" ? "clipboardData" : "dataTransfer";
    document.body.dispatchEvent(Object.assign(new Event(type, { bubbles: true }), { [field]: files }));
}"""


@pytest.fixture
def unseen(tmp_path, request):
    """A photo of mapo tofu of which the server remembers nothing."""
    tiny.draw(tiny.MENU["mapo tofu"][0], list(request.node.name.encode())).save(path := tmp_path / "unseen.png")
    return path


def test_a_photo_gives_all_five_results(visitor, tab, page_lens, photo):
    visitor.ask_about(photo)
    visitor.expect_recipes(page_lens(photo))
    expect(visitor.dish).to_have_text("mapo tofu")
    expect(tab.get_by_text("no basis for allergy decisions")).to_be_visible()
    expect(visitor.checkbox("salt")).to_be_checked()
    visitor.expect_map(page_lens.explain(photo))
    visitor.pick("Explain", "tofu (ingredient)")
    visitor.expect_map(page_lens.explain(photo, "tofu"))


def test_a_wrong_dish_is_put_right_by_a_click_or_a_search(visitor, tab, page_lens, photo):
    visitor.ask_about(photo)
    candidates = tab.locator(".candidates li").all_text_contents()
    tab.locator(".candidates").get_by_text("guacamole").click()
    expect(visitor.dish).to_have_text("guacamole")
    visitor.expect_recipes(page_lens(photo, dish="guacamole"))
    expect(tab.locator(".candidates li")).to_have_text(candidates)
    visitor.expect_map(page_lens.explain(photo, "guacamole"))

    search = tab.get_by_label("Search all names")
    search.fill("grand")
    tab.locator(".found").get_by_text("grandma's special").click()
    expect(visitor.dish).to_have_text("grandma's special")
    expect(search).to_have_value("")
    visitor.button("Take back my choice").press("Enter")
    expect(visitor.dish).to_have_text("mapo tofu")
    expect(visitor.dish).to_be_focused()
    expect(tab.get_by_role("combobox", name="Explain")).to_have_value("mapo tofu")


def test_ingredients_are_corrected_and_each_correction_can_be_undone(visitor, tab, page_lens, photo):
    visitor.ask_about(photo)
    tofu, yours = visitor.checkbox("tofu"), tab.locator(".yours-list .chip")
    first = tofu.inner_text()
    for tick_again in (lambda: tofu.press("Space"), lambda: visitor.add("Tofu"), visitor.button("Undo: no tofu").click):
        tofu.press("Space")
        expect(yours).to_have_text(["no tofu ×"])
        expect(tofu).to_be_focused()
        tick_again()
        expect(yours).to_have_count(0)
        expect(tofu).to_be_checked()
        assert tofu.inner_text() == first

    visitor.add("avocados, limme")
    expect(yours).to_have_text(["with avocado ×"])
    expect(tab.get_by_label("Add an ingredient")).to_have_value("limme")
    visitor.button("lime").click()
    expect(yours).to_have_count(2)
    expect(tab.get_by_label("Add an ingredient")).to_have_value("")
    visitor.expect_recipes(page_lens(photo, present=["avocado", "lime"]))
    visitor.button("Undo my corrections").press("Enter")
    expect(yours).to_have_count(0)
    expect(tab.get_by_role("heading", name="Ingredients")).to_be_focused()


def test_a_food_or_any_spot_can_be_tapped(visitor, tab, page_lens, tmp_path, monkeypatch):
    plate, look = Image.new("RGB", (192, 72)), DishLens.__call__
    for left, dish in ((0, "mapo tofu"), (96, "guacamole")):
        plate.paste(tiny.draw(tiny.MENU[dish][0], 5), (left, 0))
    plate.save(photo := tmp_path / "plate.png")
    items = [Item("mapo tofu", 0.9, [0, 0, 0.5, 0.5]), Item("guacamole", 0.8, [0.5, 0, 1, 1])]
    monkeypatch.setattr(DishLens, "__call__", lambda *given, **options: replace(look(*given, **options), items=items))
    visitor.ask_about(photo)
    expect(tab.locator(".food")).to_have_text(["mapo tofu", "guacamole"])

    tab.locator(".food").last.click()
    expect(tab.locator(".food").last).to_have_attribute("aria-pressed", "true")
    expect(visitor.dish).to_contain_text("guacamole")
    visitor.expect_recipes(page_lens(photo, box=items[1].box))
    visitor.expect_map(page_lens.explain(photo, "dish:guacamole", box=items[1].box))

    tab.locator(".tappable").click(position={"x": 10, "y": tab.locator(".tappable").bounding_box()["height"] - 10})
    expect(tab.locator(".frame.chosen")).to_have_attribute("style", "--x0: 0; --y0: 0.7; --x1: 0.3; --y1: 1.0")
    visitor.button("Back to the whole photo").click()
    expect(tab.locator(".frame.chosen")).to_have_count(0)
    visitor.expect_recipes(page_lens(photo))


def test_rough_maps_are_shown_until_the_final_one_comes(visitor, tab, page_lens, unseen, monkeypatch):
    made, shown, explain_steps = queue.Queue(), threading.Semaphore(0), page_lens.explain_steps

    def one_at_a_time(*given, **options):
        for why in explain_steps(*given, **options):
            made.put(views.data_uri(why.image))
            yield why
            shown.acquire(timeout=30)

    with monkeypatch.context() as patch:
        patch.setattr(page_lens, "explain_steps", one_at_a_time)
        visitor.ask_about(unseen)
        for _ in range(len(EARLY_SAMPLES) + 1):
            expect(visitor.map).to_have_attribute("src", made.get(timeout=30))
            expect(visitor.map).to_be_visible()
            expect(tab.locator("#map-frame")).to_have_attribute("data-state", "rough")
            shown.release()
    visitor.expect_map(page_lens.explain(unseen))


def test_a_newer_photo_stops_the_map_and_drops_the_corrections(visitor, tab, page_lens, photos, monkeypatch):
    pause, explain_steps, started = threading.Event(), page_lens.explain_steps, []

    def endless(*given, progress, **options):
        started.append(given)
        while len(started) == 1 and not pause.wait(0.05):
            progress(1, 4)
        return explain_steps(*given, **options)

    with monkeypatch.context() as patch:
        patch.setattr(page_lens, "explain_steps", endless)
        try:
            visitor.ask_about(photos["mapo tofu"])
            expect(tab.locator("#map-progress")).to_contain_text("25.0%")
            expect(visitor.map).to_be_hidden()
            visitor.checkbox("salt").click()
            expect(tab.locator(".tag.yours")).to_have_count(1)
            visitor.ask_about(photos["guacamole"])
            expect(tab.locator(".tag.yours")).to_have_count(0)
            expect(visitor.map).to_have_attribute("alt", "LIME map for guacamole")
        finally:
            pause.set()
    visitor.expect_map(page_lens.explain(photos["guacamole"]))


def test_a_map_that_fails_can_be_tried_again(visitor, page_lens, photo, monkeypatch):
    def fail(*_, **__):
        raise DishLensError("out of order")

    with monkeypatch.context() as patch:
        patch.setattr(page_lens, "explain_steps", fail)
        visitor.ask_about(photo)
        expect(visitor.button("Try again")).to_be_visible()
    visitor.button("Try again").click()
    visitor.expect_map(page_lens.explain(photo))


def test_every_way_in_works(visitor, tab, photos, markup, tmp_path):
    Image.open(photos["mapo tofu"]).save(heic := tmp_path / "phone.heic")
    with tab.expect_file_chooser() as chooser:
        visitor.button("Choose a photo").click()
    chooser.value.set_files(heic)
    expect(tab.locator("#photo img")).to_have_js_property("naturalWidth", 96)
    tab.get_by_alt_text("Example: 1").click()
    expect(visitor.dish).to_have_text("guacamole")
    expect(tab.locator(".credit")).to_have_text(f"Photo: {markup}")
    for way, name in (("paste", "grandma's special"), ("drop", "mapo tofu")):
        tab.evaluate(HAND_OVER, [way, base64.b64encode(photos[name].read_bytes()).decode()])
        expect(visitor.dish).to_have_text(name)
    (tags := Image.Exif())[0x0112] = 6
    Image.open(photos["mapo tofu"]).save(turned := tmp_path / "turned.webp", exif=tags)
    visitor.choose(turned)
    expect(tab.locator("#photo img")).to_have_js_property("naturalWidth", 72)


def test_the_camera_takes_a_photo_and_stops_when_a_file_is_chosen(visitor, tab, photo):
    for finish in (visitor.button("Take the photo").click, lambda: visitor.choose(photo)):
        tab.evaluate("document.querySelector('#photo img')?.removeAttribute('src')")
        visitor.button("Use the camera").click()
        tab.wait_for_function("document.querySelector('video').videoWidth > 0")
        track = tab.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        finish()
        tab.wait_for_function("document.querySelector('#photo img')?.src")
        assert track.evaluate("track => track.readyState") == "ended"
        expect(tab.locator("#viewfinder")).to_be_hidden()


def test_a_second_photo_overtakes_a_slow_upload(visitor, tab, photos):
    held = []
    tab.route("**/upload", lambda route: route.continue_() if held else held.append(route))
    with tab.expect_request("**/upload"):
        visitor.choose(photos["grandma's special"])
    visitor.ask_about(photos["guacamole"])
    expect(visitor.dish).to_have_text("guacamole")
    with tab.expect_response("**/upload"):
        held[0].continue_()
    visitor.checkbox("salt").click()
    expect(tab.locator(".tag.yours")).to_have_count(1)
    expect(visitor.dish).to_contain_text("guacamole")


def test_a_refusal_is_one_sentence_and_the_answer_stays(visitor, tab, photo, tmp_path):
    visitor.ask_about(photo)
    problem = tab.locator("#problem span")
    (bad := tmp_path / "notes.txt").write_text("no photo")
    visitor.choose(bad)
    expect(problem).to_contain_text("The photo cannot be read: not a readable image")
    with bad.open("r+b") as file:
        file.truncate(limits.UPLOAD_MB * 10**6 + 1)
    visitor.choose(bad)
    expect(problem).to_have_text(limits.TOO_LARGE)
    expect(visitor.dish).to_have_text("mapo tofu")
    visitor.checkbox("salt").click()
    expect(tab.locator(".tag.yours")).to_have_count(1)
    expect(problem).to_be_hidden()


def test_a_busy_server_can_be_asked_again(visitor, tab, photo):
    visitor.ask_about(photo)
    expect(tab.locator("#map-frame")).to_have_attribute("data-state", "done")
    tab.route("**/queue/join*", lambda route: route.fulfill(status=503, json={"detail": "Queue is full."}), times=1)
    tab.get_by_label("Without").fill("peanut")
    expect(tab.locator("#problem")).to_contain_text("may be busy")
    expect(visitor.titles.first).to_be_hidden()  # They still hold peanut.
    visitor.button("Try again").click()
    expect(visitor.titles).to_have_count(8)
    expect(visitor.titles.first).to_be_visible()


def test_an_answer_comes_although_gradio_closed_its_stream_too_early(visitor, tab, photo):
    visitor.ask_about(photo)
    expect(tab.locator("#map-frame")).to_have_attribute("data-state", "done")
    closing = {"content_type": "text/event-stream", "body": 'data: {"msg": "close_stream"}\n\n'}
    tab.route("**/queue/data*", lambda route: route.fulfill(**closing), times=1)
    visitor.checkbox("salt").click()
    expect(tab.locator(".tag.yours")).to_have_count(1)


def test_what_is_not_food_can_be_answered_anyway(visitor, tab, page_lens, unseen, monkeypatch):
    forward = page_lens.heads.forward

    def no_food(*given, **options):
        out = forward(*given, **options)
        return replace(out, food_logit=-out.food_logit.abs())

    monkeypatch.setattr(page_lens.heads, "forward", no_food)
    visitor.ask_about(unseen)
    expect(visitor.dish).to_have_text("This does not look like food")
    expect(tab.locator("#recipes")).to_be_hidden()
    visitor.button("Answer anyway").click()
    expect(visitor.titles.first).to_be_visible()
    expect(visitor.map).to_be_visible()
