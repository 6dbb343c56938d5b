"""What every entry of the food list must satisfy. Each check yields a food's name and what is wrong with it."""

import re
from collections import Counter, defaultdict
from itertools import combinations

from dishlens.ingredients.words import phrase, words

REQUIRED = {"name", "other_names", "commonness", "looks"}
RECIPE = {"title", "servings", "ingredients", "steps"}
OPTIONAL = {"family", "ingredient", "cuisine"}
# Steps also name what the cook has just made, or takes from the tap.
MADE_ALONG_THE_WAY = {
    *("water", "ice", "salt", "black pepper", "dough", "stock", "custard", "caramel", "meringue", "frosting", "gravy"),
    *("cake", "cookie", "pancake", "dumpling", "meatball", "simple syrup", "pie crust", "salad dressing", "bread"),
    *("vegetable", "herb", "meat", "fruit", "seafood", "spice blend", "noodle", "flatbread", "dumpling wrapper"),
    *("bread roll", "bechamel", "salsa", "chutney", "relish", "pickle", "leafy greens", "steak", "curry paste"),
    "stuffing",
}


def fields(foods):
    for food in foods:
        name, has = food.get("name", "?"), set(food)
        if wrong := (REQUIRED - has) | (has - REQUIRED - RECIPE - OPTIONAL):
            yield name, f"missing or unknown fields: {sorted(wrong)}"
        elif food["commonness"] not in (0, 1, 2, 3) or name != name.lower().strip():
            yield name, "commonness is 0 to 3, and the name is in lower case"
        if has & RECIPE and ("ingredient" in has or not has >= RECIPE or not isinstance(food["servings"], int)):
            yield name, "a recipe has a title, whole servings, ingredients and steps, and no `ingredient`"


def families(foods):
    by_name = {food["name"]: food for food in foods}
    for food in (food for food in foods if "family" in food):
        if food["family"] not in by_name or "family" in by_name[food["family"]]:
            yield food["name"], f"its family {food['family']!r} must be a food that has no family itself"


def names(foods):
    """A name, a title or another name stands for one food."""
    owners = defaultdict(list)
    for food in foods:
        for key in {phrase(text) for text in (food["name"], food.get("title", food["name"]), *food["other_names"])}:
            owners[key].append(food["name"])
    for key, sharing in owners.items():
        for name in sharing if len(sharing) > 1 else ():
            yield name, f"the name {' '.join(key)!r} is shared by {sharing}"


def ingredients(foods, vocabulary):
    for food in foods:
        if "ingredient" in food and food["ingredient"] not in vocabulary:
            yield food["name"], f"{food['ingredient']!r} is not a name in the vocabulary"
        for line in food.get("ingredients", ()):
            if not vocabulary.match(line):
                yield food["name"], f"the line {line!r} matches no ingredient"


def steps_use_what_is_listed(foods, vocabulary):
    for food in (food for food in foods if "steps" in food):
        written = [*food["ingredients"], food["name"], food["title"], *food["other_names"]]
        listed, said = vocabulary.match_all(written), set(words(" ".join(written)))
        clauses = [clause for step in food["steps"] for clause in re.split(r"[.,;:]| and | with ", step)]
        for clause, name in ((text, found) for text in clauses for found in vocabulary.match(text)):
            related = any(own in vocabulary.family(name) or name in vocabulary.family(own) for own in listed)
            spellings = (phrase(text) for text in (name, *vocabulary[name].aliases))
            shortened = any(own[-1] in said and own[-1] in words(clause) for own in spellings)
            if not (related or shortened or name in MADE_ALONG_THE_WAY):
                yield food["name"], f"a step uses {name!r} ({clause.strip()!r}), which is not listed"


def near_copies(foods):
    """Two recipes whose steps share half of their runs of three words, or two foods with the same looks."""
    runs, having = {}, defaultdict(list)
    for food in (food for food in foods if "steps" in food):
        text = [word for word in words(" ".join(food["steps"])) if word.isalpha()]
        runs[food["name"]] = set(zip(text, text[1:], text[2:], strict=False))
        for run in runs[food["name"]]:
            having[run].append(food["name"])
    shared = Counter(pair for sharing in having.values() if len(sharing) < 40 for pair in combinations(sharing, 2))
    for (one, other), count in shared.items():
        if 2 * count > min(len(runs[one]), len(runs[other])):
            yield one, f"its steps are nearly those of {other!r}"
            yield other, f"its steps are nearly those of {one!r}"
    looks = Counter(food["looks"] for food in foods)
    yield from ((food["name"], "another food has the same looks") for food in foods if looks[food["looks"]] > 1)
