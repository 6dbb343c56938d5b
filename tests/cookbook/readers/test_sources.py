import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dishlens.cookbook.readers import Skipped, read_recipes
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

EGG = "# Egg\n## Ingredients\n- egg\n"


def test_a_mixed_folder_reports_what_it_could_not_use(write, read, photo):
    write("a-broken.json", "{")
    write("b/egg.MD", EGG)
    write("c.csv", "id,title,ingredients\n9,Ham,ham\n")
    write("d.xls", b"PK")
    write("loose.jpg", photo)
    write("b/._egg.md", b"\0\5")
    broken, egg, ham, sheet = read(write(".DS_Store", b"\0").parent)
    assert (egg.id, ham.id) == ("egg", "9")
    assert broken.where.endswith("a-broken.json")
    assert "not valid JSON" in broken.reason
    assert "as .xlsx" in sheet.reason


@pytest.mark.parametrize("name", ["nowhere", "data/typo.csv", "./a", "a/b/c", ""])
def test_a_missing_source_raises_before_anything_is_read(name, write):
    with pytest.raises(DishLensError, match="no such file or folder"):
        read_recipes([str(write("egg.md", EGG)), name])


def test_an_address_is_refused():
    with pytest.raises(DishLensError, match="save the page"):
        read_recipes(["https://example.org/pie"])


def test_a_folder_with_nothing_readable_raises(write, read):
    with pytest.raises(DishLensError, match=r"(?s)no readable recipe file.*notes\.md: found no ingredients"):
        read(write("notes.md", "Rain.").parent)


def test_photos_stay_within_the_source(tmp_path, write, read, photo, caplog):
    secret = tmp_path / "secret.jpg"
    secret.write_bytes(photo)
    book = write("inside.jpg", photo).parent
    (book / "link.jpg").symlink_to(secret)
    (book / ".loop.jpg").symlink_to(book / ".loop.jpg")
    (book / "alias.jpg").symlink_to(book / "inside.jpg")
    (book / ".out").symlink_to(tmp_path)
    outside = [
        "../../secret.jpg",
        str(secret),
        "../link.jpg",
        "../.out/secret.jpg",
        "../.loop.jpg",
        "t.json",
        "a\0/b.jpg",
    ]
    inside = ["../inside.jpg", "../alias.jpg"]
    write("sub/t.json", [{"title": "A", "ingredients": "egg", "image": name} for name in outside + inside])
    assert [recipe.photo for recipe in read(book)] == [None] * len(outside) + [photo] * len(inside)
    assert "no readable photo '../../secret.jpg' within the source" in caplog.text


def test_heavy_libraries_wait_until_needed(write):
    code = "import sys; from dishlens.cookbook.readers import read_recipes; assert list(read_recipes(sys.argv[1:]));"
    code += "print([name for name in ('torch', 'datasets', 'pyarrow', 'recipe_scrapers') if name in sys.modules])"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", code, write("egg.md", EGG)], env=environment, text=True)
    assert output.strip() == "[]"


KEYS = st.sampled_from(
    """name title text id url image images ingredients steps instruction directions nutrition quantities food amount
    author cuisine servings photos photo_data data bytes path @id @graph @value recipeIngredient recipeInstructions
    recipeYield identifier display quantity itemListElement""".split()  # noqa: SIM905
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('a/.[{"\n\0:', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
SHAPES = [
    {"ingredients": ["egg"]},
    {"@type": "Recipe", "recipeIngredient": ["egg"]},
    {"slug": "a", "recipeIngredient": ["egg"]},
    {"working_time": 1, "steps": [{"instruction": "Boil."}]},
    {"photo_data": None, "directions": "Boil."},
]


@settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(SHAPES), st.dictionaries(KEYS, VALUES, max_size=6))
def test_any_json_gives_well_formed_items_or_a_message(write, read, shape, fields):
    path = write("any.json", json.dumps([{"name": "A", **shape, **fields}]))
    try:
        items = read(path)
    except DishLensError as error:
        assert str(path) in str(error)
        return
    for item in items:
        assert isinstance(item, Recipe | Skipped)
        if isinstance(item, Recipe):
            texts = (item.id, item.title, *item.ingredients, *item.instructions, *item.nutrition.values())
            assert all(isinstance(text, str) and text for text in texts)
            assert item.ingredients or item.instructions
