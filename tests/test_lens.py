import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import tiny
from dishlens import DishLens, DishLensError, DishLensImageProcessor, PhotoError
from odd_photos import bad_photos


def test_a_photo_gives_all_the_parts(lens, photo):
    analysis = lens(photo)
    assert analysis.is_food and analysis.image == str(photo)
    assert analysis.categories[0].label == analysis["categories"][0]["label"] == "mapo tofu"
    assert sum(one.score for one in analysis.categories) == pytest.approx(1, abs=1e-3)
    assert len(analysis.ingredients) == 15 and len(analysis.recipes) == 10
    assert {"tofu", "doubanjiang", "salt"} <= {one.label for one in analysis.refined if one.change != "removed"}
    assert [one.label for one in analysis.refined if one.staple] == ["salt"]
    assert analysis.recipes[0].title.startswith("mapo tofu") and "tofu" in analysis.recipes[0].matched
    for ranked in (analysis.categories, analysis.ingredients, analysis.refined, analysis.recipes):
        assert [one.score for one in ranked] == sorted((one.score for one in ranked), reverse=True)


def test_the_json_has_the_documented_fields(lens, photo):
    answer = json.loads(json.dumps(lens(photo).to_dict()))
    assert list(answer) == [
        "image",
        "is_food",
        "confident",
        "off_menu",
        "categories",
        "items",
        "ingredients",
        "refined",
        "recipes",
        "filters",
        "plain_food",
    ]
    assert set(answer["recipes"][0]) == {"id", "title", "score", "matched", "missing", "url", "relation"}
    assert answer["categories"][0].keys() == {"label", "score", "family"} and answer["confident"] is True
    assert set(answer["refined"][0]) == {"label", "score", "change", "before", "staple", "threshold", "item"}
    assert answer["items"][0].keys() == {"label", "score", "box"}


def test_each_filter_term_is_accounted_for(lens, photo):
    analysis = lens(photo, without="celiac", containing="zzyzx")
    unknown, known = json.loads(json.dumps(analysis.to_dict()))["filters"]
    assert (unknown["term"], unknown["meaning"], unknown["left_out"]) == ("zzyzx", None, len(lens.cookbook))
    assert known["filter"] == "without" and "gluten" in known["meaning"]
    assert lens.revise(analysis).filters == []


def test_paths_bytes_images_and_lists_agree(lens, photo):
    results = lens([str(photo), photo.read_bytes(), Image.open(photo)])
    assert [result.image for result in results] == [str(photo), None, None]
    assert all(np.allclose(result.features, lens(photo).features, atol=1e-5) for result in results)
    assert lens([]) == []


def test_embed_gives_the_vector_of_each_photo(lens, photo):
    other = tiny.draw(tiny.MENU["guacamole"][0], 1)
    np.testing.assert_array_equal(lens.embed(photo), lens(photo).features)
    np.testing.assert_array_equal(lens.embed([photo, other]), [one.features for one in lens([photo, other])])
    assert lens.embed([]).shape == (0, lens.spec.feature_size)
    with pytest.raises(PhotoError, match="the photo at index 1: the file is empty"):
        lens.embed([photo, b""])


def test_the_model_can_be_trained_and_moved_without_changing_the_lens(tiny_model, photo):
    lens = DishLens.from_pretrained(tiny_model)
    before, model = lens(photo), lens.model
    pixels = DishLensImageProcessor.from_pretrained(tiny_model)(photo)
    assert all(parameter.requires_grad for parameter in model.parameters())
    loss = model(**pixels, labels=torch.tensor([0])).loss
    model.train()(**pixels, labels=torch.tensor([0])).loss.backward()
    torch.optim.Adam(model.heads.parameters(), 0.01).step()
    assert model.eval()(**pixels, labels=torch.tensor([0])).loss < loss
    assert lens(photo) == before
    model.train().to(torch.bfloat16).to("meta")
    assert lens(photo) == before


def test_a_stream_keeps_its_order_and_goes_on_after_bad_files(lens, tmp_path):
    files = tiny.write_folders(tmp_path, 7, seed=5)
    bad = [path for path, _ in bad_photos(tmp_path).values()]
    results = list(lens.stream(iter([*bad, *(path for path, _ in files)])))
    assert all(isinstance(result, PhotoError) for _, result in results[: len(bad)])
    assert [(path, result.categories[0].label) for path, result in results[len(bad) :]] == files
    with pytest.raises(PhotoError, match=r"absent\.jpg: no such file"):
        lens(tmp_path / "absent.jpg")


