"""From a file to the filter: what a reader has kept, `without` finds."""

from pathlib import Path

import pytest

from dishlens.cookbook.filters import Filters, RecipeFilter
from dishlens.cookbook.readers import read_recipes

FILES = Path(__file__).parents[1] / "fixtures" / "recipes"
PEANUTS = ["label-under-list.md", "list-after-method.md", "plain-line.md", "remark-in-header.csv", "wide.csv"]


@pytest.mark.parametrize(
    ("names", "without", "left"),
    [
        ([*PEANUTS, "row-per-ingredient.csv", "steps/description.json", "steps-under-recipe.md"], "peanut", ["Soup"]),
        (["list-after-method.md", "components", "table.md"], "tree nuts", ["Pea soup"]),
        (["sibling-heading.md", "table.md"], "sesame", ["Pea soup"]),
        (["words.csv"], "egg", ["Dressing"]),  # Aioli usually has some.
        (["words.csv"], "fish, flour, clove", ["Meringue", "Aioli"]),
        (["words.csv"], "garlic", ["Meringue", "Dressing", "Pfannkuchen"]),
    ],
)
def test_what_is_left(names, without, left, make_book):
    book = make_book(read_recipes([str(FILES / name) for name in names]))
    allowed = RecipeFilter(book).allowed(Filters(without=[without]))
    assert [recipe.title for recipe, kept in zip(book, allowed, strict=True) if kept] == left
