import pytest

from dishlens.cookbook.recipe import Recipe
from dishlens.errors import DishLensError

FULL = """---
id: 007
Author: Ada
cuisine: British
servings: 4
source: https://example.org/pie
---
# Leek *pie*

A winter
supper. <!-- check this -->

![The pie](pics/leek%20pie.jpg)

## 🥕 Ingredients (serves 4)
### Pastry
- [ ] 200 g **flour**
- 100 g [butter](butter.md)

### Filling
Weigh these after trimming.

* 3 leeks, <thin>
  and washed

## Method
### Pastry
1. Rub.
2. Chill.

### Notes
- Freezes well.

### Filling
Soften the leeks.

## Nutrition
- Calories: 400

## Serve with
- peas
"""


def test_a_full_recipe(write, read, photo):
    write("pics/leek pie.jpg", photo)
    assert read(write("pie.md", FULL)) == [
        Recipe(
            "007",
            "Leek pie",
            ("200 g flour", "100 g butter", "3 leeks, <thin> and washed"),
            ("Rub.", "Chill.", "Soften the leeks."),
            description="A winter supper.",
            cuisine="British",
            servings="4",
            author="Ada",
            url="https://example.org/pie",
            nutrition={"calories": "400"},
            photo=photo,
            ingredient_groups=("Pastry", "Pastry", "Filling"),
            instruction_groups=("Pastry", "Pastry", "Filling"),
            notes=("Filling:", "Weigh these after trimming.", "Freezes well.", "Serve with:", "peas"),
        )
    ]


@pytest.mark.parametrize(
    "text",
    [
        "## Ingredients\n- 1 egg\n- salt\n## Directions\nBoil.",
        "\ufeffEgg\r\n===\r\nINGREDIENTS:\r\n---\r\n1. 1 egg\r\n2. salt\r\n\r\nSteps\r\n---\r\n- Boil.",
        "# Egg\n**Ingredients**\n1 egg\nsalt\n\n**Method:**\nBoil.",
        "# Egg\n**Ingredients**\n- 1 egg\n- salt\n**Method:**\n1. Boil.",
        "# Egg\n## Ingredients\n- 1 egg\n- salt\n\n1. Boil.",
        "# Egg\n## Ingredients\n- 1 egg\n- salt\n\nBoil.",
        "# Egg\n## Ingredients\n- 1 egg\n\n**For the top:**\n- salt\n## Method\nBoil.",
        "# Egg\n## Ingredients\n- 1 egg\n- For the top:\n  - salt\n## Method\nBoil.",
        "# Egg\n## Ingredients\n- 1 egg\n## For the top\n- salt\n## Method\nBoil.",
        "# Egg\n## Wet ingredients\n- 1 egg\n## Dry ingredients\n- salt\n## Step 1\nBoil.",
        "# Egg\n## Ingredients\n| Amount | Item |\n|--|--|\n| 1 | egg |\n| | salt |\n## Method\nBoil.",
        "# Egg\n## Ingredients\n```\n1 egg\nsalt\n```\n## Method\nBoil.",
        "## Why I like it\nIt is quick.\n## Ingredients\n- 1 egg\n- salt\n## Method\nBoil.",
        "# Egg\n## Ingredients\n## Base\n- 1 egg\n## Top\n- salt\n## Method\nBoil.\n## Serve with\n- toast",
        "# Ingredients\n- 1 egg\n- salt\n# Instructions\nBoil.",
        '+++\ntitle = "Egg"\n+++\n## Zutaten\n- 1 egg\n- salt\n## Zubereitung\nBoil.',
        "Ingredients: 1 egg; salt\nMethod: Boil.",
        "# Egg\n## Ingredients\n1 egg<br>salt\n## Method\n<p>Boil.</p>\n{{< rating >}}",
        "# Egg\n\n---\n- *1* egg\n\n## Top\n- salt\n\n---\nBoil.",
        "---\ningredients:\n- {amount: 1, name: egg}\n- name: salt\n---\nBoil.",
        "---\ningredients: [1 egg, salt]\n---\n## Method\nBoil.",
    ],
)
def test_ways_to_write_one_recipe(text, write, read):
    [recipe] = read(write("Egg.md", text))
    assert (recipe.id, recipe.title) == ("Egg", "Egg")
    assert (recipe.ingredients, recipe.instructions) == (("1 egg", "salt"), ("Boil.",))


@pytest.mark.parametrize(
    ("first", "second"), [("必备原料和工具", "操作"), ("一、食材：", "二、做法"), ("用料", "步驟")]
)
def test_chinese_headings(first, second, write, read):
    text = (
        f"# 拌黄瓜的做法\n## {first}\n- 黄瓜\n- 蒜\n## 计算\n- 每人一根\n## {second}\n- 拍碎拌匀\n## 附加内容\n- 冷藏"
    )
    [recipe] = read(write("拌黄瓜.md", text))
    assert recipe == Recipe(
        "拌黄瓜", "拌黄瓜的做法", ("黄瓜", "蒜"), ("拍碎拌匀",), notes=("计算:", "每人一根", "冷藏")
    )


