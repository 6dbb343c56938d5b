"""However a recipe is laid out, all of it comes back. The files in fixtures/recipes are model-written."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

FILES = Path(__file__).parents[2] / "fixtures" / "recipes"
LEEKS, PEAS = ("2 leeks", "1 potato"), ("300 g peas", "1 onion")
DESCRIBED = ("Slice the leeks and soften them in butter.", "Simmer with the potato and top with peanuts.")
READINGS = {
    "label-under-list.md": [
        {"ingredients": ("200 g oats", "50 g peanuts", "80 g honey"), "ingredient_groups": ("Dry", "Dry", "Wet")}
    ],
    "sibling-heading.md": [
        {
            "ingredients": ("6 carrots", "2 tbsp sesame seeds"),
            "instructions": ("Peel the carrots.", "Bake, and add the topping."),
            "instruction_groups": ("Prep directions (5 min)", "Cooking directions"),
        }
    ],
    "list-after-method.md": [
        {"ingredients": ("chicken", "100 g peanuts"), "instructions": ("Grill.",), "notes": ("Serve with cashews.",)}
    ],
    "plain-line.md": [{"ingredients": ("chicken", "100 g peanuts, crushed")}],
    "steps-under-recipe.md": [{"ingredients": (), "instructions": ("Rinse the rice.", "Boil it.")}],
    "two-parts.md": [
        {
            "ingredient_groups": ("Pastry",) * 3 + ("Filling",) * 3,
            "instruction_groups": ("Pastry",) * 2 + ("Filling",) * 2,
            "times": {"prep": "30 min", "bake": "50 min"},
            "notes": ("Cover with foil after 30 minutes or it burns.",),
        }
    ],
    "no-break-space.md": [{"title": "Leeks on toast"}],
    "obsidian.md": [
        {
            "ingredients": ("2 leeks", "1 tsp House spice"),
            "instructions": ("Simmer.",),
            "nutrition": {"calories": "90 kcal"},
            "notes": (),
        }
    ],
    "escaped-bullets.md": [{"ingredients": ("2 leeks", "1-2 potatoes")}],
    "table.md": [{"ingredients": PEAS, "instructions": ("Boil and blend.",)}],
    "recipemd.md": [{"ingredients": PEAS, "instructions": ("Boil and blend.",), "servings": "2 servings"}],
    "leek.cook.md": [{"ingredients": LEEKS, "instructions": ("Slice leeks and simmer with potato.",)}],
    "plain.txt": [{"title": "Leek soup", "ingredients": LEEKS, "instructions": ("Boil, then blend.",)}],
    "components": [{"title": "Almond base"}, {"ingredients": ("6 plums", "Almond base", "200 g ground almonds")}],
    "steps/description.html": [{"instructions": DESCRIBED}],
    "steps/description.json": [{"instructions": DESCRIBED}],
    "steps/by-id.html": [{"instructions": ("Slice.", "Simmer.")}],
    "steps/two-recipes.html": [{"ingredients": LEEKS}, {"title": "Pea soup"}],
    "steps/microdata.html": [{"instructions": ("Slice the leeks and simmer them.",)}],
    "remark-in-header.csv": [{"ingredients": ("500 g chicken", "100 g peanuts")}],
    "wide.csv": [{"ingredients": ("chicken", "peanuts")}],
    "row-per-ingredient.csv": [{"ingredients": ("1 kg chicken", "100 g peanuts")}, {"ingredients": ("2 leek",)}],
    "unnamed-column.csv": [{"title": "Leek soup"}, {"title": "Pea soup"}, {"title": "Corn soup"}],
    "heading-lines.json": [{"ingredients": ("200 g tofu",)}],
    "words.csv": [{}, {}, {"ingredients": ("3 Eier", "200 g Mehl", "1 Paprika, rot")}, {"title": "Aioli"}],
}


@pytest.mark.parametrize("name", READINGS)
def test_each_file_has_its_reading(name, read):
    for suffix, module in ((".html", "recipe_scrapers"), (".cook.md", "cooklang")):
        if name.endswith(suffix):
            pytest.importorskip(module)
    for recipe, fields in zip(read(FILES / name), READINGS[name], strict=True):
        assert {field: getattr(recipe, field) for field in fields} == fields


@pytest.mark.parametrize("site", ["hugo", "jekyll", "vault"])
def test_a_site_or_vault_gives_the_photo(site, read):
    [recipe] = read(FILES / "photos" / site)
    assert recipe.photo == next((FILES / "photos" / site).rglob("leek.jpg")).read_bytes()


FOODS = ["peanuts", "plain flour", "leeks, sliced", "Crème fraîche", "salt (to taste)", "花生", "soy sauce"]
LINE = st.builds("{}{}".format, st.sampled_from(["", "2 ", "100 g ", "½ cup ", "1-2 tbsp "]), st.sampled_from(FOODS))
STEP = st.sampled_from(["Stir.", "Bake for 50 min.", "Chill, then slice.", "Add 2 eggs; whisk well.", "Serve hot!"])
PART = st.tuples(st.lists(LINE, min_size=1, max_size=3), st.lists(STEP, min_size=1, max_size=3))
RECIPE = st.lists(PART, min_size=1, max_size=3).map(
    lambda parts: dict(zip(("Base", "Sauce", "Top"), parts, strict=False))
)
NOTE = "Keeps for a week in cashew oil."


def written(parts, choose):
    """Markdown or plain text, with its sections or its parts outermost."""
    heading = choose(["## {}\n", "{}\n---\n", "**{}**\n", "{}:\n", "## 🥕 {}:\n\n"])
    subheading = choose(["**{}**\n", "**{}:**\n", "{}:\n", *["### {}\n", "## {}\n"] * heading.startswith("#")])
    bullet = choose(["- {}", "* {}", "\\- {}", "• {}", "- [ ] {}", "{}", "{}\n", "- *{}*"])
    number, gap = choose(["1. {}", "1) {}", "- {}", "{}", "{}\n"]), choose(["", "\n"])
    first, second = choose([("Ingredients", "Method"), ("Zutaten", "Zubereitung"), ("食材", "做法")])

    def listed(marker, lines):
        return "".join(f"{marker.format(line)}\n" for line in lines) + gap

    def section(name, marker, at):
        body = (subheading.format(part) + listed(marker, lists[at]) for part, lists in parts.items())
        return "\n" + heading.format(name) + "".join(body)

    if choose([True, False]):
        text = section(first, bullet, 0) + section(second, number, 1)
    else:
        text = "".join(
            f"\n## {part}\n### {first}\n{listed(bullet, lines)}### {second}\n{listed(number, steps)}"
            for part, (lines, steps) in parts.items()
        )
    title, suffix = choose([("# Pie\n", ".md"), ("Pie\n===\n", ".txt"), ("---\ntitle: Pie\n---\n", ".md")])
    return f"pie{suffix}", f"{title}{text}\n## Notes\n{NOTE}\n"


def front_matter(parts, choose):
    shape = choose([dict, lambda pairs: [{"name": name, "items": lines} for name, lines in pairs]])
    lines, steps = (json.dumps(shape((part, lists[at]) for part, lists in parts.items())) for at in (0, 1))
    return "pie.md", f"---\ntitle: Pie\ningredients: {lines}\ndirections: {steps}\nnotes: {NOTE}\n---\n"


def with_headings(parts, at, marker):
    return [line for part, lists in parts.items() for line in (marker.format(part), *lists[at])]


def schema_org(parts, choose):
    key = choose(["text", "name", "description"])
    sections = [
        {"name": part, "itemListElement": [{key: step} for step in steps]} for part, (_, steps) in parts.items()
    ]
    lines = with_headings(parts, 0, choose(["## {}", "{}:", "**{}**"]))
    record = {"@type": "Recipe", "name": "Pie", "recipeIngredient": lines, "recipeInstructions": sections}
    return "pie.json", record | {"notes": NOTE}


def table(parts, choose):
    join = choose(["\n".join, json.dumps, repr])
    lines, steps = with_headings(parts, 0, "{}:"), with_headings(parts, 1, "## {}")
    wide = {
        f"{name} {at}": line for name, some in (("Ingredient", lines), ("Step", steps)) for at, line in enumerate(some)
    }
    long = [["Pie", part, line, join(steps), NOTE] for part, lists in parts.items() for line in lists[0]]
    long_header = ["Title", "Part", "Ingredient", "Steps", "Notes"]
    layouts = [
        [["Title", "Ingredients (one a line)", "Method", "Notes"], ["Pie", join(lines), join(steps), NOTE]],
        [["Title", *wide, "Notes"], ["Pie", *wide.values(), NOTE]],
        *[[long_header, *long], [long_header, long[0], *(["", *row[1:3], "", ""] for row in long[1:])]]
        * (len(long) > 1),
    ]
    rows = choose(layouts)
    if choose([True, False]):
        csv.writer(text := io.StringIO(), delimiter=choose(",;\t")).writerows(rows)
        return choose(["pie.csv", "pie.txt"]), text.getvalue()
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(data := io.BytesIO())
    return "pie.xlsx", data.getvalue()


@pytest.mark.parametrize("layout", [written, front_matter, schema_org, table])
@settings(derandomize=True, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck))
@given(parts=RECIPE, data=st.data())
def test_every_line_and_step_comes_back_in_its_group(layout, write, read, parts, data):
    [recipe] = read(write(*layout(parts, lambda options: data.draw(st.sampled_from(options)))))
    assert recipe.grouped_ingredients() == [(part, lines) for part, (lines, _) in parts.items()]
    assert recipe.grouped_instructions() == [(part, steps) for part, (_, steps) in parts.items()]
    assert (recipe.title, recipe.notes) == ("Pie", (NOTE,))


SHAPES = "# {}|## {}|### {}|**{}**|{}:|- {}|  - {}|- 2 {}|1. {}|1. {}.|{}|{}.|> {}|    {}|2 g {}|- {}:"
SHAPES += "|## Ingredients ({})"
SHAPES += (
    "|Method: {}|## Notes - {}|## Step 1: {}|## Nutrition: {}|## About: {}|```\n{}\n```|[[{}]]|- **{}**|Source: {}"
)
FRAMES = ["", "---", "## Method", "**Ingredients**", "## Tips", "## Nutrition", "## Recipe", "Prep 5 min", "Serves 2"]


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*SHAPES.split("|"), "\n|{}|x|\n|-|-|\n|1|y|\n", *FRAMES]), max_size=12))
def test_no_word_of_any_markdown_is_lost(write, read, shapes):
    words = [f"word{letter}" for letter in "abcdefghijkl"]
    text = "\n".join(shape.format(word) for shape, word in zip(shapes, words, strict=False))
    found = repr(read(write("pie.md", f"# Pie\n## Ingredients\n- egg\n{text}"))).lower()
    assume("skipped(" not in found)  # That is reported.
    assert [word for word in words if word in text and word not in found] == []
