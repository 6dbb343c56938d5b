"""Adding dishes or photos later equals training on all of them at once."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import tiny
from dishlens import DishLens, train
from dishlens.model.heads import build_heads
from dishlens.model.spec import HeadSpec
from dishlens.training import discriminant

COLOURS = {
    "sinh tố dứa": (230, 220, 40),
    "sinh tố dừa": (250, 250, 250),
    "A1": (200, 40, 30),
    "1A": (50, 70, 210),
}


def write(folder, dishes, seeds):
    for dish in dishes:
        (folder / dish).mkdir(parents=True)
        for seed in seeds:
            tiny.draw(COLOURS[dish], seed).save(folder / dish / f"{seed}.png")
    return folder


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10_000), st.integers(1, 29))
def test_the_statistics_add_up(seed, cut):
    torch.manual_seed(seed)
    dish, labels = torch.randint(4, (30,)), list("abcd")
    features = torch.randn(30, 8) + 2 * torch.randn(4, 8)[dish]
    at_once, in_steps = (build_heads(HeadSpec(8, dishes=labels, taught=labels, num_categories=4)) for _ in range(2))
    discriminant.learn(at_once, features, dish, 1.0)
    for part in (slice(cut), slice(cut, None)):
        discriminant.learn(in_steps, features[part], dish[part], 1.0)
    for name in ("counts", "means", "scatter", "weight", "bias", "typical_similarity"):
        assert torch.allclose(getattr(at_once.dishes, name), getattr(in_steps.dishes, name), atol=1e-3), name


@pytest.fixture(scope="module")
def menus(tiny_model, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("growing"), list(COLOURS)
    train(write(folder / "all", names, range(8)), folder / "at-once", model=str(tiny_model))
    train(write(folder / "one", names[::2], range(7)), folder / "steps", model=str(tiny_model))
    for data in (write(folder / "two", names[1::2], range(8)), write(folder / "three", names[::2], [7])):
        train(data, folder / "steps", model=str(folder / "steps"), keep_dishes=True, overwrite=True)
    return DishLens.from_pretrained(folder / "at-once"), DishLens.from_pretrained(folder / "steps")


def test_a_menu_that_grew_equals_one_trained_at_once(menus):
    at_once, in_steps = menus
    assert sorted(in_steps.spec.categories) == at_once.spec.categories == sorted(COLOURS)
    order = [in_steps.spec.taught.index(label) for label in at_once.spec.taught]
    assert torch.allclose(at_once.heads.dishes.weight, in_steps.heads.dishes.weight[order], rtol=0.02, atol=0.5)
    for dish, colour in COLOURS.items():
        analysis = in_steps(tiny.draw(colour, 99), assume_food=True)
        assert (analysis.categories[0].label, analysis.off_menu) == (dish, None)


def test_another_dish_is_not_on_the_menu(menus):
    analysis = menus[0](tiny.draw((60, 180, 60), 99), assume_food=True)
    assert not analysis.confident and analysis.off_menu.label not in COLOURS
    assert {one.label for one in analysis.categories} == set(COLOURS)


def test_a_dishs_name_counts_in_its_ingredients(tiny_model, tmp_path):
    tiny.write_folders(tmp_path / "data", 4, dishes=["mapo tofu", "guacamole"])
    (tmp_path / "data" / "mapo tofu").rename(tmp_path / "data" / "Veg house special")
    (tmp_path / "data" / "guacamole").rename(tmp_path / "data" / "House special with lamb")
    train(tmp_path / "data", tmp_path / "out", model=str(tiny_model))
    lens = DishLens.from_pretrained(tmp_path / "out")
    for dish, meats in (("mapo tofu", set()), ("guacamole", {"lamb"})):
        found = {one.label for one in lens(tiny.draw(tiny.MENU[dish][0], 9)).refined if one.change != "removed"}
        assert found & lens.cookbook.vocabulary.family("meat") == meats
