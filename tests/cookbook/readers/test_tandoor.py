def record(name):
    ingredients = [
        {"food": None, "unit": None, "amount": 0, "note": "Batter", "is_header": True},
        {"food": {"name": "flour"}, "unit": {"name": "g"}, "amount": "250.0000000000000000", "note": "sifted"},
        {"food": {"name": "salt"}, "unit": {"name": "g"}, "amount": 1, "no_amount": True},
    ]
    last = [{"food": {"name": "oil"}, "unit": None, "amount": 0.0}]
    return {
        "name": name,
        "steps": [{"instruction": "Whisk.", "ingredients": ingredients}, {"instruction": "Fry.", "ingredients": last}],
        "working_time": 5,
        "servings": 8,
        "servings_text": "pieces",
        "nutrition": {"calories": 90.0, "fats": 0, "source": "label"},
    }


def test_an_export_of_nested_archives(write, read, zipped, photo):
    members = {
        "1.zip": zipped({"recipe.json": record("Pancakes"), "image.jpeg": photo}),
        "2.zip": zipped({"recipe.json": record("Waffles")}),
    }
    first, second = read(write("export.zip", zipped(members)))
    assert first.ingredients == ("250 g flour, sifted", "salt", "oil")
    assert (first.instructions, first.servings, first.nutrition) == (("Whisk.", "Fry."), "8 pieces", {"calories": "90"})
    assert (first.title, first.photo, second.title, second.photo) == ("Pancakes", photo, "Waffles", None)
    assert first.id != second.id


def test_templates_are_filled_in_and_headers_name_groups(write, read):
    pancakes = record("Pancakes")
    pancakes["steps"][0]["instruction"] = "Sift {{ ingredients[1] }}, {{ingredients[2].food}} and {{ scale(2) }} eggs."
    [recipe] = read(write("recipe.json", pancakes))
    assert recipe.instructions[0] == "Sift 250 g flour, salt and 2 eggs."
    assert (recipe.ingredient_groups, recipe.times) == (("Batter", "Batter", ""), {"working": "5 min"})
