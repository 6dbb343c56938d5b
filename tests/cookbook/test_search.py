import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from dishlens.cookbook import METHODS, build
from dishlens.cookbook import search as search_module
from dishlens.cookbook.filters import Filters
from dishlens.cookbook.recipe import Recipe
from dishlens.cookbook.search import Search, crowding
from dishlens.errors import DishLensError
from dishlens.model.answer import Prediction
from dishlens.model.crf import Corrections
from dishlens.model.heads import build_heads
from dishlens.model.ranker import FEATURES
from dishlens.model.spec import HeadSpec
from dishlens.runtime.tower import Runtime

PANTRY = (
    *("tofu", "avocado", "lime", "egg", "garlic", "onion", "rice"),
    *("carrot", "ginger", "beef", "tomato", "potato", "cabbage", "leek"),
)
ALL = Filters()


@pytest.fixture(scope="module")
def recipes(drawn):
    """Thirty, of which every other has a photo."""
    random = np.random.default_rng(0)
    return [
        Recipe(
            str(at),
            f"{PANTRY[at % 14]} dish {at}",
            tuple(random.choice(PANTRY, 1 + at % 7, replace=False).tolist()),
            photo=drawn(random.integers(20, 230, 3), at) if at % 2 else None,
        )
        for at in range(30)
    ]


@pytest.fixture(scope="module")
def book(make_book, recipes):
    return make_book(recipes)


@pytest.fixture(scope="module")
def wide(checkpoint):
    """Random heads with more ingredients than equation 7 may use."""
    torch.manual_seed(0)
    heads = build_heads(HeadSpec(32, ingredients=list(PANTRY), plain=True, width=16, ingredient_width=16))
    torch.nn.init.normal_(heads.network.ingredient_out.weight)
    return replace(checkpoint, heads=heads.eval().requires_grad_(False), text=None)


def features_of(checkpoint, photo):
    return checkpoint.backbone.tower(Runtime())(checkpoint.backbone.pixels.read(photo)[None].copy())[0]


def test_the_papers_three_methods_equal_their_formulas(book, recipes, wide, photo):
    search, features = Search(book, wide.heads), features_of(wide, photo)
    query = Prediction.of(search.heads, features)

    ten = dict(sorted(zip(PANTRY, query.refined.ingredients[0].tolist(), strict=True), key=lambda pair: -pair[1])[:10])
    listed = [sum(ten.get(name, 0) for name in recipe.ingredients) for recipe in recipes]

    def private(vector):
        return wide.heads.network.ingredient(wide.heads.network.shared(vector[None]))[0].tolist()

    def cosine(a, b):
        return sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)

    alike = {
        row: cosine(private(features), private(features_of(wide, recipe.photo)))
        for row, recipe in enumerate(book)
        if recipe.photo
    }
    p = [(score - min(listed)) / (max(listed) - min(listed)) for score in listed]
    low, high = min(alike.values()), max(alike.values())
    fused = [1 - (1 - p[row]) * (1 - (alike.get(row, low) - low) / (high - low)) for row in range(30)]

    for method, expected in (
        ("ingredients", dict(enumerate(listed))),
        ("photo", alike),
        ("fusion", dict(enumerate(fused))),
    ):
        found = search.best(query, 100, method, ALL)
        assert dict(found) == pytest.approx(expected, abs=5e-3 if method == "fusion" else 1e-3)
        assert [score for _, score in found] == sorted(dict(found).values(), reverse=True)


def test_having_a_photo_is_no_advantage_in_itself(make_book, book, recipes, checkpoint):
    heads = copy.deepcopy(checkpoint.heads)
    heads.ranker.photo_weight.fill_(100)
    searches = Search(book, heads), Search(make_book(replace(recipe, photo=None) for recipe in recipes), heads)
    for features in torch.randn(5, 32, generator=torch.Generator().manual_seed(0)):
        first, second = (search.scores(Prediction.of(heads, features)) for search in searches)
        change = first - second
        best_tenth = np.sort(change[1::2])[-2:]
        assert not change[::2].any() and change[1::2].any() and best_tenth.mean() == pytest.approx(0, abs=1e-3)


def test_near_copies_take_one_place_in_our_methods_and_all_in_the_papers(make_book, checkpoint, photo):
    lines = ("tofu", "doubanjiang", "garlic", "salt")
    copies = [Recipe(f"c{at}", ("Mapo tofu", "MAPO TOFU!")[at % 2], (f"{at} g tofu", *lines[1:])) for at in range(300)]
    others = [Recipe(name, "Mapo tofu" if name == "beef" else name, (name,)) for name in PANTRY[5:]]
    search = Search(make_book(copies + others), checkpoint.heads)
    query = Prediction.of(search.heads, features_of(checkpoint, photo))
    for method in ("default", "text"):
        rows = sorted(row for row, _ in search.best(query, 20, method, ALL))
        assert rows[0] < 300
        assert rows[1:] == list(range(300, 309))
    assert [row for row, _ in search.best(query, 10, "ingredients", ALL)] == list(range(10))


@pytest.mark.parametrize("method", METHODS)
def test_a_filter_or_a_shorter_list_only_leaves_recipes_out(book, recipes, checkpoint, photo, method):
    search = Search(book, checkpoint.heads)
    query = Prediction.of(search.heads, features_of(checkpoint, photo))
    full = search.best(query, 100, method, ALL)
    assert all(search.best(query, count, method, ALL) == full[:count] for count in (0, 1, 7))
    kept = [(row, score) for row, score in full if "rice" in recipes[row].ingredients]
    filtered = dict(search.best(query, 100, method, Filters(containing="rice")))
    assert set(filtered) == set(dict(kept)) != set() and filtered == dict(kept)
    assert search.best(query, 10, method, Filters(containing="rice", without="rice")) == []


