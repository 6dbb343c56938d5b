import pytest

from dishlens.cookbook.recipe import Recipe

RECORD = {
    "id": "5b0e",
    "slug": "leek-soup",
    "name": "Leek soup",
    "image": "x9Qa",
    "recipe_servings": 4.0,
    "org_url": "https://example.org/leek",
    "recipe_ingredient": [
        {"title": "Base", "quantity": 2.0, "food": {"name": "leek"}, "note": "", "display": "2 leeks"},
        {"quantity": 0.5, "unit": {"name": "litre"}, "food": {"name": "stock"}, "note": "hot"},
        {"quantity": 1.0, "unit": None, "food": None, "note": "2 tbsp butter"},
    ],
    "recipe_instructions": [{"title": "", "text": "Simmer."}],
    "totalTime": "40 minutes",
    "notes": [{"title": "Tip", "text": "Top with peanuts."}],
    "nutrition": {"calories": "120", "fat_content": "6", "sugar_content": None},
}


def expected(photo=None):
    ingredients = ("2 leeks", "0.5 litre stock, hot", "2 tbsp butter")
    fields = {"servings": "4", "url": "https://example.org/leek", "nutrition": {"calories": "120", "fat": "6"}}
    fields |= {"ingredient_groups": ("Base",) * 3, "times": {"total": "40 minutes"}}
    fields |= {"notes": ("Tip: Top with peanuts.",)}
    return [Recipe("leek-soup", "Leek soup", ingredients, ("Simmer.",), photo=photo, **fields)]


@pytest.mark.parametrize(("folder", "image"), [("recipes/leek-soup/", "images/original.webp"), ("", "original.webp")])
def test_bulk_and_single_exports(folder, image, write, read, zipped, photo):
    members = {f"{folder}leek-soup.json": RECORD, folder + image: photo, f"{folder}images/min-original.webp": b"small"}
    assert read(write("export.zip", zipped(members))) == expected(photo)


def test_the_api_spelling(write, read):
    record = {key.replace("_s", "S").replace("_i", "I").replace("_url", "URL"): v for key, v in RECORD.items()}
    assert read(write("page.json", {"page": 1, "items": [record]})) == expected()
