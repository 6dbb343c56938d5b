"""Items and boxes. A made-up plate has each food's mean photo vector as its patches, on those of a bare table."""

from dataclasses import replace

import pytest
import skimage.data
import torch
from PIL import Image
from torch.nn.functional import normalize

import tiny
from dishlens import DishLens, DishLensError
from dishlens.evaluation.items import holds_centre, score_items
from dishlens.model.meal import MealReader
from dishlens.model.regions import box_mask
from dishlens.training.names import scene_prompts
from mean_photos import mean_photos

LEFT, RIGHT, MIDDLE = (0.125, 0.25, 0.4375, 0.75), (0.625, 0.25, 0.875, 0.75), (0.25, 0.25, 0.75, 0.75)


@pytest.fixture(scope="module")
def serve(real_lens):
    heads, photos = real_lens.heads, mean_photos("built-in")
    table = heads.scenes[heads.spec.food_scenes + scene_prompts("things").index("this is a photo of a bare table.")]

    def analysis(*foods, meal=0.0):
        """The first food is what the whole photo looks like."""
        patches = table.repeat(16, 16, 1)
        for label, box in foods:
            patches[box_mask(box, 16) > 0] = normalize(torch.from_numpy(photos[label][0].features), dim=0)
        whole = photos[foods[0][0]][0]
        features = normalize(torch.from_numpy(whole.features), dim=0) + meal * heads.items.meal_direction
        found = MealReader(heads).read(features, patches)
        return real_lens.revise(replace(whole, features=features.numpy(), meal=found))

    return analysis


def test_each_food_is_an_item_in_its_place_and_the_table_is_none(serve):
    analysis = serve(("chicken curry", LEFT), ("banana", RIGHT), meal=0.5)
    assert [item.label for item in analysis.items] == [analysis.categories[0].label, "banana"]
    assert [item.box for item in analysis.items] == [pytest.approx(box, abs=0.1) for box in (LEFT, RIGHT)]
    assert analysis.items[0].score == analysis.categories[0].score


def test_a_topping_is_no_item(serve):
    (item,) = serve(("waffles", (0.125, 0.125, 0.875, 0.875)), ("banana", (0.4375, 0.4375, 0.5625, 0.5625))).items
    assert item.label == "waffles" and holds_centre(MIDDLE, item.box)


def test_the_meals_ingredients_include_the_other_items_unless_corrected(real_lens, serve):
    analysis = serve(("chicken curry", LEFT), ("banana", RIGHT), meal=0.5)
    listed = {one.label: one.item for one in analysis.refined if one.change != "removed"}
    assert (listed["banana"], listed["chicken"]) == ("banana", None)
    assert {one.label: one.item for one in real_lens.ingredient_scores(analysis)}["banana"] == "banana"
    corrected = real_lens.revise(analysis, absent="banana")
    assert "banana" not in [one.label for one in corrected.refined if one.change != "removed"]


def test_a_box_gives_the_whole_answer_for_its_food_and_keeps_the_items(real_lens, serve):
    analysis = serve(("chicken curry", LEFT), ("banana", RIGHT), meal=0.5)
    for box in (analysis.items[1].box, RIGHT):
        part = real_lens.revise(analysis, box=box)
        assert part.categories[0].label == part.plain_food.label == "banana" and "banana" in part.recipes[0].matched
        assert "chicken" not in [one.label for one in part.refined] and part.items == analysis.items
        assert real_lens.revise(part) == analysis
    assert real_lens.revise(analysis, box=analysis.items[1].box).categories[0].score == pytest.approx(
        analysis.items[1].score, abs=5e-3
    )


def test_a_real_cup_of_coffee_beside_a_cat(real_lens):
    photo = Image.new("RGB", (800, 400))
    for at, picture in enumerate((skimage.data.chelsea(), skimage.data.coffee())):
        photo.paste(Image.fromarray(picture).resize((400, 400)), (400 * at, 0))
    cup = real_lens(photo, box=(0.5, 0, 1, 1))
    assert "coffee" in (cup.categories[0].label, cup.categories[0].family)
    (item,) = real_lens.revise(cup, assume_food=True).items
    assert holds_centre((0.55, 0.2, 0.95, 0.8), item.box)
    seen, unseen = (real_lens.explain(photo, f"ingredient:{name}", samples=8) for name in ("coffee", "salt"))
    assert (seen.inferred, unseen.inferred) == (False, True)


def test_a_box_needs_no_new_pass_and_the_whole_photo_is_one(lens, photo):
    analysis = lens(photo)
    assert lens.has_regions and lens.revise(analysis, box="0,0,0.3,1") == lens(photo, box=[0, 0, 0.3, 1]) != analysis
    assert lens.revise(analysis, box=(0, 0, 1, 1)).categories == analysis.categories
    with pytest.raises(DishLensError, match="Divide pixels"):
        lens(photo, box=(0, 0, 96, 72))


def test_a_model_without_regions_has_one_item_and_crops_to_a_box(tiny_backbone, menu, tmp_path):
    from dishlens import train

    train(menu, tmp_path / "plain", backbone=str(tiny_backbone), plain=True, width=32, epochs=15, learning_rate=1e-2)
    lens, photo = DishLens.from_pretrained(tmp_path / "plain"), Image.new("RGB", (192, 72))
    for at, dish in enumerate(("mapo tofu", "guacamole")):
        photo.paste(tiny.draw(tiny.MENU[dish][0], 999), (96 * at, 0))
    assert not lens.has_regions and [item.box for item in lens(photo).items] == [[0, 0, 1, 1]]
    for box, dish in (([0, 0, 0.5, 1], "mapo tofu"), ([0.5, 0, 1, 1], "guacamole")):
        assert [(item.label, item.box) for item in lens(photo, box=box).items] == [(dish, box)]
        assert lens.explain(photo, box=box, samples=8).label == dish
    with pytest.raises(DishLensError, match=r"lens\(photo, box="):
        lens.revise(lens(photo), box=(0, 0, 0.5, 1))


def test_items_are_scored_by_name_and_by_place(lens):
    rows = [{"labels": ["Mapo Tofu", "guacamole", "chili"], "boxes": [LEFT, RIGHT, (0, 0, 0.1, 0.1)]}]
    found = [[{"label": "mapo tofu", "box": RIGHT}, {"label": "grandma's special", "box": (0.4, 0.8, 0.6, 1)}]]
    figures = score_items(lens.spec, rows, found, not_to_name=["chili"])
    assert figures == {"photos": 1, "boxes": 3, "per_photo": 2, "named": 0.5, "located": 1 / 3, "in_a_box": 0.5}