@pytest.mark.parametrize("title", ["#", "##"])
def test_several_recipes_in_one_file(title, write, read):
    text = "".join(f"{title} {name}\n#{title} Ingredients\n- {name} leaves\n" for name in ("Tea", "Salad"))
    tea, salad = read(write("all.md", text))
    assert (tea.title, tea.ingredients) == ("Tea", ("Tea leaves",))
    assert (salad.title, salad.ingredients) == ("Salad", ("Salad leaves",))
    assert tea.id != salad.id


def test_parts_under_one_title_are_one_recipe(write, read):
    [recipe] = read(write("a.md", "# Pie\n## Crust\n### Ingredients\n- flour\n## Top\n### Ingredients\n- figs"))
    assert (recipe.title, recipe.ingredients) == ("Pie", ("flour", "figs"))


@pytest.mark.parametrize("image", ["![[图 1.png|300]]", '<img width="3" src="图 1.png">', "![](/图%201.png)"])
def test_other_ways_to_show_a_photo(image, write, read, photo):
    write("图 1.png", photo)
    assert read(write("a.md", f"{image}\n## Ingredients\n- egg"))[0].photo == photo


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Diary\nRain.", "found no ingredients"),
        ("# Site\n- [Soups](soups.md)\n- 2024 in review\n\n1. Clone it.", "found no ingredients"),
        ("---\ntitle: a: b\n---\n## Ingredients\n- egg", "front matter"),
        ("## Ingredients\n- crème".encode("cp1252"), "not UTF-8"),
        (bytes(5_000_001), "over the limit of 5 MB"),
    ],
    ids=["heading", "readme", "front matter", "encoding", "size"],
)
def test_unreadable_files_name_the_cause(content, cause, write, read):
    with pytest.raises(DishLensError, match=rf"a\.md: .*{cause}"):
        read(write("a.md", content))


def test_times_servings_and_other_metadata(write, read):
    text = "---\nlayout: post\ntags: [quick, nuts]\nprepTime: PT1H5M\n---\n# Egg\n- ⏲️ Cook time: 10 min\n- Serves 4\n"
    [recipe] = read(write("a.md", f"{text}## Ingredients\n- egg\n## Method\nBake 50 min."))
    assert (recipe.times, recipe.servings) == ({"cook": "10 min", "prep": "1 h 5 min"}, "4")
    assert (recipe.ingredients, recipe.instructions) == (("egg",), ("Bake 50 min.",))
    assert recipe.notes == ("Tags: quick, nuts",)


@pytest.mark.parametrize("link", ["[[Satay Sauce|sauce]]", "[sauce](../sauces/satay-sauce.md)"])
def test_a_linked_recipe_brings_its_ingredients_once(link, write, read):
    write("sauces/satay-sauce.md", "# Satay\n## Ingredients\n- peanuts\n- [[Skewers]]")
    write("sauces/leek.md", "Leeks are alliums.")
    path = write("mains/Skewers.md", f"## Ingredients\n- 2 tbsp {link}\n- [[leek]]\n- more {link}")
    recipe = read(path.parent.parent)[0]
    assert recipe.grouped_ingredients() == [
        ("", ["2 tbsp sauce", "leek", "more sauce"]),
        ("Satay", ["peanuts", "Skewers"]),
    ]


def test_a_component_is_found_by_its_title_or_reported(write, read, caplog):
    write("parts/07.md", "# Nut base\n## Ingredients\n- almonds")
    tart = read(write("tart.md", "---\ncomponents: [Nut base, Glaze]\n---\nBake.").parent)[1]
    assert (tart.ingredients, tart.instructions) == (("Nut base", "Glaze", "almonds"), ("Bake.",))
    assert "tart.md needs 'Glaze'" in caplog.text


def test_another_recipes_photo_is_not_borrowed(write, read, photo, caplog):
    write("soup/cover.jpg", photo)
    [recipe] = read(write("pie/index.md", "# Pie\n![](cover.jpg)\n## Ingredients\n- egg").parent.parent)
    assert recipe.photo is None
    assert "Without their photo: 1 " in caplog.text


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("mix\nbake\nserve", 3),
        ("Put the sliced leeks into a large pan with all of the butter\nSimmer them", 2),
        ("Put the sliced leeks and all of the butter into a large\nDutch oven.\nSimmer them.", 2),
    ],
)
def test_plain_steps_are_one_a_line_unless_wrapped(text, count, write, read):
    assert len(read(write("a.txt", f"Soup\nIngredients\nleek\nMethod\n{text}"))[0].instructions) == count
