"""The user's recipes are added to what a model had, come first for their dishes, and can be served alone."""

import shutil

import pytest

import tiny
from dishlens import DishLens, DishLensError, index, train
from dishlens.cookbook.book import Cookbook
from dishlens.cookbook.build import build_index
from dishlens.cookbook.entries import starter_entries
from dishlens.hub.publish import publish
from dishlens.runtime.checkpoint import Checkpoint
from dishlens.runtime.tower import Runtime

GREEN = tiny.draw(tiny.MENU["guacamole"][0], 77)


@pytest.fixture(scope="module")
def starter(tiny_model, tmp_path_factory):
    """The titles of a short starter cookbook, which stands in for the shipped one."""
    entries, folder = starter_entries(), tmp_path_factory.mktemp("short") / "starter"
    entries = [one for at, one in enumerate(entries) if at % 200 == 0 or one.recipe.id in ("guacamole", "mapo-tofu")]
    build_index(entries, folder, Checkpoint.load(tiny_model), Runtime(), about={"model_written": True})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dishlens.cookbook.joining.STARTER", folder)
        yield sorted(one.recipe.title for one in entries)


@pytest.fixture(scope="module")
def home(starter, tiny_model, tmp_path_factory):
    """`data`, and a model `bare` that was trained on it and has no cookbook of its own."""
    folder = tmp_path_factory.mktemp("kitchen")
    tiny.write_folders(folder / "data", 4)
    train(folder / "data", folder / "bare", model=str(tiny_model), from_backbone=True, width=32, epochs=1)
    return folder


def recipes(path, *rows):
    path.write_text("\n".join(["title,ingredients", *rows]) + "\n")
    return path


def titles(model, cookbook=None):
    return sorted(recipe.title for recipe in DishLens.from_pretrained(model, cookbook).cookbook)


def test_recipes_join_the_starter_and_then_the_earlier_models(home, starter, tmp_path):
    first, out = recipes(tmp_path / "first.csv", "Our dip,2 leeks", "Our stew,1 beet"), tmp_path / "out"
    train(home / "data", out, model=str(home / "bare"), cookbook=first, epochs=1)
    assert titles(out) == sorted([*starter, "Our dip", "Our stew"])

    given = [recipes(first, "Our dip,3 leeks"), recipes(tmp_path / "second.csv", "Our pie,1 apple")]
    train(home / "data", out, model=str(out), keep_dishes=True, cookbook=given, epochs=1, overwrite=True)
    assert titles(out) == sorted([*starter, "Our dip", "Our pie", "Our stew"])
    assert Cookbook(out / "cookbook").model_written

    own = DishLens.from_pretrained(out, "own").cookbook
    expected = {"Our dip": ("3 leeks",), "Our pie": ("1 apple",), "Our stew": ("1 beet",)}
    assert {one.title: one.ingredients for one in own} == expected and not own.model_written
    publish("cook/menu", model=out, cookbook="own", dry_run=tmp_path / "published")
    assert len(Cookbook(tmp_path / "published" / "cookbook")) == 3
    train(home / "data", tmp_path / "alone", model=str(out), cookbook="own", epochs=1)
    assert titles(tmp_path / "alone") == sorted(expected)


def test_the_datas_recipes_join_too(home, starter, menu, tiny_model, tmp_path):
    train(menu, tmp_path / "out", model=str(home / "bare"), epochs=1)
    assert titles(tmp_path / "out") == sorted([*starter, *titles(tiny_model)])


def test_the_reports_advice_keeps_the_starter_and_puts_the_recipe_first(home, starter, tmp_path):
    out = shutil.copytree(home / "bare", tmp_path / "out")
    assert "## Dishes without a recipe\n\n- grandma's special\n\n" in (out / "report.md").read_text()
    report = index([recipes(tmp_path / "r.csv", "Grandma's special,1 squid")], out / "cookbook")
    assert (report.read, report.total) == (1, len(starter) + 1)
    found = DishLens.from_pretrained(out)(tiny.draw(tiny.MENU["grandma's special"][0], 77), assume_food=True).recipes
    assert (len(found), found[0].title) == (10, "Grandma's special")


@pytest.mark.parametrize("order", [1, -1])
def test_own_recipes_lead_for_their_dish_and_only_for_it(home, tmp_path, order):
    source = recipes(tmp_path / "r.csv", "Guacamole,1 squid", "Ana's guacamole,1 beet", "Our stew,2 leeks")
    index([source], tmp_path / "book", model=home / "bare")
    lens = DishLens.from_pretrained(home / "bare", [tmp_path / "book", "starter"][::order])

    def own(**options):
        found = lens(GREEN, **{"dish": "guacamole", **options}).recipes
        assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
        assert len(found) == 10
        return [one.title if lens.cookbook.own_rows[one.row] else None for one in found]

    assert set(own()[:2]) == {"Guacamole", "Ana's guacamole"}
    assert own(without=["squid"])[0] == "Ana's guacamole" and "Guacamole" not in own(without=["squid"])
    assert own(dish="mapo tofu")[0] is None


def test_own_without_any_recipes_is_refused(home, tmp_path):
    with pytest.raises(DishLensError, match="this model has none"):
        DishLens.from_pretrained(home / "bare", "own")
    with pytest.raises(DishLensError, match="needs recipes of yours"):
        train(home / "data", tmp_path / "out", model=str(home / "bare"), cookbook="own")