def test_a_denied_ingredient_lowers_the_recipes_that_list_it(make_book, recipes, checkpoint, photo):
    search = Search(make_book(replace(recipe, photo=None) for recipe in recipes), checkpoint.heads)
    features = features_of(checkpoint, photo)
    evidence = torch.tensor([-float(name == "tofu") for name in checkpoint.spec.recipe_ingredients])
    change = search.scores(Prediction.of(search.heads, features, Corrections(None, evidence))) - search.scores(
        Prediction.of(search.heads, features)
    )
    has = np.array(["tofu" in recipe.ingredients for recipe in recipes])
    assert change[has].max() < change[~has].min()


@pytest.mark.parametrize("lines", [("tofu",), ("zzyzx",), ()])
def test_a_book_of_one_recipe_answers_whatever_it_lists(make_book, checkpoint, drawn, photo, lines):
    search = Search(make_book([Recipe("1", "?", lines, ("Stir.",), photo=drawn((99, 99, 99)))]), checkpoint.heads)
    query = Prediction.of(search.heads, features_of(checkpoint, photo))
    for method in METHODS:
        ((row, score),) = search.best(query, 10, method, Filters(without="peanut" if lines else ()))
        assert row == 0
        assert math.isfinite(score)


def test_a_method_that_has_nothing_to_go_on_says_so(make_book, book, checkpoint, wide):
    plain = make_book([Recipe("1", "Rice", ("rice",))])
    for search, method, cause in (
        (Search(plain, checkpoint.heads), "photo", "no recipe in this cookbook has a photo"),
        (Search(book, wide.heads), "text", "no text tower"),
        (Search(book, wide.heads), "magic", "expected one of default"),
    ):
        with pytest.raises(DishLensError, match=cause):
            search.best(Prediction.of(search.heads, torch.ones(32)), 10, method, ALL)


def test_a_large_book_refits_the_crf_among_its_own_ingredients(make_book, wide, monkeypatch):
    monkeypatch.setattr(build, "ENOUGH_FOR_CRF", 200)
    pairs = [Recipe(str(at), "Dish", (("leek", "lime"), ("beef", "tofu"))[at % 2]) for at in range(200)]
    model = replace(wide, heads=copy.deepcopy(wide.heads))
    model.heads.crf.couplings.fill_(0.5).fill_diagonal_(0)
    assert Search(make_book(pairs[1:], model), model.heads).heads.crf is model.heads.crf

    couplings = Search(make_book(pairs, model), model.heads).heads.crf.couplings
    leek, lime, beef, rice = map(PANTRY.index, ("leek", "lime", "beef", "rice"))
    assert couplings[leek, lime] > 1 > 0 > couplings[leek, beef]
    assert couplings[leek, rice] == 0.5 == model.heads.crf.couplings[leek, lime]
    assert torch.equal(couplings, couplings.T)


def test_the_score_is_the_weighted_sum_of_the_features(book, checkpoint, photo):
    search = Search(book, checkpoint.heads)
    clamped = torch.tensor([float(name == "tofu") for name in checkpoint.spec.recipe_ingredients])
    found = Prediction.of(search.heads, features_of(checkpoint, photo), Corrections(None, clamped))
    query = search.heads.recipe_query(found.out, found.refined, found.corrections)
    assert set(query) == set(FEATURES) - {"projection"}
    each = [search.ranker({name: vector}, search.recipes)[0].numpy() for name, vector in query.items()]
    assert search.scores(found) == pytest.approx(sum(each), abs=0.05)


def test_only_a_large_cookbook_marks_down_titles_that_fit_the_usual_photo(book, lens, photo, monkeypatch):
    heads, titles = copy.deepcopy(lens.heads), book.tensors["text"].float()
    heads.dishes.mean_photo[:] = titles[3]
    query, small = Prediction.of(heads, torch.from_numpy(lens(photo).features)), Search(book, heads)
    monkeypatch.setattr(search_module, "crowding", lambda recipes: 1.0)
    change = Search(book, heads).scores(query, "text") - small.scores(query, "text")
    assert change == pytest.approx(-0.7 * float(heads.ranker.title_weight) * (titles @ titles[3]).numpy(), abs=0.1)


def test_a_model_of_one_small_cuisine_does_not_mark_down_that_cuisines_titles(book, lens, photo, monkeypatch):
    query, small = Prediction.of(lens.heads, torch.from_numpy(lens(photo).features)), Search(book, lens.heads)
    monkeypatch.setattr(search_module, "crowding", lambda recipes: 1.0)
    assert np.array_equal(Search(book, lens.heads).scores(query), small.scores(query))


def test_only_a_large_cookbook_lets_another_dish_in_among_the_versions_of_one(make_book, checkpoint, monkeypatch):
    assert crowding(1) == crowding(1000) == 0 < crowding(5000) < crowding(10**6) == 1
    book = make_book([Recipe(name, "Stew", (name,)) for name in PANTRY[:6]] + [Recipe("tart", "Tart", ("egg",))])
    scores = np.array([9, 8.9, 8.8, 8.7, 8.6, 8.5, 7], np.float32)
    monkeypatch.setattr(Search, "scores", lambda *_: scores.copy())
    assert [row for row, _ in Search(book, checkpoint.heads).best(None, 3, "default", ALL)] == [0, 1, 2]
    monkeypatch.setattr(search_module, "crowding", lambda recipes: 1.0)
    found = Search(book, checkpoint.heads).best(None, 7, "default", ALL)
    assert [row for row, _ in found] == [0, 6, 1, 2, 3, 4, 5]
    assert [score for _, score in found] == sorted(dict(found).values(), reverse=True)
    assert Search(book, checkpoint.heads).best(None, 3, "default", ALL) == found[:3]
