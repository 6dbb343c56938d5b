import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dishlens.cookbook.readers import Skipped
from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

DATA = Path(__file__).parents[4] / "shared" / "data"
TOAST = {"id": "007", "title": "Toast", "ingredients": ["1 slice bread", "butter"], "instructions": ["Toast.", "Eat."]}
EXPECTED = Recipe("007", "Toast", ("1 slice bread", "butter"), ("Toast.", "Eat."))


def as_csv(*rows, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **options).writerows(rows)
    return buffer.getvalue()


def as_parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


TABLES = {
    "list.json": [TOAST],
    "one.json": TOAST,
    "wrapped.json": {"recipes": [TOAST]},
    "lines.jsonl": json.dumps(TOAST) + "\n\n",
    "table.parquet": as_parquet([TOAST]),
    "literals.csv": as_csv(TOAST, map(str, TOAST.values())),
    "SHEET.CSV": "\ufeffMy recipes;;;\r\n"
    + as_csv(
        ["ID", "Recipe Name", "Ingredients", "Method"],
        ["", "", "", ""],
        ["007", "Toast", "1 slice bread\nbutter", "Toast.\nEat."],
        delimiter=";",
    ),
    "layer1.json": [
        {
            **TOAST,
            "partition": "train",
            "ingredients": [{"text": line} for line in TOAST["ingredients"]],
            "instructions": [{"text": line} for line in TOAST["instructions"]],
        }
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_table_gives_the_same_recipe_loose_or_zipped(name, write, read, zipped):
    assert read(write(name, TABLES[name])) == [EXPECTED]
    assert read(write("all.zip", zipped({name: TABLES[name]}))) == [EXPECTED]


def test_recipenlg(write, read):
    text = as_csv(
        ["", "title", "ingredients", "directions", "link", "source", "NER"],
        [0, "Tea", '["1 c. water", "tea"]', '["Steep."]', "www.example.org/r?id=1", "Gathered", '["water"]'],
    )
    assert read(write("full_dataset.csv", text)) == [
        Recipe("0", "Tea", ("1 c. water", "tea"), ("Steep.",), url="https://www.example.org/r?id=1")
    ]


def test_food_com_pairs_amounts_only_where_they_line_up(write, read):
    header = "RecipeId Name AuthorName Images RecipeIngredientQuantities RecipeIngredientParts Calories"
    header += " SaturatedFatContent RecipeServings RecipeInstructions"
    image = "https://example.org/w_5,h_4/a.jpg"
    text = as_csv(
        header.split(),
        [1, "A", "Kim", f'"{image}"', 'c("2", NA, "1/2")', 'c("eggs", "salt", "leek")', 90.5, 1, 2, '"Stir, bake."'],
        [2, "B", "Kim", "character(0)", 'c("2", NA, "1")', 'c("eggs", "leek")', "NA", "NA", "NA", 'c("Cut.", "Fry.")'],
        [3, "C", "Kim", f'c("{image}", "https://example.org/b.jpg")', '"3"', '"figs"', 1, 1, 1, '"Eat."'],
    )
    first, second, third = read(write("recipes.csv", text))
    assert first == Recipe(
        "1",
        "A",
        ("2 eggs", "salt", "1/2 leek"),
        ("Stir, bake.",),
        servings="2",
        author="Kim",
        nutrition={"calories": "90.5", "saturated fat": "1"},
        photo_url=image,
    )
    assert second == Recipe("2", "B", ("eggs", "leek"), ("Cut.", "Fry."), author="Kim", notes=("Quantities: 2, 1",))
    assert (third.ingredients, third.photo_url) == (("3 figs",), image)


def test_bad_rows_are_skipped_and_text_is_left_alone(write, read):
    text = as_csv(["title", "ingredients"], ["", "egg"], ["Air", ""], ["Cut", '["egg", "ha'], ["<b>A &amp; B", "egg"])
    *skipped, recipe = read(write("t.csv", text))
    assert [item.where.rpartition(", ")[2] for item in skipped] == ["row 1", "row 2", "row 3"]
    assert skipped[0].reason == "no title"
    assert "neither ingredients nor instructions" in skipped[1].reason
    assert "cut short" in skipped[2].reason
    assert recipe.title == "<b>A &amp; B"


def test_a_fault_midway_keeps_the_earlier_rows(write, read):
    *recipes, last = read(write("t.jsonl", f"{json.dumps(TOAST)}\n" * 3 + '{"title": "Cu'))
    assert recipes == [EXPECTED] * 3
    assert "the rest was not read: line 4" in last.reason


def test_columns_can_be_named(write, read):
    path = write("t.csv", "Gericht,Zutaten\nBrei,Hafer|Milch\n")
    with pytest.raises(DishLensError, match=r"found the columns gericht, zutaten.*--column title=NAME"):
        read(path)
    [recipe] = read(path, columns={"title": "Gericht", "ingredients": "Zutaten"})
    assert (recipe.title, recipe.ingredients) == ("Brei", ("Hafer", "Milch"))
    with pytest.raises(DishLensError, match="expected one of the fields"):
        read(path, columns={"titel": "Gericht"})


def test_json_rows_may_differ_in_their_keys(write, read):
    rows = [{"x": "A", "steps": "Boil."}, {"steps": "Fry."}, {"x": "B\ud83d", "ingredients": ["egg"], "id": 5.0}]
    first, second, third = read(write("t.json", rows), columns={"title": "x"})
    assert (first.title, first.instructions, third.title, third.id) == ("A", ("Boil.",), "B?", "5")
    assert isinstance(second, Skipped)


def test_an_id_from_content_ignores_the_row_and_the_file(write, read):
    a, b = read(write("one.csv", "title,ingredients\nA,egg|oil\nA,ham\n"))
    assert [recipe.id for recipe in read(write("two.csv", "title,ingredients\nA,ham\nA,egg|oil\n"))] == [b.id, a.id]
    assert a.id != b.id


def test_photos_and_other_fields(write, read, photo):
    write("pics/toast.JPG", photo)
    rows = [{**TOAST, "image": name} for name in ("pics\\toast.jpg", "pics/toast", str(write("a.png", photo)))]
    assert [recipe.photo for recipe in read(write("t.json", rows))] == [photo] * 3
    row = {**TOAST, "image": {"bytes": photo, "path": "x.jpg"}, "cuisine": ["Thai", "Lao"], "nutrition": "{'fat': 2}"}
    [recipe] = read(write("t.parquet", as_parquet([row])))
    assert (recipe.photo, recipe.cuisine, recipe.nutrition) == (photo, "Thai, Lao", {"fat": "2"})


@pytest.mark.skipif(not DATA.exists(), reason="needs the shared data")
@pytest.mark.parametrize(("name", "count", "photos"), [("howtocook-zh", 368, 180), ("wikibooks", 234, 197)])
def test_shared_sets(name, count, photos, read):
    recipes = read(DATA / name)
    assert (len({recipe.id for recipe in recipes}), sum(bool(recipe.photo) for recipe in recipes)) == (count, photos)


@pytest.mark.parametrize(
    "text",
    [
        "id,recipe,ingredient,amount,unit\n1,Satay,chicken,1,kg\n2,Soup,leek,2,\n3,SATAY.,peanuts,100,g\n",
        "title,ingredients\nSatay,1 kg chicken\n,100 g peanuts\n",
        "name,strIngredient2,strMeasure2,strIngredient1,strMeasure1\nSatay,peanuts,100 g,chicken,1 kg\n",
        "title,Ingredients (meat),Ingredients (sauce)\nSatay,1 kg chicken,100 g peanuts\n",
        "title,ingredients,sauce ingredients,cleaned ingredients\nSatay,1 kg chicken,100 g peanuts,chicken\n",
        as_csv(["title", "ingredients"], ["Satay", [{"name": "chicken", "amount": "1 kg"}, "100 g peanuts"]]),
    ],
)
def test_other_layouts(text, write, read):
    assert read(write("t.csv", text))[0].ingredients == ("1 kg chicken", "100 g peanuts")


def test_two_short_recipes_of_one_title_stay_two(write, read):
    assert len(read(write("t.csv", "title,ingredients,method\nEggs,2 eggs,Boil.\nEggs,3 eggs,Fry.\n"))) == 2


def test_unused_columns_are_named_and_can_become_notes(write, read, caplog):
    path = write("t.csv", "title,ingredients,Prep time (min),Garnish,Empty\nSoup,leek,5,peanuts,\n")
    assert read(path)[0].times == {"prep": "5 min"}
    assert "t.csv: garnish. --column" in caplog.text
    assert read(path, columns={"notes": "garnish"})[0].notes == ("peanuts",)
