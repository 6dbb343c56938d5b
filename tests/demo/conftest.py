"""One page for all the tests here, on the tiny model and a cookbook with photos, authors and links."""

import csv
import json

import httpx
import pytest
from gradio_client import Client

import tiny
from dishlens import DishLens, index
from dishlens.demo import Page


@pytest.fixture(scope="session")
def markup():
    return "<img src=x onerror=window.ran=1> {{7*7}} ${window.ran=1}"


@pytest.fixture(scope="session")
def page_lens(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    rows = [("title", "ingredients", "instructions", "cuisine", "author", "url", "image", "calories", "servings")]
    facts = {"mapo tofu": ("320", ""), "guacamole": ("", "4-6"), "grandma's special": ("", "")}
    for dish, (colour, lines, steps) in tiny.MENU.items():
        for extra in ("garlic", "onion", "parsley", "rice"):
            tiny.draw(colour, len(rows)).save(folder / (name := f"{len(rows)}.png"))
            cuisine, url = "Mexican" if dish == "guacamole" else "Other", f"https://recipes.example/{len(rows)}"
            ingredients = "\n".join([*lines, f"20 g {extra}"])
            rows.append((f"{dish} with {extra}", ingredients, steps, cuisine, "Ada", url, name, *facts[dish]))
    with (folder / "recipes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    index([folder / "recipes.csv"], folder / "book", model=tiny_model)
    return DishLens.from_pretrained(tiny_model, folder / "book")


@pytest.fixture(scope="session")
def photos(tmp_path_factory, markup):
    """A photo of each dish, in a folder of examples."""
    folder = tmp_path_factory.mktemp("examples")
    paths = {dish: folder / f"{number}.png" for number, dish in enumerate(tiny.MENU)}
    for number, (dish, path) in enumerate(paths.items()):
        tiny.draw(tiny.MENU[dish][0], 999, (96 + 8 * number, 72)).save(path)
    (folder / "credits.json").write_text(json.dumps({"1.png": markup}))
    return paths


@pytest.fixture(scope="session")
def site(page_lens, photos):
    with Page(page_lens, examples=photos["guacamole"].parent) as page:
        yield page


@pytest.fixture(scope="session")
def client(site, tmp_path_factory):
    client = Client(site.url, verbose=False, analytics_enabled=False, download_files=tmp_path_factory.mktemp("maps"))
    yield client
    client.close()


@pytest.fixture(scope="session")
def http(site):
    with httpx.Client(base_url=site.url, timeout=30) as http:
        yield http


@pytest.fixture
def upload(http):
    return lambda path: http.post("/gradio_api/upload", files={"files": (path.name, path.read_bytes())}).json()[0]


@pytest.fixture
def call(http):
    """An endpoint's last event over plain HTTP."""

    def call(endpoint, *data):
        event = http.post(f"/gradio_api/call/{endpoint}", json={"data": data}).json()["event_id"]
        return json.loads(http.get(f"/gradio_api/call/{endpoint}/{event}").text.rpartition("data: ")[2])

    return call