def test_corrections_move_ingredients_and_recipes(lens, photo):
    first = lens(photo)
    revised = lens.revise(first, present=["Scallions", "rice"], absent="tofu")
    changes = {one.label: (one.change, one.score) for one in revised.refined}
    assert changes["green onion"] == ("added", 1) and changes["tofu"] == ("removed", 0)
    assert changes["doubanjiang"][1] < next(one.score for one in first.refined if one.label == "doubanjiang")
    assert revised.ingredients == first.ingredients
    assert lens.revise(first, present=["rice"]).recipes[0].title == "mapo tofu with rice"
    assert lens.revise(first, present=["onion"]).recipes[0].title == "mapo tofu with onion"


@pytest.mark.parametrize("name", ["guacamole", "Guacamoles", "GUAC"])
def test_naming_the_dish_moves_ingredients_and_recipes(lens, photo, name):
    first = lens(photo)
    revised = lens.revise(first, dish=name)
    assert (revised.categories[0].label, revised.categories[0].score, revised.confident) == ("guacamole", 1, True)
    before, after = ({one.label: one.after for one in lens.ingredient_scores(first, **o)} for o in ({}, {"dish": name}))
    assert after["avocado"] > before["avocado"] + 0.2 and after["tofu"] < before["tofu"] - 0.2
    assert revised.recipes[0].title.startswith("guacamole") and revised.recipes[0].relation == "same"


def test_ingredients_move_the_dish(lens, photo):
    first, other = lens([photo, tiny.draw(tiny.MENU["guacamole"][0], 999)])
    mixtures = (replace(first, features=(1 - w) * first.features + w * other.features) for w in np.linspace(0, 1, 200))
    unsure = next(one for one in map(lens.revise, mixtures) if one.categories[0].score < 0.99)
    assert unsure.categories[0].label == "mapo tofu"
    revised = lens.revise(unsure, present=["avocado"], absent=["tofu"])
    assert revised.categories[0].label == "guacamole" and revised.recipes[0].title.startswith("guacamole")


def test_recipes_say_whether_they_are_for_the_dish_and_come_whole_on_request(lens, photo):
    recipes = lens(photo, full=True).to_dict()["recipes"]
    assert [one["relation"] == "same" for one in recipes] == [one["title"].startswith("mapo") for one in recipes]
    assert recipes[0]["ingredients"][0] == "400 g tofu" and recipes[0]["instructions"] == [tiny.MENU["mapo tofu"][2]]
    assert recipes[0]["nutrition"] is None and "No " in recipes[0]["working"]["note"]
    assert (recipes[0]["working"]["lines"][0]["grams"], recipes[0]["working"]["lines"][0]["kcal"]) == (400, 304)


def test_a_plain_food_comes_with_its_nutrition(lens, photo, monkeypatch):
    assert lens(photo).plain_food is None
    monkeypatch.setitem(lens.spec.single_ingredient, "mapo tofu", "tofu")
    food = json.loads(json.dumps(lens(photo).to_dict()))["plain_food"]
    assert (food["per_100_g"]["kcal"], food["portion_g"], food["per_portion"]["kcal"]) == (76, 150, 114)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"present": ["tofuu"]}, "Did you mean 'tofu'"),
        ({"present": ["egg"], "absent": ["boiled egg"]}, "both present and absent"),
        ({"dish": "guacomole"}, "no dish named 'guacomole'. Did you mean 'guacamole'"),
        ({"method": "magic"}, "unknown search method"),
        ({"top_recipes": -1}, "0 or more"),
    ],
)
def test_bad_options_name_the_cause(lens, photo, options, words):
    with pytest.raises(DishLensError, match=words):
        lens(photo, **options)


def test_what_is_not_food_gets_no_dish_unless_asked(tiny_model, photo):
    lens = DishLens.from_pretrained(tiny_model)
    lens.heads.food_bias.fill_(-1000)
    refused = lens(photo)
    assert refused.is_food is False
    assert refused.categories == refused.ingredients == refused.refined == refused.recipes == []
    with pytest.raises(DishLensError, match="does not look like food"):
        lens.explain(photo)
    assert lens(photo, assume_food=True).categories[0].label == "mapo tofu"
